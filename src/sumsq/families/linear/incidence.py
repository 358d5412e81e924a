"""The normal equations of a few large factors, solved with no dense matrix.

The first factor is eliminated, since its equations are diagonal. With each level's indicator
scaled to length 1, B holds the cosines between its levels and those of the other factors, and G
those among the others. The others' information is then G - B'B. Conjugate gradients need only its
product with a vector, which is two passes over the cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import combinations, pairwise
from math import ceil
from operator import isub

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.design.pieces import Matrix
from sumsq.errors import LimitError
from sumsq.summary.bins import Bins
from sumsq.threads import in_order

# The equations are met to this share of a column's length. A sum of squares errs by its square.
TOLERANCE = 1e-10
# The iteration's own account of its error drifts, so the true one may be this many times as large.
_DRIFT = 10
# Well-linked levels take fewer steps than this. Others repay forming the information, which is
# sparse just when the links are few.
_QUICK_STEPS = 40
_MOST_PAIRS = 100_000_000
# Without rounding, there are no more steps than levels.
_STEPS_PER_LEVEL, _SPARE_STEPS = 4, 1_000
# Scaling up a level with a smaller share of information than this would scale up rounding too.
_LEAST_INFORMATION = 1e-2
# A band of B with this many entries stays in cache between its two passes, and repays a thread.
# It also needs several for each column, or adding up the bands' products would be the larger job.
_BAND_ENTRIES, _BAND_ENTRIES_EACH = 1 << 19, 16


@dataclass(frozen=True, eq=False)
class Incidence:
    """Cell c has the level `codes[f][c]` of factor f. The factors come largest first."""

    codes: tuple[Ints, ...]
    level_weights: tuple[Floats, ...]
    weights: Floats

    @property
    def sizes(self) -> list[int]:
        return list(map(len, self.level_weights))

    def only(self, factors: Sequence[int]) -> "Incidence":
        codes = tuple(self.codes[at] for at in factors)
        return Incidence(codes, tuple(self.level_weights[at] for at in factors), self.weights)

    def effects(
        self, totals: Sequence[Floats], lengths: Floats, tolerance: float = TOLERANCE
    ) -> list[Floats]:
        """Each factor's effects on some columns, from their weighted `totals` and `lengths`."""
        if len(totals) == 1:
            return [totals[0] / self.level_weights[0]]
        first, cosines = totals[0] / self._roots[0], self.cosines
        later = np.hstack(totals[1:]) / self._later_roots

        def solve(at: int) -> Floats:
            found = self._solved(later[at] - first[at] @ cosines, tolerance * lengths[at])
            first[at] -= cosines @ found
            return found

        found = np.array(list(in_order(solve, range(len(first))))) / self._later_roots
        return [first / self._roots[0], *np.split(found, self.starts[2:-1] - self.starts[1], 1)]

    @cached_property
    def starts(self) -> Ints:
        """Where each factor's levels begin among all the levels, and where the last end."""
        return np.cumsum([0, *self.sizes])

    @cached_property
    def _roots(self) -> list[Floats]:
        return list(map(np.sqrt, self.level_weights))

    @cached_property
    def _later_roots(self) -> Floats:
        return np.concatenate(self._roots[1:])

    def _between(self, one: int, other: int) -> Matrix:
        from scipy.sparse import csr_array

        rows, columns = self.codes[one], self.codes[other]
        values = self.weights / self._roots[one].take(rows)
        values /= self._roots[other].take(columns)
        shape, columns = (self.sizes[one], self.sizes[other]), columns.astype(np.int32)
        if (rows[1:] < rows[:-1]).any():
            return csr_array((values, (rows.astype(np.int32), columns)), shape=shape)
        # The cells come in order of the summary's first factor, so they need no sorting by it.
        starts = np.append(0, Bins(rows, shape[0]).counts().cumsum()).astype(np.int32)
        table = csr_array((values, columns, starts), shape=shape)
        table.sum_duplicates()
        return table

    @cached_property
    def cosines(self) -> Matrix:
        """B."""
        from scipy.sparse import hstack

        tables = [self._between(0, other) for other in range(1, len(self.codes))]
        return tables[0] if len(tables) == 1 else hstack(tables, format="csr")

    @cached_property
    def _bands(self) -> list[tuple[Matrix, Matrix]]:
        """B in bands of rows, each with its transpose. SciPy's slices would be copies."""
        from scipy.sparse import csc_array, csr_array

        whole, levels, bands = self.cosines, self.cosines.shape[1], []
        count = ceil(whole.nnz / max(_BAND_ENTRIES, _BAND_ENTRIES_EACH * levels))
        for low, high in pairwise(whole.indptr.searchsorted(np.linspace(0, whole.nnz, count + 1))):
            bands.append((csr_array((high - low, levels)), csc_array((levels, high - low))))
            starts, own = whole.indptr[low : high + 1], slice(*whole.indptr[[low, high]])
            for each in bands[-1]:
                each.data, each.indices = whole.data[own], whole.indices[own]
                each.indptr = starts - starts[0]
        return bands

    @cached_property
    def _among_later(self) -> Matrix:
        """G."""
        from scipy.sparse import block_array, eye_array

        later = range(1, len(self.codes))
        blocks = {(at, at): eye_array(self.sizes[at]) for at in later}
        for one, other in combinations(later, 2):
            blocks[one, other] = self._between(one, other)
            blocks[other, one] = blocks[one, other].T
        return block_array([[blocks[one, other] for other in later] for one in later], format="csr")

    @cached_property
    def information(self) -> Matrix:
        return (self._among_later - self.cosines.T @ self.cosines).tocsr()

    @cached_property
    def _preconditioner(self) -> Matrix:
        from scipy.sparse import diags_array

        cosines = self.cosines
        lost = Bins(cosines.indices, cosines.shape[1]).add(np.square(cosines.data))
        return diags_array(1 / np.maximum(1 - lost, _LEAST_INFORMATION))

    def _solved(self, right: Floats, error: float) -> Floats:
        from scipy.sparse.linalg import LinearOperator, cg

        among = self._among_later
        if np.linalg.norm(right) <= error or not error:
            return np.zeros_like(right)

        def product(effects: Floats) -> Floats:
            parts = in_order(lambda band: band[1] @ (band[0] @ effects), self._bands)
            return np.asarray(reduce(isub, parts, among @ effects))

        def iterate(matrix: Matrix, start: Floats | None, steps: int) -> tuple[Floats, int]:
            scale = self._preconditioner
            return cg(matrix, right, start, rtol=0, atol=error, maxiter=steps, M=scale)

        unformed = LinearOperator(among.shape, product, dtype=float)
        with np.errstate(all="ignore"):
            found, unfinished = iterate(unformed, None, _QUICK_STEPS)
            if not unfinished:
                return found
            matrix = self.information if self._worth_forming else unformed
            found, _ = iterate(matrix, found, _STEPS_PER_LEVEL * len(right) + _SPARE_STEPS)
        if np.linalg.norm(right - product(found)) <= _DRIFT * error:
            return found
        raise LimitError(
            "The effects of the factors with many levels did not converge, because some of their "
            "levels are barely linked to the rest. Check for rows of tiny weight, fit the linked "
            "parts separately, or make a factor a random effect, as in (1 | g)."
        )

    @cached_property
    def _worth_forming(self) -> bool:
        pairs = np.square(np.diff(self.cosines.indptr), dtype=float).sum()
        return bool(pairs <= _MOST_PAIRS and self.information.nnz < 2 * self.cosines.nnz)


def incidence_of(codes: Sequence[Ints], sizes: Sequence[int], weights: Floats) -> Incidence:
    """The incidence of factors with these `sizes`, all of whose levels occur."""
    level_weights = tuple(bins.add(weights) for bins in map(Bins, codes, sizes))
    return Incidence(tuple(codes), level_weights, weights)
