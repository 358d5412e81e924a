"""The source for tables that people type, where a column's role decides how it is read."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import polars as pl

from sumsq.arrays import Ints
from sumsq.data import numbers as written
from sumsq.data.about import About
from sumsq.data.dates import days_of
from sumsq.data.files.file import File
from sumsq.data.files.grid import CellGrid
from sumsq.data.files.header import Header
from sumsq.data.labels import without_point_zero
from sumsq.data.names import find_column
from sumsq.data.source import Batch, Source, row_number
from sumsq.errors import DataError
from sumsq.notes import Note
from sumsq.words import counted, listing, quoted

SAMPLE_ROWS = 500

Dtypes = dict[int, type[pl.DataType]]


@dataclass(frozen=True)
class Chunk:
    """The rows at these `lines`: cells by position, as text or in the dtype that was asked for."""

    cells: Mapping[int, pl.Series]
    lines: Ints
    stored: Mapping[int, pl.Series] = field(default_factory=dict)

    @classmethod
    def of(cls, rows: CellGrid, positions: Iterable[int]) -> "Chunk":
        cells = {at: [cell or None for cell in rows.column(at)] for at in positions}
        stored = {at: rows.stored[:, at] for at in cells if rows.stored.size}
        return cls(
            {at: pl.Series(each, dtype=pl.String) for at, each in cells.items()},
            rows.first,
            {at: pl.Series(each, nan_to_null=True) for at, each in stored.items()},
        )

    def typed(self, at: int) -> pl.Series:
        """A column without a worksheet's true numbers."""
        cells = self.cells[at]
        return cells.set(self.stored[at].is_not_null(), None) if self.stored else cells


@dataclass(frozen=True, eq=False)
class TypedSource(Source):
    """The observations in a text file, or in a worksheet if it has no `separator`.

    `positions` gives the cell that each name heads, and `line` words a line or row number. If a
    `stream` reads the file, `rows` are only its first. The table goes on in any `others`, whose
    columns are matched by name, and of which one is open at a time.
    """

    file: File
    header: Header
    rows: CellGrid
    line: written.Place
    separator: str
    positions: Mapping[str, int] = field(default_factory=dict)
    stream: Callable[["TypedSource", Dtypes], Iterator[Chunk]] | None = None
    others: Sequence[Callable[[], "TypedSource"]] = ()
    about: About = field(kw_only=True)
    _values: dict[int, list[str]] = field(default_factory=dict, init=False)

    @property
    def names(self) -> Sequence[str]:
        return tuple(self.positions)

    @property
    def missing_labels(self) -> frozenset[str]:
        """Those that the user has not vouched for, as for North America."""
        return written.MISSING_LABELS.difference(filter(None, self.file.keep))

    @cached_property
    def sample(self) -> CellGrid:
        return self.rows[:SAMPLE_ROWS]

    def values(self, position: int) -> list[str]:
        """The sample's values in a column."""
        if position not in self._values:
            cells = self.sample.column(position)
            self._values[position] = written.present(cells, self.file.missing)
        return self._values[position]

    @cached_property
    def marks_shown(self) -> set[str]:
        """The decimal marks that a text file's columns of numbers use."""
        columns = map(self.values, self.positions.values() if self.separator else ())
        numeric = (values for values in columns if all(map(written.is_number, values)))
        return set(filter(None, map(written.mark_shown, numeric)))

    def is_numeric(self, name: str) -> bool:
        parts = ((part, part.positions[name]) for part in self._parts([name]))
        found = (part.values(at) or part._late_values[at] for part, at in parts)
        return written.mostly_numbers(next(filter(None, found), []))

    @cached_property
    def _late_values(self) -> dict[int, list[str]]:
        """For the columns that start empty, the values of the first chunk that has any."""
        late = {at: list[str]() for at in self.positions.values() if not self.values(at)}
        for chunk in self._chunks(dict.fromkeys(late, pl.String)):
            for at in [at for at, values in late.items() if not values]:
                cells = chunk.cells[at].drop_nulls().unique(maintain_order=True).head(SAMPLE_ROWS)
                late[at] = written.present(map(str.strip, cells), self.file.missing)
        return late

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        for part in self._parts([*numbers, *labels]):
            dtypes: Dtypes = {}
            readers = {n: _Reader(part, n, dtypes, n not in labels) for n in (*numbers, *labels)}
            for chunk in filter(lambda chunk: len(chunk.lines), part._chunks(dtypes)):
                values = {name: readers[name].numbers(chunk) for name in numbers}
                text = {name: readers[name].labels(chunk) for name in labels}
                yield Batch(values, text, len(chunk.lines), missing=self.missing_labels)

    def whole(self) -> pl.DataFrame:
        def joined(batches: Iterator[Batch], names: Sequence[str]) -> dict[str, pl.Series]:
            parts: list[Any] = [batch.numbers or batch.labels for batch in batches]
            empty = [pl.Series(dtype=pl.String)]
            return {name: pl.concat([part[name] for part in parts] or empty) for name in names}

        text = joined(self.read([], self.names), self.names)
        text = {name: written.trimmed(each, self.missing_labels) for name, each in text.items()}
        numeric = [name for name in text if _is_numbers(text[name].drop_nulls())]
        values = joined(self.read(numeric, []), numeric)
        return pl.DataFrame(text | {name: _exact(text[name], values[name]) for name in numeric})

    def place(self, row: int) -> str:
        rest = row
        for part in self._parts([]):
            for chunk in part._chunks({}):
                if rest < len(chunk.lines):
                    return part.line(chunk.lines[rest])
                rest -= len(chunk.lines)
        return row_number(row)

    def _chunks(self, dtypes: Dtypes) -> Iterable[Chunk]:
        """The cells at some positions, whose `dtypes` may be changed between chunks."""
        return self.stream(self, dtypes) if self.stream else [Chunk.of(self.rows, dtypes)]

    def _parts(self, names: Sequence[str]) -> Iterator["TypedSource"]:
        """Each file, with these columns under the first file's spelling."""
        yield self
        for opener in self.others:
            part = opener()
            try:
                own = {name: part.positions[find_column(name, part.names)] for name in names}
            except DataError as error:
                raise DataError(f"In {part.file.name}, ", *error.parts) from error
            yield replace(part, positions={**part.positions, **own})


