"""What the groupings after the first add to the traces, with no product of two r by r matrices.

In the terms of `system.py`, let Λ be Ψ₂'s root, K = (I + Λ' zz Λ)⁻¹ and O = Z₁'V₁⁻¹Z₂ Λ. Then

    Z₁'V⁻¹Z₁ = Z₁'V₁⁻¹Z₁ - O K O'        Z₁'V⁻¹Z₂ Λ = O K        Λ'Z₂'V⁻¹Z₂ Λ = I - K

so every trace is a sum over the entries of K, and of O'O K, for which O is usually sparse. Λ is
taken off again in each level's small block. A Cholesky factorisation keeps the digits of a row
however small its scale, so that is exact even for a variance next to zero.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement, product

import numpy as np

from sumsq.arrays import Floats
from sumsq.design.pieces import Matrix
from sumsq.families.likelihood.stacks import flat, spans
from sumsq.families.mixed.system import Factored, by_group

# A product with a sparse matrix takes about this many times as long for each multiplication.
_SPARSE_COST = 4
# O K is formed in pieces of about this many entries, or of a quarter of K if that is more.
_PIECE_ENTRIES = 1 << 21


@dataclass(frozen=True, eq=False)
class CrossedParts:
    """`lost` has O K O' for each level of the first grouping, and `diagonals` the others' Z'V⁻¹Z.

    `pairs` is whole, but for the terms in Z₁'V₁⁻¹Z₁.
    """

    lost: Floats
    diagonals: list[Floats]
    pairs: Floats


def crossed_parts(at: Factored) -> CrossedParts:
    system, inverse = at.system, at.inverse
    first, *later = system.groupings
    lost, turned = _first_parts(at)
    scales = [sds * sds[:, None] for sds in at.sds[1:]]
    units = [each.pattern.units / scale for each, scale in zip(later, scales, strict=True)]
    own = spans([len(first.pattern), *map(len, units)])[1:]
    pairs = np.zeros((own[-1].stop, own[-1].stop))
    for i, j in combinations_with_replacement(range(len(turned)), 2):
        pairs[i, j] = _dot(turned[i], turned[j].T)
    for (i, each), (k, place) in product(enumerate(turned), enumerate(system.places)):
        q = later[k].width
        left, right = ([part[:, place][:, c::q] for c in range(q)] for part in (inverse, each))
        pairs[i, own[k]] = flat(units[k]) @ [_dot(a, b) for a in left for b in right]
    del turned
    rest, diagonals = _complement(at), []
    for k, m in combinations_with_replacement(range(len(later)), 2):
        part = rest[system.places[k], system.places[m]]
        moments = _moments(part, later[k].width, later[m].width)
        pairs[own[k], own[m]] = np.einsum("iab,jcd,acbd->ij", units[k], units[m], moments)
        if k == m:
            diagonals.append(_levels_of(part, later[k].width) / scales[k])
    return CrossedParts(lost, diagonals, np.triu(pairs) + np.triu(pairs, 1).T)


def _first_parts(at: Factored) -> tuple[Floats, list[Matrix]]:
    """The blocks on the diagonal of O K O', and O'U O K for each derivative U of Ψ₁."""
    system, first, inverse = at.system, at.system.groupings[0], at.inverse
    q, size = first.width, system.pieces.size
    overlap = by_group(at.r.T.mT, at.z) @ at.later_root
    entries = list(zip(first.pattern.rows, first.pattern.columns, strict=True))
    lost, turned = np.empty((len(first), q, q)), [0.0] * len(entries)
    # With few entries in O it is quicker to multiply by O K than by K.
    scattered = not isinstance(overlap, np.ndarray) and _SPARSE_COST * overlap.nnz < size**2
    step = len(first) if system.pieces.sparse else max(_PIECE_ENTRIES // size, size // 4) // q + 1
    for start in range(0, len(first), step):
        part = overlap[start * q : (start + step) * q]
        weighted = part @ inverse
        left, right = _by_effect(part, q), _by_effect(weighted, q)
        for row, column in product(range(q), repeat=2):
            lost[start : start + step, row, column] = (left[row] * right[column]).sum(axis=1)
        for index, entry in enumerate(entries if scattered else ()):
            for row, column in {entry, entry[::-1]}:
                turned[index] += left[row].T @ right[column]
    if scattered:
        return lost, turned
    whole = _by_effect(overlap, q)
    grams = ((i == j, system.square(whole[i].T @ whole[j])) for i, j in entries)
    return lost, [(gram if square else gram + gram.T) @ inverse for square, gram in grams]


def _by_effect(matrix: Matrix, q: int) -> list[Matrix]:
    """The rows for each of a level's q effects."""
    return [matrix[row::q] for row in range(q)] if q > 1 else [matrix]


def _complement(at: Factored) -> Matrix:
    """I - K. Its diagonal would cancel where a variance is small, so it comes from (K⁻¹ - I) K."""
    root = at.later_root
    if not isinstance(at.inverse, np.ndarray):
        rest = -at.inverse
        rest.setdiag(((root.T @ at.zz @ root) * at.inverse).sum(axis=1))
        return rest
    diagonal = np.einsum("ij,ji->i", root.T @ at.zz, root @ at.inverse)
    rest = -at.inverse
    np.fill_diagonal(rest, diagonal)
    return rest


def _dot(first: Matrix, second: Matrix) -> float:
    """The sum of the products of the entries."""
    if isinstance(first, np.ndarray):
        return float(np.einsum("ij,ij->", first, second))
    return float((first * second).sum())


def _moments(matrix: Matrix, high: int, wide: int) -> Floats:
    """Over the matrix's blocks B of this shape, the sum of B[a, c] B[b, d], at [a, c, b, d]."""
    if isinstance(matrix, np.ndarray):
        blocks = matrix.reshape(-1, high, matrix.shape[1] // wide, wide)
        return np.asarray(np.einsum("gahc,gbhd->acbd", blocks, blocks))
    rows = flat(matrix.tobsr((high, wide)).data)
    return np.asarray(rows.T @ rows).reshape(high, wide, high, wide)


def _levels_of(square: Matrix, q: int) -> Floats:
    """The q by q blocks on the diagonal of a symmetric matrix."""
    blocks = np.empty((square.shape[0] // q, q, q))
    for row, column in product(range(q), repeat=2):
        blocks[:, row, column] = square.diagonal(abs(row - column))[min(row, column) :: q]
    return blocks
