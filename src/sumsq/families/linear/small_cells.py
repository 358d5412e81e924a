"""Fewer df for a Welch or robust test that rests on the variance of a small cell.

Both reject too often there. The robust df assume equal variances. Welch's use the estimated ones,
but a variance from two or three rows is often far too low, and then the df rise just as the
statistic does. So the df are worked out again from each cell's part in the variance, with the
smallest cells near their upper limits, and with a term for the long tail of one cell's t².
Those df replace the usual ones only where they show that the usual test is liberal.

That term and the constants come from simulation: see checks/small_cells.py. Arrays may have a
first axis, for a stack of fits.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import fdtrc, fdtri

from sumsq.algebra import norms, solve_triangle, triangle
from sumsq.arrays import Bools, Floats, PerFit
from sumsq.seam.estimates import Denominator, Rule, either

# A test gives way where it would reject more than this share of nulls at .05.
_MOST_REJECTED = 0.07
# That needs a cell with fewer df than this, and one t test to lose this much of 1 / df.
_FEW_DF, _LEAST_LOSS = 14.5, 0.05
# A cell with less leverage than this has too little part in any estimate.
_SLIGHT = 0.049
# 1 + this / df² is near the upper 75% limit of a variance on 1 or 2 df, over its estimate.
_UPPER_LIMIT = 8
# Cells with so many rows have fewer df than this, which need not be whole beside other terms.
_TWO_ROWS, _THREE_ROWS = 1.9, 2.45
# Up to this many groups of three rows or more, the usual tests stay near their level.
_FEW_CELLS = 3


def johansen(excess: PerFit, rank: int) -> Denominator:
    """Johansen's (1980) calibration. `excess` sums each cell's squared leverage over its df."""
    return Denominator(
        rank * (rank + 2) / (3 * excess), 1 + 2 * excess * (rank - 1) / (rank * (rank + 2))
    )


def cell_df(counts: Floats, leverage: Floats) -> Floats:
    """The df of the cells that a sandwich's guard reads, from the `leverage` of all their rows."""
    df = np.where((counts > 1) & (leverage > _SLIGHT), np.maximum(counts - leverage, 1), np.inf)
    return np.where(df.min(axis=-1, keepdims=True) < _FEW_DF, df, np.inf)


def inflation(df: Floats) -> Floats:
    """What takes the smallest cells' variances near their upper limits."""
    many = np.isfinite(df).sum(axis=-1, keepdims=True) > _FEW_CELLS
    return np.where(df < np.where(many, _THREE_ROWS, _TWO_ROWS), 1 + _UPPER_LIMIT / df**2, 1)


@dataclass(frozen=True, eq=False)
class Guarded:
    """The `usual` rule, but for tests that the cells' variances show to be liberal.

    Each variance has some `df`, which are infinite if it is to count as known. The rule's loadings
    times `root` are those on the estimated covariance, and times `by_cell` are the part of those
    that comes from each cell's mean.
    """

    usual: Rule
    df: Floats
    root: Floats
    by_cell: Floats

    @cached_property
    def _inflation(self) -> Floats:
        return inflation(self.df)[..., None, :]

    @np.errstate(divide="ignore", invalid="ignore")
    def single(self, loadings: Floats) -> Floats:
        usual, factors = self.usual.single(loadings), self._inflation
        parts = np.square(loadings @ self.by_cell)
        total = norms(loadings @ self.root) ** 2 + np.vecdot(parts, factors - 1)
        shares = np.minimum(parts * factors / total[..., None], 1)
        own = 1 / np.vecdot(shares * shares, 1 / self.df[..., None, :])
        liberal = 1 / own - 1 / usual > _LEAST_LOSS
        liberal[liberal] = _liberal(1, Denominator(usual[liberal]), Denominator(own[liberal]))
        return np.where(liberal, own, usual)

    @np.errstate(divide="ignore", invalid="ignore")
    def joint(self, loadings: Floats) -> Denominator:
        usual, rank = self.usual.joint(loadings), loadings.shape[-2]
        if usual.box is True:
            return usual
        by_cell = loadings @ self.by_cell
        added = by_cell * np.sqrt(self._inflation - 1)
        factor = triangle(np.concatenate([loadings @ self.root, added], axis=-1).mT)
        if factor.ndim > 2:
            # A stack may hold a fit with no variance in some direction. Its test is not used.
            factor += np.eye(rank) * (factor == 0)
        standardised = solve_triangle(factor, by_cell, transposed=True)
        leverage = (standardised * standardised * self._inflation).sum(axis=-2)
        parts = np.minimum(leverage, 1) ** 2 / self.df
        long_tail = (rank - 1) * parts.max(axis=-1) ** 2
        own = johansen(parts.sum(axis=-1) + long_tail, rank)
        return either(_liberal(rank, usual, own) & np.logical_not(usual.box), own, usual)


def _liberal(rank: int, usual: Denominator, own: Denominator) -> Bools:
    critical = fdtri(rank, usual.df, 0.95) * usual.divisor / own.divisor
    return np.asarray(fdtrc(rank, own.df, critical) > _MOST_REJECTED)
