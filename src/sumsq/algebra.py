"""Small dense linear algebra, straight through LAPACK: NumPy's wrappers cost more than the work.

`triangle`, `orthonormal`, `invert_triangle`, `solve_triangle` and `norms` also take a stack of
matrices, and leave that to NumPy.
"""

from functools import partial
from math import prod

import numpy as np
from scipy.linalg import blas, lapack

from sumsq.arrays import Floats, Ints
from sumsq.threads import in_order

EPSILON = float(np.finfo(float).eps)
# A row with more leverage than this is fitted exactly, and its residual is only rounding.
FULL_LEVERAGE = 1 - 1e-10

# A wide matrix is factorised a panel of columns at a time, and updated a strip at a time.
_PANEL, _STRIP = 64, 192
# A running sum of so many values has no drift to speak of.
_RUN = 512
_UPPER = np.triu(np.ones((128, 128)))
# A sum of squares within this factor of 1 has neither overflowed nor lost digits to underflow.
_SAFE_SQUARES = 1e280
# A row that keeps less than this share of its length, once earlier ones are taken out, is rounding.
_DEPENDENT = 1e-9
# Columns whose correlations are below this are orthogonal but for rounding.
_ORTHOGONAL = 1e-13


def triangle(matrix: Floats, *, overwrite: bool = False) -> Floats:
    """R of the QR factorisation: at most as many rows as columns, with R'R = matrix'matrix."""
    if matrix.ndim > 2:
        return np.asarray(np.linalg.qr(matrix, "r"))
    rows, columns = matrix.shape
    size = min(rows, columns)
    if size == 0:
        return np.zeros((0, columns))
    if overwrite and columns <= 3 and rows >= 4096 and matrix.flags.f_contiguous:
        return _slender_triangle(matrix.T)
    if size > 128 and (done := _triangular_columns(matrix)):
        factor = matrix[:size].copy()
        factor[done:, done:] = triangle(matrix[done:, done:])
        return factor
    if size > 128 and (direct := _orthogonal_triangle(matrix)) is not None:
        return direct
    if size > 128:
        return _wide_triangle(np.array(matrix, order="F", copy=None if overwrite else True))
    return _upper(lapack.dgeqrf(matrix, overwrite_a=overwrite)[0][:size])


def _orthogonal_triangle(matrix: Floats) -> Floats | None:
    """`triangle` where all the columns but the last are orthogonal, as in a balanced factorial.

    Their normalised cross-products are then the identity, which leaves a generic vector as it is.
    """
    design, last = matrix[:, :-1], matrix[:, -1]
    lengths, count = norms(design.T), design.shape[1]
    if count > len(matrix) or not 1 / _SAFE_SQUARES < lengths.min() ** 2 <= lengths.max() ** 2:
        return None
    probe = np.random.default_rng(0).standard_normal(count)
    if not np.abs(design @ (probe / lengths) @ design / lengths - probe).max() <= _ORTHOGONAL:
        return None
    factor = np.zeros((min(matrix.shape), count + 1))
    np.fill_diagonal(factor[:count], lengths)
    # The second round takes off what rounding left of the first.
    for _ in range(2):
        along = last @ design / lengths
        factor[:count, -1] += along
        last = last - design @ (along / lengths)
    factor[count:, -1] = blas.dnrm2(last)
    return factor


def is_diagonal(matrix: Floats) -> bool:
    """Whether it is square, with only rounding off its diagonal."""
    if matrix.shape[0] != matrix.shape[1] or not matrix.size:
        return False
    bounds = _ORTHOGONAL * np.abs(matrix.diagonal())
    return bool(np.count_nonzero(np.abs(matrix) > bounds[:, None]) == np.count_nonzero(bounds))


