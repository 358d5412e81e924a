"""Profile-likelihood intervals for variances.

An interval holds the values of one variance at which the deviance, minimised over the others, is
within z² of its minimum. So the scale is not profiled out here: every variance is absolute.

All of them form one block-diagonal matrix, L L', with a block for each correlated set of random
effects and each residual variance. The variance of t'u is |t'L|². L is turned until that is the
square of one entry, s, which is held while Newton's method moves the others. There are no
bounds, and any of the others may come to rest at zero.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from math import exp, log, nan, sqrt
from typing import Any, cast

import numpy as np

from sumsq.arrays import Floats
from sumsq.families.likelihood.covariance import Pattern
from sumsq.families.likelihood.newton import FLAT, Chart, descend, with_held
from sumsq.families.likelihood.profile import Derivatives, Profile
from sumsq.families.likelihood.stacks import block_diagonal, eigen
from sumsq.families.mixed.derivatives import MixedDerivatives
from sumsq.families.mixed.groups import Grouping, joint_pattern, resolutions
from sumsq.progress import Progress

_TRIALS = 60
# The last step of each search is taken on its quadratic model, so both can stop early and still
# place an end to about 1e-4 standard errors: at this promised fall in the deviance, and this
# distance of its root from z.
_NEAR_RIDGE, _NEAR_END = 1e-3, 0.02
# The most that one trial changes the logarithm of a variance.
_STRIDE = 2.0
# A residual variance that is this many times its floor is well clear of zero.
_CLEAR = 1e3


@dataclass(frozen=True, eq=False)
class Surface:
    """The deviance in the random effects' covariances and the residual variances.

    At the optimum, `fitted`, those are `roots` and `variances`, in units of the profiled scale. A
    residual variance stays above its `floors`. `factorise` takes such roots and variances, and
    its point may have V divided by the one residual variance, which is then no parameter of
    `differentiate`.
    """

    groupings: Sequence[Grouping]
    fitted: Derivatives[Profile]
    roots: Sequence[Floats]
    variances: Floats
    floors: Floats
    factorise: Callable[[Sequence[Floats], Floats], Profile | None]
    differentiate: Callable[[Any], Derivatives[Profile]]
    reml: bool

    @cached_property
    def pattern(self) -> Pattern:
        return joint_pattern(self.groupings, len(self.floors))

    @cached_property
    def scale(self) -> float:
        return float(self.fitted.at.rss / self.fitted.at.df(self.reml))

    @cached_property
    def resolution(self) -> Floats:
        """For each row of L, a variance too small for the data to tell from zero."""
        random = resolutions(self.groupings, self.fitted.at.n / self.variances.mean())
        return np.concatenate([random, self.floors * _CLEAR])

    @property
    def optimum(self) -> "Slopes":
        residual = np.diag(np.sqrt(np.maximum(self.variances - self.floors, 0)))
        root = block_diagonal(*self.roots, residual)
        return self.slopes(self._point(root, self.fitted.at), self.fitted)

    def at(self, root: Floats) -> "Point | None":
        *roots, residual = self.pattern.split(root)
        found = self.factorise(roots, self.floors + residual.diagonal() ** 2)
        return self._point(root, found) if found else None

    def _point(self, root: Floats, found: Profile) -> "Point":
        relative = isinstance(self.fitted, MixedDerivatives)
        divisor = float(self.floors[0] + root[-1, -1] ** 2) if relative else 1.0
        rss = found.rss / (self.scale * divisor)
        return Point(found.n, found.factor, found.log_det, found, root, divisor, rss)

    def slopes(self, at: "Point", known: Derivatives[Profile] | None = None) -> "Slopes":
        """The gradient and Hessian in the entries of L L'."""
        found = known or self.differentiate(at.factored)
        traces, pairs = found.traces_and_pairs(self.reml)
        own, crossed = found.forms[:, -1, -1], found.forms[:, -1, :-1]
        rss, df = at.scaled_rss, at.df(self.reml)
        gradient = traces - rss * own
        hessian = 2 * rss * (found.residual_double - crossed @ crossed.T) - pairs
        if isinstance(found, MixedDerivatives):
            # V is linear, so its derivative in the residual variance is V less the others' parts.
            along = 2 * rss * own - traces
            hessian = np.block([[hessian, along[:, None]], [along, 2 * rss - df]])
            basis, pattern = block_diagonal(found.at.turn.T, np.eye(1)), found.at.system.pattern
            variances = np.flatnonzero(pattern.rows == pattern.columns)
            basis[-1, variances] = -np.square(np.hstack(found.at.sds))
            gradient, hessian = basis @ np.r_[gradient, df - rss], basis @ hessian @ basis.T
        return Slopes(at, gradient / at.divisor, hessian / at.divisor**2)


