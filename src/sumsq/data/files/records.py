"""Text as records: what separates the fields, where each starts, and its cells.

polars converts whole columns. It skips what it is not asked for, so an extra field or a stray quote
would shift or swallow values unnoticed: the fields are found and counted here first.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from sumsq.arrays import Ints
from sumsq.data.files.grid import CellGrid
from sumsq.data.names import folded
from sumsq.data.numbers import Place, is_number
from sumsq.errors import DataError

_QUOTE, _END = b'"\n'
# In order of preference: commas and spaces are the likeliest to be part of a value.
_SEPARATORS = "\t;|, "
_NO_DECIMAL_COMMA = re.compile(r",(?!(?<=[0-9],)[0-9]++(?![.,][0-9]))")
_ALIGNMENT = re.compile(rb'("[^"]*")|^ +| +$| +(?= )', re.MULTILINE)


@dataclass(frozen=True)
class Records:
    """`text` has a field ending at each of `breaks`, and a record at those listed in `ends`.

    `lines` has the number of each record's first line, and of the line after the last. What is
    `unread` starts there, and ends inside quotes.
    """

    text: bytes
    separator: str
    breaks: Ints
    ends: Ints
    lines: Ints
    unread: bytes

    @property
    def widths(self) -> Ints:
        return np.diff(np.concatenate([[-1], self.ends]))

    def grid(self, least: int = 1) -> CellGrid:
        """The records that are not blank, in at `least` so many columns."""
        marked = np.frombuffer(self.text, np.uint8).copy()
        marked[self.breaks[self.breaks < len(marked)]] = 0
        fields = marked.tobytes().decode().split("\0")
        if b'"' in self.text:
            fields = [each[1:-1].replace('""', '"') if '"' in each else each for each in fields]
        widths = self.widths
        typed = np.fromiter(map(str.strip, fields), object, widths.sum())
        inside = np.arange(widths.max(initial=least)) < widths[:, None]
        if inside.all():
            cells = typed.reshape(inside.shape)
        else:
            cells = np.full(inside.shape, "", object)
            cells[inside] = typed
        stored = np.zeros((len(cells), 0))
        return CellGrid(cells, stored, widths, self.lines[:-1], self.lines[1:] - 1).without_blanks()

    def columns(self, width: int, dtypes: Mapping[int, type[pl.DataType]]) -> dict[int, pl.Series]:
        """Some columns of records that all have this width, as text if the `dtypes` don't fit."""
        schema = {str(at): dtypes.get(at, pl.String) for at in range(width)}
        numeric = {str(at): "NA" for at in dtypes if dtypes[at] != pl.String}
        # A header of our own also stops polars taking text that starts with x^ for zlib data.
        header = self.separator.join(f'"{name}"' for name in schema).encode() + b"\n"
        try:
            frame = pl.read_csv(
                header + self.text,
                separator=self.separator,
                schema=schema,
                columns=sorted(dtypes),
                null_values=numeric or None,
            )
        except pl.exceptions.PolarsError:
            if not numeric:
                raise
            return self.columns(width, dict.fromkeys(dtypes, pl.String))
        return {int(column.name): column for column in frame.get_columns()}


def find_separator(text: bytes, wanted: Sequence[str]) -> str:
    """The separator that most lines hold equally often, from the first with the `wanted` names."""
    lines, names = [line.decode() for line in text.split(b"\n", 300)[:-1]], wanted[:20]
    named = (at for at, line in enumerate(lines) if all(folded(n) in folded(line) for n in names))
    bare = re.sub('"[^"]*"', "q", "\n".join(lines[next(named, 0) :][:100]))
    sample = [line.strip(" ") for line in bare.split("\n") if line.strip() and line[0] != "#"]
    only_decimal = not _NO_DECIMAL_COMMA.search(bare)
    even = {}
    for mark in (mark for mark in _SEPARATORS if mark in bare):
        counts = Counter(line.count(mark) for line in sample)
        in_values = mark == " " or (mark == "," and only_decimal)
        if 2 * counts.pop(0, 0) < len(sample) and (mark in sample[0] or not in_values):
            even[mark] = max(counts.values()) * (mark != " ")
    # A lone column is split at something it does not hold.
    return max(even, key=even.__getitem__, default="\t" if only_decimal else ",")


