"""The cross-products of [Z X y], and their factorisation for given random-effect covariances.

In units of the residual variance, V = I + Z Ψ Z' with Ψ = Λ Λ'. W is [X y]. Z = [Z₁ Z₂]: Z₁ is
the largest grouping factor's, with q columns in each of its G groups, and Z₂ has r columns.

Within each group Z₁ = Q R. What is orthogonal to Q does not feel Z₁ at all, and the q coordinates
along Q have covariance I + R Ψ₁ R'. So Z₁ is eliminated by G small whitenings, with no subtraction
to lose digits in. Z₂ is then eliminated by a Schur complement, sparse when the factors nest.

Each grouping's effects are taken along the principal axes of its Ψ. On any other axes, what a very
large variance leaves of Z'V⁻¹Z would be lost in the rounding of what a small one leaves.

A *stack* has a small matrix for each group, as [column, row, group], so that every operation runs
along the groups. Its `.T` has them first. Z's own columns are in the order of their groups.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isfinite

import numpy as np
from scipy.linalg import lapack

from sumsq.arrays import Floats, PerFit
from sumsq.design.pieces import Matrix, Pieces, dense
from sumsq.families.likelihood.covariance import Pattern
from sumsq.families.likelihood.profile import Profile
from sumsq.families.likelihood.stacks import block_diagonal, flat, gram, scattered, spans
from sumsq.families.mixed.groups import Grouping, joint_pattern, resolutions

# Stands in for an SD of zero, so that a root can be inverted. Its fourth power is still a float.
_LEAST_SD = 1e-30


@dataclass(frozen=True, eq=False)
class System:
    """The stack `along` is Q'[Z₁ W], and `along_z` is Q'Z₂. The rest are what Q leaves."""

    groupings: Sequence[Grouping]
    n: int
    along: Floats
    along_z: Matrix
    ww: Floats
    zw: Floats
    zz: Matrix
    pieces: Pieces

    @cached_property
    def pattern(self) -> Pattern:
        return joint_pattern(self.groupings)

    @cached_property
    def resolution(self) -> Floats:
        return resolutions(self.groupings, self.n)

    @cached_property
    def places(self) -> list[slice]:
        """The columns of Z₂ of each grouping after the first."""
        return spans(len(each) * each.width for each in self.groupings[1:])

    def square(self, matrix: Matrix) -> Matrix:
        """An r by r matrix in the storage that suits this system."""
        return matrix if self.pieces.sparse else dense(matrix)


def repeated_blocks(
    groupings: Sequence[Grouping], blocks: Sequence[Floats], pieces: Pieces
) -> Matrix:
    """The matrix with each grouping's block on the diagonal, once for each level."""
    places = spans(len(each) * each.width for each in groupings)
    parts = zip(places, blocks, strict=True)
    placed = ((np.arange(at.start, at.stop).reshape(-1, len(block)), block) for at, block in parts)
    return scattered(placed, pieces.size, sparse=pieces.large)


@dataclass(frozen=True, eq=False)
class Factored(Profile):
    """The system where each grouping's effects have these `sds` along these `axes`.

    The stacks `r` and `w`, and `z`, are the whitened coordinates along Q, with `r` on the axes.
    With V₁ for Z₁ alone, `zz` is Z₂'V₁⁻¹Z₂ and `zw` is Z₂'V₁⁻¹W. `later_root` is Ψ₂'s root Λ, and
    `inverse` is (I + Λ' zz Λ)⁻¹.
    """

    system: System
    axes: Sequence[Floats]
    sds: Sequence[Floats]
    r: Floats
    w: Floats
    z: Matrix
    zz: Matrix
    zw: Floats
    later_root: Matrix
    inverse: Matrix

    @property
    def roots(self) -> list[Floats]:
        return [axes * sds for axes, sds in zip(self.axes, self.sds, strict=True)]

    @property
    def turn(self) -> Floats:
        """Takes a change in Ψ's entries to the change in its entries on the axes."""
        pairs = zip((each.pattern for each in self.system.groupings), self.axes, strict=True)
        return block_diagonal(*((u.T @ p.units @ u)[:, p.rows, p.columns].T for p, u in pairs))

    @cached_property
    def gain(self) -> Matrix:
        """(Ψ₂⁻¹ + zz)⁻¹."""
        return self.later_root @ self.inverse @ self.later_root.T

    def gained(self, values: Floats) -> Floats:
        """`gain` times a few columns."""
        return np.asarray(self.later_root @ (self.inverse @ (self.later_root.T @ values)))

    @cached_property
    def scores(self) -> list[Floats]:
        """Z'V⁻¹W, as a stack for each grouping, on its axes."""
        system = self.system
        if not system.places:
            return [inner(self.r, self.w)]
        fitted = self.gained(self.zw)
        left = self.w - (self.z @ fitted).reshape(self.w.T.shape).T
        later = self.zw - self.zz @ fitted
        stacks = [inner(self.r, left)]
        for axes, place in zip(self.axes[1:], system.places, strict=True):
            stacks.append(axes.T @ later[place].reshape(-1, len(axes), len(left)).T)
        return stacks