def _wide_triangle(matrix: Floats) -> Floats:
    """`triangle` in place. Unlike one call into LAPACK, it uses threads and Ctrl-C can stop it."""

    def reflect(vectors: Floats, mixing: Floats, strip: Floats) -> None:
        strip -= strip @ vectors @ mixing @ vectors.T

    size, columns = min(matrix.shape), matrix.T
    for start in range(0, size, _PANEL):
        stop = min(start + _PANEL, size)
        vectors, mixing, _ = lapack.dgeqrt(stop - start, matrix[start:, start:stop])
        top = vectors[: stop - start]
        matrix[start:stop, start:stop] = top
        top[:] = np.tril(top, -1) + np.eye(len(top))
        strips = (columns[at : at + _STRIP, start:] for at in range(stop, len(columns), _STRIP))
        list(in_order(partial(reflect, vectors, mixing), strips))
    return _upper(matrix[:size])


def _triangular_columns(matrix: Floats) -> int:
    """How many of the first columns already have only zeros below the diagonal."""
    size = min(matrix.shape)
    return next((at for at in range(size) if matrix[at + 1 :, at].any()), size)


def _slender_triangle(columns: Floats) -> Floats:
    """`triangle` by modified Gram-Schmidt: with so few columns, LAPACK's time goes on its norms."""
    factor = np.zeros((len(columns), len(columns)))
    for at, column in enumerate(columns):
        overlaps = [_long_dot(column, other) for other in columns[at:]]
        # Those norms are slow because their squares cannot leave the range of a float.
        if not 1 / _SAFE_SQUARES < overlaps[0] < _SAFE_SQUARES:
            factor[at:, at:] = triangle(columns[at:].T)
            break
        factor[at, at:] = np.divide(overlaps, overlaps[0] ** 0.5)
        for other, overlap in zip(columns[at + 1 :], overlaps[1:], strict=True):
            blas.daxpy(column, other, a=-overlap / overlaps[0])
    return factor


def _long_dot(first: Floats, second: Floats) -> float:
    """A dot product added up in short runs, since one long running sum drifts."""
    runs = len(first) - len(first) % _RUN
    parts = np.vecdot(first[:runs].reshape(-1, _RUN), second[:runs].reshape(-1, _RUN))
    return float(parts.sum() + first[runs:] @ second[runs:])


def long_sum(values: Floats) -> float:
    """A sum in the same short runs, which `einsum` adds twice as fast as `sum` does."""
    if runs := len(values) - len(values) % _RUN:
        values = np.append(np.einsum("ij->i", values[:runs].reshape(-1, _RUN)), values[runs:])
    return float(np.add.reduce(values))


def laplacian_triangle(links: Floats) -> Floats:
    """Cholesky's R for the matrix with `-links` off its diagonal, and rows that sum to zero.

    Each pivot is found as the sum of its row's links, so nothing cancels (Grassmann, Taksar and
    Heyman, 1985). The weakest link keeps its digits, and each connected set ends in a zero row.
    """
    size = len(links)
    upper, pivots = np.triu(links, 1), np.zeros(size)
    for start in range(0, size, 64):
        stop = min(start + 64, size)
        upper[start:stop, start:] += np.triu(upper[:start, start:stop].T @ upper[:start, start:], 1)
        for at in range(start, stop):
            row = upper[at, at + 1 :]
            row += upper[start:at, at] @ upper[start:at, at + 1 :]
            pivots[at] = row.sum() ** 0.5
            row /= pivots[at] or 1
    return np.diag(pivots) - upper


def orthonormal(matrix: Floats) -> tuple[Floats, Floats]:
    """Thin Q and R of a matrix with no more columns than rows."""
    if matrix.ndim > 2:
        return np.linalg.qr(matrix)
    columns = matrix.shape[1]
    if columns == 0:
        return matrix, np.zeros((0, 0))
    packed, scales, _, _ = lapack.dgeqrf(matrix, lwork=32 * columns)
    factor = _upper(packed[:columns])
    return lapack.dorgqr(packed, scales, lwork=32 * columns, overwrite_a=True)[0], factor


