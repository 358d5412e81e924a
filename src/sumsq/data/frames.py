"""polars frames as sources: one held in memory, and one streamed."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.dates import days_of
from sumsq.data.labels import Coded, encode_enum
from sumsq.data.numbers import TEXT, Place, parse_numbers
from sumsq.data.source import Batch, Source, row_number
from sumsq.errors import DataError, SumsqError
from sumsq.words import quoted

BATCH_ROWS = 1 << 19


@dataclass(frozen=True, eq=False)
class FrameSource(Source):
    """A polars DataFrame, served as one batch without copying.

    A column with value labels has a second form in `other`: its codes if the frame has its
    labels, and its labels if the frame has its codes.
    """

    frame: pl.DataFrame
    other: Mapping[str, pl.Series] = field(default_factory=dict)

    @cached_property
    def _kinds(self) -> dict[str, pl.DataType]:
        return dict(zip(self.names, self.frame.dtypes, strict=True))

    @cached_property
    def names(self) -> Sequence[str]:
        return self.frame.columns

    @cached_property
    def _numeric(self) -> set[str]:
        """Each type is asked once, since a frame of outcomes has very many columns."""
        types: list[type[pl.DataType]] = list(map(type, self._kinds.values()))
        numeric = {each: each.is_numeric() for each in set(types)}
        return set(compress(self.names, map(numeric.get, types)))

    def is_numeric(self, name: str) -> bool:
        return name in self._numeric

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        def form(name: str, numeric: bool) -> pl.Series:
            swapped = name in self.other and self.is_numeric(name) != numeric
            return inert(self.other[name] if swapped else self.frame.get_column(name))

        def as_labels(name: str) -> pl.Series | Coded:
            column, kind = form(name, False), self._kinds[name]
            return encode_enum(column, kind) if isinstance(kind, pl.Enum) else column

        yield Batch(
            {name: as_numbers(form(name, True), name, self.place) for name in numbers},
            {name: as_labels(name) for name in labels},
            self.frame.height,
        )

    def matrix(self, names: Sequence[str]) -> Floats | None:
        kinds = set(map(type, map(self._kinds.get, names)))
        if self.about or not kinds <= {pl.Float64, pl.Float32, pl.Int64, pl.Int32}:
            return None
        return np.asarray(self.frame[list(names)].to_numpy(order="fortran").T, float)


def collected(source: Source) -> FrameSource:
    """Every column of a source, in memory."""
    if isinstance(source, FrameSource):
        return source
    return FrameSource(source.whole(), about=source.about, locate=source.place)


@dataclass(frozen=True)
class Origin:
    """The files behind some data, and the fields of a `Spec` that read them again."""

    paths: tuple[Path, ...]
    options: dict[str, Any]


class FileFrame(pl.DataFrame):
    """A frame that knows its file's notes, labels and line numbers, until it is changed."""

    source: FrameSource | None = None
    origin: Origin | None = None

    @classmethod
    def of(cls, source: FrameSource, origin: Origin | None = None) -> "FileFrame":
        frame = cls(source.frame)
        frame.source, frame.origin = replace(source, from_file=False), origin
        return frame

    @property
    def notes(self) -> list[str]:
        """How the file was understood."""
        return [note.worded() for note in self.source.notes] if self.source else []


@dataclass(frozen=True, eq=False)
class LazySource(Source):
    """A polars LazyFrame, run afresh on each pass for the columns in use. Text gets a `code`."""

    frame: pl.LazyFrame
    code: type[pl.DataType] = field(default=pl.UInt32, kw_only=True)

    @cached_property
    def _schema(self) -> pl.Schema:
        with reading():
            return self.frame.collect_schema()

    @property
    def names(self) -> Sequence[str]:
        return self._schema.names()

    def is_numeric(self, name: str) -> bool:
        return self._schema[name].is_numeric()

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        position = {name: at for at, name in enumerate(self.names)}
        used = {name: pl.nth(position[name]) for name in (*numbers, *labels)}
        for name in labels:
            # Text is coded in the query, where it is still in cache and often has a dictionary.
            if self._schema[name] == pl.String:
                categories = pl.Categories.random(physical=self.code)
                used[name] = used[name].cast(pl.Categorical(categories))
        rows, start = self.frame.select(used.values() or pl.nth(0)), 0
        with reading():
            for frame in rows.collect_batches(chunk_size=BATCH_ROWS, maintain_order=True):
                part = FrameSource(frame, locate=partial(self.place_after, start))
                yield from part.read(numbers, labels)
                start += frame.height

    def place_after(self, start: int, row: int) -> str:
        return self.place(start + row)

    def whole(self) -> pl.DataFrame:
        with reading():
            return self.frame.collect()


def inert_name(name: str) -> str:
    """A name that polars cannot take for a pattern, as it does `^a$` and `*`."""
    return f" {name}" if name.startswith(("^", "*")) else name


def inert(column: pl.Series) -> pl.Series:
    """A column that is safe to compute with, whatever it is called."""
    name = inert_name(column.name)
    return column if name == column.name else column.alias(name)


def as_numbers(column: pl.Series, name: str, place: Place = row_number) -> pl.Series:
    """A column in a numeric role. Dates are days."""
    kind = column.dtype
    if kind.is_decimal() or isinstance(kind, pl.Null | pl.Int128 | pl.UInt128):
        return column.cast(pl.Float64)
    if kind.is_numeric() or kind == pl.Boolean:
        return column
    if isinstance(kind, pl.Date | pl.Datetime):
        return column.dt.epoch("us") / 86_400e6
    if isinstance(kind, TEXT):
        if (days := days_of(text := column.cast(pl.String), name)) is not None:
            return days
        return parse_numbers(text, name, place)
    raise DataError(
        f"{quoted(name)} holds {kind.base_type()} values, which have no one numeric meaning. "
        "Convert it to numbers in the unit you want, such as hours since the start."
    )


@contextmanager
def reading(*faults: type[BaseException]) -> Iterator[None]:
    """Turns the complaints of polars or the system, and any other `faults`, into our error."""
    faults += pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError
    try:
        yield
    except SumsqError:
        raise
    except faults as error:
        reason = str(error).strip().partition("\n")[0]
        raise DataError(f"The data could not be read: {reason}") from error
