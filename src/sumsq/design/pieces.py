"""Sparse matrices that fall apart into small dense pieces, as they do when factors are nested."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints

# A NumPy array or a SciPy sparse array. Code that takes one uses only what both offer.
Matrix = Any

# Up to this many columns, sparse storage costs more in overhead than it saves.
ALWAYS_DENSE = 48
# A product is quicker in sparse form with so many entries, of which at most this share are filled.
_LARGE, _THIN = 1 << 17, 0.02


def assemble(
    rows: Ints, columns: Ints, values: Floats, shape: tuple[int, int], sparse: bool
) -> Matrix:
    """The matrix with these entries, which broadcast together. Repeated ones add up."""
    rows, columns, values = np.broadcast_arrays(rows, columns, values)
    if sparse:
        from scipy.sparse import csr_array

        return csr_array((values.ravel(), (rows.ravel(), columns.ravel())), shape=shape)
    flat = np.bincount((rows * shape[1] + columns).ravel(), values.ravel(), shape[0] * shape[1])
    return flat.astype(float, copy=False).reshape(shape)


def as_sparse(matrix: Floats) -> Matrix:
    """A large matrix that is nearly all zeros, as a sparse one. Any other as it is."""
    if matrix.ndim != 2 or matrix.size < _LARGE or np.count_nonzero(matrix) > _THIN * matrix.size:
        return matrix
    from scipy.sparse import csr_array

    return csr_array(matrix)


def dense(matrix: Matrix) -> Floats:
    return np.asarray(matrix if isinstance(matrix, np.ndarray) else matrix.toarray())


@dataclass(frozen=True, eq=False)
class Pieces:
    """A square matrix's diagonal blocks. A batch has a row of indices for each block of a size."""

    size: int
    batches: list[Ints]

    @property
    def large(self) -> bool:
        return self.size > ALWAYS_DENSE

    @cached_property
    def entries(self) -> int:
        """How many entries are stored: those of the blocks, unless they fill much of the matrix."""
        filled = sum(batch.size * batch.shape[1] for batch in self.batches)
        return filled if filled < self.size**2 / 8 else self.size**2

    @property
    def sparse(self) -> bool:
        return self.entries < self.size**2

    def transform(
        self, matrix: Matrix, change: Callable[[Floats], tuple[Floats, float]]
    ) -> tuple[Matrix, float]:
        """Apply `change` to each stack of blocks, and add up the numbers that it also gives."""
        if not self.sparse:
            changed, total = change(dense(matrix)[None])
            return changed[0], total
        rows, columns, values, total = [], [], [], 0.0
        matrix = matrix.tocsr()
        for batch in self.batches:
            row, column = np.broadcast_arrays(batch[:, :, None], batch[:, None, :])
            changed, part = change(matrix[row.ravel(), column.ravel()].reshape(row.shape))
            rows.append(row.ravel())
            columns.append(column.ravel())
            values.append(changed.ravel())
            total += part
        entries = np.concatenate(rows), np.concatenate(columns), np.concatenate(values)
        return assemble(*entries, (self.size, self.size), sparse=True), total


def find_pieces(
    group: Ints, columns: Ints, size: int, limit: limits.Limit = limits.DENSE_BLOCK
) -> Pieces:
    """The blocks that remain among `size` columns once the largest factor is eliminated.

    Row i lies in `group[i]` of that factor and touches the columns `columns[:, i]`.
    """
    if size <= ALWAYS_DENSE:
        return Pieces(size, [np.arange(size)[None]])
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    nodes = size + int(group.max()) + 1
    ends = columns.ravel(), np.tile(group + size, len(columns))
    graph = coo_array((np.ones(columns.size, bool), ends), shape=(nodes, nodes))
    piece = connected_components(graph, directed=False)[1][:size]
    sizes = np.bincount(piece)[piece]
    limit.check(int(sizes.max()), "The model has")
    order = np.lexsort((piece, sizes))
    return Pieces(
        size, [order[sizes[order] == each].reshape(-1, each) for each in np.unique(sizes)]
    )
