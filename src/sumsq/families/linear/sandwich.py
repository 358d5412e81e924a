"""Covariances that allow each row its own variance: HC0 to HC3, and HC2 with small-sample df.

They take a second pass. The "meat" is X'WX for weights made of squared residuals, so that pass is
the ordinary reduction with other weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from sumsq.algebra import FULL_LEVERAGE, triangle
from sumsq.arrays import Bools, Floats, Ints
from sumsq.data.levels import cell_name
from sumsq.design.solve import factorise, sufficient_rows
from sumsq.errors import ModelError
from sumsq.families.linear.absorb import Groups
from sumsq.families.linear.cluster_rows import STACK_ENTRIES, Stack, whitened_rows
from sumsq.families.linear.hotelling import (
    HELD_CLUSTERS,
    HELD_ENTRIES,
    Clusters,
    HotellingDf,
)
from sumsq.families.linear.influence import Influence, influence_of
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.families.linear.small_cells import Guarded, cell_df
from sumsq.notes import Option
from sumsq.seam.estimates import Estimates, FixedDf, Rule
from sumsq.summary.blocks import RowBlock
from sumsq.summary.reduce import Summary, merge, summarise
from sumsq.summary.revisit import Rows, revisit

# The df read about this many rows at most, so that a stream's memory stays bounded.
_SAMPLED_ROWS = 1 << 21
_NO_LEVERAGE = ("With many rows at each level, use ", Option("vcov", "HC1"), ".")


def heteroscedastic(fit: LeastSquares, kind: str) -> Estimates:
    """The estimates under HC0, HC1, HC2 or HC3."""
    if kind in ("HC2", "HC3"):
        fit.lone_groups(kind, *_NO_LEVERAGE)
    influence = influence_of(fit.detached())

    def reweighted(block: RowBlock, rows: Rows) -> Summary:
        deviations = influence.deviations(rows)
        weights = _squared_scores(influence, rows, deviations)
        if kind in ("HC2", "HC3"):
            room = _room(influence.fit, rows, influence.leverage(rows, deviations), kind)
            weights /= room if kind == "HC2" else room * room
        return summarise(replace(block, weights=weights))

    factor = _factor(fit, revisit(fit.dataset, reweighted, merge))
    inflation = fit.dataset.n / fit.df_error if kind == "HC1" else 1.0
    return with_meat(fit, factor * inflation**0.5, fit.df_error)


@dataclass(frozen=True, eq=False)
class _DesignRows:
    """Rows of the weighted design, each of which stands for `count` rows."""

    cell: Ints
    basis: Floats
    leverage: Floats
    count: Floats

    def __getitem__(self, at: slice | Bools) -> "_DesignRows":
        return _DesignRows(self.cell[at], self.basis[:, at], self.leverage[at], self.count[at])


def robust(fit: LeastSquares) -> Estimates:
    """The estimates under HC2, with the df of CR2 for clusters of one row."""
    fit.lone_groups(Option("vcov", "robust"), *_NO_LEVERAGE)
    influence, recipe = influence_of(fit.detached()), fit.dataset.recipe
    by_cell = not recipe.predictors and not recipe.weights

    def read(block: RowBlock, rows: Rows) -> tuple[Summary, list[_DesignRows]]:
        deviations = influence.deviations(rows)
        leverage = influence.leverage(rows, deviations)
        weights = _squared_scores(influence, rows, deviations)
        weights /= np.where(leverage > FULL_LEVERAGE, np.inf, 1 - leverage)
        kept = [] if by_cell else [_sampled(influence.fit, rows, leverage)]
        return summarise(replace(block, weights=weights)), kept

    meat, parts = revisit(fit.dataset, read, _merge)
    if by_cell:
        counts = fit.dataset.summary.counts.astype(float)
        cells = np.arange(len(counts))
        rows = _DesignRows(cells, np.ones((1, len(cells))), influence.base, counts)
    else:
        fields = zip(*((e.cell, e.basis, e.leverage, e.count) for e in parts), strict=True)
        rows = _DesignRows(*map(np.hstack, fields))
    estimates = with_hotelling_df(fit, rule := _rule(fit, _factor(fit, meat), rows))
    if fit.groups:
        return estimates
    return replace(estimates, rule=_guarded(rule, fit.dataset.summary, meat, rows))


def _guarded(rule: HotellingDf, summary: Summary, meat: Summary, rows: _DesignRows) -> Rule:
    """The rule, with a guard if some cell is small."""
    leverage = np.bincount(rows.cell, rows.leverage * rows.count, len(summary))
    df = cell_df(summary.counts.astype(float), leverage.astype(float))
    if not len(cells := np.flatnonzero(np.isfinite(df))):
        return rule
    basis = np.vstack([np.ones(len(cells)), summary.means[:-1, cells]])
    by_cell = rule.products.at(cells, basis * np.sqrt(meat.weights[cells]))
    return Guarded(rule, df[cells], rule.meat.T, by_cell)


def _sampled(fit: LeastSquares, rows: Rows, leverage: Floats) -> _DesignRows:
    """Every row, or of very many a sample in proportion to leverage.

    No row has more of a function's variance than its leverage, so the rows that could make the df
    small are all kept.
    """
    basis = rows.basis(fit.dataset) * rows.root_weights
    if fit.dataset.n <= _SAMPLED_ROWS:
        return _DesignRows(rows.cell, basis, leverage, np.ones(len(rows)))
    chance = np.clip(leverage * (_SAMPLED_ROWS / fit.rank), 1 / fit.dataset.n, 1)
    drawn = np.random.default_rng(rows.index[0]).random(len(rows)) < chance
    return _DesignRows(rows.cell, basis, leverage, 1 / chance)[drawn]


def _merge(
    parts: Sequence[tuple[Summary, list[_DesignRows]]],
) -> tuple[Summary, list[_DesignRows]]:
    return merge([meat for meat, _ in parts]), [each for _, kept in parts for each in kept]


def _rule(fit: LeastSquares, meat: Floats, rows: _DesignRows) -> HotellingDf:
    products, width = whitened_rows(fit), fit.whitener.shape[1]
    full = rows.leverage > FULL_LEVERAGE
    unsupported = np.zeros((0, width))
    if full.any():
        # An absorbed level of one row bears only on the levels' average, however many there are.
        alone = _alone(fit, rows.cell)
        others = rows[full & ~alone]
        unsupported = products.at(others.cell, others.basis).T
        unsupported = np.vstack([np.eye(int(alone.any()), width), unsupported])
        rows = rows[~full]
    count, step = len(rows.cell), max(1, STACK_ENTRIES // width)
    hold = count <= HELD_CLUSTERS and count * width <= HELD_ENTRIES and not fit.groups
    clusters = []
    for some in (rows[start : start + step] for start in range(0, count, step)):
        stack = Stack(some.cell[None], some.basis[:, None])
        held = stack.whitened(products) if hold else stack
        clusters.append(Clusters(held, some.leverage[None], some.count))
    return HotellingDf(meat, products, clusters, unsupported, exact=hold)


def _squared_scores(influence: Influence, rows: Rows, deviations: Floats) -> Floats:
    scores = influence.residuals(rows.cell, deviations) / influence.fit.estimates.variance**0.5
    return np.asarray(np.square(scores if rows.weights is None else scores * rows.weights))


def _factor(fit: LeastSquares, meat: Summary) -> Floats:
    """The triangular factor of the whitened design, under the weights of `meat`."""
    dataset = fit.dataset
    meat = replace(meat, means=meat.means + (meat.origin - dataset.summary.origin)[:, None])
    cells, basis, _ = sufficient_rows(replace(dataset, summary=meat), centred=False)
    factor = factorise(
        lambda at: fit.columns(cells[at], basis[:, at]), len(cells), fit.design.width
    )
    return triangle(factor @ fit.whitener)


def _alone(fit: LeastSquares, cell: Ints) -> Bools:
    """Whether each row is the only one at its absorbed level."""
    if not isinstance(fit.groups, Groups):
        return np.zeros(len(cell), bool)
    sizes = np.bincount(fit.groups.of, fit.dataset.summary.counts)
    return np.asarray(sizes[fit.groups.of[cell]] == 1)


def _room(fit: LeastSquares, rows: Rows, leverage: Floats, kind: str) -> Floats:
    """1 - leverage, which HC2 and HC3 divide by."""
    room, full = 1 - leverage, leverage > FULL_LEVERAGE
    if not full.any():
        return room
    # An absorbed level with one row says nothing about any other term.
    alone = _alone(fit, rows.cell)
    if (full := full & ~alone).any():
        cell = rows.cell[full.argmax()]
        where = cell_name(fit.dataset.factors, (code[cell] for code in fit.dataset.summary.codes))
        raise ModelError(
            f"{kind} is undefined here: a row{f' with {where}' if where else ''} has leverage 1, "
            "so its residual is 0 whatever its variance. Drop or merge groups of one row, or use ",
            Option("vcov", "robust"),
            ".",
        )
    return np.where(alone, 1, room)


def with_meat(fit: LeastSquares, factor: Floats, df: int) -> Estimates:
    """The estimates whose whitened coefficients have a covariance with this triangular factor."""
    return _with_rule(fit, factor, FixedDf(df))


def with_hotelling_df(fit: LeastSquares, rule: HotellingDf) -> Estimates:
    """The estimates with the covariance and the df of `rule`."""
    return replace(_with_rule(fit, rule.meat, rule), df_by_design=True, pairs_adjustment="sidak")


def _with_rule(fit: LeastSquares, factor: Floats, rule: Rule) -> Estimates:
    classical = fit.estimates
    root = classical.root @ factor.T
    return replace(classical, root=root, rule=rule, classical=classical)
