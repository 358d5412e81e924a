"""Grouping rows by integer codes, and sums within the groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from math import prod
from typing import Any

import numpy as np

from sumsq.arrays import Floats, Ints

_LONG = 1 << 14
_SHARED = 1 << 17


@dataclass(frozen=True, slots=True)
class Cells:
    """The combinations of codes that occur, sorted with the first factor slowest.

    Row i lies in cell `of[i]`; cell c has the codes `codes[f][c]` and `counts[c]` rows.
    """

    of: Ints
    codes: tuple[Ints, ...]
    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    def sum(self, values: Floats) -> Floats:
        """The total of `values` in each cell; a matrix is summed along each of its rows."""
        if len(self) == 1:
            return np.asarray(values.sum(axis=-1, keepdims=True))
        add = _adder(self.of, len(self))
        totals = add(values) if values.ndim == 1 else list(map(add, values))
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
        return Cells(np.zeros(rows, np.intp), tuple(codes), counts)
    if prod(sizes) >= 2**62:
        head = find_cells(codes[:-1], sizes[:-1], rows)
        both = find_cells([head.of, codes[-1]], [len(head), sizes[-1]], rows)
        leading = (code[both.codes[0]] for code in head.codes)
        return Cells(both.of, (*leading, both.codes[1]), both.counts)
    key = codes[0]
    for code, size in zip(codes[1:], sizes[1:], strict=True):
        key = key * size
        key += code
    grid = prod(sizes)
    if grid <= 8 * rows + 4096:
        counts = _adder(key, grid)(None).astype(np.intp, copy=False)
        present = (counts > 0).nonzero()[0]
        if len(present) < grid:
            position = np.empty(grid, np.intp)
            position[present] = np.arange(len(present))
            key, counts = position.take(key), counts[present]
    else:
        present, key, counts = np.unique(key, return_inverse=True, return_counts=True)
    digits = []
    for size in sizes[:0:-1]:
        higher = present // size
        digits.append(present - higher * size)
        present = higher
    return Cells(key, (present, *digits[::-1]), counts)


@cache
def _steps() -> tuple[Ints, Floats]:
    return np.arange(_SHARED + 1), np.ones(_SHARED)


def _adder(of: Ints, cells: int) -> Callable[[Floats | None], Any]:
    """A function that adds up values by cell, in row order; None counts the rows."""
    rows = len(of)
    if not _LONG <= rows <= _SHARED:
        return lambda values: np.bincount(of, values, cells)
    from scipy.sparse import csc_array

    # The same sums as a sparse product, during which, unlike bincount, other threads can run.
    positions, ones = _steps()
    matrix = csc_array((ones[:rows], of, positions[: rows + 1]), shape=(cells, rows))
    return lambda values: np.asarray(matrix @ (ones[:rows] if values is None else values))
