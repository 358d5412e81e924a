"""The random effects of a batch of outcomes, in blocks of rows that share none of them.

One grouping has a block for each level, nested groupings one for each outermost level, and crossed
ones a single block. Each block is padded to the same q effects, and is then what a group is in
`mixed/system.py`, whose stacks here have a leading axis for the outcomes.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from sumsq.arrays import Bools, Floats, Ints
from sumsq.families.likelihood.covariance import Pattern
from sumsq.families.likelihood.profile import Derivatives, Profile
from sumsq.families.likelihood.stacks import flat
from sumsq.families.linear.connection import joined
from sumsq.families.mixed.crossproducts import DEPENDENT
from sumsq.families.mixed.groups import effect_places, joint_pattern, make_groupings
from sumsq.families.mixed.steps import OnAxes
from sumsq.families.mixed.system import inner, whitened
from sumsq.families.screens.cholesky import SOUND, cross_products, triangles
from sumsq.families.screens.fits import OutcomeFits, SharedDesign
from sumsq.families.screens.unequal import by_group
from sumsq.summary.bins import Bins
from sumsq.summary.cells import Cells

# Beyond this SD, in units of the residual's, rounding may leave W'V⁻¹W with no Cholesky factor.
_LARGEST_SD = 1e4


@dataclass(frozen=True, eq=False)
class Blocks:
    """Each row's `block` and its `levels` in each grouping, with that grouping's `columns`.

    A block's effects are copies of the `pattern`'s `effect`, and those of one `owner` are one
    level's.
    """

    pattern: Pattern
    levels: list[Ints]
    columns: list[Floats]
    block: Ints
    effect: Ints
    owner: Ints

    @classmethod
    def of(cls, design: SharedDesign) -> Self:
        dataset, rows = design.fit.dataset, design.rows
        basis = rows.basis(dataset) * rows.root_weights
        groupings = make_groupings(dataset, dataset.formula.random, rows.cell, basis)
        levels = [each.levels.cells.of[rows.cell] for each in groupings]
        pattern, block = joint_pattern(groupings), _connected(levels)
        slots = [
            np.arange(place.start, place.stop)
            for place, level in zip(pattern.places, levels, strict=True)
            for _ in range(_within(level, block).max() + 1)
        ]
        owner = np.arange(len(slots)).repeat(list(map(len, slots)))
        columns = [each.columns(rows.cell, basis) for each in groupings]
        return cls(pattern, levels, columns, block, np.concatenate(slots), owner)

    def __len__(self) -> int:
        return int(self.block.max()) + 1

    @property
    def width(self) -> int:
        return len(self.effect)

    def entries(self, rank: int) -> int:
        """About how many numbers an outcome's derivatives hold, beside so many fixed columns."""
        return len(self) * self.width * len(self.pattern) * (self.width + rank)

    @cached_property
    def z(self) -> Floats:
        """Each row's entries for its block's effects."""
        z, each_row = np.zeros((self.width, len(self.block))), np.arange(len(self.block))
        for place, level, own in zip(self.pattern.places, self.levels, self.columns, strict=True):
            first = np.argmax(self.effect == place.start)
            z[first + effect_places(_within(level, self.block), len(own)), each_row] = own
        return z

    def repeated(self, matrices: Floats) -> Floats:
        """Matrices on the pattern's effects, once for each level of a block."""
        same_level = self.owner[:, None] == self.owner
        return np.asarray(matrices[:, self.effect[:, None], self.effect] * same_level)

    @cached_property
    def units(self) -> Floats:
        """The derivative of a block's Ψ in each parameter."""
        return self.repeated(self.pattern.units)

    def levels_present(self, fits: OutcomeFits) -> Floats:
        """For each outcome and effect of the pattern, how many of its grouping's levels it has."""
        counts = [np.count_nonzero(by_group(fits.mask, level), axis=1) for level in self.levels]
        return np.column_stack(counts).repeat(list(map(len, self.columns)), axis=1).astype(float)

    def keep_columns(self, fits: OutcomeFits) -> Bools:
        """Whether each outcome's rows tell every grouping's columns apart."""
        shares = (cross_products(each, fits.mask) / len(self.block) for each in self.columns)
        sound = [each.kept.all(axis=0) & (each.weakest > SOUND) for each in map(triangles, shares)]
        return np.asarray(np.all(sound, axis=0))

    def systems(self, fits: OutcomeFits) -> "Systems":
        """The cross-products of what least squares leaves of each outcome."""
        count, q = len(fits), self.width
        residuals = fits.residuals / fits.sd[:, None]
        both = np.concatenate([self.z[:, None] * fits.mask, fits.whitened().transpose(2, 0, 1)])
        both = flat(np.concatenate([both, residuals[None]]))
        bins = Bins((len(self) * np.arange(count)[:, None] + self.block).ravel(), count * len(self))
        along = Cells(bins, (), bins.counts()).triangles(both, q, DEPENDENT)
        along = np.ascontiguousarray(np.moveaxis(along.reshape(-1, q, count, len(self)), 2, 0))
        left = both[q:].reshape(-1, *residuals.shape).swapaxes(0, 1)
        resolution = self.levels_present(fits) / fits.counts[:, None]
        return Systems(self, fits.counts, resolution, along, left @ left.mT)