@dataclass(frozen=True, eq=False)
class Point(Profile):
    """The variances `root` @ root'. They were `factored` after division by `divisor`."""

    factored: Profile
    root: Floats
    divisor: float
    scaled_rss: float

    def deviance(self, reml: bool) -> float:
        ratio = self.scaled_rss / self.df(reml)
        return float(super().deviance(reml) + self.df(reml) * (ratio - 1 - log(ratio)))


@dataclass(frozen=True, eq=False)
class Slopes:
    at: Point
    gradient: Floats
    hessian: Floats


@dataclass(frozen=True, eq=False)
class HeldChart(Chart[Point]):
    """Coordinates that keep s at `sd`. `slope`, `curvature` and `coupling` are derivatives in it.

    `shifted` is `moved`, after a change in s.
    """

    sd: float
    slope: float
    curvature: float
    coupling: Floats
    shifted: Callable[[float, Floats], Point | None]

    @cached_property
    def _inverse(self) -> Floats:
        values, vectors = eigen(self.hessian)
        return np.asarray(vectors / np.maximum(np.abs(values), FLAT) @ vectors.T)

    @property
    def ridge(self) -> tuple[float, float, float]:
        """How far the deviance is above the profile, and the profile's slope and curvature."""
        step, drift = self._inverse @ self.gradient, self._inverse @ self.coupling
        return (
            float(self.gradient @ step) / 2,
            self.slope - float(self.coupling @ step),
            self.curvature - float(self.coupling @ drift),
        )

    def toward(self, sd: float, reml: bool) -> Point | None:
        """A start for the search at another s: where the quadratic model puts the others."""
        change = sd - self.sd
        step = -self._inverse @ (self.gradient + self.coupling * change)
        if np.abs(step).max() < 1 / 2 and (point := self.shifted(change, step)):
            return point
        starts = (self.shifted(change, each) for each in (0 * step, np.clip(step, -1 / 2, 1 / 2)))
        return min(filter(None, starts), key=lambda each: each.deviance(reml), default=None)


def _held_chart(surface: Surface, direction: Floats, slopes: Slopes, reml: bool) -> HeldChart:
    """The chart that holds the variance along the unit vector `direction`."""
    axes, root, first = _turned(surface, direction, slopes.at.root)
    rows, columns = surface.pattern.rows, surface.pattern.columns
    held = (rows == first) & (columns == first)
    sizes = np.sqrt(np.square(axes.T @ root).sum(axis=1) + surface.resolution)
    moves = axes[:, rows] * np.where(held, 1, sizes[rows])
    whole = surface.pattern.chart(root, moves, slopes.gradient, slopes.hessian, surface.at)
    own = int(held.argmax())
    return HeldChart(
        **vars(whole.holding(own)),
        sd=float(direction @ root[:, first]),
        slope=float(whole.gradient[own]),
        curvature=float(whole.hessian[own, own]),
        coupling=whole.hessian[own, ~held],
        shifted=partial(with_held, whole.moved, own),
    )


def _turned(surface: Surface, direction: Floats, root: Floats) -> tuple[Floats, Floats, int]:
    """Orthonormal axes, a root that is lower triangular on them, and which axis is `direction`."""
    axes, turned, first = np.eye(len(root)), np.abs(root), 0
    for block in surface.pattern.blocks:
        own, held = root[block, block], direction[block]
        first = block.start if held.any() else first
        if len(own) == 1:
            axes[block, block] = held[0] or 1
            turned[block, block] *= axes[block, block]
            continue
        lead, basis = int(held.any()), np.eye(len(own))
        if lead:
            basis, own = _starting_with(held), own @ _starting_with(held @ own)
        vectors, sds, _ = np.linalg.svd(basis[:, lead:].T @ own[:, lead:])
        rest = basis[:, lead:] @ vectors
        axes[block, block] = np.hstack([basis[:, :lead], rest])
        turned[block, block] = np.hstack([own[:, :lead], rest * sds])
    return axes, turned, first


