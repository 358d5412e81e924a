"""The source for tables that people type, where a column's role decides how it is read."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import polars as pl

from sumsq.data.files.columns import Columns, mostly_numbers
from sumsq.data.files.header import SAMPLE_ROWS
from sumsq.data.numbers import (
    ambiguous,
    blanked,
    is_missing,
    is_number,
    mark_shown,
    parse_numbers,
    plain,
    without_missing,
)
from sumsq.data.source import Batch

Dtypes = Mapping[int, type[pl.DataType]]


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows: cells by position, as text or in the dtype that was asked for.

    `stored` holds a workbook's true numbers, which no decimal mark affects.
    """

    cells: Mapping[int, pl.Series]
    row_numbers: Sequence[int]
    stored: Mapping[int, pl.Series] = field(default_factory=dict)


class Rows(Protocol):
    """The rows under a header."""

    def chunks(self, dtypes: Dtypes) -> Iterator[Chunk]:
        """The cells at these positions. The caller may change a dtype between chunks."""

    def place(self, number: int) -> str:
        """Where a user finds the row with this 1-based line or row number."""


@dataclass(frozen=True)
class TypedSource:
    """A text file or a worksheet. `separator` is empty for a worksheet."""

    columns: Columns
    rows: Rows
    decimal: str | None
    separator: str = ""
    _later: dict[int, list[str]] = field(default_factory=dict, init=False, repr=False)
    from_file = True

    @property
    def names(self) -> Sequence[str]:
        return self.columns.names

    def is_numeric(self, name: str) -> bool:
        return mostly_numbers(self._first_values(name))

    def has_values(self, name: str) -> bool:
        return bool(self._first_values(name))

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        reading = _Pass(self, numbers, labels)
        return (reading.batch(c) for c in self.rows.chunks(reading.dtypes) if c.row_numbers)

    def place(self, row: int) -> str:
        rest = row
        for chunk in self.rows.chunks({}):
            if rest < len(chunk.row_numbers):
                return self.rows.place(chunk.row_numbers[rest])
            rest -= len(chunk.row_numbers)
        return f"row {row + 1}"

    def _first_values(self, name: str) -> list[str]:
        """A column's values in the first rows, or else in the first chunk that has any."""
        position = self.columns.position(name)
        if values := self.columns.values(position):
            return values
        if position not in self._later:
            self._read_on(position)
        return self._later[position]

    def _read_on(self, wanted: int) -> None:
        """Look for the values of every column that starts empty, until `wanted` has some."""
        columns, later = self.columns, self._later
        empty = [at for at in columns.positions if at not in later and not columns.values(at)]
        for chunk in self.rows.chunks(dict.fromkeys(empty, pl.String)):
            for at in set(empty) - later.keys():
                cells = blanked(chunk.cells[at], ["", "NA", *columns.missing]).drop_nulls()
                found = (columns.present(map(str.strip, part)) for part in _in_parts(cells))
                if values := next(filter(None, found), None):
                    later[at] = values
            if wanted in later:
                return
        later.update({at: [] for at in empty if at not in later})


