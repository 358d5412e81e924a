"""Refusing a sheet that has several tables, side by side or one under another."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from sumsq.arrays import Bools
from sumsq.data.files.file import File
from sumsq.data.files.grid import CellGrid
from sumsq.data.files.header import Header
from sumsq.data.files.typed import SAMPLE_ROWS
from sumsq.data.names import count_found, folded
from sumsq.data.numbers import Place, is_number, mostly_numbers
from sumsq.errors import DataError
from sumsq.notes import Option
from sumsq.words import quoted

_SAME_TABLE = re.compile(r"^# |\bpage [0-9]|\bcont(inued|'d)|\(cont", re.IGNORECASE)


def later_titles(header: Header, rows: CellGrid, repeats: Bools, line: Place) -> Bools:
    """The titles over the rows in which the header `repeats`.

    A new one starts another table, which is refused unless the user has chosen the range.
    """
    titles = np.zeros(len(rows), bool)
    for again in (np.flatnonzero(repeats[1:] & ~repeats[:-1]) + 1).tolist():
        top = again
        while top > 1 and (top == again or not rows.gaps[top]) and _is_title(header, rows, top - 1):
            top -= 1
        cells = [cell for cell in rows.cells[top:again].ravel() if cell]
        own = [cell for cell in cells if cell not in header.titles]
        # It may be an observation that has only its label.
        if own and not rows.gaps[top] and (not header.titles or own[0] in rows.cells[:top]):
            continue
        titles[top:again] = True
        if own and not header.chosen and not any(map(_SAME_TABLE.search, cells)):
            last = len(header.names) - 1
            first = f"{rows.address(header.number, 0)}:{rows.address(rows.first[top] - 1, last)}"
            whole = re.sub("[0-9]", "", first)
            raise DataError(
                f"Another table, {quoted(own[0])}, starts in {line(rows.first[top])}. ",
                *("Choose one, as in ", Option("range", first), ", or give "),
                *(Option("range", whole), " if they are one table."),
            )
    return titles


def _is_title(header: Header, rows: CellGrid, at: int) -> bool:
    """Whether a row is one phrase, or starts as `Site:` or the first table's title does."""
    start, *others = dict.fromkeys(filter(None, rows.row(at)))
    return not is_number(start) and (not others or start.endswith(":") or start in header.titles)


def refuse_side_tables(header: Header, rows: CellGrid, wanted: Sequence[str], file: File) -> None:
    """Blank columns part tables that repeat a name, or have labels and differ in length."""
    names, used = header.names, rows.filled.sum(axis=0)
    parts = groupby(range(len(names)), lambda at: bool(names[at] or used[at]))
    runs = [list(run) for _, run in parts]
    tables = [run for run in runs if any(names[at] for at in run) and used[run].any()]
    if len(tables) < 2:
        return
    ends = {run[0]: rows.first[rows.filled[:, run].any(axis=1)][-1] for run in tables}
    numeric = [mostly_numbers(cells[cells != ""][:SAMPLE_ROWS].tolist()) for cells in rows.cells.T]
    labelled = [run for run in tables if run[1:] and not all(numeric[at] for at in run)]
    repeated = _shared(names, tables)
    # Under two header rows, only the lower shows that tables of labelled rows are alike.
    alike = _shared(header.typed[-1], labelled)
    found = max(count_found(wanted, names[run[0] : run[-1] + 1]) for run in tables)
    parted = len({ends[run[0]] for run in labelled}) > 1 and found < count_found(wanted, names)
    if (count_found(wanted, repeated) or parted) if wanted else (repeated or alike):
        top = header.number + (len(header.typed) > 1 and bool(alike))
        *ranges, whole = (
            f"{rows.address(top, first)}:{rows.address(end, last)}"
            for first, last, end in [
                *((run[0], run[-1], ends[run[0]]) for run in tables),
                (tables[0][0], tables[-1][-1], rows.first[-1]),
            ]
        )
        raise DataError(
            f"{file.name} has {len(tables)} tables side by side. Choose one: ",
            *(part for each in ranges for part in (Option("range", each), ", ")),
            *("or ", Option("range", whole), " if they are one table."),
        )


def _shared(names: Sequence[str], tables: Sequence[Sequence[int]]) -> list[str]:
    copies = Counter(n for run in tables for n in set(map(folded, names[run[0] : run[-1] + 1])))
    return [name for name, count in copies.items() if name and count > 1]
