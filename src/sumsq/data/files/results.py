"""Results that were worked out under a table, such as a p-value or a fold change.

Unlike a sum or a mean, their numbers cannot be checked against the rows above. Their labels and
their place must show what they are, since `50% of ETc` and `P` are also treatments.
"""

import re
from collections.abc import Iterator

import numpy as np

from sumsq.arrays import Bools
from sumsq.data.files.grid import CellGrid
from sumsq.data.numbers import is_number, loose_numbers

LAST_ROWS, LABEL_COLUMNS = 8, 8

_P_VALUE = re.compile(
    r"\bp[- _.]?(val(ue)?s?|wert|adj\w*)\b|^p\b.*(\bvs\b|test|anova)", re.IGNORECASE
)
_TEST = re.compile(r"^p\W*$|\b[tf][- .]?test\b|\banova\b", re.IGNORECASE)
_SYMBOLS = ("t", "df", "ci")
# Δ before a gene's name, as in ΔrecA, is a strain.
_RESULT = re.compile(
    r"^(lsd|hsd)\b(?!\W?[0-9])|^(%|per ?cent\b|Δ(?![a-z]{3}))|%.? ?ci\b|effect size|cohen.s"
    r"|\b(ratio|diff(erence)?|change|fold|normali[sz]ed|sig(nif\w*)?)\b",
    re.IGNORECASE,
)


def p_value_rows(rows: CellGrid, first: CellGrid) -> Bools:
    """Which of a table's last `rows` hold p-values. A mere `p` must be under a blank row.

    `first` is the table's first rows, if they are not among these.
    """
    found, start = np.zeros(len(rows), bool), max(len(rows) - LAST_ROWS, 0)
    for at in range(start, len(rows)):
        column, label = _label(rows, at)
        hinted = _TEST.search(label) and (rows.gaps[at] or found[at - 1])
        if _P_VALUE.search(label) or (hinted and _stands_out(rows[: at + 1], column)):
            above = _above(rows[:at], first, column, found)
            found[at] = len(above) > 1 and label not in above and _are_shares(rows.row(at))
            # A level has other rows, which hold no p-values.
            found[:at] &= found[at] or rows.cells[:at, column] != label
    return found


def _stands_out(rows: CellGrid, column: int) -> bool:
    """Whether the last row has a blank, or those above could not be p-values too."""
    cells = rows.cells[-LAST_ROWS:, column + 1 :]
    cells = cells[:, cells.astype(bool).any(axis=0)]
    return "" in cells[-1] or not _are_shares(cells[:-1].ravel().tolist())


def _are_shares(cells: list[str]) -> bool:
    values = loose_numbers(cells)
    return not ((values < 0) | (values > 1)).any()


def other_results(rows: CellGrid, first: CellGrid, summaries: Bools) -> Iterator[tuple[int, bool]]:
    """The last rows that may be results, and whether each surely is.

    A row is sure if it has the name of a result, and follows a summary or a blank row or is a word
    among numbers. Under a summary, any word among numbers is enough, as is a blank among labels.
    """
    last, sure = range(len(rows))[-LAST_ROWS:], set[int]()
    top = next((at for at in last if summaries[at]), len(rows))
    for at in (at for at in last if (at or first) and not summaries[at]):
        follows = at > top
        column, word = _label(rows, top if follows else at)
        if follows and not word:
            # With no labels to go by, only the lack of other summaries shows that the table ended.
            if not summaries[:top].any() and not summaries[at:].any():
                yield at, False
            continue
        label = rows.cells[at, column]
        named, test = bool(_RESULT.search(label)), bool(_TEST.search(label))
        if not (named or test or follows) or is_number(label):
            continue
        later = rows.cells[at + 1 : top, column]
        if not all(_RESULT.search(each) or _TEST.search(each) for each in later):
            continue
        above = set(_above(rows[: min(at, top)], first, column, summaries))
        among_words = bool(label) and any(map(_is_word, above))
        # A label that recurs, or that has a summary under it, is that of a further group.
        grouped = rows.column(column).count(label) > 1 or (follows and summaries[at:].any())
        if _shape(label) in map(_shape, above) or (among_words and grouped):
            continue
        among_numbers = not among_words and (follows or sum(map(is_number, above)) > 1)
        apart = follows or rows.gaps[at] or at - 1 in sure
        statistic = (follows or at - 1 in sure) and (test or label.lower() in _SYMBOLS)
        if (named and apart) or statistic or among_numbers:
            sure.add(at)
        if at in sure or named or apart:
            yield at, at in sure


def _label(rows: CellGrid, at: int) -> tuple[int, str]:
    """A row's first filled cell and its column, unless that is a number."""
    column = int(rows.filled[at].argmax())
    cell = rows.cells[at, column]
    return (column, cell) if column < LABEL_COLUMNS and _is_word(cell) else (0, "")


def _above(rows: CellGrid, first: CellGrid, column: int, left_out: Bools) -> list[str]:
    earlier = first.column(column) if column < first.cells.shape[1] else []
    return [*earlier, *rows.cells[~left_out[: len(rows)], column]]


def _is_word(cell: str) -> bool:
    return bool(cell) and not is_number(cell)


def _shape(label: str) -> str:
    return re.sub("[0-9]+", "0", label.casefold())
