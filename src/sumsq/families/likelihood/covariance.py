"""A block-diagonal covariance matrix Ψ, and coordinates for it in which it may be singular.

A chart writes Ψ = U L L' U', with U orthonormal and L lower triangular. There are no bounds. A
variance at zero is an ordinary minimum in L, and if the deviance would fall on leaving zero, the
Hessian has a negative direction to follow.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import chain

import numpy as np
from scipy.linalg import lapack

from sumsq.arrays import Bools, Floats, Ints
from sumsq.families.likelihood.newton import Chart, P
from sumsq.families.likelihood.stacks import eigen, spans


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

    def split(self, matrix: Floats) -> list[Floats]:
        """Each grouping's part."""
        return [matrix[place, place] for place in self.places]

    def principal_axes(self, root: Floats) -> tuple[Floats, Floats]:
        """The eigenvectors of root @ root' and the SDs along them, largest first in each block."""
        axes, sds = np.eye(self.size), np.abs(root.diagonal())
        for each in self.blocks:
            if each.stop - each.start > 1:
                # Where the SDs are equal, as at a start, the last effect's axis comes first.
                vectors, sds[each], _, _ = lapack.dgesvd(root[each, each][::-1, ::-1])
                axes[each, each] = vectors[::-1]
        return axes, sds

    def root(self, covariance: Floats, least: Floats | float = 0) -> Floats:
        """From the lower half, with each eigenvalue raised to `least`."""
        axes, values = np.eye(self.size), covariance.diagonal().copy()
        for each in self.blocks:
            values[each], axes[each, each] = eigen(covariance[each, each])
        return np.asarray(axes * np.sqrt(np.maximum(values, least)))

    def chart(
        self,
        root: Floats,
        moves: Floats,
        gradient: Floats,
        hessian: Floats,
        point: Callable[[Floats], P | None],
    ) -> Chart[P]:
        """About `root`, given the deviance's derivatives in the parameters and each root's `point`.

        Coordinate k adds column k of `moves` to the root's column `columns[k]`.
        """
        change, half = moves[:, None] * root.take(self.columns, axis=1), np.zeros(root.shape)
        jacobian = (change + change.swapaxes(0, 1))[self.rows, self.columns]
        half[self.rows, self.columns] = gradient
        curvature = moves.T @ (half + half.T) @ moves * (self.columns == self.columns[:, None])
        moved = partial(_moved, point, root, moves, self.columns[:, None] == np.arange(len(root)))
        hessian = jacobian.T @ hessian @ jacobian + curvature
        return Chart(jacobian, gradient @ jacobian, hessian, moved)


def _moved(
    point: Callable[[Floats], P | None], root: Floats, moves: Floats, into: Bools, step: Floats
) -> P | None:
    return point(root + (moves * step) @ into)


@lru_cache(maxsize=32)
def pattern_of(*sizes: Sequence[int]) -> Pattern:
    """For each grouping, a tuple of the sizes of its correlated blocks."""
    blocks = spans(chain(*sizes))
    ranges = [range(each.start, each.stop) for each in blocks]
    entries = [(row, column) for own in ranges for column in own for row in own if row >= column]
    return Pattern(spans(map(sum, sizes)), blocks, *np.array(entries).T)