def invert_triangle(upper: Floats) -> Floats:
    """The inverse of an upper triangular matrix with no zero on its diagonal."""
    if upper.ndim > 2:
        return np.asarray(np.linalg.inv(upper))
    if np.count_nonzero(upper) == len(upper):
        return np.diag(1 / upper.diagonal())
    return np.asarray(lapack.dtrtri(upper)[0])


def solve_triangle(upper: Floats, right: Floats, *, transposed: bool = False) -> Floats:
    """The solution x of upper @ x = right, or of upper' @ x = right."""
    if upper.ndim > 2:
        return np.asarray(np.linalg.solve(upper.mT if transposed else upper, right))
    return lapack.dtrtrs(upper, right, trans=int(transposed))[0] if right.size else right


def norms(matrix: Floats) -> Floats:
    """The length of each row."""
    lengths: Floats = np.sqrt(np.einsum("...j,...j->...", matrix, matrix))
    return lengths


def independent_columns(matrix: Floats, floors: Floats) -> tuple[Ints, Floats]:
    """Keep each column that those before it leave longer than its floor, as R's `lm` does.

    Returns the kept positions and an orthonormal basis built from them in order. Columns are
    taken a panel at a time and projected twice, which keeps the basis orthogonal to rounding.
    """
    rows, columns = matrix.shape
    basis = np.empty((rows, min(rows, columns)), order="F")
    kept: list[int] = []
    for start in range(0, columns, 64):
        places = np.arange(start, min(start + 64, columns))
        panel, fresh = matrix[:, places], 0
        while len(kept) < rows:
            for _ in range(2):
                known = basis[:, fresh : len(kept)]
                panel = panel - known @ (known.T @ panel)
            alive = np.flatnonzero(norms(panel.T) > floors[places])
            if not len(alive):
                break
            places, panel, fresh = places[alive], panel[:, alive], len(kept)
            new, factor = orthonormal(panel[:, : rows - fresh])
            weak = np.abs(factor.diagonal()) <= floors[places[: len(factor)]]
            run = max(1, int(weak.argmax())) if weak.any() else len(factor)
            known = basis[:, :fresh]
            new = new[:, :run]
            basis[:, fresh : fresh + run] = orthonormal(new - known @ (known.T @ new))[0]
            kept.extend(places[:run].tolist())
            places, panel = places[run:], panel[:, run:]
    return np.array(kept, np.intp), basis[:, : len(kept)]


def independent_rows(matrix: Floats) -> Ints:
    """The rows that are not combinations of earlier ones."""
    return independent_columns(matrix.T, _DEPENDENT * norms(matrix))[0]


def left_null(matrix: Floats, tolerance: float) -> Floats:
    """Orthonormal rows that span the combinations of `matrix`'s rows that vanish."""
    if matrix.size == 0:
        return np.eye(len(matrix))
    left, values, _ = np.linalg.svd(triangle(matrix.T).T)
    return np.asarray(left[:, np.count_nonzero(values > tolerance) :].T)


def kronecker(*factors: Floats) -> Floats:
    """The Kronecker product in which the first factor's index runs fastest, as in R's designs."""
    product = np.full((1, 1), prod(each.item() for each in factors if each.size == 1), float)
    for factor in (each for each in factors if each.size != 1):
        shape = (len(factor) * len(product), factor.shape[1] * product.shape[1])
        product = (factor[:, None, :, None] * product[None, :, None, :]).reshape(shape)
    return product


def products(first: Floats, second: Floats, out: Floats | None = None) -> Floats:
    """Each row of `first` times each row of `second`; `first`'s index runs fastest.

    `out` must be contiguous.
    """
    into = None if out is None else out.reshape(len(second), len(first), out.shape[1])
    product = np.multiply(second[:, None, :], first[None, :, :], out=into)
    return product.reshape(len(first) * len(second), product.shape[2])


def _upper(matrix: Floats) -> Floats:
    rows, columns = matrix.shape
    return matrix * _UPPER[:rows, :columns] if columns <= len(_UPPER) else np.tril(matrix.T).T