class _Pass:
    """One reading of the rows. A column's decimal mark is fixed by the first chunk to need it."""

    def __init__(self, source: TypedSource, numbers: Sequence[str], labels: Sequence[str]) -> None:
        self.source, self.columns = source, source.columns
        self.numbers = {name: self.columns.position(name) for name in numbers}
        self.labels = {name: self.columns.position(name) for name in labels}
        self.coded = set(filter(self.columns.is_wholly_numeric, self.labels.values()))
        self.marks: dict[int, str] = {}
        # Whole numbers are safe to parse natively before the mark is known.
        self.dtypes: dict[int, type[pl.DataType]] = dict.fromkeys(self.numbers.values(), pl.Int64)
        self.dtypes |= dict.fromkeys(self.labels.values(), pl.String)
        # A worksheet's true numbers say nothing of how its text was typed.
        for position in self.numbers.values() if source.separator else ():
            self._settle(position, source.decimal or self.columns.first_mark(position))

    def batch(self, chunk: Chunk) -> Batch:
        place = partial(self._place, chunk)
        numbers = {n: self._numbers(chunk, n, p, place).alias(n) for n, p in self.numbers.items()}
        labels = {n: self._labels(chunk, p).alias(n) for n, p in self.labels.items()}
        return Batch(numbers, labels, len(chunk.row_numbers))

    def _place(self, chunk: Chunk, index: int) -> str:
        return self.source.rows.place(chunk.row_numbers[index])

    def _numbers(
        self, chunk: Chunk, name: str, position: int, place: Callable[[int], str]
    ) -> pl.Series:
        cells, missing = chunk.cells[position], self.columns.missing
        if not isinstance(kind := cells.dtype, pl.String):
            floats = cells if isinstance(kind, pl.Float64) else cells.cast(pl.Float64)
            return without_missing(floats, missing)
        stored = chunk.stored.get(position)
        if stored is not None:
            cells = cells.set(stored.is_not_null(), None)
        if missing:
            cells = blanked(cells, missing)
        mark = self._mark(position, cells)
        if mark is None and (index := _first_with_mark(cells)) is not None:
            raise ambiguous(name, place(index), cells[index].strip())
        values = parse_numbers(cells, name, place, decimal=mark or ".", missing=missing)
        if stored is not None:
            return values.fill_null(without_missing(stored, missing))
        return values

    def _labels(self, chunk: Chunk, position: int) -> pl.Series:
        text, missing = chunk.cells[position], self.columns.missing
        stored = chunk.stored.get(position)
        if missing:
            text = blanked(text, missing)
        if position not in self.coded:
            return text
        if missing:
            values = text.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)
            text = text.set(values.is_not_null() & without_missing(values, missing).is_null(), None)
        if stored is None:
            return self._coded(text, position)
        return self._coded(text.set(stored.is_not_null(), None), position).fill_null(
            text.set(stored.is_null(), None)
        )

    def _coded(self, text: pl.Series, position: int) -> pl.Series:
        """Numbers used as labels: their digits as typed, with a decimal point."""
        distinct = text.unique(maintain_order=True).drop_nulls()
        if distinct.cast(pl.Int64, strict=False).null_count() == 0:
            return text
        mark = self._mark(position, distinct)
        changes: dict[str, str | None] = {}
        for typed in distinct.to_list():
            value = typed.strip()
            if is_missing(value):
                changes[typed] = None
            elif mark and (tidy := plain(value, mark)) != value:
                changes[typed] = tidy
        return text.replace(changes) if changes else text

    def _mark(self, position: int, text: pl.Series) -> str | None:
        mark = self.marks.get(position) or self.source.decimal
        if mark is None:
            mark = mark_shown(text.head(50).drop_nulls().to_list()) or self._inferred_mark(text)
        self._settle(position, mark)
        return mark

    def _settle(self, position: int, mark: str | None) -> None:
        if mark is not None:
            self.marks[position] = mark
            if position not in self.labels.values():
                self.dtypes[position] = pl.Float64 if mark == "." else pl.String

    def _inferred_mark(self, text: pl.Series) -> str | None:
        """The mark that the whole column shows, or else the rest of the table."""
        marked = _with_mark(text).unique(maintain_order=True).str.strip_chars().to_list()
        if not (marked := list(filter(is_number, marked))):
            return None
        if mark := mark_shown(marked):
            return mark
        only_points = not any("," in value for value in marked)
        separator = self.source.separator
        if only_points and separator == ",":
            return "."
        elsewhere = self.columns.marks_shown if separator else frozenset()
        if len(elsewhere) == 1:
            return next(iter(elsewhere))
        # Semicolons go with decimal commas, and 987 beside 1.234 suggests thousands.
        doubtful = elsewhere or separator == ";" or text.str.contains(r"^\s*[0-9]{3}\s*$").any()
        return "." if only_points and not doubtful else None


def _in_parts(cells: pl.Series) -> Iterator[list[str]]:
    return (cells.slice(at, SAMPLE_ROWS).to_list() for at in range(0, len(cells), SAMPLE_ROWS))


def _with_mark(text: pl.Series) -> pl.Series:
    return text.filter(text.str.contains("[.,]"))


def _first_with_mark(text: pl.Series) -> int | None:
    rows = text.str.contains("[.,]").arg_true()
    return next((row for row in rows if is_number(text[row].strip())), None)
