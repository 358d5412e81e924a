"""pandas and Dask frames as sources, and the columns of any library as polars columns.

pandas and pyarrow are never imported here: the data bring them.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isnan
from typing import Any, NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsq.arrays import Floats
from sumsq.data.frames import as_numbers, inert_name
from sumsq.data.labels import Coded, encode_text
from sumsq.data.names import find_columns
from sumsq.data.source import Batch, Numbers, Source
from sumsq.errors import DataError
from sumsq.words import label, quoted


@dataclass(frozen=True, eq=False)
class PandasSource(Source):
    """A pandas DataFrame."""

    frame: Any

    @cached_property
    def names(self) -> Sequence[str]:
        return list(map(str, self.frame.columns.tolist()))

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: at for at, name in enumerate(self.names)}

    @cached_property
    def _kinds(self) -> dict[str, Any]:
        return dict(zip(self.names, self.frame.dtypes.tolist(), strict=True))

    def is_numeric(self, name: str) -> bool:
        if self._kinds[name] == np.dtype(object):
            column = self._column(name)
            first = column.iloc[:1000] if column.iloc[:1000].count() else column.dropna().head(1000)
            return column_of(name, first).dtype.is_numeric()
        return _holds_numbers(self._kinds[name])

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        yield Batch(
            {name: _numbers(name, self._column(name)) for name in numbers},
            {name: _labels(name, self._column(name)) for name in labels},
            len(self.frame),
        )

    def whole(self) -> pl.DataFrame:
        names = find_columns(self.names, self.names)
        return pl.DataFrame({name: column_of(name, self._column(name)) for name in names})

    def matrix(self, names: Sequence[str]) -> Floats | None:
        kinds = set(map(self._kinds.__getitem__, names))
        if not all(isinstance(kind, np.dtype) and kind.kind in "iuf" for kind in kinds):
            return None
        columns = self.frame.iloc[:, [self._positions[name] for name in names]]
        return np.asarray(columns.to_numpy(float).T)

    def _column(self, name: str) -> Any:
        return self.frame[self.frame.columns[self._positions[name]]]


@dataclass(frozen=True, eq=False)
class DaskSource(Source):
    """A Dask DataFrame. Its rows stay with the workers, which read them as `PandasSource`s."""

    frame: Any

    @property
    def names(self) -> Sequence[str]:
        return PandasSource(self.frame).names

    def is_numeric(self, name: str) -> bool:
        return _holds_numbers(self.frame.dtypes.iloc[self.names.index(name)])

    def read(self, *_: Sequence[str]) -> NoReturn:
        raise DataError(
            "This needs every row in memory, and the rows of a Dask frame stay with its workers. "
            "Pass data.compute(), or a sample such as data.sample(frac=0.01).compute()."
        )

    whole = read

    def partitions(self, names: Sequence[str]) -> list[Any]:
        """One delayed pandas frame of these columns for each partition."""
        positions = sorted({self.names.index(name) for name in names})
        return list(self.frame[[self.frame.columns[at] for at in positions]].to_delayed())


def column_of(name: str, values: Any) -> pl.Series:
    """A list, array or Series as a polars Series."""
    name = inert_name(name)
    if isinstance(values, pl.Series):
        return values.alias(name)
    if type(values).__module__.startswith("pyarrow"):
        return _from_arrow(name, values)
    if isinstance(values, np.ndarray):
        return _from_numpy(name, values)
    if getattr(getattr(values, "dtype", None), "name", "") == "category":
        levels = [str(level) for level in values.dtype.categories]
        return _from_pandas(name, values).cast(pl.String).cast(pl.Enum(levels))
    if hasattr(values, "iloc") and values.ndim == 1:
        return _from_pandas(name, values)
    unordered = isinstance(values, str | bytes | Mapping | set) or hasattr(values, "columns")
    if unordered or not hasattr(values, "__len__"):
        raise DataError(
            f"Column {quoted(name)} must be a list or an array of values, in row order."
        )
    return _from_objects(name, list(values))


def _from_pandas(name: str, column: Any) -> pl.Series:
    """A pandas Series or Index, with or without pyarrow."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind != "O":
        return _from_numpy(name, column.to_numpy())
    if str(getattr(column.dtype, "storage", "")).startswith("pyarrow"):
        return _from_arrow(name, column.array.__arrow_array__())
    return _from_numpy(name, column.to_numpy(dtype=object, na_value=None))


def _from_arrow(name: str, values: Any) -> pl.Series:
    """polars alone would drop the order of an Arrow array's categories."""
    column = pl.Series(name, values)
    if not getattr(values.type, "ordered", False):
        return column
    chunks = getattr(values, "chunks", [values])
    order = (pl.Series(chunk.dictionary).cast(pl.String) for chunk in chunks)
    return column.cast(pl.String).cast(pl.Enum(list({x: None for each in order for x in each})))


def _from_numpy(name: str, values: NDArray[Any]) -> pl.Series:
    if values.ndim != 1:
        raise DataError(f"Column {quoted(name)} has shape {values.shape}; it must be one column.")
    if (kind := values.dtype.kind) not in "biufUMm":
        return _from_objects(name, values.tolist())
    # polars has no unit of time coarser than a millisecond.
    if kind in "Mm" and np.datetime_data(values.dtype)[0] not in ("ms", "us", "ns"):
        values = values.astype(f"{kind}8[ms]")
    column, masked = pl.Series(name, np.asarray(values)), getattr(values, "mask", False)
    return column.scatter(np.flatnonzero(masked), None) if np.any(masked) else column


def _from_objects(name: str, values: Sequence[Any]) -> pl.Series:
    """Python values as a column: of their common type if they have one, or else as text."""
    column = _uniform(name, values)
    if column is not None and not (column.dtype.is_float() and column.is_nan().any()):
        return column
    # NaN stands for a missing value of any type.
    present = [None if isinstance(value, float) and isnan(value) else value for value in values]
    if (column := _uniform(name, present)) is not None:
        return column
    if all(isinstance(value, int | float | np.number | None) for value in present):
        return pl.Series(name, np.array(present, dtype=float))
    return pl.Series(
        name, [None if value is None else label(value) for value in present], pl.String
    )


def _uniform(name: str, values: Sequence[Any]) -> pl.Series | None:
    try:
        column = pl.Series(name, values)
    except (TypeError, ValueError, OverflowError, pl.exceptions.PolarsError):
        return None
    return None if column.dtype == pl.Object else column


def _holds_numbers(kind: Any) -> bool:
    return kind.kind in "iuf" or "decimal" in kind.name


def _numbers(name: str, column: Any) -> Numbers:
    if column.dtype.kind in "biuf":
        plain = isinstance(column.dtype, np.dtype)
        return np.asarray(column.to_numpy() if plain else column.to_numpy(float, na_value=np.nan))
    return as_numbers(column_of(name, column), name)


def _labels(name: str, column: Any) -> pl.Series | Coded:
    if column.dtype.name in ("str", "string"):
        # Converted whole, the text would take more memory than it does in the frame.
        def piece(start: int, length: int) -> pl.Series:
            part = column if length >= len(column) else column.iloc[start : start + length]
            return column_of(name, part).cast(pl.String)

        return encode_text(piece, len(column))
    if column.dtype.name != "category":
        return column_of(name, column)
    codes = column.array.codes
    labels = _from_pandas(inert_name(name), column.dtype.categories)
    return Coded(codes, labels, declared=True, gaps=len(codes) > 0 and bool(codes.min() < 0))
