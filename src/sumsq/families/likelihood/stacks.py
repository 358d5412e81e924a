"""Sums over stacks of small matrices, and the blocks of a larger one.

Each step of a small fit makes hundreds of these, and NumPy's `tensordot` and `eigh`, and SciPy's
`block_diag`, spend longer on their arguments than on the work.
"""

from collections.abc import Iterable
from itertools import accumulate, pairwise, starmap

import numpy as np
from scipy.linalg import lapack

from sumsq.arrays import Floats, Ints
from sumsq.design.pieces import Matrix, assemble

_FEW_ROWS = 8


def spans(sizes: Iterable[int]) -> list[slice]:
    """Where runs of these sizes lie when they are laid end to end."""
    return list(starmap(slice, pairwise(accumulate(sizes, initial=0))))


def block_diagonal(*blocks: Floats) -> Floats:
    """The matrix with these blocks along its diagonal."""
    if len(blocks) == 1:
        return blocks[0]
    rows, columns = (spans(each.shape[axis] for each in blocks) for axis in (0, 1))
    whole = np.zeros((rows[-1].stop, columns[-1].stop))
    for row, column, block in zip(rows, columns, blocks, strict=True):
        whole[row, column] = block
    return whole


def eigen(matrix: Floats) -> tuple[Floats, Floats]:
    """The rising eigenvalues and the eigenvectors of a symmetric matrix, from its lower half."""
    if matrix.ndim == 2 and matrix.size:
        values, vectors, failed = lapack.dsyevd(matrix, lower=True)
        if not failed:
            return values, vectors
    return np.linalg.eigh(matrix)


def left_singular(matrix: Floats) -> tuple[Floats, Floats]:
    """The left singular vectors of a square matrix, and its falling singular values."""
    vectors, values, *_ = lapack.dgesvd(matrix) if matrix.ndim == 2 else np.linalg.svd(matrix)
    return vectors, values


def flat(matrices: Floats) -> Floats:
    """Each matrix as one row, so that the product of two rows is the sum of their entries'."""
    *stack, rows, columns = matrices.shape
    return matrices.reshape(*stack, rows * columns)


def gram(rows: Floats) -> Floats:
    """The rows' cross-products. For a few, separate dot products are twice as quick as BLAS's."""
    return np.asarray(np.vecdot(rows[:, None], rows) if len(rows) <= _FEW_ROWS else rows @ rows.T)


def combined(weights: Floats, matrices: Floats) -> Floats:
    """The weighted sum of the matrices, for each row of `weights`."""
    return (weights @ flat(matrices)).reshape(weights.shape[:-1] + matrices.shape[1:])


def between(left: Floats, right: Floats) -> Floats:
    """What takes a flat M to the sum of `left` M `right` over their stacks, all being symmetric."""
    size = left.shape[1]
    products = (flat(left).T @ flat(right)).reshape(size, size, size, size)
    return products.swapaxes(1, 2).reshape(size * size, size * size)


def scattered(blocks: Iterable[tuple[Ints, Floats]], size: int, *, sparse: bool) -> Matrix:
    """The square matrix with square blocks, each at the rows and columns in a row of its index."""
    parts = [np.broadcast_arrays(at[:, :, None], at[:, None, :], block) for at, block in blocks]
    rows, columns, values = (np.concatenate(each, axis=None) for each in zip(*parts, strict=True))
    return assemble(rows, columns, values, (size, size), sparse)
