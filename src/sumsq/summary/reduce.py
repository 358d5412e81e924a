"""Rows to a summary, and summaries to one summary.

Least squares needs only each cell's weight and means, and a triangular factor of what is left
when the cell means are taken off. Merging is the same reduction again, with each cell's means
standing as one weighted row.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod

import numpy as np
import polars as pl

from sumsq.algebra import triangle
from sumsq.arrays import Floats, Ints
from sumsq.data.labels import unite, used_codes
from sumsq.summary.bins import MANY_LANES, Bins
from sumsq.summary.blocks import RowBlock
from sumsq.summary.cells import Cells, find_cells
from sumsq.summary.ledger import Ledger, merge_ledgers

_SHORT = 1 << 15
# With more cells for each row than this, it pays to centre only the rows that share a cell.
_MOSTLY_SINGLE = 0.9
# A cell's variance below this share of its squared mean is small enough for a sum's drift to show.
_TINY_SPREAD = 1e-10
# A sum of no more rows than this does not drift.
_FEW_ADDITIONS = 8
# A prime, so that a sample meets levels which come round in a cycle.
_SAMPLE_STEP = 997


@dataclass(frozen=True, slots=True, eq=False)
class Summary:
    """Cell c has the labels `labels[f][codes[f][c]]` and the means `origin + means[:, c]`.

    `spread` is each cell's own sum of squares of the last value. The columns of `scatter` have the
    cross-products of the cell-centred rows. Those with the first `separate` values are kept for
    each combination of `slope_factors`, and `scatter_cell` gives a cell with the right one.
    """

    labels: tuple[pl.Series, ...]
    declared: tuple[bool, ...]
    slope_factors: tuple[int, ...]
    separate: int
    codes: tuple[Ints, ...]
    counts: Ints
    weights: Floats
    origin: Floats
    means: Floats
    spread: Floats
    scatter: Floats
    scatter_cell: Ints
    ledger: Ledger

    def __len__(self) -> int:
        return len(self.counts)

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    def cells_of(self, factors: Sequence[int]) -> Cells:
        """The cells grouped by some of the factors."""
        sizes = [len(self.labels[at]) for at in factors]
        return find_cells([self.codes[at] for at in factors], sizes, len(self))


@np.errstate(over="ignore", invalid="ignore")
def summarise(block: RowBlock) -> Summary:
    """Reduce a block."""
    recipe, cells = block.recipe, block.cells
    columns = block.columns[: len(recipe.factors)]
    sizes = [len(column.labels) for column in columns]
    origin = _smallest(np.array([row[:: max(1, len(block) // 16)] for row in block.values]))
    fresh = partial(block.matrix, origin)
    weights, means, spread, values, owners = _centre(cells, fresh, block.weights)
    slopes = [(cells.codes[at], sizes[at]) for at in recipe.slope_factors]
    separate = len(values) if recipe.apart else recipe.predictors
    return Summary(
        tuple(column.labels for column in columns),
        tuple(column.declared for column in columns),
        recipe.slope_factors,
        separate,
        cells.codes,
        cells.counts,
        weights,
        origin,
        means,
        spread,
        *_scatter(values, owners, slopes, separate),
        block.ledger,
    )


def merge(parts: Sequence[Summary]) -> Summary:
    """The summary of all the rows of `parts`, which may have seen different labels."""
    if len(parts) == 1:
        return parts[0]
    ledger = merge_ledgers([part.ledger for part in parts])
    parts = [part for part in parts if len(part)] or parts[:1]
    origin = _smallest(np.column_stack([part.origin for part in parts]))
    factors = [_common_labels(parts, at) for at in range(len(parts[0].labels))]
    offsets = np.cumsum([0, *map(len, parts)])
    stacked = Summary(
        tuple(labels for labels, _, _ in factors),
        tuple(declared for _, declared, _ in factors),
        parts[0].slope_factors,
        parts[0].separate,
        tuple(codes for _, _, codes in factors),
        np.concatenate([part.counts for part in parts]),
        np.concatenate([part.weights for part in parts]),
        origin,
        np.hstack([part.means + (part.origin - origin)[:, None] for part in parts]),
        np.concatenate([part.spread for part in parts]),
        np.hstack([part.scatter for part in parts]),
        np.concatenate([part.scatter_cell + at for part, at in zip(parts, offsets, strict=False)]),
        ledger,
    )
    return regroup(stacked, range(len(factors)))


@np.errstate(over="ignore", invalid="ignore")
def regroup(summary: Summary, factors: Sequence[int]) -> Summary:
    """The summary whose cells are the combinations of these factors alone."""
    cells = summary.cells_of(factors)
    weights, means, spread, between, owners = _centre(cells, summary.means.copy, summary.weights)
    slope_factors = tuple(at for at, old in enumerate(factors) if old in summary.slope_factors)
    slopes = [(cells.codes[at], len(summary.labels[factors[at]])) for at in slope_factors]
    rows = np.hstack([between, summary.scatter])
    owners = cells.for_rows(np.append(owners.of, cells.of[summary.scatter_cell]))
    return Summary(
        tuple(summary.labels[at] for at in factors),
        tuple(summary.declared[at] for at in factors),
        slope_factors,
        summary.separate,
        cells.codes,
        cells.sum(summary.counts.astype(float)).astype(np.intp),
        weights,
        summary.origin,
        means,
        spread + cells.sum(summary.spread),
        *_scatter(rows, owners, slopes, summary.separate),
        summary.ledger,
    )


def pruned(summary: Summary) -> Summary:
    """The summary without the labels that no cell uses."""
    labels, codes = list(summary.labels), list(summary.codes)
    if len(summary) == prod(map(len, labels)):
        return summary
    for at, code in enumerate(codes):
        if len(used_codes(code, len(labels[at]))) < len(labels[at]):
            used = find_cells([code], [len(labels[at])], len(code))
            labels[at], codes[at] = labels[at].gather(used.codes[0]), used.of
    return replace(summary, labels=tuple(labels), codes=tuple(codes))


def _smallest(samples: Floats) -> Floats:
    """The sample nearest zero in each row: it removes a shared offset, and harms no small value."""
    if samples.size == 0:
        return np.zeros(len(samples))
    return np.asarray(samples[np.arange(len(samples)), np.abs(samples).argmin(axis=1)])


def _centre(
    cells: Cells, fresh: Callable[[], Floats], weights: Floats | None
) -> tuple[Floats, Floats, Floats, Floats, Cells]:
    """The cells' weights, means and spreads, and rows with the cross-products within the cells.

    Last come the cells of those rows. `fresh` gives the values in an array that may be overwritten.
    """
    values = fresh()
    rows, short = cells.bins.rows, values.size <= _SHORT
    totals = cells.counts.astype(float) if weights is None else cells.sum(weights)
    if len(cells) == rows:
        none = cells.for_rows(np.arange(0))
        return totals, cells.sum(values), np.zeros(len(cells)), values[:, :0], none
    if len(cells) > _MOSTLY_SINGLE * rows > _SHORT:
        places, shared, of = cells.shared()
        few = Cells(Bins(of, len(places)), (), cells.counts[places])
        means, spread = cells.sum(values), np.zeros(len(cells))
        weights = None if weights is None else weights[shared]
        _, means[:, places], spread[places], within, _ = _centre(
            few, lambda: values.take(shared, axis=1), weights
        )
        return totals, means, spread, within, cells.for_rows(places[of])
    divisor = np.where(totals > 0, totals, 1)

    def averages() -> Floats:
        return cells.sum(values if weights is None else values * weights) / divisor

    def squares(into: Floats | None = None) -> Floats:
        squared = np.square(values[-1], out=into)
        return cells.sum(squared if weights is None else squared * weights)

    means = averages()
    # A lone value needs no centring while the correction for its mean magnifies the drift of the
    # sums by less than the lanes have reduced it.
    lanes = cells.bins.lanes
    if len(values) == 1 and not short and lanes >= MANY_LANES and _close(means[0], values[0]):
        correction = totals * means[0] ** 2
        spread = squares(into=values[0]) - correction
        if (correction < lanes * spread).all():
            each = cells.for_rows(np.arange(len(cells)))
            return totals, means, spread, np.sqrt(spread)[None], each
        values = fresh()
    cells.subtract(means, values)
    spread = squares()
    # A running sum drifts by up to a part in 1e12 over a block, and a second round takes that off.
    # A long block needs it only where the deviations are themselves tiny, as in a constant group.
    if short or (
        cells.counts.max() > _FEW_ADDITIONS
        and (cells.counts[spread < _TINY_SPREAD * totals * means[-1] ** 2] > _FEW_ADDITIONS).any()
    ):
        drift = averages()
        cells.subtract(drift, values)
        means += drift
        spread = squares()
    if weights is not None:
        values *= np.sqrt(weights)
    return totals, means, spread, values, cells


def _close(means: Floats, values: Floats) -> bool:
    """Whether the cells' means lie within a few SDs of one another, to judge from a sample."""
    sample = values[::_SAMPLE_STEP]
    return bool(2 * (means.max() - means.min()) < sample.max() - sample.min())