class _Reader:
    """One pass down a column. Its decimal mark is fixed by the first chunk to show it."""

    def __init__(self, source: TypedSource, name: str, dtypes: Dtypes, native: bool) -> None:
        self.source, self.name, self.dtypes, self.native = source, name, dtypes, native
        self.at, self.missing = source.positions[name], source.file.missing
        self.first, self.excluded = source.values(self.at), list[str]()
        self.coded = not native and self.first and all(map(written.is_number, set(self.first)))
        # A worksheet's true numbers say nothing of how its text was typed.
        typed = self.first[: written.SHOWING_VALUES] if source.separator else ()
        self._settle(source.file.decimal or written.mark_shown(typed))

    def numbers(self, chunk: Chunk) -> pl.Series:
        def place(index: int) -> str:
            return self.source.line(chunk.lines[index])

        cells, stored = chunk.cells[self.at], chunk.stored.get(self.at)
        values = written.bare_numbers(cells, self.mark) if stored is None else stored
        # Under a decimal comma, a missing code such as 1,234 must be found by its spelling.
        if values.null_count() == cells.null_count() and not (self.missing and self.mark == ","):
            return written.without_missing(values, self.missing)
        typed = written.trimmed(chunk.typed(self.at), [*written.MISSING_LABELS, *self.missing])
        some = stored is not None and stored.count() > 0
        if not some and (days := days_of(typed, self.name, self.first)) is not None:
            self._note("days", f"{self.name} is counted in days since 1970-01-01.")
            return days
        starred = typed.str.ends_with("*").arg_true()
        if excluded := [index for index in starred if written.is_excluded(typed[index])]:
            self.excluded += map(place, excluded)
            count, where = counted(len(self.excluded), "value"), listing(self.excluded)
            self._note("*", f"Took {count} of {quoted(self.name)} marked * as missing: {where}.")
            typed = typed.scatter(excluded, None)
        self._settle(self.mark or self._mark_of(typed, cells))
        values = written.parse_numbers(
            typed, self.name, place, self.mark, guess=False, among_numbers=some
        )
        values = values if stored is None else values.fill_null(stored)
        return written.without_missing(values, self.missing)

    def labels(self, chunk: Chunk) -> pl.Series:
        """Numbers that are used as labels keep their digits as typed, with a decimal point."""
        text = chunk.cells[self.at]
        text = written.trimmed(text, self.missing) if self.missing else text
        if not self.coded:
            return text
        # Whole numbers, and most others where the mark is a point, are right as they are.
        plain = text.cast(pl.Float64 if self.mark == "." else pl.Int64, strict=False)
        if (plain := written.without_missing(plain, ())).null_count() > text.null_count():
            typed = chunk.typed(self.at).set(text.is_null() | plain.is_not_null(), None)
            odd = typed.drop_nulls().unique(maintain_order=True)
            self._settle(self.mark or self._mark_of(odd, odd))
            changes = {each: self._label(each.strip()) for each in odd}
            text = text.zip_with(typed.is_null(), typed.replace(changes))
        if not self.missing:
            return text
        values = text.cast(pl.Float64, strict=False)
        coded = values.is_not_null() & written.without_missing(values, self.missing).is_null()
        return text.set(coded, None)

    def _label(self, text: str) -> str | None:
        tidy = written.plain(text, self.mark) if self.mark else text
        return None if written.is_missing(text) else tidy

    def _note(self, topic: str, fact: str) -> None:
        self.source.about.notes[f"{topic} {self.name}"] = Note("reading", fact)

    def _settle(self, mark: str | None) -> None:
        self.mark = mark
        # Whole numbers are safe to parse natively before the mark is known.
        dtype = pl.Float64 if mark == "." else pl.String if mark else pl.Int64
        self.dtypes[self.at] = dtype if self.native else pl.String

    def _mark_of(self, typed: pl.Series, beside: pl.Series) -> str | None:
        """The mark that `typed` text shows, or else the rest of the table or the cells `beside`."""
        marked = typed.filter(typed.str.contains("[.,]")).unique(maintain_order=True)
        if (mark := written.mark_shown(marked)) or not len(marked):
            return mark
        only_points, separator = not marked.str.contains(",").any(), self.source.separator
        if only_points and separator == ",":
            return "."
        if len(elsewhere := self.source.marks_shown) == 1:
            return next(iter(elsewhere))
        # Semicolons go with decimal commas, and 987 beside 1.234 suggests thousands.
        doubtful = elsewhere or separator == ";" or beside.str.contains(r"^\s*[0-9]{3}\s*$").any()
        return "." if only_points and not doubtful else None


