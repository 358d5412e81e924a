"""Interpolation, quadrature and root finding, vectorised and cheap to start."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Literal

import numpy as np

from sumsq.arrays import Floats

Function = Callable[[Floats], Floats]

_ORDER = 16
_ANGLES = np.pi * (np.arange(_ORDER) + 0.5) / _ORDER
_NODES = np.cos(_ANGLES)
_TO_CHEBYSHEV = np.cos(np.outer(np.arange(_ORDER), _ANGLES)) * 2 / _ORDER
_TO_CHEBYSHEV[0] /= 2
# Halving stops after this many rounds, so that noise cannot keep it going.
_MOST_HALVINGS = 10
# With fewer points than this, building an interpolant costs more than it saves.
_WORTH_INTERPOLATING = 400
# The largest float below 1, whose complement still has a logarithm.
BELOW_ONE = float(np.nextafter(1, 0))
# An interpolant needs a range of some width, even when every point is the same.
_LEAST_RANGE = 1e-6
# A root is found when the value, a log or a probit, is this near 0, or the bracket is this narrow
# beside the root: a few dozen floats.
_NEAR_ZERO, _NARROW = 1e-9, 1e-14


def _chebyshev_to_powers() -> Floats:
    """A matrix whose columns are the Chebyshev polynomials, by T(n+1) = 2x T(n) - T(n-1)."""
    powers = np.eye(_ORDER)
    for degree in range(2, _ORDER):
        powers[:, degree] = 2 * np.roll(powers[:, degree - 1], 1) - powers[:, degree - 2]
    return powers


_TO_POWERS = _chebyshev_to_powers()


@dataclass(frozen=True)
class Interpolant:
    """A polynomial on each of a row of panels, constant beyond the last."""

    starts: Floats
    widths: Floats
    powers: Floats  # degree x panel, for a variable that runs from -1 to 1 across the panel

    def __call__(self, x: Floats) -> Floats:
        panel = self.starts[1:].searchsorted(x)
        local = np.minimum(2 * (x - self.starts[panel]) / self.widths[panel] - 1, 1)
        total: Floats = self.powers[-1][panel]
        for coefficients in self.powers[-2::-1]:
            total *= local
            total += coefficients[panel]
        return total


def interpolate(function: Function, edges: Floats, tolerance: float) -> Interpolant:
    """Approximate a smooth `function`, halving panels until it is within about `tolerance`."""
    starts, widths = edges[:-1], edges[1:] - edges[:-1]
    panels = []
    for halvings in range(_MOST_HALVINGS + 1):
        points = starts + widths * (_NODES[:, None] + 1) / 2
        series = _TO_CHEBYSHEV @ function(points.ravel()).reshape(points.shape)
        rough = (np.abs(series[-2:]).max(axis=0) > tolerance) & (halvings < _MOST_HALVINGS)
        panels.append(np.vstack([starts, widths, _TO_POWERS @ series])[:, ~rough])
        if not rough.any():
            break
        halves = widths[rough] / 2
        starts = np.concatenate([starts[rough], starts[rough] + halves])
        widths = np.concatenate([halves, halves])
    table = np.hstack(panels)
    table = table.take(table[0].argsort(), axis=1)
    return Interpolant(table[0], table[1], table[2:])


def in_blocks(function: Callable[..., Floats], *columns: Floats, size: int = 512) -> Floats:
    """`function` of the columns, a few rows at a time so that its work stays in the cache."""
    starts = range(0, max(len(columns[0]), 1), size)
    return np.concatenate(
        [function(*(column[start : start + size] for column in columns)) for start in starts]
    )


def in_bulk(function: Function, x: Floats, tolerance: float) -> Floats:
    """A smooth but costly `function` at every `x`, through an interpolant when they are many."""
    if len(x) < _WORTH_INTERPOLATING:
        return function(x)
    edges = np.linspace(x.min(), x.max() + _LEAST_RANGE, 5)
    return in_blocks(interpolate(function, edges, tolerance), x, size=16384)


@cache
def gauss_rule(density: Literal["normal", "uniform"], order: int) -> tuple[Floats, Floats]:
    """Nodes and weights for a mean, from the eigenvectors of the three-term recurrence."""
    degrees = np.arange(1, order)
    steps = np.sqrt(degrees) if density == "normal" else degrees / np.sqrt(4 * degrees**2 - 1)
    nodes, vectors = np.linalg.eigh(np.diag(steps, -1))
    return nodes if density == "normal" else (nodes + 1) / 2, vectors[0] ** 2


def gauss_legendre(panels: int) -> tuple[Floats, Floats]:
    """Nodes and weights on [0, 1], with a Gauss-Legendre rule on each of `panels` equal parts."""
    nodes, weights = gauss_rule("uniform", _ORDER)
    return (np.arange(panels)[:, None] + nodes).ravel() / panels, np.tile(weights, panels) / panels


def decreasing_root(function: Function, low: Floats, high: Floats) -> Floats:
    """Where each element of a decreasing `function` crosses zero, or else the nearer bound.

    The values must be finite and on a scale where 1e-9 is small, as logs and probits are.
    Secant steps do the work; bisection takes over when they leave the bracket or are slow.
    """
    last, last_value = low, function(low)
    point, value = high, function(high)
    root = np.where(last_value <= 0, low, high)
    pending = (last_value > 0) & (value < 0)
    for step in range(200):
        with np.errstate(divide="ignore", invalid="ignore"):
            secant = point - value * (point - last) / (value - last_value)
        inside = (secant > low) & (secant < high)
        root = np.where(pending, np.where(inside, secant, point), root)
        pending &= (np.abs(value) > _NEAR_ZERO) & (high - low > _NARROW * np.abs(point))
        if not pending.any():
            break
        last, last_value = point, value
        trial = np.where(inside & (step < 10 or step % 2 == 1), secant, (low + high) / 2)
        point = np.where(pending, trial, point)
        value = function(point)
        low, high = np.where(value > 0, point, low), np.where(value > 0, high, point)
    return np.where(np.isnan(value) | np.isnan(last_value), np.nan, root)
