"""The moves of the search for Ψ, on its own axes. Each takes one fit or a stack of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sumsq.arrays import Bools, Floats, PerFit
from sumsq.families.likelihood.covariance import Pattern
from sumsq.families.likelihood.newton import Chart, T
from sumsq.families.likelihood.profile import Derivatives, Profile
from sumsq.families.likelihood.stacks import eigen

# Scoring stops after so many steps, or when twice the fall in deviance that it promises is this.
SCORING_STEPS, NEAR_MINIMUM = 2, 0.1
# A scoring step may take a variance below zero. The residual's keeps at least the first share of
# itself, and a random effect's the second share of what the data can resolve.
_LEAST_RESIDUAL, _LEAST_RANDOM = 1e-4, 0.01
# The search starts again from these SDs, unless the deviance has this share of its expected
# curvature in every direction. No false minimum has had so much: checks/local_minima.py.
OTHER_SDS, _LEAST_CURVATURE = (0.02, 0.5, 4), 0.75
# An eigenvalue of the scaled information below this is rounding: the likelihood has a flat ridge.
_UNIDENTIFIED = 1e-9
# A variance below this share of what the data can resolve has converged to zero.
_ZERO_VARIANCE = 1e-7


@dataclass(frozen=True, eq=False)
class OnAxes:
    """The `derivatives` where the effects have these `sds`, of which the data can resolve some."""

    derivatives: Derivatives[Profile]
    pattern: Pattern
    sds: Floats
    resolution: Floats

    def chart(self, reml: bool, point: Callable[[Floats], T | None]) -> Chart[T]:
        """A step of 1 changes an SD by about its own size, or by what the data can resolve."""
        pattern, sizes = self.pattern, np.sqrt(self.sds * self.sds + self.resolution)
        gradient, hessian = self.derivatives.gradient(reml), self.derivatives.hessian(reml)
        moves = pattern.diagonal(sizes).take(pattern.rows, axis=-1)
        return pattern.chart(pattern.diagonal(self.sds), moves, gradient, hessian, point)

    def scored(self, reml: bool) -> tuple[Floats, PerFit]:
        """The root after Fisher scoring, which is exact for balanced data, and what it promises."""
        derivatives, pattern = self.derivatives, self.pattern
        whitening = derivatives.whitening(derivatives.information(reml))
        downhill = -derivatives.gradient(reml)[..., None, :] @ whitening
        step = (downhill @ whitening.mT)[..., 0, :]
        # The step is in units of the residual variance, which moves with it.
        lost = np.vecdot(derivatives.traces_and_pairs(reml)[0], step) / derivatives.at.df(reml)
        step /= np.maximum(1 - lost, _LEAST_RESIDUAL)[..., None]
        covariance = pattern.diagonal(self.sds * self.sds)
        covariance[..., pattern.rows, pattern.columns] += step
        root = pattern.root(covariance, _LEAST_RANDOM * self.resolution)
        return root, np.vecdot(downhill, downhill)[..., 0]

    def resolved(self) -> Bools:
        """Whether each effect's variance is above zero."""
        return self.sds**2 > _ZERO_VARIANCE * self.resolution

    def residual_df(self) -> PerFit:
        """The effective df of the residual variance at a minimum: its share of the penalised SS."""
        scores = self.derivatives.forms[..., self.pattern.rows == self.pattern.columns, -1, -1]
        return self.derivatives.at.df(True) * (1 - np.vecdot(scores, self.sds**2))


def well_curved(derivatives: Derivatives[Profile], reml: bool) -> PerFit:
    """Whether the groups agree on this minimum. Those that favour another one flatten it."""
    whitening = derivatives.whitening(derivatives.information(reml))
    curvatures = eigen(whitening.mT @ derivatives.hessian(reml) @ whitening)[0]
    return curvatures[..., 0] > _LEAST_CURVATURE


def flat_ridge(derivatives: Derivatives[Profile]) -> tuple[PerFit, Floats]:
    """Whether many variances fit equally well, and the direction that the data say least of."""
    scale = np.sqrt(derivatives.pairs.diagonal(0, -2, -1))[..., None]
    scale[scale == 0] = 1
    values, vectors = eigen(derivatives.information(True) / scale.mT / scale)
    return values[..., 0] < _UNIDENTIFIED, vectors[..., 0]
