"""Grouping rows by integer codes, and sums within the groups."""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np

from sumsq.arrays import Floats, Ints

_LONG = 1 << 14


@dataclass(frozen=True)
class Cells:
    """The combinations of codes that occur, sorted with the first factor slowest.

    Row i lies in cell `of[i]`; cell c has the codes `codes[f][c]` and `counts[c]` rows.
    """

    of: Ints
    codes: tuple[Ints, ...]
    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def _add(self) -> "Adder":
        return Adder(self.of, len(self))

    def sum(self, values: Floats) -> Floats:
        """The total of `values` in each cell; a matrix is summed along each of its rows."""
        if len(self) == 1:
            return np.asarray(values.sum(axis=-1, keepdims=True))
        if values.ndim == 1:
            return np.asarray(self._add(values), float)
        totals = list(map(self._add, values))
        return np.asarray(totals, float).reshape(*values.shape[:-1], len(self))

    def spread(self, values: Floats) -> Floats:
        """Each row's entry of `values`, which have one for each cell, ready to broadcast."""
        return values if len(self) == 1 else values.take(self.of, axis=-1)

    def orthogonalise(self, rows: Floats, steps: int, tolerance: float = 0.0) -> Floats:
        """Modified Gram-Schmidt in every cell at once; its R is as accurate as Householder's.

        The first `steps` of `rows` become orthonormal, or zero where less than `tolerance` of
        their length is left, and the others become residuals. R[step, row] is at [row, step, cell].
        """
        factors = np.zeros((len(rows), steps, len(self)))
        for at, row in enumerate(rows[:steps]):
            length = np.sqrt(self.sum(row * row))
            length[length <= tolerance * np.abs(factors[at]).sum(axis=0)] = 0
            factors[at, at] = length
            row *= self.spread(np.divide(1, length, out=np.zeros_like(length), where=length > 0))
            for later in range(at + 1, len(rows)):
                factors[later, at] = overlap = self.sum(row * rows[later])
                rows[later] -= row * self.spread(overlap)
        return factors

    def members(self) -> Ints:
        """One row from each cell."""
        rows = np.empty(len(self), np.intp)
        rows[self.of] = np.arange(len(self.of))
        return rows


def find_cells(codes: Sequence[Ints], sizes: Sequence[int], rows: int) -> Cells:
    """Group `rows` rows by their codes, which run below `sizes`."""
    if not codes or not rows:
        counts = np.array([rows] if rows else [], np.intp)
        return Cells(np.zeros(rows, np.intp), tuple(np.zeros(0, np.intp) for _ in codes), counts)
    if prod(sizes) >= 2**62:
        head = find_cells(codes[:-1], sizes[:-1], rows)
        both = find_cells([head.of, codes[-1]], [len(head), sizes[-1]], rows)
        leading = (code[both.codes[0]] for code in head.codes)
        return Cells(both.of, (*leading, both.codes[1]), both.counts)
    return cells_by_key(key_of(codes, sizes), sizes)


def key_of(codes: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """Each row's place in the grid of all combinations, in no wider a type than that needs."""
    key = codes[0]
    for at in range(1, len(codes)):
        kind = np.result_type(np.min_scalar_type(~prod(sizes[: at + 1])), key, codes[at])
        key = np.multiply(key, sizes[at], dtype=kind)
        key += codes[at]
    return key


def cells_by_key(key: Ints, sizes: Sequence[int]) -> Cells:
    """Group rows by their place in the grid."""
    key, rows = key.astype(np.intp, copy=False), len(key)
    grid = prod(sizes)
    if grid <= 8 * rows + 4096:
        counts = Adder(key, grid)(None)
        present = (counts > 0).nonzero()[0]
        if len(present) < grid:
            position, counts = counts, counts.take(present)
            position[present] = np.arange(len(present), dtype=position.dtype)
            key = position.take(key).astype(np.intp, copy=False)
    else:
        present, key, counts = np.unique(key, return_inverse=True, return_counts=True)
    digits = []
    for size in sizes[:0:-1]:
        higher = present // size
        present -= higher * size
        digits.append(present)
        present = higher
    return Cells(key, (present, *digits[::-1]), counts.astype(np.intp, copy=False))


class Adder:
    """Adds up values by cell, in row order; None counts the rows."""

    def __init__(self, of: Ints, cells: int) -> None:
        self._of, self._cells, self._row = of, cells, None
        if len(of) >= _LONG:
            from scipy.sparse import csr_array

            self._row = csr_array((of, of, np.array([0, len(of)])), shape=(1, cells))

    def __call__(self, values: Floats | None) -> Any:
        if self._row is None:
            return np.bincount(self._of, values, self._cells)
        # Unpacking a sparse row adds its repeats, at twice bincount's speed, and lets threads run.
        row, rows = copy(self._row), len(self._of)
        row.data = np.ones(rows, np.min_scalar_type(~rows)) if values is None else values
        return row.toarray()[0]
