"""Whatever the user passes as `data`, as a `Source`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.files import File, open_file
from sumsq.data.frames import FrameSource, LazySource
from sumsq.data.names import folded
from sumsq.data.pandas_frames import (
    DaskSource,
    PandasSource,
    series_of,
    series_of_array,
    series_of_objects,
)
from sumsq.data.source import Source
from sumsq.errors import DataError
from sumsq.words import quoted

# A path, a polars, pandas or Dask frame, an Arrow table or a dict of columns.
Data = Any


def open_source(data: Data, wanted: Sequence[str], *, every_column: bool = False) -> Source:
    """The source for `data`, of which the `wanted` columns, or `every_column`, will be used."""
    if isinstance(data, pl.DataFrame):
        return FrameSource(data.clone())
    if isinstance(data, pl.LazyFrame):
        return LazySource(data)
    if file := as_file(data):
        return open_file(file, wanted)
    if isinstance(data, Mapping):
        return FrameSource(_from_columns(data, () if every_column else wanted))
    libraries = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    if "pandas" in libraries and data.ndim == 2:
        return PandasSource(data.copy(deep=False))
    if "dask" in libraries and hasattr(data, "columns") and data.ndim == 2:
        return DaskSource(data)
    if hasattr(data, "__arrow_c_stream__") and not hasattr(data, "dtype"):
        return FrameSource(pl.DataFrame(data))
    raise DataError(
        "The data must be a path, a polars, pandas or Dask frame, an Arrow table or a dict of "
        f"columns, not {type(data).__name__}."
    )


def as_file(data: Data) -> File | None:
    """`data` as a file, if it names one."""
    if isinstance(data, str | os.PathLike):
        return File(data)
    return data if isinstance(data, File) else None


def input_paths(data: Data) -> tuple[Path, ...]:
    """The files that `data` names, which no output may overwrite."""
    file = as_file(data)
    return tuple(path.absolute() for path in file.paths) if file else ()


def column_of(name: str, values: Any) -> pl.Series:
    """A list, array or Series as a polars Series."""
    if isinstance(values, pl.Series):
        return values.alias(name)
    if str(getattr(values, "dtype", "")) == "category":
        levels = [str(level) for level in values.dtype.categories]
        return series_of(name, values).cast(pl.String).cast(pl.Enum(levels))
    if hasattr(values, "iloc") and values.ndim == 1:
        return series_of(name, values)
    if (
        isinstance(values, str | bytes | Mapping | set)
        or not hasattr(values, "__len__")
        or hasattr(values, "columns")
    ):
        raise DataError(
            f"Column {quoted(name)} must be a list or an array of values, in row order."
        )
    if not isinstance(values, np.ndarray):
        return series_of_objects(name, values if hasattr(values, "type") else list(values))
    if values.ndim != 1:
        raise DataError(f"Column {quoted(name)} has shape {values.shape}; it must be one column.")
    if values.dtype.kind in "biufUMm":
        column = series_of_array(name, np.asarray(values))
        masked = np.flatnonzero(getattr(values, "mask", ()))
        return column.scatter(masked, None) if len(masked) else column
    return series_of_objects(name, values.tolist())


def as_floats(values: Any) -> Floats:
    """An array of any shape as floats, with NaN where it is masked."""
    masked = hasattr(values, "filled")
    return np.asarray(values.astype(float).filled(np.nan) if masked else values, float)


def require_same_order(first: Any, second: Any, names: str) -> None:
    """Refuse pandas objects whose indexes show the same rows in different orders."""
    if hasattr(first, "iloc") and hasattr(second, "iloc") and not hasattr(first, "npartitions"):
        ours, theirs = first.index, second.index
        alike = (len(ours), ours.nlevels) == (len(theirs), theirs.nlevels) and ours.is_unique
        if alike and not ours.equals(theirs) and ours.isin(theirs).all():
            raise DataError(
                f"The indexes of {names} are in different orders, so it is unclear which rows "
                "belong together. Align them with .loc, or pass .to_numpy() to go by position."
            )


def _from_columns(columns: Mapping[Any, Any], wanted: Sequence[str]) -> pl.DataFrame:
    named = {str(name): values for name, values in columns.items()}
    if wanted and (used := set(map(folded, wanted))) <= set(map(folded, named)):
        named = {name: values for name, values in named.items() if folded(name) in used}
    indexes = [values.index for values in named.values() if hasattr(values, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise DataError(
            "These pandas Series have different indexes, so it is unclear which values share a "
            "row. Put them in one DataFrame, or pass their .to_numpy()."
        )
    series = [column_of(name, values) for name, values in named.items()]
    for column in series:
        if len(column) != len(series[0]):
            raise DataError(
                f"Column {quoted(column.name)} has {len(column)} values and "
                f"{quoted(series[0].name)} has {len(series[0])}. Columns must be equally long; "
                "for one column for each group, use sq.stack."
            )
    return pl.DataFrame(series)