def _scatter(
    rows: Floats, cells: Cells, slopes: Sequence[tuple[Ints, int]], separate: int
) -> tuple[Floats, Ints]:
    """Triangular factors of `rows` (one in each column), and a cell for each of their columns.

    The first `separate` steps are taken within each group of equal slopes. The rest are pooled.
    """
    if not slopes or not rows.size:
        factor = triangle(rows.T, overwrite=True).T
        return factor, np.zeros(factor.shape[1], np.intp)
    groups = find_cells([code for code, _ in slopes], [size for _, size in slopes], len(cells))
    factors = cells.within(groups).triangles(rows, separate).reshape(len(rows), -1)
    pooled = triangle(rows[separate:].T, overwrite=True).T
    factors = np.hstack([factors, np.vstack([np.zeros((separate, pooled.shape[1])), pooled])])
    filled = np.flatnonzero(factors.any(axis=0))
    return factors.take(filled, axis=1), groups.members().take(filled, mode="wrap")


def _common_labels(parts: Sequence[Summary], at: int) -> tuple[pl.Series, bool, Ints]:
    """One factor's labels over all parts, whether their order is declared, and the cells' codes."""
    first = parts[0].labels[at]
    if all(part.labels[at] is first or part.labels[at].equals(first) for part in parts):
        declared = all(part.declared[at] for part in parts)
        return first, declared, np.concatenate([part.codes[at] for part in parts])
    distinct = {id(part.labels[at]): part.labels[at] for part in parts}
    labels, positions = unite(list(distinct.values()))
    position = dict(zip(distinct, positions, strict=True))
    codes = [position[id(part.labels[at])][part.codes[at]] for part in parts]
    return labels, False, np.concatenate(codes)
