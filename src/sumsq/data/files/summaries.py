"""Rows that are no observations: footnotes, and the sums, means and SDs of the rows above.

A word cannot settle it, since 'Total' and 'average' are also levels and 'SD' is also a person. The
numbers must bear it out. The more a row is set apart, the less they need to show.
"""

import math
import re
import sys
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from decimal import Decimal
from functools import cache, partial
from itertools import pairwise

import numpy as np

from sumsq.arrays import Bools, Floats
from sumsq.data.about import About
from sumsq.data.files.grid import CellGrid
from sumsq.data.files.results import LABEL_COLUMNS, LAST_ROWS, other_results, p_value_rows
from sumsq.data.numbers import Place, is_number, loose_numbers, plain
from sumsq.notes import Note, Option
from sumsq.words import counted, listing, quoted

_WORD = re.compile(
    r"\b(sub-?|zwischen)?(totals?|totale|totaal|sums?|summe|somme|suma|gesamt|ergebnis|means?"
    r"|average|avg|median?|mittelwert|moyenne|promedio|sd|sem|s\.[de]\.|st\.? ?dev|std|variance"
    r"|standard (deviation|error)|итого|合计|合計)(?!\w)|^(n|se|count|min|max|m..imum|%?cv.?%?)\W*$"
)
# These are also people, so such a row must match a spread itself.
_INITIALS = ("SD", "SE")
_FOOTNOTE = re.compile(r"[#*†]|\w+( \w+)?:( |$)|(\S+ ){3}")
_NUMBER_COLUMNS = 12

# The largest chance that observations would match as well as the rows that are left out.
# `checks/summary_rows.py` shows how often this and the allowances below misjudge a row.
_COINCIDENCE = 1e-4
# How much likelier a summary is for a sign: a blank row above or a blank or lone label; a word
# that stands once; and initials, or a word that recurs as a level would.
_APART, _LONE_WORD, _OTHER_WORD = 30, 3000, 10
# The chance that an observation lies well outside those above it, and that it takes the centre
# of a column that was set by design.
_OUTSIDE, _CENTRE = 0.02, 0.3
# Several statistics and spans of rows are tried, which is worth about so many chances to match.
_TRIES = 3
# A full-precision formula and NumPy differ by no more than this share.
_ROUNDING = 1e-9
# A column follows others when they leave less than this share of its range.
_UNEXPLAINED = 0.25
# The squares of larger numbers overflow.
_LARGEST = 1e150
# After so many rows of a kind that are no summaries, the rest are not tried until the last rows.
_MOST_FAILURES = 3
_NUMERALS = b"0123456789.,-e"
_KEEP = ("If one is an observation, name a value of it in ", Option("keep"), ".")


def names_summary(cell: str) -> bool:
    """Whether a label has a word such as Mean or Total."""
    return bool(_WORD.search(cell.lower()))


def without_footnotes(rows: CellGrid, first: CellGrid, width: int) -> CellGrid:
    """The last `rows` of a table without words in the first cell that are unlike its labels."""
    end = len(rows)
    for at in reversed(range(1, end if width > 1 else 0)):
        words, *others = rows.row(at)
        if any(others) or not (words == "```" or any(map(str.isalpha, words))):
            break
        lines = {line for each in (first, rows) for line in each.first[each.cells[:, 0] == words]}
        if len(lines) == 1 and (rows.gaps[at] or rows.widths[at] < width or _FOOTNOTE.match(words)):
            end = at
    return rows[:end]


def may_end_in_summaries(first: CellGrid, last: CellGrid) -> bool:
    """Whether a long table's `last` rows differ from its `first` as summaries would.

    Subtotals may start anywhere, but the last group has its own at the end.
    """
    words, odd, labelled = _signs(last[-LAST_ROWS:], first)
    first_odd, last_odd = min(odd, default=0) < 0, max(odd, default=-1) >= 0
    if max(words, default=-1) >= 0 or last.gaps[-LAST_ROWS:].any() or (last_odd and not first_odd):
        return True
    tests = p_value_rows(last, first)
    if tests.any() or any(other_results(last, first, tests)):
        return True
    if not last or (labelled and not last_odd):
        return False
    # Each number of the last row must be longer than those of the first rows, or outside them.
    for cell, cells in zip(last.row(-1)[:_NUMBER_COLUMNS], first.cells.T.tolist(), strict=False):
        if is_number(cell) and len(cell) <= max(map(len, cells)):
            values = loose_numbers([*cells, cell])
            if (values[:-1] <= values[-1]).any() and (values[:-1] >= values[-1]).any():
                return False
    return True


