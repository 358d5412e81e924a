"""Going back to the rows, for the few results that need more than the summary.

Each later pass reduces the rows again and compares that with the first summary, so a source that
has changed is an error and never a mixed answer.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from sumsq import limits
from sumsq.algebra import EPSILON
from sumsq.arrays import Bools, Floats, Ints
from sumsq.data.frames import FrameSource
from sumsq.data.labels import Coded, locate
from sumsq.data.loaded import Loaded
from sumsq.data.pandas_frames import DaskSource, PandasSource
from sumsq.data.source import Source
from sumsq.errors import DataError, ModelError
from sumsq.summary.bins import Bins
from sumsq.summary.blocks import RowBlock
from sumsq.summary.cells import Cells, find_cells
from sumsq.summary.dataset import Dataset
from sumsq.summary.reduce import Summary, merge, pruned, summarise
from sumsq.summary.scan import Combine, scan

T = TypeVar("T")
# Two passes over the same rows, cut in other places, agree to this share of their variation.
_AGREEMENT = 1e-11


@dataclass(frozen=True, eq=False)
class Rows:
    """Used rows: their place in the data, their cell in the summary, and their numbers.

    `values` are the recipe's, as computed; `raw` has the columns that they came from.
    """

    index: Ints
    cell: Ints
    values: Floats
    raw: Mapping[str, Floats]
    weights: Floats | None

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, piece: slice | Ints) -> "Rows":
        raw = {name: column[piece] for name, column in self.raw.items()}
        weights = None if self.weights is None else self.weights[piece]
        return Rows(self.index[piece], self.cell[piece], self.values[:, piece], raw, weights)

    def basis(self, dataset: Dataset) -> Floats:
        """What a design encodes: a row of ones, and the predictors less the summary's origin."""
        count = dataset.recipe.predictors
        return np.vstack(
            [np.ones(len(self)), self.values[:count] - dataset.summary.origin[:count, None]]
        )

    @property
    def root_weights(self) -> Floats:
        return np.ones(len(self)) if self.weights is None else np.sqrt(self.weights)


def revisit(dataset: Dataset, task: Callable[[RowBlock, Rows], T], merge_results: Combine[T]) -> T:
    """Run `task` on each block that has rows, and merge what it gives."""
    first = dataset.summary

    def visit(block: RowBlock) -> tuple[Summary, list[T]]:
        again = summarise(block)
        if not len(block):
            return again, []
        cell = _cells_in(first, again, block)
        return again, [
            task(block, Rows(block.index, cell, block.matrix(), block.raw, block.weights))
        ]

    def merge_both(parts: Sequence[tuple[Summary, list[T]]]) -> tuple[Summary, list[T]]:
        results = [result for _, some in parts for result in some]
        return merge([again for again, _ in parts]), [merge_results(results)] if results else []

    source = source_of(dataset)
    try:
        outcome = scan(source, dataset.recipe, visit, merge_both)
    except ModelError:
        # What a task finds wrong with its rows may only be that they have changed.
        _require_unchanged(dataset, scan(source, dataset.recipe, summarise, merge))
        raise
    summary, results = outcome or (None, [])
    _require_unchanged(dataset, summary)
    return results[0]


def require_room(dataset: Dataset) -> None:
    """Refuse to bring every row into memory from a cluster, or from too long a stream."""
    source = source_of(dataset)
    if isinstance(source, DaskSource):
        source.batches((), ())
    if not isinstance(source, FrameSource | PandasSource | Loaded):
        limits.STREAMED_ROWS.check(dataset.n, "This needs all")


def gather(dataset: Dataset) -> Rows:
    """Every used row, in memory and in the data's order."""
    require_room(dataset)
    return revisit(dataset, lambda _, rows: rows, _concatenate)


def first_where(dataset: Dataset, chosen: Callable[[Rows], Bools]) -> tuple[str, int]:
    """The place in the data and the cell of the first row that is `chosen`; there must be one."""

    def first(_: RowBlock, rows: Rows) -> Ints:
        return np.column_stack([rows.index, rows.cell])[chosen(rows)][:1]

    row, cell = revisit(dataset, first, np.concatenate)[0].tolist()
    return source_of(dataset).place(row), cell


def with_response(dataset: Dataset, rows: Rows, response: Floats) -> Dataset:
    """The dataset of the same rows, unweighted, with another response."""
    summary = dataset.summary
    columns = tuple(map(Coded, summary.codes, summary.labels))
    cells = Cells(Bins(rows.cell, len(summary)), summary.codes, summary.counts)
    values = [*rows.values[:-1], response]
    block = RowBlock(
        dataset.recipe, 0, None, columns, cells, (), rows.raw, values, None, summary.ledger
    )
    return replace(dataset, summary=summarise(block))


def source_of(dataset: Dataset) -> Source:
    """The source of the rows, which a fit of cell summaries lacks."""
    if dataset.summarised:
        raise ModelError(
            "This needs the individual rows, and the fit was made from cell summaries. Use fit on "
            "the raw data."
        )
    return dataset.source


def _concatenate(parts: Sequence[Rows]) -> Rows:
    if len(parts) == 1:
        return parts[0]
    weights = [part.weights for part in parts if part.weights is not None]
    return Rows(
        np.concatenate([part.index for part in parts]),
        np.concatenate([part.cell for part in parts]),
        np.hstack([part.values for part in parts]),
        {name: np.concatenate([part.raw[name] for part in parts]) for name in parts[0].raw},
        np.concatenate(weights) if weights else None,
    )


def _cells_in(first: Summary, again: Summary, block: RowBlock) -> Ints:
    """Each row's cell in the first summary, given the summary of its own block."""
    codes = []
    for labels, known, code, known_code in zip(
        again.labels, first.labels, again.codes, first.codes, strict=True
    ):
        found = code if labels.equals(known) else locate(labels, known)[code]
        if found.min() < 0:
            raise _changed()
        codes.append(np.concatenate([known_code, found]))
    joined = find_cells(codes, list(map(len, first.labels)), len(first) + len(again))
    if len(joined) > len(first):
        raise _changed()
    position = np.empty(len(first), np.intp)
    position[joined.of[: len(first)]] = np.arange(len(first))
    return block.cells.each_row(position[joined.of[len(first) :]])


def _require_unchanged(dataset: Dataset, again: Summary | None) -> None:
    if again is None or not _agrees(dataset, pruned(again)):
        raise _changed() from None


def _agrees(dataset: Dataset, again: Summary) -> bool:
    first = dataset.summary
    if again.ledger.read != first.ledger.read or not np.array_equal(again.counts, first.counts):
        return False
    unit = np.where(dataset.variation > 0, dataset.variation, 1.0)[:, None]
    moved = np.abs(again.means + (again.origin - first.origin)[:, None] - first.means)
    allowed = _AGREEMENT * unit / np.sqrt(first.weights) + 4 * EPSILON * np.abs(first.means)
    # Cross-products that agree on a generic direction are the same, and that costs far less.
    probe = np.random.default_rng(0).uniform(0.5, 1, unit.shape) / unit
    old, new = (each @ (each.T @ probe) / unit for each in (first.scatter, again.scatter))
    return bool(
        (moved <= allowed).all()
        and np.allclose(again.weights, first.weights, rtol=_AGREEMENT, atol=0)
        and np.allclose(new, old, rtol=0, atol=_AGREEMENT * len(unit))
    )


def _changed() -> DataError:
    return DataError(
        "The data have changed since the model was fitted, and this result needs the rows again. "
        "Fit the model afresh, on data that stay the same while it is in use."
    )
