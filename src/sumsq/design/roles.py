"""Refusing to guess whether a column is a factor or a slope."""

import re
from collections.abc import Collection, Iterator
from functools import cache, partial

import numpy as np

from sumsq.arrays import Bools, Floats, Ints
from sumsq.data.names import words_of
from sumsq.data.numbers import looks_numeric
from sumsq.design.two_level import likely_runs
from sumsq.design.working import Design
from sumsq.errors import DataError, ModelError
from sumsq.formula.syntax import spelled
from sumsq.formula.terms import mask_of
from sumsq.notes import Note
from sumsq.summary.dataset import Dataset
from sumsq.summary.ledger import FEW_VALUES, Ledger
from sumsq.summary.revisit import Rows, first_where
from sumsq.words import label, listing, quoted

# Words such as school, litter and student are left out: they also name years, sizes and heights.
_IDS = re.compile(
    "(id)?(u?subj(ect)?|participant|patient|person|respondent|pupil|worker|firm|animal|mouse|rat"
    "|cow|pig|donor|block|plot|batch|plate|cage)s?(id)?|(p|pt|pat|sub|student)id"
    "|(volunteer|individual|rater)(id)?"
)


def refuse_codes(design: Design, type: int) -> None:
    """Refuse a bare numeric predictor that looks like group codes, if that changes the table."""
    for at, sign, pair in _coded(design):
        if pair and _same_either_way(design, at, type, pair[0] == pair[1]):
            continue
        variable = design.variables[at]
        name = spelled(variable.label)
        raise ModelError(
            f"{quoted(variable.label)} is numeric, but {sign}, and the table depends on which it "
            f"is. Write factor({name}) to compare the groups, or numeric({name}) to fit one slope."
        )


def code_notes(design: Design, held: Collection[str]) -> Iterator[Note]:
    """Cautions for means that are adjusted for one slope in any `held` column of group codes."""
    for at, sign, pair in _coded(design):
        variable = design.variables[at]
        if not pair and variable.column in held:
            name, title = spelled(variable.label), design.dataset.labels(variable.label)
            yield Note(
                "grid",
                f"{title} was fitted as one slope, although {sign}.",
                (f"Write factor({name}) if they are groups, or numeric({name}) if not.",),
                severity="caution",
            )


def _coded(design: Design) -> Iterator[tuple[int, str, list[int]]]:
    """Each bare numeric predictor that looks like codes, why, and its counts if it has two."""
    centred = cache(partial(_with_centre_points, design))
    ledger = design.dataset.summary.ledger
    for at, variable in enumerate(design.variables):
        if (column := variable.column) is None or column not in ledger.tallies:
            continue
        tally = ledger.tallies[column]
        if tally and _like_codes(*tally) and not (len(tally[0]) == 3 and at in centred()):
            values, counts = (each.tolist() for each in tally)
            sign = f"its {len(values)} values ({listing(map(label, values))}) look like group codes"
            yield at, sign, counts if len(counts) == 2 else []
        elif _names_ids(column) and _is_whole(ledger, column):
            yield at, "its name is that of ids", []


def _names_ids(column: str) -> bool:
    words = words_of(column)
    return words[-1:] == ["id"] or bool(_IDS.fullmatch("".join(words)))


def _is_whole(ledger: Ledger, column: str) -> bool:
    """Whether it has several whole numbers, to judge from their sum if they are very many."""
    tally = ledger.tallies[column]
    values = tally[0] if tally else np.array([ledger.sums[column]])
    return bool((values == values.round()).all()) and not (tally and len(values) < 3)


def _with_centre_points(design: Design) -> Collection[int]:
    """The columns of a two-level design that has centre points, which only slopes would have."""
    runs = likely_runs(design, 2)
    return [at for at, signs in runs.signs.items() if not signs.all()] if runs else ()


def _like_codes(values: Floats, counts: Ints) -> bool:
    if len(values) < 2:
        return False
    if len(values) <= 6 and counts.sum() >= 2 * len(values):
        return True
    if counts.min() > 1 and (len(values) <= FEW_VALUES or counts.min() == counts.max()):
        return True
    # Most subjects have every row, though some drop out. Even steps above 1 are a series of doses.
    steps, mostly_complete = np.diff(values), 1 < counts.max() == np.median(counts)
    series = (step := np.median(steps)) > 1 and 2 * np.count_nonzero(steps == step) > len(steps)
    return bool(mostly_complete and not series)


def _same_either_way(design: Design, at: int, type: int, balanced: bool) -> bool:
    """Whether a two-valued column gives one table as a factor and as a slope."""
    layout, bit = design.layout, mask_of([at])
    terms = [term for term in layout.terms if term & bit]
    present = set(layout.terms)
    margins = all(term ^ bit in present if term != bit else layout.constant for term in terms)
    return margins and (type != 3 or balanced or terms == [bit])


def refuse_stray_text(dataset: Dataset, columns: list[str]) -> None:
    """Refuse a text predictor, not declared a factor, most of whose rows are numbers."""
    for column in columns:
        at = dataset.position(column)
        factor = dataset.factors[at]
        first = factor.labels[0]
        # Labels are sorted as bytes, so any that are numbers come before all letters.
        if factor.declared or not isinstance(first, str) or first[0] > "9":
            continue
        numeric = looks_numeric(factor.labels).to_numpy()
        rows = dataset.summary.counts[numeric[dataset.summary.codes[at]]].sum()
        if 2 * rows > dataset.n and not numeric.all():
            codes = dataset.summary.codes[at]
            place, cell = first_where(dataset, partial(_among, ~numeric[codes]))
            stray = factor.labels[int(codes[cell])]
            raise DataError(
                f"{quoted(factor.name)} is mostly numbers, but holds {quoted(stray)} in "
                f"{place}. Correct or remove that value, or write "
                f"factor({spelled(factor.name)}) if the numbers are labels."
            )


def _among(cells: Bools, rows: Rows) -> Bools:
    return cells[rows.cell]