def without_summaries(
    rows: CellGrid,
    about: About,
    place: Place,
    first: CellGrid | None = None,
    before: Callable[[int], Floats] = lambda _: np.zeros(0),
) -> CellGrid:
    """`rows` without summaries, or the results worked out from them. Both get a note.

    If they are only the last of a table, `first` is its first rows, and `before` gives a column's
    numbers above them.
    """
    first = first or rows[:0]
    results: dict[int, str] = {}

    def left_out(at: int) -> bool:
        if not about.vouched(*rows.row(at)):
            results[rows.first[at]] = next(filter(None, rows.row(at)))
            about.notes.pop(place(rows.first[at]), None)  # It may have had a caution.
        return rows.first[at] in results

    tests = p_value_rows(rows, first)
    tests[tests] = list(map(left_out, np.flatnonzero(tests).tolist()))
    rows = rows.only(~tests)
    dropped = _summary_rows(rows, about, place, first, before)
    for at, sure in list(other_results(rows, first, dropped)):
        if sure:
            dropped[at] = left_out(at)
        elif not about.vouched(*rows.row(at)):
            _caution(about, place(rows.first[at]), "", "although it may be a result of those above")
    if where := listing(f"{quoted(results[line])} in {place(line)}" for line in sorted(results)):
        fact = f"Left out {counted(len(results), 'row')} of results under the table: {where}."
        about.notes[where] = Note("rows", fact, _KEEP)
    return rows.only(~dropped)


def _caution(about: About, where: str, word: str | None, reason: str) -> None:
    row = f"The row {quoted(word) + ' ' if word else ''}in {where}"
    remedy = ("If it is not one, delete it or leave it out of ", Option("range"), ".")
    fact = f"{row} is taken as an observation, {reason}."
    about.notes[where] = Note("rows", fact, remedy, "caution")


def _summary_rows(
    rows: CellGrid, about: About, place: Place, first: CellGrid, before: Callable[[int], Floats]
) -> Bools:
    """The summaries among the `rows`. They get a note, and any doubtful last row a caution."""
    words, odd, labelled = _signs(rows, first)
    words = {at: word for at, word in words.items() if at >= 0}
    search = partial(_search, rows, first, before, about, odd, labelled=labelled)
    dropped, taken, doubtful = search(words, ())
    # Observations that matched by luck were missing from the rows that later ones were tried on.
    counts, gone = Counter(words.values()), Counter(words[at] for at in words if dropped[at])
    failed = {word for at, word in words.items() if not taken[at]}
    levels = {word for word in failed if counts[word] > max(1, 2 * gone[word])}
    initials = {at for at in words if words[at] in _INITIALS and not (dropped[at] or taken[at - 1])}
    rest = {at: word for at, word in words.items() if word not in levels and at not in initials}
    lucky = {*np.flatnonzero(taken & ~dropped).tolist(), *words} - {*rest}
    if rest and taken[list(lucky)].any():
        again, _, unsure = search(rest, lucky)
        dropped = again if again[list(rest)].any() else dropped
        doubtful = sorted(at for at in {*doubtful, *unsure} if not dropped[at])
    if where := listing(map(place, rows.first[dropped])):
        fact = f"Left out {counted(dropped.sum(), 'summary row')}, of the rows above: {where}."
        about.notes[where] = Note("rows", fact, _KEEP)
    for at in (at for at in doubtful if not about.vouched(*rows.row(at))):
        reason = "since its numbers do not prove it a summary"
        _caution(about, place(rows.first[at]), words.get(at), reason)
    return dropped


