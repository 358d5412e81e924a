"""Lines of text as rows of cells, read one at a time so that every fault has a line number."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sumsq.data.files.header import Row
from sumsq.errors import DataError
from sumsq.words import counted, quoted

Place = Callable[[int], str]
_END = "\0\n"


def lines_of(block: bytes) -> list[str]:
    """Lines with their ends. Unlike `splitlines`, it leaves form feeds and the like alone."""
    return [line + "\n" for line in block.decode().split("\n")[:-1]]


def split_rows(
    lines: Sequence[str], first: int, separator: str, place: Place
) -> tuple[list[Row], int]:
    """The rows that are not blank, and how many lines they took.

    `first` is the number of the first line. Lines that end inside quotes are left unread.
    """
    if separator == " ":
        lines = [line.replace("\t", " ").strip() + "\n" for line in lines]
    # An open quote swallows the extra last line, which is how it shows.
    reader = csv.reader([*lines, _END], delimiter=separator, skipinitialspace=True)
    rows, done = [], 0
    try:
        for cells in reader:
            if reader.line_num > len(lines):
                break
            if reader.line_num > done + 1:
                _check_quotes(lines[done : reader.line_num], separator, cells, place(first + done))
            cells = [cell.strip() for cell in cells]
            if any(cells):
                rows.append(Row(first + done, cells))
            done = reader.line_num
    except csv.Error as error:
        raise open_quote(place(first + done)) from error
    return rows, done


def open_quote(where: str) -> DataError:
    """The error for a quote that runs on into the rows below."""
    return DataError(
        f"A quote opens in {where} and is not closed in that row. Close it or remove it; "
        'inside a quoted value, a quote is written twice ("").'
    )


def _check_quotes(lines: Sequence[str], separator: str, cells: Sequence[str], where: str) -> None:
    """A value may span lines, but two stray quotes must not swallow the rows between them."""
    mark = re.escape(separator)
    field = rf'(?: *+"(?:[^"]|"")*+" *|[^"\n{mark}]*+)'
    well_quoted = re.fullmatch(rf"{field}(?:{mark}{field})*\n", "".join(lines))
    whole_rows = len(cells) > 1 and all(line.count(separator) == len(cells) - 1 for line in lines)
    if whole_rows or not well_quoted:
        raise open_quote(where)


@dataclass(frozen=True)
class Shape:
    """How many fields a row has. A row of another length has its values in the wrong columns.

    `header` has an empty first name where the rows start with R's row names. `usual` may pass
    its length by empty fields.
    """

    header: list[str]
    typed_header: list[str]
    usual: int
    last_is_filled: bool

    @classmethod
    def of(cls, header: list[str], sample: Sequence[Row], may_name_rows: bool) -> "Shape":
        """The shape of the `sample` of rows under `header`."""
        lengths = Counter(len(row.cells) for row in sample if len(row.cells) > 1)
        usual = max(lengths, key=lengths.__getitem__, default=len(header))
        regular = [row.cells for row in sample if len(row.cells) == usual]
        named_rows = (
            may_name_rows
            and usual == len(header) + 1
            and any(cells[-1] for cells in regular)
            and len({cells[0] for cells in regular}) == len(regular)
        )
        names = ["", *header] if named_rows else header
        width = len(_unpadded(names))
        filled = all(cells[width - 1] for cells in regular) if usual >= width else False
        return cls(names, _unpadded(header), max(usual, width), filled)

    @property
    def width(self) -> int:
        """The number of fields up to the last that has a name."""
        return len(_unpadded(self.header))

    def checked(self, rows: Sequence[Row], place: Place) -> list[Row]:
        """`rows` without comments and repeats of the header. One that does not fit is an error."""
        kept, plain = [], min(self.usual, len(self.header))
        first = self.typed_header[0]
        for row in rows:
            cells = row.cells
            if cells[0] == first and _unpadded(cells) == self.typed_header:
                continue
            if len(cells) == self.usual == plain or self._fits(cells):
                kept.append(row)
            elif not cells[0].startswith("# "):
                raise self._misfit(row, place(row.number))
        return kept

    def _fits(self, cells: Sequence[str]) -> bool:
        if len(cells) == self.usual:
            return not any(cells[len(self.header) :])
        if len(cells) < self.width or any(cells[self.width :]):
            return False
        # An empty extra field may be the last column, pushed along by a stray separator.
        return len(cells) < self.usual or self.last_is_filled

    def _misfit(self, row: Row, where: str) -> DataError:
        finding = (
            f"The header has {counted(self.width, 'field')}, but {where} has {len(row.cells)}: "
            f"{quoted(' | '.join(row.cells))}."
        )
        if len(row.cells) < self.width:
            return DataError(
                f"{finding} Give the row a field for each column, empty or NA where a value is "
                "missing, or delete it."
            )
        return DataError(
            f"{finding} Put quotes around a value that holds the separator, such as a decimal "
            "comma, or give separator= or header= if the table was misread."
        )


def _unpadded(cells: list[str]) -> list[str]:
    end = len(cells)
    while end and not cells[end - 1]:
        end -= 1
    return cells[:end]
