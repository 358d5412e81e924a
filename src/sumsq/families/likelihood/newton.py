"""Newton's method on the profiled deviance, in coordinates that a family draws afresh each step."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Generic, Protocol, TypeVar

import numpy as np

from sumsq.algebra import EPSILON
from sumsq.arrays import Floats, Ints, PerFit
from sumsq.families.likelihood.profile import Profile
from sumsq.families.likelihood.stacks import eigen
from sumsq.progress import Progress

_STEPS = 150
_HALVINGS = 20
# A stack tries so many points. Its slowest searches would cost more than they do alone.
_STACKED_TRIALS = 50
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
SAME_MINIMUM = 1e-7


class Differentiated(Protocol):
    """Whatever a chart is drawn from."""

    @property
    def at(self) -> Profile: ...


T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)
P = TypeVar("P", bound=Profile)
D = TypeVar("D", bound=Differentiated)


@dataclass(frozen=True, eq=False)
class Chart(Generic[T_co]):
    """Local coordinates, each of a natural size, with the deviance's gradient and Hessian in them.

    `jacobian` takes them to the parameters of the derivatives. `moved` gives the point a step
    away, or None if that is no covariance. A stack of fits has one more leading axis.
    """

    jacobian: Floats
    gradient: Floats
    hessian: Floats
    moved: Callable[[Floats], T_co | None]

    def holding(self, held: int) -> "Chart[T_co]":
        """The chart in the other coordinates."""
        free = np.arange(len(self.gradient)) != held
        hessian, moved = self.hessian[free][:, free], partial(with_held, self.moved, held, 0.0)
        return Chart(self.jacobian[:, free], self.gradient[free], hessian, moved)


def with_held(moved: Callable[[Floats], T | None], held: int, by: float, step: Floats) -> T | None:
    """`moved` by a `step` in all the coordinates but one, and `by` so much in that."""
    return moved(np.concatenate([step[:held], [by], step[held:]]))


def lowest(ends: Iterable[tuple[D, Chart[P]] | None], reml: bool) -> tuple[D, Chart[P]] | None:
    """The first of the searches that reached the lowest minimum, if any reached one."""
    found = [end for end in ends if end is not None]
    least = min((end[0].at.deviance(reml) for end in found), default=np.inf)
    return next((end for end in found if end[0].at.deviance(reml) <= least + SAME_MINIMUM), None)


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
        step, fall, promise = _newton_step(chart)
        if _settled(promise, previous, deviance, within):
            return derivatives, chart
        ceiling = _ceiling(deviance, promise)
        for halvings in range(_HALVINGS):
            trial = chart.moved(step * 0.5**halvings)
            if trial and (deviance := trial.deviance(reml)) < ceiling:
                break
        else:
            return (derivatives, chart) if fall < _STALLED else None
        derivatives, previous = differentiate(trial), promise
        progress.advance()
    return None


def descend_each(
    starts: Floats, survey: Callable[[Ints, Floats], tuple[PerFit, Chart[Floats]]], largest: float
) -> tuple[Floats, Floats]:
    """The minimum below each of a stack of roots, and its deviance, which is NaN if not reached.

    `survey` gives the deviances and charts of some of the fits at other roots. A search also ends
    once its root has an entry above `largest`.
    """
    roots, changes, active = starts.copy(), np.zeros_like(starts), np.arange(len(starts))
    least, (ceiling, previous) = np.full(len(roots), np.nan), np.full((2, len(roots)), np.inf)
    for _ in range(_STACKED_TRIALS):
        if not len(active):
            break
        trial = roots[active] + changes[active]
        deviance, chart = survey(active, trial)
        step, _, promise = _newton_step(chart)
        better = deviance < ceiling[active]
        far = np.abs(trial).max(axis=(1, 2)) > largest
        done = better & (far | _settled(promise, previous[active], deviance, _CONVERGED))
        changes[active] /= 2
        moving = active[better]
        # The chart has a root of its own for the same covariance.
        here, ahead = (np.asarray(chart.moved(each))[better] for each in (0 * step, step))
        roots[moving], changes[moving] = here, ahead - here
        ceiling[moving], previous[moving] = _ceiling(deviance, promise)[better], promise[better]
        least[active[done]] = deviance[done]
        active = active[~done]
    return roots, least


def _newton_step(chart: Chart[object]) -> tuple[Floats, PerFit, PerFit]:
    """The step, twice the fall that its slope gives, and what it promises: no end, at a saddle."""
    values, vectors = eigen(chart.hessian)
    downhill = -(chart.gradient[..., None, :] @ vectors)[..., 0, :]
    step = downhill / np.maximum(np.abs(values), FLAT)
    # At a saddle the slope is zero, so a direction that curves down gets a push of its own.
    if saddles := np.count_nonzero(down := values < _DOWNWARD):
        step[down] = np.where(downhill[down] < 0, -1, 1) * np.maximum(np.abs(step[down]), _PUSH)
    step = np.minimum(np.maximum(step, -1), 1)
    fall = np.vecdot(downhill, step)
    promise = np.where(down.any(axis=-1), np.inf, fall)[()] if saddles else fall
    return (vectors @ step[..., None])[..., 0], fall, promise


def _settled(promise: PerFit, previous: PerFit, deviance: PerFit, within: float) -> PerFit:
    stuck = (0.9 * previous < promise) & (promise < _TRUSTED)
    return stuck | (promise < within) | (promise < EPSILON * abs(deviance))


def _ceiling(deviance: PerFit, promise: PerFit) -> PerFit:
    """What the next point's deviance must be below."""
    return deviance + _TRUSTED * (promise < _TRUSTED)
