"""Roles to start from: guessed from the columns, or read from a formula."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from sumsq.data.names import words_of
from sumsq.formula.terms import Formula
from sumsq.proposal.roles import StudyRoles
from sumsq.summary.ledger import FEW_VALUES

# A row of `sumsq.columns`.
ColumnSummary = Mapping[str, Any]

_UNIT_WORDS = "id subject subj participant patient person child pupil animal mouse rat donor row"
_BLOCK_WORDS = "block batch plate litter cage"
# These number the rows of a unit, if there are units. Otherwise they are a field trial's blocks.
_REPLICATE_WORDS = "rep replicate replication well"
_MOST_GUESSED = 4
_FEW_CODES = 6


def looks_like_groups(column: ColumnSummary, rows: int) -> bool:
    """Whether it has a few values that repeat. Measurements may do so too, but less often."""
    if not _repeats(column, rows) or (count := column["distinct"]) > FEW_VALUES:
        return False
    return bool(column["kind"] != "numbers" or count <= _FEW_CODES or rows >= _FEW_CODES * count)


def looks_like_units(column: ColumnSummary, rows: int) -> bool:
    """Whether it has ids that repeat, by its name or by having many labels."""
    many = column["kind"] == "labels" and column["distinct"] > FEW_VALUES
    return _repeats(column, rows) and (many or _is_called(column, _UNIT_WORDS))


def looks_measured(column: ColumnSummary) -> bool:
    """Whether it has numbers that are not ids, nor the codes of two groups."""
    named = _is_called(column, f"{_UNIT_WORDS} {_BLOCK_WORDS}")
    return column["kind"] in ("numbers", "mixed") and not named and column["distinct"] > 2


def first_guess(
    columns: Sequence[ColumnSummary], rows: int, sheet_rows: int, stacked: Collection[str] = ()
) -> StudyRoles | None:
    """The likeliest roles, or None if no column could be an outcome.

    If the table was stacked from fewer `sheet_rows`, a label for each of those is a unit. The
    factors that were `stacked` are what was varied, however many levels they have.
    """
    numbers = [each for each in columns if each["kind"] in ("numbers", "mixed")]
    if not numbers:
        return None

    def suits_outcome(column: ColumnSummary) -> tuple[bool, bool]:
        return not _is_called(column, f"{_UNIT_WORDS} baseline"), not looks_like_groups(
            column, rows
        )

    outcome = max(reversed(numbers), key=suits_outcome)
    rest = [each for each in columns if each is not outcome and each["column"] not in stacked]
    blocks = [each for each in rest if _repeats(each, rows) and _is_called(each, _BLOCK_WORDS)]
    rest = [each for each in rest if each not in blocks]
    units = [
        each
        for each in rest
        if looks_like_units(each, rows)
        or (each["kind"] == "labels" and each["distinct"] == sheet_rows < rows)
    ]
    rest = [each for each in rest if each not in units]
    replicates = [each for each in rest if _is_called(each, _REPLICATE_WORDS)]
    blocks += [each for each in replicates if not units and looks_like_groups(each, rows)]
    before = [each for each in rest if each in numbers and _is_called(each, "baseline")]
    order = _crossover_order(rest) if units else []
    rest = [each for each in rest if each not in (*replicates, *before, *order)]
    made = [each for each in columns if each["column"] in stacked and each["distinct"] > 1]
    groups = [each for each in rest if looks_like_groups(each, rows)]
    varied = [*groups[: max(_MOST_GUESSED - len(made), 0)], *made]
    slopes = [each for each in rest if each in numbers and all(suits_outcome(each))]
    slopes = [] if varied else slopes[:1]
    return StudyRoles(
        outcome["column"],
        _names([*varied, *slopes]),
        adjusted=_names([*before, *order]),
        units=_names(units[:_MOST_GUESSED]),
        blocks=_names(blocks[:_MOST_GUESSED]),
        amounts=_names([*slopes, *before]),
    )


def roles_in(formula: Formula, factors: Iterable[str]) -> StudyRoles:
    """The roles that a model gives its columns, of which some are `factors`."""
    fixed = dict.fromkeys(column for each in formula.fixed.variables for column in each.columns)
    factors = list(factors)
    groups = tuple(each for each in factors if each not in fixed)
    return StudyRoles(
        formula.responses[0].columns[0],
        tuple(fixed),
        units=() if formula.strata else groups,
        blocks=groups if formula.strata else (),
        amounts=tuple(each for each in fixed if each not in factors),
    )


def _crossover_order(columns: Sequence[ColumnSummary]) -> list[ColumnSummary]:
    """A crossover's sequence and period. Together they fix the treatment, so cannot cross it."""
    found = [each for each in columns if _is_called(each, "sequence period")]
    return found if len(found) == 2 else []


def _repeats(column: ColumnSummary, rows: int) -> bool:
    return 1 < (column["distinct"] or 0) <= (rows - column["missing"]) / 1.5


def _is_called(column: ColumnSummary, words: str) -> bool:
    named = words_of(column["column"])
    return bool(named) and named[-1] in words.split()


def _names(columns: Iterable[ColumnSummary]) -> tuple[str, ...]:
    return tuple(each["column"] for each in columns)
