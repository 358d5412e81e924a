"""Rows inside a table that sum or average the rows above them.

A word cannot settle it, since 'Total' and 'average' are also levels. The numbers must bear it out.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from decimal import Decimal
from functools import partial

from sumsq.data.files.footer import SUMMARY_WORDS
from sumsq.data.files.header import Row
from sumsq.data.files.typed import TypedSource
from sumsq.data.names import folded
from sumsq.data.numbers import is_number, mark_shown, plain
from sumsq.errors import DataError
from sumsq.words import quoted

_WORD = re.compile(rf"\b(sub|zwischen)?({SUMMARY_WORDS}|ergebnis)\b")
_STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    "sum": math.fsum,
    "mean": lambda values: math.fsum(values) / len(values),
}
# The largest chance that observations would match as well as the subtotals do.
_COINCIDENCE = 1e-3
_LABEL_COLUMNS, _SEARCHED_COLUMNS = 8, 50

# A row that is worded as a summary, and the rows above it that are not.
Section = tuple[Row, Sequence[Row]]


def refuse_subtotals(source: TypedSource, wanted: Sequence[str]) -> None:
    """Refuse subtotals among the first rows, if a fit of the `wanted` columns would use them."""
    columns, rows = source.columns, source.columns.sample
    for worded, words in _summary_words(rows).items() if wanted else ():
        names = dict(zip(columns.positions, columns.names, strict=True))
        chosen = set(map(folded, wanted))
        used = [at for at, name in names.items() if folded(name) in chosen]
        sections = list(_sections(rows, worded, words))
        counted = [row for row, _ in sections if all(_cell(row, at) for at in used)]
        if not counted:
            continue
        # A formula may name no numbers, as for many outcomes. Then all of them are evidence.
        numeric = [at for at in names if all(is_number(_cell(row, at)) for row, _ in sections)]
        numeric = [at for at in numeric if at in used] or numeric
        evidence = {at: _evidence(sections, at) for at in numeric[:_SEARCHED_COLUMNS]}
        if not evidence or not all(statistic for statistic, _ in evidence.values()):
            continue
        best = min(evidence, key=lambda at: evidence[at][1])
        if evidence[best][1] < _COINCIDENCE:
            raise DataError(
                "The table has subtotals among its observations: "
                f"{source.rows.place(counted[0].number)} has {quoted(counted[0].cells[worded])}, "
                f"and the {evidence[best][0]} of {quoted(names[best])} over the rows above it. "
                "Delete such rows, or read the file with sq.read() and choose the rows to fit."
            )


def _summary_words(rows: Sequence[Row]) -> dict[int, set[str]]:
    """The cells that are worded as summaries, by column."""
    found = {}
    leading = zip(*(row.cells[:_LABEL_COLUMNS] for row in rows), strict=False)
    for column, cells in enumerate(leading):
        # Letters sort after digits, which spares the search most columns of numbers.
        texts = [cell for cell in set(cells) if cell[-1:] > "9" or cell[:1] > "9"]
        if words := {cell for cell in texts if _WORD.search(cell.lower())}:
            found[column] = words
    return found


def _sections(rows: Sequence[Row], column: int, words: set[str]) -> Iterator[Section]:
    """Each run of two or more rows, with the first of the summaries under it."""
    start = 0
    for at, row in enumerate(rows):
        if row.cells[column] in words:
            if at - start > 1:
                yield row, rows[start:at]
            start = at + 1


def _evidence(sections: Sequence[Section], column: int) -> tuple[str | None, float]:
    """The statistic that every summary holds in this column, and the chance of that by luck."""
    # Sections that repeat are one piece of evidence.
    distinct = {tuple(_cell(each, column) for each in (row, *above)) for row, above in sections}
    numbers = [list(filter(is_number, cells)) for cells in sorted(distinct)]
    mark = mark_shown(cell for cells in numbers for cell in cells) or "."
    chance, fitting = 1.0, dict(_STATISTICS)
    for cells in numbers:
        try:
            shown, *above = (float(plain(cell, mark)) for cell in cells)
            unit = _last_place(plain(cells[0], mark))
            if len(above) > 1:
                near = partial(math.isclose, shown, rel_tol=1e-9, abs_tol=unit)
                fitting = {name: of for name, of in fitting.items() if near(of(above))}
                chance *= _chance(shown, above, unit)
        except (ValueError, ArithmeticError):
            return None, 1.0
    return next(iter(fitting), None), chance


def _chance(shown: float, above: Sequence[float], unit: float) -> float:
    """Roughly how often one more observation would come within a `unit` of `shown`."""
    nearest = min(abs(shown - value) for value in above)
    if nearest == 0:
        return 1.0
    beyond = nearest > 2 * unit and not min(above) < shown < max(above)
    return min(0.02 if beyond else 1.0, 2 * unit / (max(*above, shown) - min(*above, shown)))


def _last_place(number: str) -> float:
    return float(10.0 ** int(Decimal(number).as_tuple().exponent))


def _cell(row: Row, column: int) -> str:
    return row.cells[column] if column < len(row.cells) else ""