def _is_numbers(values: pl.Series) -> bool:
    """Whether it holds only numbers and missing values, and is not a column of ids."""
    if not all(map(written.is_number, written.present(values.head(written.SHOWING_VALUES), ()))):
        return False
    # Starred values that recur are labels.
    if 2 * (starred := values.filter(values.str.ends_with("*"))).n_unique() > len(starred):
        values = values.str.strip_suffix("*").str.strip_chars()
    values = values.filter(~values.str.to_lowercase().is_in(list(written.MISSING_NUMBERS)))
    return len(values) > 0 and written.looks_numeric(values).all()


def _exact(text: pl.Series, values: pl.Series) -> pl.Series:
    """`values`, as integers where they were typed so, unless that would merge labels."""
    text = text.set(values.is_null(), None)
    whole = text.cast(pl.Int64, strict=False)
    if whole.null_count() == values.null_count() and (whole.cast(pl.Float64) == values).all():
        values = whole
    elif text.str.contains(f"^[0-9]{{{sys.float_info.dig + 1},}}$").all():
        return text
    if values.n_unique() == text.n_unique():
        return values
    # 1.1 and 1.10 are two labels where labels repeat, and one measurement where they don't.
    spellings = without_point_zero(text.drop_nulls().unique()).n_unique()
    merges = values.drop_nulls().n_unique() < spellings
    return text if merges and 2 * spellings <= text.count() else values