def split(
    block: bytes, first: int, separator: str, place: Place, final: bool = False, mend: bool = True
) -> Records:
    """The records of a block whose first line is number `first`. A `final` one leaves none open."""
    if separator == " " and any(gap in b"\n" + block for gap in (b"  ", b" \n", b"\n ", b"\t")):
        block = _ALIGNMENT.sub(rb"\1", block.replace(b"\t", b" "))
    text = np.frombuffer(block, np.uint8)
    marked, spare = text == ord(separator), np.empty(len(text), bool)
    for mark in (_END, _QUOTE) if b'"' in block else (_END,):
        marked |= np.equal(text, mark, out=spare)
    breaks = np.flatnonzero(marked)
    marks = text.take(breaks)
    line_ends = ends = np.flatnonzero(marks == _END)
    if b'"' in block:
        is_quote = marks == _QUOTE
        # A quote opens just after a mark and closes just before one.
        inside = np.logical_xor.accumulate(is_quote)
        apart = np.diff(breaks) > 1
        loose = apart & ((is_quote & inside)[1:] | (is_quote & ~inside)[:-1])
        if mend and (loose.any() or (is_quote[0] and breaks[0] > 0)):
            block = _mended(block, first, separator, place)
            return split(block, first, separator, place, final, mend=False)
        outside = ~(inside | is_quote)
        breaks, ends = breaks.compress(outside), np.flatnonzero(marks.compress(outside) == _END)
    size = breaks[ends[-1]] + 1 if len(ends) else 0
    lines = np.arange(first, first + len(ends) + 1)
    if len(ends) < len(line_ends):
        lines[1:] = first + 1 + np.flatnonzero(~inside[line_ends])
        starts = np.append(0, breaks[ends] + 1)
        for at in np.flatnonzero(np.diff(lines) > 1):
            if _swallows_rows(block[starts[at] : starts[at + 1]].decode(), separator):
                raise open_quote(place(lines[at]))
    if final and size < len(block):
        raise open_quote(place(lines[-1]))
    return Records(block[:size], separator, breaks, ends, lines, block[size:])


def open_quote(where: str) -> DataError:
    """The error for a quote that runs on into the rows below."""
    return DataError(
        f"A quote opens in {where} and is not closed in that row. Close it or remove it; "
        'inside a quoted value, a quote is written twice ("").'
    )


def _mended(block: bytes, first: int, separator: str, place: Place) -> bytes:
    """The block with each field that has a quote, such as `5" pot`, quoted as a whole."""

    def quoted(field: re.Match[bytes]) -> bytes:
        body, after = field[1] or b"", field[2].rstrip(b" ")
        if field[1] is None and after.lstrip(b" ").startswith(b'"'):
            return after.lstrip(b" ")
        if after and b"\n" in body:
            raise open_quote(place(first + block.count(b"\n", 0, field.start())))
        return b'"' + body + after.replace(b'"', b'""') + b'"'

    plain = rb"[^\n%b]" % re.escape(separator.encode())
    field = rb'(?<!%b)(?: *"((?:[^"]++|"")*+)"|(?=%b*"))(%b*)' % (plain, plain, plain)
    return re.sub(field, quoted, block)


def _swallows_rows(record: str, separator: str) -> bool:
    """A value may span lines, but not lines that are rows, with numbers in the same places."""
    lines = record.replace('"', "").split("\n")[:-1]
    shapes = {tuple(is_number(cell.strip()) for cell in line.split(separator)) for line in lines}
    return len(shapes) == 1 and len(shape := shapes.pop()) > 1 and any(shape)
