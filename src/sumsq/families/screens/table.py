"""The table of a screen, with its false discovery rates and notes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sumsq import limits
from sumsq.arrays import Bools, Floats
from sumsq.design.notes import empty_cell_notes
from sumsq.design.reference import covariates
from sumsq.design.roles import refuse_codes
from sumsq.distributions.central import f_tail, t_tail
from sumsq.errors import ModelError
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.families.mixed.crossing import crossing_notes
from sumsq.families.mixed.groups import uncorrelated_notes
from sumsq.families.screens.answers import Answers
from sumsq.families.screens.prior import Prior, estimate_prior, moderate
from sumsq.families.screens.questions import EachPair, EachTerm, Tests
from sumsq.families.screens.screen import Outcomes, screen
from sumsq.inference.adjust import benjamini_hochberg
from sumsq.inference.hypotheses import term_hypotheses
from sumsq.inference.terms import no_error_df
from sumsq.notes import Note
from sumsq.seam.wording import TYPE_NAMES
from sumsq.tables import Method, Table
from sumsq.threads import in_order
from sumsq.words import counted, listing, quoted


@dataclass(frozen=True)
class ScreenOptions:
    """`scale` is the response as written, such as 'log2(.)', if it is more than the outcome."""

    type: int
    moderated: bool
    pairs: str | None
    scale: str


def screen_table(outcomes: Outcomes, names: Sequence[str], options: ScreenOptions) -> Table:
    """A row for each outcome and term, or each outcome and pair."""
    whole = outcomes.design_on()
    tests = _tests(whole, options)
    limits.SCREENED_TESTS.check(len(names) * len(tests), "The screen has")
    how = _covariance_name(outcomes, whole)
    answers = screen(outcomes, whole, tests)
    notes = [*_outcome_notes(outcomes, answers), *_design_notes(whole)]
    if options.moderated:
        prior = estimate_prior(answers)
        answers, how = moderate(answers, prior), "moderated variances"
        notes[:0] = _prior_notes(prior)
    if options.scale:
        notes.insert(0, Note("grid", f"Each outcome is analysed as {options.scale}."))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        se = answers.spread * answers.sd[:, None]
        ratio = answers.value / se
        if isinstance(tests, EachTerm):
            keys: dict[str, Sequence[Any]] = {"term": tests.labels}
            results = {"df": answers.df, "df_error": answers.df_error, "f": ratio * ratio}
        else:
            keys = {"first": tests.first, "second": tests.second}
            results = {"estimate": answers.value, "se": se, "df": answers.df_error, "t": ratio}
    results |= _p_and_q(results)
    notes += _empty_notes(np.isnan(ratio), names)
    title, method, own = _described(tests, whole, how, options.scale, len(names))
    return Table(
        {
            "outcome": np.array(names, object).repeat(len(tests)),
            **{name: np.tile(np.array(each, object), len(names)) for name, each in keys.items()},
            **{name: values.ravel() for name, values in results.items()},
        },
        title=title,
        notes=[*own, *notes],
        keys=1 + len(keys),
        method=method,
        labels=whole.dataset.labels,
    )


def _tests(whole: LeastSquares, options: ScreenOptions) -> Tests:
    if not whole.design.labels:
        raise ModelError("The formula has no term to test. Add one, as in '~ group'.")
    refuse_codes(whole.design, options.type)
    if not whole.df_error:
        sequential = term_hypotheses(whole.estimates, 1, {})
        raise no_error_df(whole.dataset, list(map(len, sequential)))
    if options.pairs is None:
        return EachTerm(options.type, whole.design.labels)
    return EachPair.of(options.pairs, whole)


def _covariance_name(outcomes: Outcomes, whole: LeastSquares) -> str:
    """From a fit to noise, which also refuses a design that no outcome could be fitted on."""
    if outcomes.vcov == "classical" and not whole.dataset.formula.random:
        return ""
    noise = np.random.default_rng(0).standard_normal(outcomes.values.shape[1:])
    if outcomes.patchy.all() and not (absent := outcomes.absent()).all():
        noise[absent] = np.nan
    return outcomes.model(noise).wording.table_method


def _p_and_q(results: dict[str, Floats]) -> dict[str, Floats]:
    def column(at: int) -> tuple[Floats, Floats]:
        own = {name: values[:, at] for name, values in results.items()}
        p = (
            t_tail(own["t"], own["df"])
            if "t" in own
            else f_tail(own["f"], own["df"], own["df_error"])
        )
        return p, benjamini_hochberg(p)

    p, q = zip(*in_order(column, range(results["df"].shape[1])), strict=True)
    return {"p": np.column_stack(p), "q": np.column_stack(q)}


def _described(
    tests: Tests, whole: LeastSquares, how: str, scale: str, count: int
) -> tuple[str, Method, list[Note]]:
    """The title, the method and the notes on what was tested."""
    fdr = "q is the Benjamini-Hochberg false discovery rate over outcomes, within each"
    if isinstance(tests, EachTerm):
        name = f"{TYPE_NAMES[tests.type]} " + (f"tests, {how}" if how else "sums of squares")
        title = f"ANOVA of {counted(count, 'outcome')}: {name}"
        method, notes = Method("anova", name), [Note("method", f"{name}. {fdr} term.")]
    else:
        name = ", ".join(filter(None, ["unadjusted p", how]))
        factor = whole.dataset.labels(tests.name)
        title = f"Pairs of {factor} in {counted(count, 'outcome')}: {name}"
        quantity = f"mean {scale.replace('(.)', '(outcome)')}" if scale else "mean"
        method = Method("contrast", name, None, quantity, factor)
        fact = f"Each estimate is the first mean minus the second, and p is unadjusted. {fdr} pair."
        notes = [Note("method", fact), *tests.notes]
    if moving := tests.moving(whole):
        held = listing(whole.dataset.labels(covariates(whole.design)[each]) for each in moving)
        notes.append(Note("grid", f"Tests are at the mean of {held} over each outcome's own rows."))
    return title, method, notes


def _prior_notes(prior: Prior) -> Iterator[Note]:
    if np.isinf(prior.df):
        worth = "The variances differ no more than by chance, so every outcome is given that SD."
    else:
        worth = f"It counts for {prior.df:.3g} df, which are added to each outcome's own."
    yield Note(
        "method",
        f"Variances are moderated (Smyth, 2004) towards a prior SD of {prior.sd:.4g}, estimated "
        f"from {counted(prior.outcomes, 'outcome')}. {worth}",
    )
    if prior.capped:
        yield Note(
            "method",
            "These outcomes say too little of how their variances differ, so the prior has fewer "
            "df than Smyth's estimate, which would give too many discoveries.",
        )


def _outcome_notes(outcomes: Outcomes, answers: Answers) -> Iterator[Note]:
    if incomplete := int(outcomes.patchy.sum()):
        fact = f"Missing values in {counted(incomplete, 'outcome')}: each drops only its own rows."
        yield Note("rows", fact, severity="caution")
    if singular := int(np.nansum(answers.singular)):
        yield Note(
            "fit",
            f"The fit is singular for {counted(singular, 'outcome')}: a variance is estimated at "
            "zero, or a correlation at ±1.",
        )


def _empty_notes(empty: Bools, names: Sequence[str]) -> Iterator[Note]:
    wholly = empty.all(axis=1)
    if len(lost := np.flatnonzero(wholly)):
        shown = listing((quoted(names[at]) for at in lost.tolist()), total=len(lost))
        yield Note("empty", f"Constant, or with too few rows to test, and so empty: {shown}.")
    if partly := np.count_nonzero(empty.any(axis=1) & ~wholly):
        count = counted(int(partly), "outcome")
        yield Note("empty", f"Some tests of {count} are empty, since their rows cannot give them.")


def _design_notes(whole: LeastSquares) -> list[Note]:
    dataset = whole.dataset
    random = dataset.formula.random
    of_groups = *crossing_notes(dataset, random, "(1 | {})"), *uncorrelated_notes(dataset, random)
    return [*dataset.notes, *empty_cell_notes(whole.design), *of_groups]
