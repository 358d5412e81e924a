"""One random intercept, by REML, for a batch of outcomes that keep the design's rank.

With λ the groups' variance over the residual's, group j of weight wⱼ has the precision
dⱼ = wⱼ / (1 + λwⱼ). For W = [X y] with the group means mⱼ, W'V⁻¹W is the cross-products within
the groups plus Σ dⱼ mⱼmⱼ', and each derivative in λ raises the power of d. From those, the
deviance, its derivatives and the df are those of `likelihood`, for a stack of fits.
"""

from dataclasses import dataclass

import numpy as np

from sumsq.arrays import Bools, Floats, Ints
from sumsq.families.likelihood import rules
from sumsq.families.likelihood.newton import Chart
from sumsq.families.likelihood.profile import Profile, WholeDerivatives
from sumsq.families.mixed.model import ZERO_VARIANCE
from sumsq.families.mixed.optimise import UNIDENTIFIED
from sumsq.families.screens.fits import OutcomeFits
from sumsq.families.screens.unequal import by_group
from sumsq.families.screens.wald import StackedEstimates
from sumsq.summary.cells import find_cells

# Where to look first, in units of a group mean's error variance. There can be several minima.
_GRID = np.r_[0, np.logspace(-1.5, 7, 18)]
# A deviance that stays this close to its least over the grid's last decade has levelled off.
_LEVEL = 1e-3
# Newton's method doubles its digits, so a step of this share leaves only rounding to go.
_LAST_STEP, _STEPS = 1e-7, 30


@dataclass(frozen=True, eq=False)
class _GroupSummaries:
    """For each outcome: its rows' count, its groups' weights and means, and what is within them."""

    counts: Floats
    weights: Floats
    means: Floats
    within: Floats

    def __getitem__(self, at: Ints) -> "_GroupSummaries":
        return _GroupSummaries(self.counts[at], self.weights[at], self.means[at], self.within[at])

    @property
    def resolution(self) -> Floats:
        """The λ at which a group's effect is as large as its mean's error."""
        return np.asarray(np.count_nonzero(self.weights, axis=1) / self.weights.sum(axis=1))

    def precisions(self, ratio: Floats) -> Floats:
        return self.weights / (1 + ratio[:, None] * self.weights)

    def profile(self, ratio: Floats) -> Profile:
        between = self.means.mT * self.precisions(ratio)[:, None] @ self.means
        log_det = np.log1p(ratio[:, None] * self.weights).sum(axis=1)
        factor = np.asarray(np.linalg.cholesky(self.within + between), float).mT
        return Profile(self.counts, factor, log_det)

    def derivatives(self, ratio: Floats) -> WholeDerivatives[Profile]:
        at, d = self.profile(ratio), self.precisions(ratio)
        scores = self.means @ at.whitener * d[..., None]
        forms, double = scores.mT @ scores, scores.mT * d[:, None] @ scores
        traces, pairs = d.sum(axis=1)[:, None], (d * d).sum(axis=1)[:, None, None]
        return WholeDerivatives.of(at, traces, pairs, forms[:, None], double[:, None, None])


def random_intercept(fits: OutcomeFits) -> tuple[StackedEstimates, Bools]:
    """The estimates, and the outcomes that need a fit of their own."""
    places = np.flatnonzero(fits.sd > 0)
    groups = _groups(fits[places])
    start = groups.derivatives(groups.resolution)
    identified = np.flatnonzero(start.information(True) / start.pairs >= UNIDENTIFIED)
    places, groups = places[identified], groups[identified]
    ratio, alone = _minimum(groups), np.zeros(len(fits), bool)
    alone[places] = np.isnan(ratio)
    found = np.flatnonzero(np.isfinite(ratio))
    places, groups, ratio = places[found], groups[found], ratio[found]
    derivatives, singular = groups.derivatives(ratio), ratio <= ZERO_VARIANCE * groups.resolution
    at, some = derivatives.at, fits[places]
    # The chart is in log λ, in which a variance of zero has no uncertainty.
    jacobian = ratio[:, None, None]
    hessian = jacobian**2 * derivatives.hessian(True)
    chart: Chart[Profile] = Chart(jacobian, np.zeros_like(ratio), hessian, lambda _: None)
    changes = rules.observed(derivatives, chart, True).changes
    expected = np.where(singular[:, None, None, None], rules.expected(derivatives).changes, changes)
    one_term = len(fits.design.fit.design.labels) == 1
    rule = rules.Satterthwaite(changes, at.factor[:, :-1, :-1] if one_term else None, expected)
    root = at.whitener[:, :-1, :-1]
    coefficients = some.effects.T + (root @ at.factor[:, :-1, -1:])[..., 0] * some.sd[:, None]
    sd = some.sd * np.sqrt(at.rss / at.df(True))
    return StackedEstimates(places, coefficients, sd, root, rule, singular=singular), alone


def _groups(fits: OutcomeFits) -> _GroupSummaries:
    design, dataset = fits.design, fits.design.fit.dataset
    places = [dataset.position(each.columns[0]) for each in dataset.formula.random[0].group]
    sizes = [len(dataset.factors[place]) for place in places]
    group = find_cells(list(map(design.levels, places)), sizes, len(design.rows)).of
    root_weights = fits.mask * design.rows.root_weights / dataset.mean_weight**0.5
    rows = np.concatenate([fits.whitened(), (fits.residuals / fits.sd[:, None])[..., None]], axis=2)
    weights = by_group(root_weights**2, group)
    means = by_group(rows * root_weights[..., None], group)
    means /= np.where(weights > 0, weights, 1)[..., None]
    rows -= means[:, group] * root_weights[..., None]
    return _GroupSummaries(fits.counts, weights, means, rows.mT @ rows)


def _minimum(groups: _GroupSummaries) -> Floats:
    """λ by Newton's method between the neighbours of the grid's best point.

    It is NaN if none is found. It is infinite if the residual variance goes to zero because the
    groups have no df within them, and then nothing can be tested.
    """
    grid = _GRID[:, None] * groups.resolution
    deviances = np.array([groups.profile(ratio).deviance(True) for ratio in grid])
    best, level = (
        deviances.argmin(axis=0),
        deviances[-3:].max(axis=0) - deviances.min(axis=0) < _LEVEL,
    )
    places = np.clip(best + np.array([[-1], [0], [1]]), 0, len(grid) - 1)
    low, ratio, high = np.take_along_axis(grid, places, axis=0)
    found, active = np.where(level, np.inf, np.nan), np.flatnonzero((best < len(grid) - 1) & ~level)
    for _ in range(_STEPS):
        if not len(active):
            break
        now, derivatives = ratio[active], groups[active].derivatives(ratio[active])
        slope, curve = derivatives.gradient(True)[:, 0], derivatives.hessian(True)[:, 0, 0]
        low[active] = lower = np.where(slope < 0, now, low[active])
        high[active] = upper = np.where(slope < 0, high[active], now)
        newton = now - slope / curve
        inside = (curve > 0) & (lower <= newton) & (newton <= upper)
        ratio[active] = np.where(inside, newton, (lower + upper) / 2)
        done = (upper == 0) | (
            inside & (np.abs(newton - now) <= _LAST_STEP * (now + grid[1, active]))
        )
        found[active[done]] = ratio[active[done]]
        active = active[~done]
    return found
