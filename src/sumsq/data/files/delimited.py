"""CSV and other delimited text, streamed in blocks."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial

import polars as pl

from sumsq.data.files.columns import Columns
from sumsq.data.files.decoding import BLOCK_BYTES, blocks
from sumsq.data.files.dialect import declared_separator, find_separator
from sumsq.data.files.file import File
from sumsq.data.files.footer import without_footer
from sumsq.data.files.header import FOOTER_ROWS, SAMPLE_ROWS, Row, find_header, is_units
from sumsq.data.files.records import Shape, lines_of, open_quote, split_rows
from sumsq.data.files.regular import RegularBlocks
from sumsq.data.files.typed import Chunk, Dtypes, TypedSource

_SAMPLE_BYTES = 1 << 20
_BLANK = b'\n\t ,;|"'


def open_text(file: File, wanted: Sequence[str], *, one_of_many: bool = False) -> TypedSource:
    """The table in a single text file. With `one_of_many`, places name the file."""
    file.allow_hints("a text file", "header", "separator", "decimal", "encoding")
    stamp, where = file.stamp(), f" of {file.name}" if one_of_many else ""
    lines, whole = _first_lines(file)
    declared = declared_separator(lines[0]) if lines else None
    if declared:
        lines[0] = "\n"
    skipped = (file.header or 1) - 1
    separator = file.separator or declared or find_separator(lines[skipped:], wanted)
    rows, done = split_rows(lines[skipped:], skipped + 1, separator, partial(_place, where))
    if whole and skipped + done < len(lines):
        raise open_quote(_place(where, skipped + done + 1))

    index, names = find_header(rows, wanted, file.header, file.name)
    header, body = rows[index], rows[index + 1 :]
    if body and is_units(body[0]):
        body = body[1:]
    start = body[0].number if body else skipped + done + 1
    # Unquoted decimal commas also give every row one field more than the header.
    may_name_rows = separator != "," or (bool(body) and lines[start - 1].startswith('"'))
    shape = Shape.of(names, body, may_name_rows)
    if whole:
        body = list(without_footer(body, body, shape.width, partial(_place, where)))
    sample = shape.checked(body, partial(_place, where))

    padding = max(shape.usual - len(shape.header), 0)
    regular = RegularBlocks(separator, shape.usual, padding, lines[header.number - 1].encode())
    text = _TextRows(file, stamp, where, shape, regular, start, sample, whole)
    columns = Columns.under(shape.header, sample, file.missing_spellings)
    return TypedSource(columns, text, file.decimal, separator)


@dataclass(frozen=True)
class _TextRows:
    """The rows from line `start` on. When `whole`, the `sample` is all of them."""

    file: File
    stamp: tuple[int, int]
    where: str
    shape: Shape
    regular: RegularBlocks
    start: int
    sample: Sequence[Row]
    whole: bool

    def place(self, number: int) -> str:
        return _place(self.where, number)

    def chunks(self, dtypes: Dtypes) -> Iterator[Chunk]:
        if self.whole:
            yield _chunk(self.sample, dtypes)
            return
        self.file.check_unchanged(self.stamp)
        line, unread = self.start, b""
        # Each column of a block has a cost of its own, so a wide table's blocks are longer.
        least = (
            min(2048 * self.regular.fields, 8 * BLOCK_BYTES) if self.regular.fields > 2048 else 0
        )
        for block, last in _with_last(_from_line(blocks(self.file), self.start), least):
            block, unread = unread + block, b""
            careful = self._careful(block, line, last) if last else None
            all_rows = careful is None or len(careful[0]) == careful[1]
            if all_rows and (read := self.regular.read(block, dtypes)):
                cells, done = read
                yield Chunk(cells, range(line, line + done))
            else:
                rows, done, unread = careful or self._careful(block, line, last)
                yield _chunk(rows, dtypes)
            line += done
        self.file.check_unchanged(self.stamp)

    def _careful(self, block: bytes, line: int, last: bool) -> tuple[list[Row], int, bytes]:
        lines = lines_of(block)
        rows, done = split_rows(lines, line, self.regular.separator, self.place)
        if last and done < len(lines):
            raise open_quote(self.place(line + done))
        body = without_footer(rows, self.sample, self.shape.width, self.place) if last else rows
        return self.shape.checked(body, self.place), done, "".join(lines[done:]).encode()


def _place(where: str, number: int) -> str:
    return f"line {number}{where}"


def _chunk(rows: Sequence[Row], dtypes: Dtypes) -> Chunk:
    def column(position: int) -> pl.Series:
        cells = [row.cells[position] if position < len(row.cells) else "" for row in rows]
        return pl.Series([cell or None for cell in cells], dtype=pl.String)

    return Chunk({position: column(position) for position in dtypes}, [row.number for row in rows])


def _first_lines(file: File) -> tuple[list[str], bool]:
    """The lines that show the layout, and whether they are the whole file."""
    count = SAMPLE_ROWS + (file.header or 0)
    with closing(blocks(file)) as stream:
        block = next(stream, b"")
        if len(block) < _SAMPLE_BYTES:
            block += next(stream, b"")
        # Stopping short of the end keeps a footer out of the sample.
        is_short = _after_lines(block, count + FOOTER_ROWS) >= len(block.rstrip(_BLANK))
        if is_short and not next(stream, b""):
            return lines_of(block), True
    return lines_of(block[: _after_lines(block, count)]), False


def _after_lines(block: bytes, count: int) -> int:
    """Where the first `count` lines end."""
    parts = block.split(b"\n", count)
    return len(block) - len(parts[-1])


def _from_line(stream: Iterator[bytes], number: int) -> Iterator[bytes]:
    """The first block holds the header, so only it has lines to skip."""
    first = next(stream, b"")
    yield first[_after_lines(first, number - 1) :]
    yield from stream


def _with_last(stream: Iterator[bytes], least: int) -> Iterator[tuple[bytes, bool]]:
    """Blocks of at `least` so many bytes; the last lines, where a footer would be, come apart."""
    held = b""
    for block in stream:
        if len(held) > least and len(block.rstrip(_BLANK)) >= min(len(held), BLOCK_BYTES) // 4:
            yield held, False
            held = b""
        held += block
    end = len(held.rstrip(_BLANK))
    for _ in range(FOOTER_ROWS):
        end = max(held.rfind(b"\n", 0, end), 0)
    if end:
        yield held[: end + 1], False
    yield held[end + 1 if end else 0 :], True
