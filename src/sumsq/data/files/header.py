"""Which row is the header: the one that holds the formula's names, or else the likeliest."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from sumsq.data.names import folded
from sumsq.data.numbers import is_missing, is_number
from sumsq.errors import DataError, OptionError

SAMPLE_ROWS = 500
FOOTER_ROWS = 50
SEARCHED_ROWS = 200


class Row(NamedTuple):
    """The trimmed cells of a row that is not blank, and its 1-based line or row number."""

    number: int
    cells: list[str]


def names_found(row: Row, wanted: Sequence[str]) -> int:
    """How many of the wanted names this row holds."""
    return len({folded(name) for name in wanted}.intersection(map(folded, row.cells)))


def find_header(
    rows: Sequence[Row], wanted: Sequence[str], hint: int | None, name: str
) -> tuple[int, list[str]]:
    """The index of the header among the first `rows` of the table `name`, and its column names."""
    if hint is not None:
        given = _hinted(rows, hint, name)
        return given, rows[given].cells
    if not rows:
        raise DataError(f"{name} is empty: it has no header and no rows.")
    rows = rows[:SEARCHED_ROWS]
    index = _named(rows, wanted)
    if stacked := _two_rows(rows):
        # The upper row alone would silently give one column for each of its merged names.
        if index is None or index == stacked[0] - 1:
            return stacked
        if names_found(Row(0, stacked[1]), wanted) >= names_found(rows[index], wanted):
            return stacked
    if index is None:
        index = _likeliest(rows)
        if all(is_number(cell) for cell in rows[index].cells if cell):
            raise DataError(
                f"{name} has no header: it starts with numbers. Add a row of column names, "
                f"or give header={rows[index].number} if those are the names."
            )
    if _has_data_above(rows, index):
        raise DataError(
            f"{name} has rows of data above its header, which is row {rows[index].number}. "
            f"Move the header to the top, or give header={rows[index].number} to skip them."
        )
    return index, rows[index].cells


def is_units(row: Row) -> bool:
    """Whether a row under the header only gives units, such as `(kg)` or `[s]`, or dashes."""
    cells = [cell for cell in row.cells if cell.strip("-")]
    return all(cell[0] + cell[-1] in ("()", "[]") and not is_number(cell[1:-1]) for cell in cells)


def _two_rows(rows: Sequence[Row]) -> tuple[int, list[str]] | None:
    """A header with merged cells above names that repeat, such as Pre above Easy and Hard.

    Gives the lower row's index, and names such as Pre_Easy.
    """
    lower = next((at for at, row in enumerate(rows) if any(map(is_number, row.cells))), 0) - 1
    if lower < 1 or _follows_blank(rows, lower):
        return None
    upper, under = rows[lower - 1].cells, rows[lower].cells
    filled = list(filter(None, under))
    if len(set(filled)) == len(filled) or _filled(rows[lower - 1]) < 2:
        return None
    names, span, spanned = [], "", False
    for above, below in zip_longest(upper[: len(under)], under, fillvalue=""):
        span = above or (span if below else "")
        spanned |= bool(span) and not above
        names.append("_".join(filter(None, [span, below])))
    distinct = len(set(filter(None, names))) == len(list(filter(None, names)))
    return (lower, names) if spanned and distinct else None


def _hinted(rows: Sequence[Row], hint: int, name: str) -> int:
    for index, row in enumerate(rows):
        if row.number == hint:
            return index
    raise OptionError(
        f"{name} has no column names in row {hint}. header= counts from 1, blank rows included."
    )


def _named(rows: Sequence[Row], wanted: Sequence[str]) -> int | None:
    """The first row with the most wanted names, unless that is only a title."""
    best, most, every = None, 0, len({folded(name) for name in wanted})
    for index, row in enumerate(rows if wanted else ()):
        found = names_found(row, wanted)
        if found > most and (found > 1 or _filled(row) >= min(_usual_fill(rows), 2)):
            best, most = index, found
        if most == every:
            break
    return best


def _likeliest(rows: Sequence[Row]) -> int:
    """The top of the last run of wordy, full-width rows that comes before the numbers."""
    usual = _usual_fill(rows)
    # Row names leave the header one cell short.
    least = max(usual - 1, min(usual, 2))
    wide = [i for i, row in enumerate(rows) if _filled(row) >= least and not _is_remark(row)]
    wordy = [i for i in wide if not any(map(is_number, rows[i].cells))]
    first_numbers = min(set(wide).difference(wordy), default=0)
    leading = [i for i in wordy if i < first_numbers and not _has_missing(rows[i])]
    tops = [i for i in leading if i - 1 not in leading or _follows_blank(rows, i)]
    if tops:
        # Of two header rows, the upper often spans columns and so is the emptier.
        below = tops[-1] + 1
        fuller = below in leading and _filled(rows[below]) > _filled(rows[tops[-1]])
        return below if fuller else tops[-1]
    after_notes = [i for i in wordy if first_numbers and _follows_blank(rows, i)]
    return next(iter(after_notes or wide), 0)


def _has_data_above(rows: Sequence[Row], index: int) -> bool:
    """Whether the rows above are shaped like those below, as when the header got sorted in."""
    if index == 0 or index + 1 == len(rows) or _follows_blank(rows, index):
        return False
    below = rows[index + 1 :]
    shapes = {tuple(map(is_number, row.cells)) for row in below}
    labels = {row.cells[0] for row in below}
    alike = [
        any(map(is_number, row.cells)) and tuple(map(is_number, row.cells)) in shapes
        for row in rows[:index]
    ]
    first = [row.cells[0] for row in rows[:index]]
    repeats = len(set(first)) < index or any(c in labels or is_number(c) for c in first if c)
    return all(alike) and repeats


def _filled(row: Row) -> int:
    return len(row.cells) - row.cells.count("")


def _usual_fill(rows: Sequence[Row]) -> int:
    """The commonest number of filled cells, each row counting once for each cell it fills."""
    counts = Counter(map(_filled, rows))
    return max(counts, key=lambda filled: filled * counts[filled])


def _is_remark(row: Row) -> bool:
    return (row.cells[0].startswith("#") and len(row.cells[0]) > 1) or row.cells[0].endswith(":")


def _has_missing(row: Row) -> bool:
    return any(cell and is_missing(cell) for cell in row.cells)


def _follows_blank(rows: Sequence[Row], index: int) -> bool:
    return index > 0 and rows[index].number > rows[index - 1].number + 1
