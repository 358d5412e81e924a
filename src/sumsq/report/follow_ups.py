"""Which means and slopes follow from the table of terms, and their comparisons.

A factor is compared within the levels of those that it interacts with significantly, or is nested
in. Otherwise it is averaged over them. Covariates follow the same rule, with slopes for means.
Where two covariates interact, the first one's slope is tested at some values of the second.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import comb, prod

from sumsq.data.levels import Factor
from sumsq.design.reference import covariates, find_name
from sumsq.formula.syntax import names_in
from sumsq.inference import contrasts
from sumsq.inference.contrast_tests import contrast_table
from sumsq.inference.covariates import typical_values
from sumsq.inference.letter_table import LetterTable
from sumsq.inference.margins import Margins, make_margins
from sumsq.inference.means import means_table, simple_effects_table, tests_table
from sumsq.inference.moderation import Regions, find_regions
from sumsq.report.tables import Missing, Result, attempt
from sumsq.report.terms import Effect
from sumsq.seam.model import Model
from sumsq.tables.comparison import USUAL
from sumsq.tables.numbers import ALPHA
from sumsq.words import counted

LEVEL = 0.95
MOST_FOLLOW_UPS = 8
_MOST_ROWS = 60


@dataclass(frozen=True, eq=False)
class FollowUpQuestion:
    """How the mean, or the slope in `slope`, differs by `factor` within each level of `by`.

    With `repeats_means`, the question before it has the same means in another order. A
    `moderator` is a covariate that takes the place of `factor`.
    """

    effect: Effect
    factor: Factor | None
    by: Sequence[Factor] = ()
    slope: str | None = None
    repeats_means: bool = False
    moderator: str | None = None

    @property
    def factors(self) -> list[Factor]:
        return [self.factor, *self.by] if self.factor else list(self.by)


@dataclass(frozen=True, eq=False)
class FollowUp:
    """The answer to a question. A table is None where it would not apply."""

    question: FollowUpQuestion
    means: Result
    margins: Margins | None = None
    simple_effects: Result | None = None
    pairs: Result | None = None
    trends: Result | None = None
    regions: Regions | Missing | None = None

    @cached_property
    def ranked(self) -> Result | None:
        """A trial's table of three or more means, in order, with their letters, SED and LSD."""
        margins = self.margins
        if margins is None or margins.slope or not margins.model.dataset.blocks:
            return None
        if self.question.repeats_means or max(map(len, margins.families)) < 3:
            return None
        method = margins.pairs_adjustment
        return attempt("The ranking", LetterTable, margins, ALPHA, method, ranked=True)


def questions(effects: Sequence[Effect]) -> list[FollowUpQuestion]:
    """Every question that the terms raise: significant terms first, led by their interactions."""
    split = [each for each in effects if len(each.term) > 1 and (each.significant or each.outer)]
    asked: list[FollowUpQuestion] = []
    for effect in effects:
        if len(effect.term) > 1 and effect not in split:
            continue
        if any(each.moderates(effect) and each.covariates == effect.covariates for each in split):
            continue
        if not effect.covariates:
            asked += _about_means(effect)
        elif len(effect.term) > 1 or any(other.contains(effect) for other in effects):
            asked += _about_slopes(effect)
    asked.sort(
        key=lambda each: each.effect.significant and len(each.effect.inner) > 1, reverse=True
    )
    return sorted(asked, key=lambda each: not each.effect.significant)


def _about_means(effect: Effect) -> Iterator[FollowUpQuestion]:
    first, *others = _inner_first(effect)
    yield FollowUpQuestion(effect, first, others)
    if len(others) == 1 and not effect.outer:
        yield FollowUpQuestion(effect, others[0], [first], repeats_means=True)


def _about_slopes(effect: Effect) -> Iterator[FollowUpQuestion]:
    columns = list(dict.fromkeys(n.text for each in effect.covariates for n in names_in(each.node)))
    if len(columns) == 1:
        factors = _inner_first(effect)
        yield FollowUpQuestion(effect, next(iter(factors), None), factors[1:], columns[0])
    elif len(columns) == len(effect.covariates) == 2:
        yield FollowUpQuestion(effect, None, effect.factors, columns[0], moderator=columns[1])


def _inner_first(effect: Effect) -> list[Factor]:
    outer = {each.column for each in effect.outer}
    return sorted(effect.factors, key=lambda factor: factor.column in outer)


def answer(model: Model, question: FollowUpQuestion) -> FollowUp:
    """The means or slopes, and those comparisons of them that suit the factor."""
    part = "The table of slopes" if question.slope else "The table of means"
    if (cells := _cells(model, question)) > _MOST_ROWS:
        return FollowUp(question, _too_long(part, cells))
    named = [factor.column for factor in question.factors]
    if question.slope and question.moderator:
        return _moderation(model, question, question.slope, question.moderator)
    margins = attempt(
        part, make_margins, model, named[:1], named[1:], None, "equal", LEVEL, question.slope
    )
    if isinstance(margins, Missing):
        return FollowUp(question, margins)
    margins = margins.for_readers()
    means, size = means_table(margins), max(map(len, margins.families))
    if size < 2:
        return FollowUp(question, means, margins)
    # With two levels, the one pair is also the simple effect and the only trend.
    simple = size > 2 and margins.by
    ordered = size > 2 and len(margins.keys) == 1 and margins.keys[0].scores is not None
    trends = partial(contrast_table, margins, contrasts.trends, "none")
    return FollowUp(
        question,
        means,
        margins,
        attempt("The table of simple effects", simple_effects_table, margins) if simple else None,
        _pairs(margins),
        attempt("The table of trends", trends) if ordered else None,
    )


def moderator_values(model: Model, moderator: str) -> dict[str, object]:
    """The `at` for a moderator's simple slopes."""
    column = find_name(moderator, covariates(model.design), "covariates")
    return {moderator: typical_values(model.dataset, column)}


def _moderation(model: Model, question: FollowUpQuestion, x: str, moderator: str) -> FollowUp:
    """Simple slopes with their tests, and the regions where one line of them tells the story."""
    by, at = [factor.column for factor in question.by], moderator_values(model, moderator)
    part = "The table of simple slopes"
    margins = attempt(part, make_margins, model, [moderator], by, at, "equal", LEVEL, x)
    if isinstance(margins, Missing):
        return FollowUp(question, margins)
    regions = None
    if not by and at[moderator] == "sd":
        regions = attempt("The Johnson-Neyman table", find_regions, model, x, moderator, ALPHA)
    return FollowUp(question, tests_table(margins, USUAL), margins, regions=regions)


def _cells(model: Model, question: FollowUpQuestion) -> int:
    """How many means there would be. A nested factor has only the cells that hold data."""
    if not question.effect.nested:
        return prod(map(len, question.factors))
    return len(model.dataset.cells_of(factor.column for factor in question.factors))


def _pairs(margins: Margins) -> Result:
    part = "The table of pairs"
    if (count := sum(comb(len(rows), 2) for rows in margins.families)) > _MOST_ROWS:
        return _too_long(part, count)
    return attempt(part, contrast_table, margins, contrasts.all_pairs, margins.pairs_adjustment)


def _too_long(part: str, rows: int) -> Missing:
    return Missing.of(
        part, f"It would have {counted(rows, 'row')}, and this page stops at {_MOST_ROWS}."
    )
