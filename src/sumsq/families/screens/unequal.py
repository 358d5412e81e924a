"""Welch's and the sandwich covariances for a batch of outcomes that keep the design's rank."""

from dataclasses import dataclass

import numpy as np

from sumsq.algebra import FULL_LEVERAGE, norms, orthonormal
from sumsq.arrays import Bools, Floats, Ints
from sumsq.families.linear.hotelling import DOMINANT, UNSUPPORTED, hotelling
from sumsq.families.linear.small_cells import Guarded, cell_df
from sumsq.families.linear.welch import welch_rule
from sumsq.families.screens.fits import OutcomeFits
from sumsq.families.screens.wald import StackedEstimates
from sumsq.seam.estimates import Denominator, Rule

# Up to this rank and so many rows, one fit's robust df are exact, and its test is Hotelling's.
ROBUST_RANK, ROBUST_ROWS = 32, 2_000


def by_group(values: Floats, groups: Ints) -> Floats:
    """Sums over the second axis, within groups numbered from 0 with none left out."""
    order = groups.argsort(kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    return np.add.reduceat(values.take(order, axis=1), starts, axis=1)


def welch(fits: OutcomeFits) -> tuple[StackedEstimates, Bools]:
    """A variance for each cell. An outcome with a cell of one row, or a constant one, has none."""
    rows = fits.design.rows
    counts, spread = by_group(fits.mask, rows.cell), by_group(fits.residuals**2, rows.cell)
    varies = (counts > 1) & (np.sqrt(spread) > fits.noise[:, None])
    places = np.flatnonzero(varies.all(axis=1))
    some, df = fits[places], counts[places] - 1
    sds = np.sqrt(spread[places] / df) / some.sd[:, None]
    first = np.unique(rows.cell, return_index=True)[1]
    cells = some.loadings((fits.design.columns / rows.root_weights).T[first])
    weights = by_group(some.mask * rows.root_weights**2, rows.cell)
    root = cells.mT * (np.sqrt(weights) * sds)[:, None]
    estimates = StackedEstimates(places, some.effects.T, some.sd, root, welch_rule(df, sds))
    return estimates, np.zeros(len(fits), bool)


def sandwich(vcov: str, fits: OutcomeFits) -> tuple[StackedEstimates, Bools]:
    """A variance for each row, and the outcomes that need a fit of their own."""
    whitened = fits.whitened()
    leverage = norms(whitened) ** 2
    full = leverage > FULL_LEVERAGE
    alone = (fits.sd == 0) | ((leverage > DOMINANT) & ~full).any(axis=1)
    defined = ~full.any(axis=1) | (vcov not in ("HC2", "HC3"))
    places = np.flatnonzero(defined & ~alone)
    some, whitened, room = (
        fits[places],
        whitened[places],
        np.where(full, np.inf, 1 - leverage)[places],
    )
    scores = some.residuals / some.sd[:, None]
    if vcov == "HC1":
        scores *= np.sqrt(some.counts / some.df_error)[:, None]
    elif vcov != "HC0":
        scores /= room if vcov == "HC3" else np.sqrt(room)
    root = whitened.mT * scores[:, None]
    rule = _guarded(RowsDf(whitened, room), some, scores, root) if vcov == "robust" else None
    return StackedEstimates(places, some.effects.T, some.sd, root, rule, True), alone


def _guarded(rule: "RowsDf", fits: OutcomeFits, scores: Floats, root: Floats) -> Rule:
    """The rule, with a guard if some outcome has a small cell."""
    cell, root_weights = fits.design.rows.cell, fits.mask * fits.design.rows.root_weights
    df = cell_df(by_group(fits.mask, cell), by_group(norms(rule.whitened) ** 2, cell))
    if np.isinf(df).all():
        return rule
    sums, weights = by_group(rule.whitened * root_weights[..., None], cell), root_weights**2
    errors = np.sqrt(by_group(scores**2 * weights, cell))
    errors /= np.where(np.isfinite(df), by_group(weights, cell), np.inf)
    return Guarded(rule, df, root, sums.mT * errors[:, None])


@dataclass(frozen=True, eq=False)
class RowsDf:
    """The rule of `linear/hotelling.py` for a stack of designs, with each row a cluster.

    There every P has rank 1, so tr(P)² = tr(PP). `room` is 1 - leverage, or infinite for a row
    that decides a direction alone.
    """

    whitened: Floats
    room: Floats

    def single(self, loadings: Floats) -> Floats:
        directions = loadings / norms(loadings)[..., None]
        return 1 / np.column_stack(
            [self._variance(each[:, None]) for each in directions.swapaxes(0, 1)]
        )

    def joint(self, loadings: Floats) -> Denominator:
        q = loadings.shape[1]
        return hotelling(q, q * (q + 1) / 2 / self._variance(orthonormal(loadings.mT)[0].mT))

    def _variance(self, directions: Floats) -> Floats:
        """The sum of tr(P)² over every pair of rows. NaN if it rests on a row alone."""
        v = self.whitened @ directions.mT
        lone = np.isinf(self.room)[..., None]
        supported = (norms((v * lone).mT) <= UNSUPPORTED).all(axis=1)
        v *= ~lone
        z = (v / np.sqrt(self.room)[..., None])[..., None] * self.whitened[:, :, None]
        z = z.reshape(*z.shape[:2], z.shape[2] * z.shape[3])
        table = z @ z.mT if z.shape[1] < z.shape[2] else z.mT @ z
        total = (norms(v) ** 4 - norms(z) ** 4).sum(axis=1) + np.einsum("gab,gab->g", table, table)
        return np.where(supported, total, np.nan)