def factorise_at(system: System, roots: Sequence[Floats]) -> Factored | None:
    """Factorise, or give None where rounding leaves no residual variance."""
    pairs = zip(system.groupings, roots, strict=True)
    axes, sds = zip(*(each.pattern.principal_axes(root) for each, root in pairs), strict=True)
    r, whitening, w, log_det = whitened(system.along, axes[0], sds[0])
    ww, z, zz, zw = system.ww + gram(flat(w)), system.along_z, system.zz, system.zw
    root = inverse = zz
    if system.places:
        sds = (sds[0], *(np.maximum(each, _LEAST_SD) for each in sds[1:]))
        blocks = list(map(np.multiply, axes[1:], sds[1:]))
        root = repeated_blocks(system.groupings[1:], blocks, system.pieces)
        z = by_group(whitening.T, z)
        zz, zw = system.square(z.T @ z), zw + z.T @ w.T.reshape(-1, len(w))
        zz += system.zz
        try:
            inverse, more = system.pieces.transform(root.T @ zz @ root, inverse_plus_identity)
        except np.linalg.LinAlgError:
            return None
        reach, log_det = root.T @ zw, log_det + more
        ww = ww - reach.T @ (inverse @ reach)
    factor, failed = lapack.dpotrf(ww)
    if failed or not isfinite(log_det):
        return None
    return Factored(system.n, factor, log_det, system, axes, sds, r, w, z, zz, zw, root, inverse)


def inner(left: Floats, right: Floats) -> Floats:
    """left' right in each group of two stacks."""
    return np.asarray(np.einsum("...cag,...dag->...dcg", left, right))


def by_group(blocks: Floats, matrix: Matrix) -> Matrix:
    """The block-diagonal matrix of `blocks`, which have the groups first, times `matrix`."""
    count, q, _ = blocks.shape
    if isinstance(matrix, np.ndarray):
        rows = matrix.reshape(count, q, -1)
        product = blocks * rows if q == 1 else np.ascontiguousarray(blocks) @ rows
        return product.reshape(matrix.shape)
    index = np.arange(count * q).reshape(count, q)
    return scattered([(index, blocks)], count * q, sparse=True) @ matrix


def whitened(along: Floats, axes: Floats, sds: Floats) -> tuple[Floats, Floats, Floats, PerFit]:
    """L⁻¹ times R on the axes, I and Q'W, where L L' = I + R Ψ R'; and the total log det.

    That is Gram-Schmidt on the rows of [R Λ, I], whose cross-products could lose I in rounding.
    Every array may have a leading axis, for many fits.
    """
    *fits, columns, q, groups = along.shape
    stack = np.zeros((*fits, q + columns, q, groups))
    np.matmul(axes.mT, flat(along[..., :q, :, :]), out=flat(stack[..., :q, :, :]))
    stack[..., 2 * q :, :, :] = along[..., q:, :, :]
    weights, pivots = np.ones((*fits, 2 * q, 1)), np.empty((*fits, 1, q, groups))
    weights[..., :q, 0] = sds * sds
    for at in range(q):
        row = stack[..., at, :]
        row[..., q + at, :] = 1
        weighted, rest = row[..., : 2 * q, :] * weights, stack[..., : 2 * q, at:, :]
        overlaps = np.einsum("...cg,...cag->...ag", weighted, rest)[..., None, :, :]
        pivots[..., at, :] = overlaps[..., 0, :]
        if at + 1 < q:
            shares = overlaps[..., 1:, :] / overlaps[..., :1, :]
            stack[..., at + 1 :, :] -= row[..., None, :] * shares
    stack *= 1 / np.sqrt(pivots)
    log_det = np.log(pivots).sum(axis=(-3, -2, -1))
    return stack[..., :q, :, :], stack[..., q : 2 * q, :, :], stack[..., 2 * q :, :, :], log_det


def inverse_plus_identity(blocks: Floats) -> tuple[Floats, float]:
    """(I + block)⁻¹ for each of the `blocks`, which are overwritten, and the total log det."""
    diagonal = np.arange(blocks.shape[1])
    blocks[:, diagonal, diagonal] += 1
    if len(blocks) > 1:
        lower = np.linalg.cholesky(blocks)
        inverse = np.linalg.inv(lower)
        return inverse.swapaxes(1, 2) @ inverse, 2 * float(np.log(lower.diagonal(0, 1, 2)).sum())
    # One block may fill much of the memory, so LAPACK works on it in place.
    block = blocks[0] if blocks[0].flags.f_contiguous else blocks[0].T
    lower, failed = lapack.dpotrf(block, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError("The block is not positive definite.")
    log_det = 2 * float(np.log(lower.diagonal()).sum())
    inverse = lapack.dpotri(lower, lower=True, overwrite_c=True)[0]
    inverse += inverse.T
    inverse[diagonal, diagonal] /= 2
    return inverse.T[None], log_det
