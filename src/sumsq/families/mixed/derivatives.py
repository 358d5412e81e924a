"""Exact first and second derivatives in the entries of Ψ on its own axes, in which V is linear.

Those that `likelihood/profile.py` defines all come from Z'V⁻¹Z and the scores S = Z'V⁻¹B. With Uᵢ
for Ψ's derivatives, `double` is S'Uᵢ Z'V⁻¹Z UⱼS. The first grouping's own part of Z'V⁻¹Z is
block-diagonal, so it needs only sums over the groups, and what the others add has a low rank.
"""

from dataclasses import dataclass

import numpy as np

from sumsq.arrays import Floats
from sumsq.families.likelihood.profile import Derivatives
from sumsq.families.likelihood.stacks import between, flat
from sumsq.families.mixed.crossed import crossed_parts
from sumsq.families.mixed.system import Factored, by_group, inner


@dataclass(frozen=True, eq=False)
class MixedDerivatives(Derivatives[Factored]):
    """`diagonals` has, for each grouping, the block of Z'V⁻¹Z of each level, with those first."""

    diagonals: list[Floats]

    def weighted_double(self, weights: Floats) -> Floats:
        at, scores = self.at, _scores(self.at)
        units, fixed = at.system.groupings[0].pattern.units, scores[0][:-1]
        kernel = flat(units).T @ weights[: len(units), : len(units)] @ flat(units)
        middle = np.einsum("abcd,bcg->adg", kernel.reshape([len(at.r)] * 4), inner(at.r, at.r))
        total = flat(fixed) @ flat(inner(middle, fixed)).T
        if at.system.places:
            left, right = (each[..., :-1] for each in _low_rank(at, scores))
            total += np.tensordot(left, weights @ right, ((0, 1), (0, 1)))
        return np.asarray(total)


def differentiate(at: Factored) -> MixedDerivatives:
    """The derivatives at one point."""
    system, scores, own = at.system, _scores(at), inner(at.r, at.r)
    units = [flat(each.pattern.units) for each in system.groupings]
    # `pairs`, `fixed_double` and `residual_double`.
    second = np.zeros((3, len(system.pattern), len(system.pattern)))
    partner, diagonals = own, [own.T]
    if system.places:
        crossed, (left, right) = crossed_parts(at), _low_rank(at, scores)
        partner, diagonals = own - 2 * crossed.lost.T, [own.T - crossed.lost, *crossed.diagonals]
        doubles = left.transpose(2, 1, 0) @ right.transpose(2, 0, 1)
        second[:] = crossed.pairs, doubles[:-1].sum(axis=0), doubles[-1]
    partners = partner, _outer(scores[0][:-1]), _outer(scores[0][-1:])
    sums = [between(own.transpose(2, 0, 1), each.transpose(2, 0, 1)) for each in partners]
    second[:, : len(units[0]), : len(units[0])] += units[0] @ sums @ units[0].T
    traces = [u @ blocks.sum(axis=0).ravel() for u, blocks in zip(units, diagonals, strict=True)]
    forms = np.concatenate(list(map(_forms, units, scores)))
    pairs, fixed, residual = (second + second.mT) / 2
    return MixedDerivatives(at, np.concatenate(traces), pairs, forms, fixed, residual, diagonals)


def _scores(at: Factored) -> list[Floats]:
    return [(at.whitener.T @ flat(each)).reshape(each.shape) for each in at.scores]


def _outer(stack: Floats) -> Floats:
    """Each group's matrix times its own transpose."""
    return np.asarray(np.einsum("cag,cbg->abg", stack, stack))


def _forms(units: Floats, scores: Floats) -> Floats:
    """S'U S for each of one grouping's flattened `units`."""
    width, q, groups = scores.shape
    rows = scores.reshape(-1, groups)
    sums = (rows @ rows.T).reshape(width, q, width, q).transpose(1, 3, 0, 2)
    return (units @ sums.reshape(q * q, -1)).reshape(-1, width, width)


def _low_rank(at: Factored, scores: list[Floats]) -> tuple[Floats, Floats]:
    """The later groupings add left[:, i]' right[:, j] to `double[i, j]`."""
    system, width = at.system, len(at.factor)
    units = [each.pattern.units for each in system.groupings]
    # Z₂ itself is not on the axes.
    units[1:] = map(np.matmul, at.axes[1:], units[1:])
    first, *later = (
        np.einsum("iab,cbg->gaic", unit, own).reshape(own[0].size, -1)
        for unit, own in zip(units, scores, strict=True)
    )
    across, beyond = np.zeros((2, system.pieces.size, len(system.pattern) * width))
    stop = first.shape[1]
    across[:, :stop] = at.z.T @ by_group(at.r.T, first)
    for place, moved in zip(system.places, later, strict=True):
        beyond[place, stop : (stop := stop + moved.shape[1])] = moved
    reach, shape = across + at.zz @ beyond, (-1, len(system.pattern), width)
    left, right = np.vstack([beyond, reach]), np.vstack([across, beyond - at.gained(reach)])
    return left.reshape(shape), right.reshape(shape)
