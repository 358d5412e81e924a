"""CSV and other delimited text, streamed in blocks."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.about import About
from sumsq.data.files.decoding import BLOCK_BYTES, LONGEST_ROW, blocks
from sumsq.data.files.file import File
from sumsq.data.files.layout import lay_out, observations
from sumsq.data.files.records import Records, find_separator, open_quote, split
from sumsq.data.files.summaries import may_end_in_summaries, without_footnotes, without_summaries
from sumsq.data.files.typed import SAMPLE_ROWS, Chunk, Dtypes, TypedSource
from sumsq.data.numbers import is_missing, is_number, loose_numbers
from sumsq.errors import DataError
from sumsq.notes import Note

_DECLARED = re.compile(rb'"?sep=([^"\n\x80-\xff])"?[,;\t]*\n', re.IGNORECASE)  # As Excel writes it.
# Each column of a block has a cost of its own, so a wide table's blocks are longer.
_LEAST_BYTES_A_COLUMN = 2048


def open_text(
    file: File, wanted: Sequence[str], notes: dict[str, Note], where: str = "", whole: bool = False
) -> TypedSource:
    """The table in a single text file. `where` follows each place, to name one of several files."""
    line = partial("line {1}{0}".format, where)
    text, footer, whole = _first_lines(file, notes, whole or bool(file.fill or file.range))
    declared = found[1].decode() if (found := _DECLARED.match(text)) else None
    first = max(file.header or file.bounds[0], 2 if declared else 1)
    text = text[_after_lines(text, first - 1) :]
    separator = file.separator or declared or find_separator(text, wanted)
    records = split(text, first, separator, line, final=whole)
    grid, about = records.grid(), About(file.keep, notes)
    # Like R's row names, unquoted decimal commas give every row one field more than the header.
    named = separator != "," or 2 * records.text.count(b'\n"') >= len(grid)
    table = lay_out(grid, file, wanted, about, line, separator, whole=whole, row_names=named)
    if whole:
        return table
    rows, last = table.rows, None
    with suppress(DataError):  # The footer may start inside quotes.
        last = split(footer, 1, separator, line).grid()
        last = without_footnotes(last, rows, table.header.width)
    subtotalled = len(without_summaries(rows, About(file.keep), line)) < len(rows)
    if not rows or subtotalled or (last and may_end_in_summaries(rows, last)):
        # Subtotals are told from all the rows above them, and so is a table that starts late.
        return open_text(file, wanted, notes, where, whole=True)
    header = records.text[_after_lines(records.text, table.header.number - first) :]
    return replace(table, stream=partial(_chunks, header.partition(b"\n")[0]))


def _chunks(
    header_line: bytes, table: TypedSource, dtypes: Dtypes, footed: bool = True
) -> Iterator[Chunk]:
    """The observations of a long file, of which the `table` holds the first."""

    def above(column: int) -> Floats:
        chunks = _chunks(header_line, table, {column: pl.String}, footed=False)
        return np.concatenate([loose_numbers(chunk.cells[column]) for chunk in chunks])

    first, header, place = table.rows, table.header, table.line
    line, unread, width = 1, b"", max(header.usual, len(header.names))
    least = min(_LEAST_BYTES_A_COLUMN * width, 8 * BLOCK_BYTES)
    for text, footer in blocks(table.file, table.about.notes, least):
        skipped = _after_lines(text, max(first.first[0] - line, 0))
        line += text.count(b"\n", 0, skipped)
        records = split(unread + text[skipped:], line, table.separator, place)
        line, unread = int(records.lines[-1]), records.unread
        if len(unread) > LONGEST_ROW:
            raise open_quote(place(line))
        if cells := _plain_cells(records, header_line, table, dtypes or {0: pl.String}):
            yield Chunk(cells, records.lines[:-1])
        else:
            yield Chunk.of(observations(records.grid(width), header, first, place), dtypes)
        if footer and footed:
            last = split(unread + footer, line, table.separator, place, final=True).grid(width)
            last = observations(last, header, first, place, ending=True)
            if may_end_in_summaries(first, last):
                last = without_summaries(last, table.about, place, first, above)
            yield Chunk.of(last, dtypes)


def _plain_cells(
    records: Records, header_line: bytes, table: TypedSource, dtypes: Dtypes
) -> dict[int, pl.Series] | None:
    """The cells that are asked for, unless a row may be blank, a header or of another length."""
    text, separator, header = records.text, table.separator.encode(), table.header
    padding = separator * (header.usual - len(header.names))
    if padding and text.count(padding + b"\n") < len(records.ends):
        return None
    if not text or (records.widths != header.usual).any():
        return None
    cells = records.columns(header.usual, dtypes)
    # A column of numbers can rule out a header, and is the quickest to rule out a blank row.
    names = enumerate(header.typed[0])
    numeric = [name for at, name in names if at in cells and cells[at].dtype != pl.String]
    if all(is_number(name) or is_missing(name) for name in numeric) and header_line in text:
        return None
    columns = sorted(cells.values(), key=lambda column: column.dtype == pl.String)
    gaps = (c.has_nulls() or (c.dtype == pl.String and str(c.min()) < "!") for c in columns)
    blank = all(gaps) and b"\n\n" in b"\n" + text.translate(None, b' \t"' + separator)
    return None if blank else cells


def _first_lines(file: File, notes: dict[str, Note], whole: bool) -> tuple[bytes, bytes, bool]:
    """The lines that show the layout, the footer if it is near, and whether they are the file."""
    count, text = SAMPLE_ROWS + (file.header or 0), b""
    for block, footer in blocks(file, notes):
        text += block
        end = _after_lines(text, count)
        if not whole and (end < len(text) or len(text) > BLOCK_BYTES):
            return text[:end], footer, False
    return text + footer, b"", True


def _after_lines(block: bytes, count: int) -> int:
    """Where the first `count` lines end."""
    found = re.match(rb"(?:.*\n){0,%d}+" % count, block)
    return found.end() if found else 0