def _connected(levels: list[Ints]) -> Ints:
    """Each row's set, where rows with a level in common are in one."""
    first, *later = levels
    if not later:
        return first
    starts = np.cumsum([each.max() + 1 for each in levels])
    others = np.concatenate([start + each for start, each in zip(starts, later, strict=False)])
    return joined(np.tile(first, len(later)), others, starts[-1])[1][first].astype(np.intp)


def _within(level: Ints, block: Ints) -> Ints:
    """Each row's level, numbered from 0 in its own block."""
    size = level.max() + 1
    keys, place = np.unique(block * size + level, return_inverse=True)
    return np.asarray(place - keys.searchsorted(block * size))


@dataclass(frozen=True, eq=False)
class Systems:
    """For each outcome of `n` rows, the stack `along` is Q'[Z W], and `ww` is what Q leaves."""

    blocks: Blocks
    n: Floats
    resolution: Floats
    along: Floats
    ww: Floats

    def __len__(self) -> int:
        return len(self.n)

    def __getitem__(self, at: Ints) -> "Systems":
        return Systems(self.blocks, self.n[at], self.resolution[at], self.along[at], self.ww[at])

    def at(self, roots: Floats) -> tuple[OnAxes, Floats]:
        """The derivatives at each outcome's root of Ψ, and its axes. Too large a root gives NaN."""
        blocks = self.blocks
        axes, sds = blocks.pattern.principal_axes(roots)
        sound, sds = sds.max(axis=1) < _LARGEST_SD, np.minimum(sds, _LARGEST_SD)
        r, _, w, log_det = whitened(self.along, blocks.repeated(axes), sds[:, blocks.effect])
        factor = np.asarray(np.linalg.cholesky(self.ww + flat(w) @ flat(w).mT, upper=True), float)
        at = Profile(self.n, factor, np.where(sound, log_det, np.nan))
        derivatives = _differentiate(at, blocks.units, r, w)
        return OnAxes(derivatives, blocks.pattern, sds, self.resolution), axes


@dataclass(frozen=True, eq=False)
class _Stacked(Derivatives[Profile]):
    """`moved` is VᵢV⁻¹B in the whitened coordinates along Q, so `double` is its cross-products."""

    moved: Floats

    def weighted_double(self, weights: Floats) -> Floats:
        fixed = self.moved[:, :, :-1]
        return np.asarray(np.einsum("oij,oica,ojda->ocd", weights, fixed, fixed))


def _differentiate(at: Profile, units: Floats, r: Floats, w: Floats) -> Derivatives[Profile]:
    """In the whitened coordinates along Q, V's derivatives are the `changes` r Uᵢ r'."""
    count, _, q, blocks = w.shape
    basis = (at.whitener.mT @ flat(w)).reshape(w.shape)
    turned = (units.reshape(-1, q) @ flat(r)).reshape(count, len(units), q, q, blocks)
    changes = inner(r.swapaxes(1, 2)[:, None], turned.swapaxes(2, 3))
    moved = flat(inner(changes, basis[:, None]))
    forms = moved @ flat(basis).mT[:, None]
    rows = changes.reshape(count, len(units), -1)
    fixed, residual = flat(moved[:, :, :-1]), moved[:, :, -1]
    doubles = fixed @ fixed.mT, residual @ residual.mT
    return _Stacked(at, np.einsum("oiaag->oi", changes), rows @ rows.mT, forms, *doubles, moved)
