"""Newton's method on the profiled deviance, in coordinates that a family draws afresh each step."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

import numpy as np

from sumsq.algebra import EPSILON
from sumsq.arrays import Floats
from sumsq.families.likelihood.profile import P_co, Profile
from sumsq.families.likelihood.stacks import eigen
from sumsq.progress import Progress

_STEPS = 150
_HALVINGS = 20
# Twice the fall in deviance that a Newton step promises, below which the search is over. So it is
# when the fall would be lost in the last digit of the deviance.
_CONVERGED = 1e-13
# Below this the deviance's own rounding may hide the fall, so the step is taken on trust.
_TRUSTED = 1e-6
# A search that can fall no further is at a minimum if it was promised less than this.
_STALLED = 1e-5
# Curvatures in a chart: none is taken to be less than the first, and below the second it is a
# saddle's.
FLAT, _DOWNWARD = 1e-9, -1e-6
# The least step down from a saddle.
_PUSH = 0.3
# Deviances this close belong to one minimum.
_SAME_MINIMUM = 1e-7


class Differentiated(Protocol):
    """Whatever a chart is drawn from."""

    @property
    def at(self) -> Profile: ...


P = TypeVar("P", bound=Profile)
D = TypeVar("D", bound=Differentiated)


@dataclass(frozen=True, eq=False)
class Chart(Generic[P_co]):
    """Local coordinates, each of a natural size, with the deviance's gradient and Hessian in them.

    `jacobian` takes them to the parameters of the derivatives. `moved` gives the point a step
    away, or None if that is no covariance.
    """

    jacobian: Floats
    gradient: Floats
    hessian: Floats
    moved: Callable[[Floats], P_co | None]

    def holding(self, held: int) -> "Chart[P_co]":
        """The chart in the other coordinates."""
        free = np.arange(len(self.gradient)) != held
        hessian, moved = self.hessian[free][:, free], partial(with_held, self.moved, held, 0.0)
        return Chart(self.jacobian[:, free], self.gradient[free], hessian, moved)


def with_held(moved: Callable[[Floats], P | None], held: int, by: float, step: Floats) -> P | None:
    """`moved` by a `step` in all the coordinates but one, and `by` so much in that."""
    return moved(np.concatenate([step[:held], [by], step[held:]]))


def lowest(ends: Iterable[tuple[D, Chart[P]] | None], reml: bool) -> tuple[D, Chart[P]] | None:
    """The first of the searches that reached the lowest minimum, if any reached one."""
    found = [end for end in ends if end is not None]
    least = min((end[0].at.deviance(reml) for end in found), default=np.inf)
    return next((end for end in found if end[0].at.deviance(reml) <= least + _SAME_MINIMUM), None)


def descend(
    derivatives: D,
    differentiate: Callable[[P], D],
    chart_at: Callable[[D, bool], Chart[P]],
    reml: bool,
    progress: Progress,
    *,
    within: float = _CONVERGED,
) -> tuple[D, Chart[P]] | None:
    """The minimum below a starting point, with its derivatives and chart, or None."""
    previous, deviance = np.inf, derivatives.at.deviance(reml)
    for _ in range(_STEPS):
        chart = chart_at(derivatives, reml)
        values, vectors = eigen(chart.hessian)
        downhill = -chart.gradient @ vectors
        step = downhill / np.maximum(np.abs(values), FLAT)
        # At a saddle the slope is zero, so a direction that curves down gets a push of its own.
        if saddle := np.count_nonzero(down := values < _DOWNWARD):
            step[down] = np.where(downhill[down] < 0, -1, 1) * np.maximum(np.abs(step[down]), _PUSH)
        step = np.minimum(np.maximum(step, -1), 1)
        promise = np.inf if saddle else float(downhill @ step)
        if promise < max(within, EPSILON * abs(deviance)) or 0.9 * previous < promise < _TRUSTED:
            return derivatives, chart
        ceiling = deviance + (_TRUSTED if promise < _TRUSTED else 0)
        for halvings in range(_HALVINGS):
            trial = chart.moved(vectors @ step * 0.5**halvings)
            if trial and (deviance := trial.deviance(reml)) < ceiling:
                break
        else:
            return (derivatives, chart) if downhill @ step < _STALLED else None
        derivatives, previous = differentiate(trial), promise
        progress.advance()
    return None
