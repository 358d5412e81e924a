"""The linear model's table of terms, in which an absorbed factor's row compares two fits."""

from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise

import numpy as np

from sumsq.algebra import orthonormal
from sumsq.errors import ModelError
from sumsq.families.linear import welch
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.inference.hypotheses import term_hypotheses
from sumsq.inference.terms import wald_tests
from sumsq.inference.testing import drop, f_test
from sumsq.notes import Note, Option
from sumsq.seam.estimates import Stratum, TermTest, Test
from sumsq.seam.spec import Vcov
from sumsq.threads import in_order
from sumsq.words import listing, quoted

# A sandwich with no small-sample df rejects too often for a term with more df than this, unless
# the error has so many df for each of them.
_MOST_DF, _ERROR_DF_EACH = 4, 5


def linear_term_tests(
    fit: LeastSquares,
    vcov: Vcov,
    stratum: Stratum,
    type: int,
    point: Mapping[str, float],
    sums: bool,
) -> list[TermTest]:
    """The Wald tests, with each absorbed factor's row in its place."""
    rows = wald_tests(stratum, type, point, sums or fit.groups is not None)
    if fit.groups:
        terms, places = fit.dataset.formula.fixed.terms, fit.groups.places
        columns = [term[0].column for term in terms]
        # By each factor's position among the terms, its place in the dataset.
        absorbed = dict(sorted((columns.index(fit.dataset.factors[p].column), p) for p in places))
        if type == 1:
            rows, gains = _sequential(fit, absorbed, stratum, point, rows)
        else:
            others = ([each for each in places if each != own] for own in absorbed.values())
            gains = [_gain(without, fit) for without in in_order(fit.absorbing, others)]
        for (at, place), (ss, df) in zip(absorbed.items(), gains, strict=True):
            rows.insert(at, _absorbed_row(fit, place, vcov, stratum, ss, df))
    return list(map(_cautioned, rows)) if vcov.startswith(("HC", "CR")) else rows


def _gain(smaller: LeastSquares, larger: LeastSquares) -> tuple[float, int]:
    return drop(smaller.ss_error, larger.ss_error), larger.rank - smaller.rank


def _sequential(
    fit: LeastSquares,
    absorbed: Mapping[int, int],
    stratum: Stratum,
    point: Mapping[str, float],
    rows: list[TermTest],
) -> tuple[list[TermTest], list[tuple[float, int]]]:
    """Under Type I each term ignores the absorbed factors after it.

    Returns the design's rows so corrected, and the SS and df of each absorbed factor.
    """
    places, classical = list(absorbed.values()), fit.estimates
    if stratum.estimates.classical and max(absorbed) >= len(absorbed):
        many, names = len(places) > 1, listing(quoted(factor.name) for factor in fit.absorbed)
        raise ModelError(
            f"With so many levels of {names}, robust Type I tests need "
            f"{'them to be the first terms' if many else 'it to be the first term'}. "
            f"Move {'them' if many else 'it'} there, or use ",
            Option("type", 2),
            ".",
        )
    fits = [fit.absorbing(places[:count]) for count in range(len(places) + 1)]
    scaled = (replace(f.estimates, variance=classical.variance, rule=classical.rule) for f in fits)
    tables = [wald_tests(Stratum(next(scaled)), 1, point, False) for _ in places] + [rows]
    corrected: list[TermTest] = []
    gains = []
    for count, (at, (before, after)) in enumerate(zip(absorbed, pairwise(tables), strict=True)):
        earlier = at - count
        corrected += [replace(row, stratum=stratum) for row in before[len(corrected) : earlier]]
        later = list(zip(before[earlier:], after[earlier:], strict=True))
        ss, df = _gain(*fits[count : count + 2])
        ss += sum(a.sums.ss - b.sums.ss for a, b in later)
        df += sum(a.sums.df - b.sums.df for a, b in later)
        gains.append((ss, df))
    return corrected + rows[len(corrected) :], gains


def _absorbed_row(
    fit: LeastSquares, place: int, vcov: Vcov, stratum: Stratum, ss: float, df: int
) -> TermTest:
    factor, classical = fit.dataset.factors[place], fit.estimates
    sums = f_test(classical, max(ss, 0.0) if df else 0.0, df, classical.rule.joint(classical.root))
    sums = sums if df else replace(sums, df_error=np.nan)
    own = TermTest(factor.name, stratum, sums, sums, len(factor) - 1)
    if vcov == "welch" and len(fit.dataset.formula.fixed.terms) == 1:
        wald, below = welch.one_way(fit)
        return replace(own, test=f_test(stratum.estimates, wald, df, below))
    if stratum.estimates.classical:
        note = Note("empty", f"{factor.name} has too many levels for a robust test of its own.")
        return replace(own, test=Test(df, np.nan, np.nan, np.nan, np.nan), note=note)
    return own


def _cautioned(row: TermTest) -> TermTest:
    if not (row.test.df > _MOST_DF and row.test.df_error < _ERROR_DF_EACH * row.test.df):
        return row
    fact = f"The test of {row.term} rejects too often, with so many df beside the error's."
    remedy = ("Fit with ", Option("vcov", "robust"), ".")
    return replace(row, note=Note("method", fact, remedy, "caution"))


def constraint_costs(
    fit: LeastSquares, type: int, point: Mapping[str, float]
) -> dict[str, tuple[int, float]]:
    """The rank and SS that each term's hypothesis takes from the fit.

    The constraint takes some directions out of the design, and the response's part along them
    goes to the residuals. An absorbed factor has no columns to constrain, and the Type I terms
    before it ignore it.
    """
    if type == 1 and fit.groups:
        return {}
    costs, hypotheses = {}, term_hypotheses(fit.estimates, type, point)
    for label, rows in zip(fit.design.labels, hypotheses, strict=True):
        directions = orthonormal((rows @ fit.solution.root).T)[0]
        lost = float(np.linalg.norm(fit.solution.effects[:, -1] @ directions))
        costs[label] = len(rows), lost**2 if lost > fit.estimates.noise else 0.0
    return costs
