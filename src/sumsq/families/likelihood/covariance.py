"""A block-diagonal covariance matrix Ψ, and coordinates for it in which it may be singular.

A chart writes Ψ = U L L' U', with U orthonormal and L lower triangular. There are no bounds. A
variance at zero is an ordinary minimum in L, and if the deviance would fall on leaving zero, the
Hessian has a negative direction to follow. Roots may have a leading axis, for a stack of fits.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.families.likelihood.newton import Chart, T
from sumsq.families.likelihood.stacks import eigen, left_singular, spans


@dataclass(frozen=True, eq=False)
class Pattern:
    """Ψ has a part for each grouping at `places`, and within those the correlated `blocks`.

    Its parameters are the blocks' entries on and below the diagonal, at `rows` and `columns`.
    """

    places: list[slice]
    blocks: list[slice]
    rows: Ints
    columns: Ints

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def size(self) -> int:
        return int(self.places[-1].stop)

    @cached_property
    def units(self) -> Floats:
        """The derivative of Ψ in each parameter."""
        units, each = np.zeros((len(self), self.size, self.size)), np.arange(len(self))
        units[each, self.rows, self.columns] = units[each, self.columns, self.rows] = 1
        return units

    @cached_property
    def _identity(self) -> Floats:
        return np.eye(self.size)

    @cached_property
    def _into(self) -> Floats:
        """For each parameter, a 1 at its column."""
        return self._identity[self.columns]

    def diagonal(self, values: Floats) -> Floats:
        """The matrix with these values on its diagonal."""
        return self._identity * values[..., None, :]

    def split(self, matrix: Floats) -> list[Floats]:
        """Each grouping's part."""
        return [matrix[place, place] for place in self.places]

    def principal_axes(self, root: Floats) -> tuple[Floats, Floats]:
        """The eigenvectors of root @ root' and the SDs along them, largest first in each block."""
        sds = np.abs(root.diagonal(0, -2, -1))
        axes = np.zeros(root.shape) + self._identity
        for each in self.blocks:
            if each.stop - each.start > 1:
                # Where the SDs are equal, as at a start, the last effect's axis comes first.
                vectors, sds[..., each] = left_singular(root[..., each, each][..., ::-1, ::-1])
                axes[..., each, each] = vectors[..., ::-1, :]
        return axes, sds

    def root(self, covariance: Floats, least: Floats | float = 0) -> Floats:
        """From the lower half, with each eigenvalue raised to `least`."""
        axes, values = np.zeros(covariance.shape), np.empty(covariance.shape[:-1])
        for each in self.blocks:
            values[..., each], axes[..., each, each] = eigen(covariance[..., each, each])
        return np.asarray(axes * np.sqrt(np.maximum(values, least))[..., None, :])

    def chart(
        self,
        root: Floats,
        moves: Floats,
        gradient: Floats,
        hessian: Floats,
        point: Callable[[Floats], T | None],
    ) -> Chart[T]:
        """About `root`, given the deviance's derivatives in the parameters and each root's `point`.

        Coordinate k adds column k of `moves` to the root's column `columns[k]`.
        """
        change = moves[..., :, None, :] * root.take(self.columns, axis=-1)[..., None, :, :]
        jacobian = (change + change.swapaxes(-3, -2))[..., self.rows, self.columns, :]
        half, into = np.zeros(root.shape), self._into
        half[..., self.rows, self.columns] = gradient
        curvature = moves.mT @ (half + half.mT) @ moves * (into @ into.T)
        hessian = jacobian.mT @ hessian @ jacobian + curvature
        gradient = (gradient[..., None, :] @ jacobian)[..., 0, :]
        return Chart(jacobian, gradient, hessian, partial(_moved, point, root, moves, into))


def _moved(
    point: Callable[[Floats], T | None], root: Floats, moves: Floats, into: Floats, step: Floats
) -> T | None:
    return point(root + (moves * step[..., None, :]) @ into)


@lru_cache(maxsize=32)
def pattern_of(*sizes: Sequence[int]) -> Pattern:
    """For each grouping, a tuple of the sizes of its correlated blocks."""
    blocks = spans(chain(*sizes))
    ranges = [range(each.start, each.stop) for each in blocks]
    entries = [(row, column) for own in ranges for column in own for row in own if row >= column]
    return Pattern(spans(map(sum, sizes)), blocks, *np.array(entries).T)