def _search(
    rows: CellGrid,
    first: CellGrid,
    before: Callable[[int], Floats],
    about: About,
    odd: set[int],
    words: dict[int, str],
    observations: Collection[int],
    *,
    labelled: bool,
) -> tuple[Bools, Bools, list[int]]:
    """The summaries, every row that was taken for one on the way, and the doubtful last rows."""
    gaps, last = set(np.flatnonzero(rows.gaps).tolist()), range(len(rows))[-LAST_ROWS:]
    marked = {at for at in (*words, *odd, *gaps) if at >= 0}
    # Among labelled rows a summary has a sign.
    unmarked = () if labelled else last
    numbers = cache(lambda column: (before(column), loose_numbers(rows.column(column))))

    def chances(top: int, start: int) -> list[float]:
        """For each row of the block of summaries from `start`, the chance of its match by luck."""
        kept, found = top + np.flatnonzero(~taken[top:start]), []

        def above(column: int) -> Floats:
            earlier, own = numbers(column)
            return np.concatenate([earlier[: 0 if top else None], own[kept]])

        for at in range(start, min(start + LAST_ROWS, len(rows))):
            if at in marked and start not in marked:
                break
            if start in marked and at not in marked and at not in unmarked:
                break
            chance = _chance(rows.row(at), above, words.get(at), leads=at == start)
            if math.isnan(chance) and (at not in words or (at == start and words[at] in _INITIALS)):
                break
            found.append(chance)
        ends_table = start in marked or start + len(found) == len(rows)
        return found if ends_table and not all(map(math.isnan, found)) else []

    taken, after_summary, after_gap = np.zeros(len(rows), bool), 0, 0
    blocks, kinds = dict[int, tuple[int, float]](), dict[object, list[int]]()
    for start in sorted({*marked, *unmarked}):
        tops = {after_summary, after_gap, 0 if start in last else after_gap}
        after_gap = start if start in gaps else after_gap
        if taken[start] or start in observations or about.vouched(*rows.row(start)):
            continue
        alike = kinds.setdefault(words.get(start, (start in odd, start in gaps)), [])
        given_up = len(alike) >= _MOST_FAILURES and not taken[alike[-_MOST_FAILURES:]].any()
        alike.append(start)
        tried = [chances(top, start) for top in sorted(tops) if start in last or not given_up]
        if found := min(filter(None, tried), key=np.nanprod, default=None):
            size, chance = blocks[start] = len(found), float(np.nanprod(found))
            if start in words or chance < (_CENTRE if start in marked else _COINCIDENCE):
                after_summary = start + size
                taken[start:after_summary] = True

    dropped, close = np.zeros(len(rows), bool), set[int]()
    for kind, starts in kinds.items():
        lone = isinstance(kind, str) and len(kind) > 2 and [*words.values()].count(kind) == 1
        allowed = _COINCIDENCE * (_LONE_WORD if lone else _OTHER_WORD if starts[0] in words else 1)
        # Rows of one kind count together if all match, but equal rows only once.
        each = {tuple(rows.row(at)[1:]): blocks.get(at, (0, math.inf))[1] for at in starts}
        for at in (at for at in starts if at in blocks and taken[at]):
            size, chance = blocks[at]
            chance = min(chance * (len(starts) if at in marked else 1), math.prod(each.values()))
            if chance < allowed * _APART ** ((at in odd) + (at in gaps)):
                dropped[at : at + size] = True
            elif chance < allowed * _APART or (len(each) > 1 and max(each.values()) < math.inf):
                close.add(at)

    def doubtful(at: int) -> bool:
        if word := words.get(at):
            # In a long file it may be a subtotal, of rows that have gone by.
            unseen = len(first) and word not in first.cells
            return bool(at in odd | gaps | close or unseen) and len(words) <= LAST_ROWS
        return at in blocks and all(taken[at:]) and (at in gaps or "" in rows.row(at))

    return dropped, taken, [at for at in last if at in marked and not dropped[at] and doubtful(at)]


def _signs(rows: CellGrid, first: CellGrid) -> tuple[dict[int, str], set[int], bool]:
    """The rows worded as summaries, those with a blank or lone label, and whether labels recur.

    The table's `first` rows come before these, and have negative positions.
    """
    words, odd, labelled = {}, set(), False
    for column in range(min(LABEL_COLUMNS, rows.cells.shape[1], first.cells.shape[1])):
        cells = first.column(column) + rows.column(column)
        joined = "".join(cells).encode()
        ids = not column and joined.isdigit() and not all(cells)
        if not ids and not joined.translate(None, _NUMERALS):
            continue
        counts = Counter(cells)
        text = [cell for cell in counts if cell and not is_number(cell)]
        worded = set(filter(names_summary, text))
        # A word in two rows running is a level.
        worded -= {cell for cell, below in pairwise(cells if worded else ()) if cell == below}
        lone = {cell for cell in text if counts[cell] == 1}
        if recur := 2 * len(counts) <= len(cells) + len(lone) and len(text) > len(lone):
            labelled = labelled or 2 * counts[""] < len(cells)
        strange = lone if recur and len(lone - worded) <= 2 else set()
        # A summary's word is strange too where the other rows have numbers.
        strange |= lone if len(worded) == len(text) < len(counts) - ("" in counts) else set()
        strange |= {""} if (text or ids) and 0 < 2 * counts[""] < len(cells) else set()
        for at, cell in enumerate(cells if worded or strange else (), -len(first)):
            if cell in worded:
                words[at] = cell
            if cell in strange:
                odd.add(at)
    return words, odd, labelled


