"""What people put under a table. Footnotes are skipped; totals are refused."""

import math
import re
from collections.abc import Callable, Sequence

from sumsq.data.files.header import Row
from sumsq.data.numbers import is_number, mark_shown, plain
from sumsq.errors import DataError
from sumsq.words import quoted

SUMMARY_WORDS = (
    r"totals?|totale|totaal|sums?|summe|somme|suma|gesamt|means?|average|avg|median|mittelwert"
    r"|moyenne|sd|sem|st\.? ?dev|std\.?( ?dev)?|standard deviation|итого|合计|合計"
)
_SUMMARY = re.compile(
    rf"(grand |sub-?|overall |column )?({SUMMARY_WORDS})\.?( ?\(.*\))? ?:?", re.IGNORECASE
)
_NOTE = re.compile(r"[#*†]|\w+( \w+)?:( |$)|(\S+ ){3}")
_LAST_ROWS = 8


def without_footer(
    rows: Sequence[Row], first: Sequence[Row], width: int, place: Callable[[int], str]
) -> Sequence[Row]:
    """`rows`, the last of a table `width` cells wide, without footnotes.

    `first` are its first rows, which with `rows` show whether a word is a label of the data.
    """
    end = _footnotes_start(rows, first, width)
    rows = rows[:end]
    for row in rows[-_LAST_ROWS:]:
        for column, cell in enumerate(row.cells):
            if _SUMMARY.fullmatch(cell) and _is_alone(row, column, [*first, *rows]):
                raise _summary_error(place(row.number), quoted(cell))
            if cell:
                break
    if len(rows) > 4 and first and first[0].number == rows[0].number and _holds_sums(rows):
        raise _summary_error(place(rows[-1].number), "the sum of each column")
    return rows


def _footnotes_start(rows: Sequence[Row], first: Sequence[Row], width: int) -> int:
    """Footnotes are words in the first cell only, set apart or worded unlike a label."""
    start = end = len(rows)
    while start > 1 and width > 1 and _is_words(rows[start - 1]):
        start -= 1
    for index in range(start, end):
        row = rows[index]
        apart = row.number > rows[index - 1].number + 1 or len(row.cells) < width
        if (apart or _NOTE.match(row.cells[0])) and _is_alone(row, 0, [*first, *rows]):
            return index
    return end


def _is_words(row: Row) -> bool:
    return not any(row.cells[1:]) and any(map(str.isalpha, row.cells[0]))


def _is_alone(row: Row, column: int, rows: Sequence[Row]) -> bool:
    cell = row.cells[column : column + 1]
    return all(r.number == row.number or r.cells[column : column + 1] != cell for r in rows)


def _holds_sums(rows: Sequence[Row]) -> bool:
    """Whether the last row holds nothing but the sums of two or more columns."""
    filled = [(column, cell) for column, cell in enumerate(rows[-1].cells) if cell]
    if len(filled) < 2 or not all(is_number(cell) for _, cell in filled):
        return False
    for column, _ in filled:
        cells = [cell for row in rows for cell in row.cells[column : column + 1] if is_number(cell)]
        mark = mark_shown(cells) or "."
        try:
            *values, last = (float(plain(cell, mark)) for cell in cells)
        except ValueError:
            return False
        # Centred columns and dummy codes reach their own sum by chance.
        if sum(map(bool, values)) < 4 or last <= max(values) or min(values) < 0:
            return False
        if not math.isclose(sum(values), last, rel_tol=1e-6):
            return False
    return True


def _summary_error(where: str, finding: str) -> DataError:
    return DataError(
        f"The table ends with a summary, not an observation: {where} has {finding}. "
        "Delete that row; if it is an observation, move it up or rename its label."
    )
