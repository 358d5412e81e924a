"""Covariances that allow unequal variances (HC0 to HC3) or correlation within clusters (CR1).

Both take a second pass. The HC "meat" is X'WX for weights made of squared residuals, so that pass
is the ordinary reduction with other weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sumsq.algebra import triangle
from sumsq.arrays import Floats
from sumsq.data.labels import unite
from sumsq.data.levels import cell_name
from sumsq.errors import ModelError
from sumsq.models.estimates import Estimates, FixedDf
from sumsq.models.influence import Influence, influence_of
from sumsq.models.least_squares import LeastSquares
from sumsq.models.solve import factorise, stand_ins
from sumsq.summary.blocks import Block
from sumsq.summary.cells import find_cells
from sumsq.summary.reduce import Summary, merge, summarise
from sumsq.summary.revisit import Rows, revisit
from sumsq.words import quoted


def heteroscedastic(fit: LeastSquares, kind: str) -> Estimates:
    """The estimates under HC0, HC1, HC2 or HC3."""
    dataset, influence = fit.dataset, influence_of(fit.detached())
    sigma = fit.estimates.variance**0.5

    def reweighted(block: Block, rows: Rows) -> Summary:
        deviations = influence.deviations(rows)
        scores = influence.residuals(rows.cell, deviations) / sigma
        weights = np.square(scores if rows.weights is None else scores * rows.weights)
        if kind in ("HC2", "HC3"):
            room = _room(influence.fit, rows, influence.leverage(rows, deviations), kind)
            weights /= room if kind == "HC2" else room * room
        return summarise(replace(block, weights=weights))

    meat = revisit(dataset, reweighted, merge)
    meat = replace(meat, means=meat.means + (meat.origin - dataset.summary.origin)[:, None])
    cells, basis, _ = stand_ins(replace(dataset, summary=meat), centred=False)
    factor = factorise(
        lambda at: fit.columns(cells[at], basis[:, at]), len(cells), fit.design.width
    )
    factor = triangle(factor @ fit.whitener)
    inflation = dataset.n / fit.df_error if kind == "HC1" else 1.0
    return _with_meat(fit, factor, inflation, fit.df_error)


def _room(fit: LeastSquares, rows: Rows, leverage: Floats, kind: str) -> Floats:
    """1 - leverage, which HC2 and HC3 divide by."""
    room = 1 - leverage
    if room.min() > 1e-10:
        return room
    exact, summary = room <= 1e-10, fit.dataset.summary
    if fit.groups:
        # An absorbed level with one row says nothing about any other term.
        alone = np.bincount(fit.groups.of, summary.counts)[fit.groups.of[rows.cell]] == 1
        room[alone], exact = 1, exact & ~alone
    if exact.any():
        cell = rows.cell[exact.argmax()]
        where = cell_name(fit.dataset.factors, (code[cell] for code in summary.codes))
        raise ModelError(
            f"{kind} is undefined here: a row{f' with {where}' if where else ''} has leverage 1, "
            "so its residual is 0 whatever its variance. Drop or merge groups of one row, or use "
            "HC1."
        )
    return room


@dataclass(frozen=True, eq=False)
class _Scores:
    """The sum of weight times residual times design row, for each cluster."""

    labels: pl.Series
    sums: Floats


def clustered(fit: LeastSquares, name: str) -> Estimates:
    """The estimates under CR1, for the clusters in the recipe's tag column."""
    influence = influence_of(fit.detached())
    scores = revisit(fit.dataset, lambda block, rows: _score(influence, block, rows), _merge)
    count, n = len(scores.labels), fit.dataset.n
    if count < 2:
        raise ModelError(f"cluster={quoted(name)} has only one level; it needs several clusters.")
    inflation = count / (count - 1) * (n - 1) / fit.df_error
    return _with_meat(fit, triangle(scores.sums.T @ fit.whitener), inflation, count - 1)


def _score(influence: Influence, block: Block, rows: Rows) -> _Scores:
    from scipy.sparse import coo_array

    fit, column = influence.fit, block.columns[-1]
    summary, labels = fit.dataset.summary, column.labels
    deviations = influence.deviations(rows)
    scores = influence.residuals(rows.cell, deviations) / fit.estimates.variance**0.5
    scores = scores if rows.weights is None else scores * rows.weights
    clusters = find_cells([column.positions(block.tags[-1])], [len(labels)], len(rows))
    cells = find_cells([rows.cell], [len(summary)], len(rows))
    basis = np.vstack([np.ones(len(cells)), summary.means[:-1, cells.codes[0]]])
    by_cell = coo_array((scores, (clusters.of, cells.of)), shape=(len(clusters), len(cells)))
    sums = (by_cell @ fit.columns(cells.codes[0], basis).T).reshape(len(clusters), -1).T
    if len(deviations) > 1:
        sizes = [len(clusters), len(influence.groups)]
        pairs = find_cells([clusters.of, influence.groups.of.take(rows.cell)], sizes, len(rows))
        steps = np.vstack([np.zeros(len(pairs)), pairs.sum(deviations[:-1] * scores)])
        columns = fit.columns(influence.groups.members()[pairs.codes[1]], steps)
        sums += clusters.for_rows(pairs.codes[0]).sum(columns)
    return _Scores(labels.gather(clusters.codes[0]), sums)


def _merge(parts: Sequence[_Scores]) -> _Scores:
    labels, positions = unite([part.labels for part in parts])
    sums = np.zeros((len(parts[0].sums), len(labels)))
    for part, position in zip(parts, positions, strict=True):
        sums[:, position] += part.sums
    return _Scores(labels, sums)


def _with_meat(fit: LeastSquares, factor: Floats, inflation: float, df: int) -> Estimates:
    classical = fit.estimates
    root = classical.root @ factor.T * inflation**0.5
    return replace(classical, root=root, rule=FixedDf(df), classical=classical, may_vanish=True)