def _starting_with(vector: Floats) -> Floats:
    """An orthonormal basis whose first column points along `vector`."""
    basis, length = np.linalg.qr(vector[:, None], mode="complete")
    return np.asarray(basis if length[0, 0] >= 0 else -basis)


def variance_limits(surface: Surface, directions: Floats, z: float) -> Floats:
    """Both ends for the variance along each row of `directions`; NaN where one is not found."""
    optimum, limits = surface.optimum, []
    floors = np.r_[np.zeros(surface.pattern.places[-1].start), surface.floors]
    with Progress("Profiling the variances") as progress:
        for direction in directions:
            length = float(np.linalg.norm(direction))
            unit = direction / length
            sds = np.array([_end(surface, optimum, unit, side * z, progress) for side in (-1, 1)])
            limits.append((sds**2 + (sds > 0) * (floors @ unit**2)) * length**2)
    return np.array(limits)


def _end(
    surface: Surface, optimum: Slopes, direction: Floats, z: float, progress: Progress
) -> float:
    """The s at which the signed root of the profile reaches `z`.

    That root is nearly straight in u = log(s² + resolution). Halley's method follows it, between
    the values of u that are known to be `inside` and `outside` the interval.
    """
    reml, offset = surface.reml, float(surface.resolution @ direction**2)
    chart_at = partial(_held_chart, surface, direction)
    chart, least = chart_at(optimum, reml), optimum.at.deviance(reml)
    zero, inside, outside = log(offset), log(chart.sd**2 + offset), None
    u = inside + _first_stride(chart, offset, z)

    def sd_at(u: float) -> float:
        return sqrt(offset * (exp(max(u - zero, 0)) - 1))

    if z < 0 and chart.sd**2 < FLAT * offset:
        return 0.0
    for _ in range(_TRIALS):
        u = max(u, zero)
        start = chart.toward(sd_at(u), reml)
        if start is None:
            return nan
        found = descend(
            surface.slopes(start), surface.slopes, chart_at, reml, progress, within=_NEAR_RIDGE
        )
        if found is None:
            return nan
        chart = cast(HeldChart, found[1])
        excess, slope, curvature = chart.ridge
        reached = sqrt(max(found[0].at.deviance(reml) - excess - least, 0))
        if reached <= abs(z) and u == zero:
            return 0.0
        inside, outside = (u, outside) if reached <= abs(z) else (inside, u)
        step = _halley(sd_at(u), offset, reached, slope, curvature, z)
        if abs(reached - abs(z)) < _NEAR_END and abs(step) < _NEAR_END:
            return sd_at(u + step)
        if outside is None:
            u += step if abs(step) < _STRIDE else np.sign(z) * _STRIDE
        elif abs(outside - inside) < _NEAR_END**4:
            return sd_at(u)
        else:
            between = min(inside, outside) < u + step < max(inside, outside)
            u = u + step if between else (inside + outside) / 2
    return nan


def _first_stride(chart: HeldChart, offset: float, z: float) -> float:
    """The change in u that the curvature at the optimum suggests."""
    sd, reach = chart.sd, z * sqrt(2 / max(chart.ridge[2], FLAT))
    change = 2 * sd * reach / (sd**2 + offset)
    if abs(reach) > sd:
        change = log((max(sd + reach, 0) ** 2 + offset) / (sd**2 + offset))
    return float(np.clip(change, -_STRIDE, _STRIDE))


def _halley(
    sd: float, offset: float, reached: float, slope: float, curvature: float, z: float
) -> float:
    """The change in u that takes the profile's root from `reached` to |z|, or NaN if none does."""
    if not (sd and reached and slope * z > 0):
        return nan
    rate = (sd**2 + offset) / (2 * sd)
    first = slope * rate / (2 * reached)
    second = ((curvature * rate**2 + slope * rate * (1 - rate / sd)) / 2 - first**2) / reached
    newton = (abs(z) - reached) / first
    return newton / float(np.clip(1 + newton * second / (2 * first), 1 / 2, 2))
