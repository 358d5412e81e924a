"""Which covariances are special cases of others, and the likelihood ratio between them."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.special import digamma

from sumsq.arrays import Floats
from sumsq.families.gls.fitting import Errors, fit_errors
from sumsq.families.gls.structures import is_special_case
from sumsq.families.gls.system import PanelData
from sumsq.families.likelihood.variances import variance_column
from sumsq.formula.terms import CovarianceTerm
from sumsq.seam.capabilities import Likelihood

if TYPE_CHECKING:
    from sumsq.families.gls.model import GlsModel

# Where a variance or a correlation has fewer df than this left, it is taken to have this many.
_LEAST_DF = 1.0
# A unit of shared leverage in a level on ν df adds about this over ν²: checks/calibration/gls.py.
_POOLING = 4


def _term(errors: Errors, other: Likelihood) -> CovarianceTerm | None:
    """The other model's structure. A random intercept for the same subjects counts as cs."""
    formula, own = other.dataset.formula, errors.schedule.term if errors.schedule else None
    if (
        own
        and len(formula.random) == 1
        and not (variance_column(other) or other.dataset.recipe.weights)
    ):
        [random] = formula.random
        if not random.effects.terms and set(random.group) == set(own.subject):
            return CovarianceTerm("cs", own.visit, own.subject)
    return formula.covariance


def includes(errors: Errors, other: Likelihood) -> bool:
    """Whether the covariance of `other` is a special case of these errors'."""
    schedule, term, column = errors.schedule, _term(errors, other), variance_column(other)
    shared = column is None or bool(errors.variances and errors.variances.factor.column == column)
    if term is None:
        by_visit = schedule and [each.column for each in schedule.term.visit] == [column]
        diagonal = bool(schedule and by_visit and schedule.term.heterogeneous)
        return not other.dataset.formula.random and (shared or diagonal)
    if schedule is None or not shared:
        return False
    own, visits = schedule.term, schedule.visits
    if (set(term.visit), set(term.subject)) != (set(own.visit), set(own.subject)):
        return False
    theirs = {each.column: each for each in other.dataset.factors}
    reordered = any(
        not np.array_equal(each.order, theirs.get(each.column, each).order)
        for each in visits.factors
    )
    if reordered and term.ordered and own.ordered:
        return False
    return is_special_case(term.structure, own.structure, len(visits))


def corrected_ratio(large: "GlsModel", small: Likelihood) -> float:
    """REML's likelihood ratio, scaled to have its df as its mean, as in Bartlett's test."""
    term = _term(large.errors, small)
    simpler = fit_errors(large.dataset, term, variance_column(small), reml=True)[1]
    at = simpler.derivatives.at
    ratio = max(at.deviance(True) - large.optimum.deviance(True), 0.0)
    df = large.optimum.theta.size - at.theta.size
    return ratio * df / max(_mean_ratio(large.errors) - _mean_ratio(simpler), df) if df else 0.0


def _mean_ratio(errors: Errors) -> float:
    """The mean of the likelihood ratio between the fitted covariance and the true one.

    Under `us` with complete data the likelihood is that of regressing each visit on the earlier
    ones, and the mean is exact. So it is for variances whose levels share no coefficient.
    Otherwise each variance and correlation counts as such a regression, on the df of the rows or
    pairs that bear on it.
    """
    panel, schedule = errors.panel, errors.schedule
    df = panel.df
    if schedule is None:
        return _regressions(df, 0) + _from_pooling(panel)
    if schedule.term.structure == "us":
        return _regressions(-np.sort(-df), np.arange(df.shape[1], dtype=float))
    total = _regressions(df if schedule.term.heterogeneous else df.sum(axis=1), 0)
    for level, share in enumerate(df.sum(axis=1) / panel.rows.sum(axis=1)):
        together = schedule.patterns.together(level)
        pairs = np.array([together.trace(lag) for lag in range(1, len(together))]) * share
        pairs = pairs if schedule.term.structure.startswith("toep") else pairs.max(keepdims=True)
        total += _regressions(pairs, 1) - _regressions(pairs, 0)
    return total


def _from_pooling(panel: PanelData) -> float:
    """What the ratio gains because coefficients that levels share can favour a small level.

    H is the hat matrix within a level, so tr H - tr H² is the leverage that the others supply.
    """
    total = 0.0
    for level, rows in enumerate(panel.rows[:, 0]):
        own = np.vstack([each.values[:, 0, :-1] for each in panel.batches if each.level == level])
        hat = own @ own.T if len(own) < own.shape[1] else own.T @ own
        total += _POOLING * (hat.trace() - np.square(hat).sum()) / (rows - 1) ** 2
    return float(total)


def _regressions(df: Floats, slopes: Floats | float) -> float:
    """That mean for normal regressions on `df` rows, each with a variance and so many slopes."""
    df = np.maximum(df, slopes + _LEAST_DF)
    return float((df * (np.log(df / 2) - digamma((df - slopes) / 2))).sum())