def _chance(
    row: Sequence[str], above: Callable[[int], Floats], word: str | None, *, leads: bool
) -> float:
    """The chance that an observation would summarise the columns `above` so well; NaN if it fails.

    The row may have a summary's `word`, and it `leads` unless it follows one.
    """
    worded = word is not None
    shown, matches = [at for at, cell in enumerate(row) if is_number(cell)], []
    # Measurements tend to come last, and are the quickest to rule a row out.
    for column in reversed(shown[:_NUMBER_COLUMNS]):
        cells, number = above(column), Decimal(plain(row[column]))
        values, value = np.sort(cells[np.abs(cells) < _LARGEST]), float(number)
        if len(values) < 2 or not abs(value) < _LARGEST or values[0] == values[-1] == value:
            continue
        unit = float(f"1e{number.as_tuple().exponent}")
        central, spread = (min(abs(s - value) for s in each) for each in _statistics(values))
        central = math.inf if word in _INITIALS else central
        miss = 0 if value == len(values) else min(central, spread) - _ROUNDING * abs(value)
        # The observations may be rounded too, so a summary may be off by nearly a whole unit.
        if not miss < 0.99 * unit:
            return math.nan
        is_spread = value == len(values) or spread < central
        matches.append((cells, values, number, unit, miss, is_spread))
    chance, matched = 1.0 if matches else math.nan, list[Floats]()
    for cells, values, number, unit, miss, is_spread in reversed(matches):
        value, low, high, n = float(number), values[0], values[-1], len(values)
        decimals = -int(number.normalize().as_tuple().exponent)
        width = _TRIES * float(f"1e{-decimals}") * (1 if miss <= unit / 2 else 2)
        luck = max(width / np.ptp([low, high, value]), np.mean(values == value) - 1 / n)
        few = len(np.unique(values)) <= min(3, n / 2)
        if leads and not worded and is_spread:
            # A blank or a control lies near zero, as an SD does.
            luck = max(luck, width / max(abs(value), width))
        elif not low - 2 * unit <= value <= high + 2 * unit:
            far = n > 3 and max(low - value, value - high) > high - low
            luck = min(luck, 1.0) * _OUTSIDE if far else min(luck, _OUTSIDE)
        elif few:
            luck = max(luck, _CENTRE)
        inside = not worded and not is_spread and low <= value <= high
        if inside and (scatter := _scatter(cells, matched)) is not None:
            # On a line, the response to the mean dose is the mean response.
            luck = max(luck, width / max(scatter, width))
        matched.append(cells)
        fine = n > 3 and 0 < decimals < sys.float_info.dig
        if fine and (values.round(decimals - 1) == values).all():
            luck /= _APART  # It has more decimals than any observation.
        # A centre point is midway by design.
        if worded or not few or not math.isclose(2 * value, low + high):
            chance *= min(luck, 1.0)
    return chance


def _statistics(values: Floats) -> tuple[list[float], list[float]]:
    """The sum, mean and median of sorted values; and their SDs, SEM and variance."""
    n, total = len(values), float(values.sum())
    median = float(values[(n - 1) // 2] + values[n // 2]) / 2
    squares = float(np.square(values - total / n).sum())
    sd = math.sqrt(squares / (n - 1))
    return [total, total / n, median], [sd, math.sqrt(squares / n), sd / math.sqrt(n), sd * sd]


def _scatter(column: Floats, others: list[Floats]) -> float | None:
    """The range of a column's residuals on the `others`, if they account for most of it."""
    table = np.column_stack([column, *(each for each in others if len(each) == len(column))])
    table = table[np.isfinite(table).all(axis=1)]
    if not 1 < table.shape[1] < len(table) or not np.abs(table).max() < _LARGEST:
        return None
    table = table - table.mean(axis=0)
    y, x = table[:, 0], table[:, 1:]
    scatter = float(np.ptp(y - x @ np.linalg.lstsq(x, y, rcond=None)[0]))
    return scatter if scatter < _UNEXPLAINED * np.ptp(y) else None
