"""Which rows are the header: those that hold the formula's names, or else the likeliest."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby, zip_longest

import numpy as np

from sumsq.data.files.file import File
from sumsq.data.files.grid import CellGrid
from sumsq.data.files.summaries import names_summary
from sumsq.data.names import count_found
from sumsq.data.numbers import is_missing, is_number, loose_numbers
from sumsq.errors import DataError, OptionError
from sumsq.notes import Option

SEARCHED_ROWS = 200
# Survey tools write up to three rows of description, and the rows after show what values are like.
_MOST_DESCRIPTIONS, _SHOWING_ROWS = 3, 30

_SUBHEAD = re.compile(r"(?:[A-Z]+:)?(?:Y|rep(?:licate)?\.? ?)?([0-9]+)", re.IGNORECASE)
_CONTROL = re.compile(r"control|ctr?l|veh|blank|base|sham|placebo|none|untr|wt\b", re.IGNORECASE)
_BRACKETED = re.compile(r"-*|\(.*[^\d.].*\)|\[.*[^\d.].*\]")


@dataclass(frozen=True)
class Header:
    """The column names, and their rows as `typed` from row `top` of a grid, in line `number`.

    The observations start at row `end`, after the rows that are `described`. They have `usual`
    fields, which may pass the names by empty ones. `titles` are the cells above the names, and the
    table was `chosen` if the user gave its range. A second row of names may be `of_numbers`.
    """

    names: list[str]
    typed: list[list[str]]
    top: int
    end: int
    described: Sequence[int] = ()
    of_numbers: bool = False
    number: int = 0
    usual: int = 0
    titles: frozenset[str] = frozenset()
    chosen: bool = False

    @property
    def width(self) -> int:
        """How many columns there are, up to the last with a name."""
        return next((end for end in range(len(self.names), 0, -1) if self.names[end - 1]), 0)


def find_header(rows: CellGrid, wanted: Sequence[str], file: File) -> Header:
    """The header among the first `rows`. Of the ways to read it, `wanted` chooses."""
    rows = rows[: SEARCHED_ROWS + (file.header or 0)]
    if file.header and file.header not in rows.first:
        raise OptionError(
            f"{file.name} has no column names in row {file.header}. ",
            *(Option("header"), " counts from 1, blank rows included."),
        )
    if not rows:
        raise DataError(f"{file.name} is empty: it has no header and no rows.")
    named = rows.first.tolist().index(file.header) if file.header else _named(rows, wanted)
    at = _likeliest(rows) if named is None else named
    kept, cells, number = set(file.keep), rows.row(at), int(rows.first[at])
    tops = range(at if file.header else max(at - 1, 0), min(at + 1, len(rows) - 2))
    ways = [w for t in tops if not kept & set(rows.row(t + 1)) for w in _two_rows(rows, t, wanted)]
    ways.append(Header(cells, [cells], at, at + 1))
    header = max(ways, key=lambda way: count_found(wanted, way.names))
    if header is ways[-1] and not file.header:
        if named is None and all(is_number(cell) for cell in cells if cell):
            raise DataError(
                f"{file.name} has no header: it starts with numbers. Add a row of column names, ",
                *("or give ", Option("header", number), " if those are the names."),
            )
        if _has_data_above(rows, at):
            raise DataError(
                f"{file.name} has rows of data above its header, which is row {number}. Move ",
                *("the header to the top, or give ", Option("header", number), " to skip them."),
            )
    for at in range(header.end, min(header.end + _MOST_DESCRIPTIONS, len(rows))):
        if all(map(_BRACKETED.fullmatch, rows.row(at))):
            header = replace(header, end=at + 1)
        elif not kept & set(rows.row(at)) and _describes(rows, at, header.names):
            header = replace(header, end=at + 1, described=[*header.described, at])
        else:
            break
    return replace(header, number=int(rows.first[header.top]))


def _two_rows(rows: CellGrid, top: int, wanted: Sequence[str]) -> Iterator[Header]:
    """The ways to read the rows `top` and the next as one header, the likeliest first.

    Pre above Easy and Hard gives Pre_Easy and Pre_Hard, or Easy and Hard, or replicates of Pre.
    """
    first, second = rows.row(top), rows.row(top + 1)
    lower = list(filter(None, second))
    units, numeric = all(map(_BRACKETED.fullmatch, lower)), any(map(is_number, lower))
    if numeric and len(set(first) - {""}) == len(first) >= len(second):
        return  # Each number has a name of its own.
    if rows.gaps[top + 1] or _is_remark(first[0]) or units or _has_missing(second):
        return
    pairs, span = [], ""
    for above, below in zip_longest(first, second, fillvalue=""):
        span = above or (span if below else "")
        pairs.append((span, "" if below == span else below))
    spans = [[below for _, below in run] for span, run in groupby(pairs, lambda p: p[0]) if span]
    wide = [cells for cells in spans if len(cells) > 1]
    numbered = [[m and int(m[1]) for m in map(_SUBHEAD.fullmatch, cells)] for cells in wide]
    subheads = bool(wide) and all(each == list(range(1, len(each) + 1)) for each in numbered)
    if numeric:
        # Numbers are names only where each label has the same run of them, unlike the next row.
        alike = len(wide) > 1 and all(cells == wide[0] for cells in wide)
        whole = all(cell.isdigit() for cell in rows.row(top + 2) if is_number(cell))
        run = alike and len(set(wide[0])) == len(wide[0]) and (len(wide[0]) > 2 or not whole)
        beside = [below for _, below in pairs if below][sum(map(len, wide)) :]
        series = len(wide) == 1 and _is_series(wide[0])
        series = series and _unlike_observations(pairs, rows[top + 2 : top + _SHOWING_ROWS])
        if not series and (not (subheads or run) or (beside and (len(wide) < 2 or whole))):
            return
    elif not _words_over_numbers(rows, top + 1) or (len(spans) < 2 and not subheads):
        return
    both = ["_".join(filter(None, pair)) for pair in pairs]
    upper, under = [a or b for a, b in pairs], [b or a for a, b in pairs]
    # Two cells side by side above names that all differ are a note, such as `Site, north`.
    grouped = numeric or len(set(lower)) < len(lower) or any(first[2:])
    ways = [upper, both] if subheads else [both, under, upper] if grouped else [under, both]
    if not wide and all(above for above, below in pairs if below):
        # With no label over several columns, the lower row is more often a description.
        ways = [both] if count_found(wanted, both) > count_found(wanted, upper) else []
    typed = [cells for cells in (first, second) if not any(map(is_number, cells))]
    for names in ways:
        yield Header(names, typed or [upper], top, top + 2, of_numbers=numeric)


def _is_series(cells: Sequence[str]) -> bool:
    """Whether they rise or fall as times and doses do: evenly, or at least twofold."""
    if not all(map(is_number, cells)):
        return False
    values = loose_numbers(list(cells))
    steps = np.diff(values)
    even = len(steps) > 1 and np.allclose(steps, steps[0])
    return abs(np.sign(steps).sum()) == len(steps) and (even or values.max() >= 2 * values.min())


def _unlike_observations(pairs: Sequence[tuple[str, str]], below: CellGrid) -> bool:
    """Whether the lower of two rows, given as `pairs` of cells, is unlike the rows `below`.

    It lacks a label that they all have, or has a word over numbers or over labels that recur. Or it
    has three whole numbers where most of theirs are not. Footnotes and summaries do not count.
    """
    below = below.only(below.filled.sum(axis=1) > 1)
    below = below.only(np.array([not names_summary(each) for each in below.column(0)], bool))
    signs, under = [], list[str]()
    for (above, cell), column in zip(pairs, below.cells.T.tolist(), strict=False):
        if is_number(cell) and above:
            under += filter(is_number, column)
        elif cell and (above or is_number(cell) or _CONTROL.match(cell)):
            return False
        elif column and all(column):
            recur = all(column.count(each) > 1 for each in column) and cell not in column
            signs.append(recur or all(map(is_number, column)) if cell else bool(above))
    whole = [cell.lstrip("-").isdigit() for _, cell in pairs if is_number(cell)]
    fractional = 2 * sum(cell.lstrip("-").isdigit() for cell in under) < len(under)
    return any(signs) or (len(whole) > 2 and all(whole) and fractional)


def _words_over_numbers(rows: CellGrid, index: int) -> bool:
    """Whether a row has words where the rows below have numbers, and no label of theirs."""
    below, found = rows[index + 1 : index + _SHOWING_ROWS], False
    for column, cell in enumerate(rows.row(index)):
        cells = [each for each in below.column(column) if not is_missing(each)] if cell else []
        if is_number(cell) or cell.startswith(("<", ">")) or cell in cells[_MOST_DESCRIPTIONS:]:
            return False
        numeric = 2 * sum(map(is_number, cells)) > len(cells)
        if cell in cells and not numeric:
            return False
        found = found or (numeric and not is_missing(cell))
    return found


def _describes(rows: CellGrid, index: int, names: Sequence[str]) -> bool:
    """Whether a row under the header gives questions or units, and is no observation."""
    cells = rows.row(index)
    if any('{"ImportId"' in cell for cell in rows.cells[index : index + 2, 0]):
        return True
    if any(map(is_number, cells)) or not _words_over_numbers(rows, index):
        return False
    # An id beside a stray word is an observation with a fault.
    below = rows.cells[index + 1 :, rows.filled[index]].T
    has_id = any(len(set(each)) == len(each) and not is_number(each[0]) for each in below)
    return not has_id or any(" " in cell or cell in names for cell in filter(None, cells))


def _named(rows: CellGrid, wanted: Sequence[str]) -> int | None:
    """The first row with the most wanted names, unless that is only a title."""
    best, most, every = None, 0, count_found(wanted, wanted)
    for at in range(len(rows)):
        if most == every:
            break
        found = count_found(wanted, rows.row(at))
        if found > most and (found > 1 or rows.filled[at].sum() >= min(_usual_fill(rows), 2)):
            best, most = at, found
    return best


def _likeliest(rows: CellGrid) -> int:
    """The top of the last run of wordy, full-width rows that comes before the numbers."""
    fill, usual = rows.filled.sum(axis=1), _usual_fill(rows)
    plain = [at for at, cell in enumerate(rows.column(0)) if not _is_remark(cell)]
    # Row names leave the header one cell short.
    wide = [at for at in plain if fill[at] >= max(usual - 1, min(usual, 2))]
    wordy = [at for at in wide if not any(map(is_number, rows.cells[at]))]
    first_numbers = min(set(wide).difference(wordy), default=0)
    leading = [at for at in wordy if at < first_numbers and not _has_missing(rows.row(at))]
    if tops := [at for at in leading if at - 1 not in leading or rows.gaps[at]]:
        # Of two header rows, the upper often spans columns and so is the emptier.
        top = tops[-1]
        return top + 1 if top + 1 in leading and fill[top + 1] > fill[top] else top
    # Names over replicates leave the header with blanks.
    sparse = [at for at in plain if at < first_numbers][-1:]
    sparse = [at for at in sparse if not rows.gaps[at + 1] and any(rows.cells[at, 1:])]
    after_notes = [at for at in wordy if first_numbers and rows.gaps[at]]
    return next(iter(sparse or after_notes or wide), 0)


def _has_data_above(rows: CellGrid, index: int) -> bool:
    """Whether the rows above are shaped like those below, as when the header got sorted in."""
    if index == 0 or rows.gaps[index]:
        return False
    shapes = [tuple(map(is_number, rows.row(at))) for at in range(len(rows))]
    above, below = rows.column(0)[:index], rows.column(0)[index + 1 :]
    repeats = len(set(above)) < index or any(c in below or is_number(c) for c in above if c)
    return repeats and set(shapes[:index]) <= set(filter(any, shapes[index + 1 :]))


def _usual_fill(rows: CellGrid) -> int:
    """The commonest number of filled cells, each row counting once for each cell it fills."""
    counts: Counter[int] = Counter(rows.filled.sum(axis=1).tolist())
    return max(counts, key=lambda filled: filled * counts[filled])


def _is_remark(cell: str) -> bool:
    return (cell.startswith("#") and len(cell) > 1) or cell.endswith(":")


def _has_missing(cells: Sequence[str]) -> bool:
    return any(cell and is_missing(cell) for cell in cells)
