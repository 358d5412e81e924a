"""Results that were worked out under a table, such as a p-value or a fold change.

Unlike a sum or a mean, their numbers cannot be checked against the rows above. Their labels and
their place must show what they are.
"""

import re
from collections.abc import Iterator

import numpy as np

from sumsq.arrays import Bools
from sumsq.data.files.grid import CellGrid
from sumsq.data.numbers import is_number

LAST_ROWS, LABEL_COLUMNS = 8, 8

_RESULT = re.compile(
    r"\bp[- _]?(val(ue)?|wert)\b|\b[tf][- .]?test\b|\banova\b|\bfold[- _]?(change|diff)"
    r"|(%|\bper ?cent) ?(of|change|inhib|diff|contr|ctr?l)|%.? ?ci\b|effect size|cohen.s",
    re.IGNORECASE,
)
# These could also name an observation, unless they stand under a summary.
_LIKELY_RESULT = re.compile(
    r"^(p|t|df|ci)\b(?!\W?[0-9])|\b(ratio|diff(erence)?|delta|change|fold|norm\w+|sig\w*)\b|[%Δ]",
    re.IGNORECASE,
)


def named_results(rows: CellGrid, first: CellGrid) -> Bools:
    """Which of a table's last `rows` start with the name of a result, as no others do.

    `first` is its first rows, if they are not among these.
    """
    found = np.zeros(len(rows), bool)
    start = max(len(rows) - LAST_ROWS, 0)
    for column in range(min(LABEL_COLUMNS, rows.cells.shape[1])):
        last = rows.cells[start:, : column + 1].tolist()
        named = [not any(before) and bool(_RESULT.search(cell)) for *before, cell in last]
        if not any(named):
            continue
        top = start + named.index(True)
        above, own = _above(rows[:top], first, column), rows.cells[start:, column][named]
        if len(above) > 1 and len(set(own)) == len(own) and not _RESULT.search("\n".join(above)):
            found[start:] |= named
    return found


def under_summaries(
    rows: CellGrid, first: CellGrid, summaries: Bools
) -> Iterator[tuple[int, bool]]:
    """The last rows that follow a summary and are labelled unlike any observation.

    With each is whether it is surely a result, and not an observation that was added later.
    """
    start = max(len(rows) - LAST_ROWS, 0)
    if not summaries[start:].any():
        return
    top = start + int(summaries[start:].argmax())
    worded = (at for at, cell in enumerate(rows.row(top)[:LABEL_COLUMNS]) if _is_word(cell))
    if (column := next(worded, None)) is None:
        return
    above = _above(rows[:top][~summaries[:top]], first, column)
    shapes, own = set(map(_shape, above)), rows.cells[top:, column].tolist()
    for at, cell in enumerate(own, top):
        if summaries[at] or _shape(cell) in shapes or is_number(cell):
            continue
        # A label that recurs, or that has a summary under it, is that of a further group.
        if cell and (own.count(cell) > 1 or summaries[at:].any()) and any(map(_is_word, above)):
            continue
        yield at, not (cell and any(map(_is_word, above))) or bool(_LIKELY_RESULT.search(cell))


def _above(rows: CellGrid, first: CellGrid, column: int) -> list[str]:
    return rows.column(column) + (first.column(column) if column < first.cells.shape[1] else [])


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell)


def _shape(label: str) -> str:
    return re.sub("[0-9]+", "0", label.casefold())
