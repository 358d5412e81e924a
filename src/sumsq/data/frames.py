"""polars frames as sources: one held in memory, and one streamed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.labels import CategoryCoder, Coded, encode
from sumsq.data.source import Batch
from sumsq.errors import DataError

BATCH_ROWS = 1 << 19


@dataclass(frozen=True, eq=False)
class FrameSource:
    """A polars DataFrame, served as one batch without copying."""

    frame: pl.DataFrame
    from_file: bool = False
    _kinds: dict[str, pl.DataType] = field(default_factory=dict, init=False, repr=False)

    @property
    def names(self) -> Sequence[str]:
        return self.frame.columns

    def is_numeric(self, name: str) -> bool:
        return self._kind(name).is_numeric()

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        coders = {name: partial(encode, kind=self._kind(name)) for name in labels}
        yield _batch(self.frame, numbers, labels, 0, coders)

    def place(self, row: int) -> str:
        return row_number(row)

    def _kind(self, name: str) -> pl.DataType:
        """A column's type, asked for once, since polars checks all of an Enum's categories."""
        if name not in self._kinds and len(self._kinds) < 200:
            self._kinds[name] = self.frame.get_column(name).dtype
        elif name not in self._kinds:
            self._kinds.update(zip(self.frame.columns, self.frame.dtypes, strict=True))
        return self._kinds[name]

    def matrix(self, names: Sequence[str]) -> Floats | None:
        """Many columns at once, as rows, if they all hold plain numbers."""
        kinds = set(map(type, map(self._kind, names)))
        if not kinds <= {pl.Float64, pl.Float32, pl.Int64, pl.Int32}:
            return None
        return np.asarray(self.frame[list(names)].to_numpy(order="fortran").T, float)


@dataclass(frozen=True, eq=False)
class LazySource:
    """A polars LazyFrame, run afresh on each pass for the columns in use."""

    frame: pl.LazyFrame
    from_file: bool = False

    @cached_property
    def _schema(self) -> pl.Schema:
        try:
            return self.frame.collect_schema()
        except (pl.exceptions.PolarsError, OSError) as error:
            raise _unreadable(error) from error

    @property
    def names(self) -> Sequence[str]:
        return self._schema.names()

    def is_numeric(self, name: str) -> bool:
        return self._schema[name].is_numeric()

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        return self._batches(numbers, labels, 0, pl.UInt32)

    def _batches(
        self, numbers: Sequence[str], labels: Sequence[str], start: int, code: type[pl.DataType]
    ) -> Iterator[Batch]:
        """The rows from `start` on, with text as codes of this type."""
        position = {name: at for at, name in enumerate(self.names)}
        used = {name: pl.nth(position[name]) for name in (*numbers, *labels)}
        coders = {}
        for name in labels:
            # Text is coded in the query, where it is still in cache and often has a dictionary.
            if self._schema[name] == pl.String:
                used[name] = used[name].cast(pl.Categorical(pl.Categories.random(physical=code)))
            if self._schema[name] in (pl.String, pl.Categorical):
                coders[name] = CategoryCoder()
        rows = self.frame.slice(start) if start else self.frame
        for frame in stream(rows.select(used.values() or pl.nth(0))):
            yield _batch(frame, numbers, labels, start, coders)
            start += frame.height

    def place(self, row: int) -> str:
        return row_number(row)


def stream(frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
    """The rows of `frame` in order, `BATCH_ROWS` at a time."""
    try:
        yield from frame.collect_batches(chunk_size=BATCH_ROWS, maintain_order=True)
    except (pl.exceptions.PolarsError, OSError) as error:
        raise _unreadable(error) from error


def row_number(row: int) -> str:
    """A 0-based row as people count it."""
    return f"row {row + 1}"


def as_numbers(column: pl.Series, start: int) -> pl.Series:
    """A column in a numeric role, whose first row is row `start` of the data."""
    kind = column.dtype
    if kind.is_integer() or kind.is_float() or kind == pl.Boolean:
        return column
    if kind.is_decimal() or kind == pl.Null:
        return column.cast(pl.Float64)
    if isinstance(kind, pl.String | pl.Categorical | pl.Enum):
        from sumsq.data.numbers import parse_numbers

        return parse_numbers(column.cast(pl.String), column.name, lambda i: row_number(start + i))
    raise DataError(
        f"'{column.name}' holds {kind.base_type()} values, which have no one numeric meaning. "
        "Convert it to numbers in the unit you want, such as days since the start."
    )


def _batch(
    frame: pl.DataFrame,
    numbers: Sequence[str],
    labels: Sequence[str],
    start: int,
    coders: Mapping[str, Callable[[pl.Series], Coded]],
) -> Batch:
    return Batch(
        {name: as_numbers(frame.get_column(name), start) for name in numbers},
        {name: frame.get_column(name) for name in labels},
        frame.height,
        coders,
    )


def _unreadable(error: Exception) -> DataError:
    return DataError(f"The data could not be read: {str(error).strip().splitlines()[0]}")
