"""A block-diagonal covariance matrix Ψ, and coordinates for it in which it may be singular.

A chart writes Ψ = U L L' U', with U orthonormal and L lower triangular. There are no bounds. A
variance at zero is an ordinary minimum in L, and if the deviance would fall on leaving zero, the
Hessian has a negative direction to follow.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain

import numpy as np
from scipy.linalg import lapack

from sumsq.arrays import Floats, Ints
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
    def entries(self) -> list[tuple[int, int]]:
        return list(zip(self.rows.tolist(), self.columns.tolist(), strict=True))

    @cached_property
    def units(self) -> Floats:
        """The derivative of Ψ in each parameter."""
        units, each = np.zeros((len(self), self.size, self.size)), np.arange(len(self))
        units[each, self.rows, self.columns] = units[each, self.columns, self.rows] = 1
        return units

    @cached_property
    def in_column(self) -> Floats:
        """For each parameter, the indicator of its column."""
        return np.eye(self.size)[self.columns]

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

    def natural_chart(
        self, axes: Floats, sds: Floats, resolution: Floats, gradient: Floats
    ) -> "RootChart":
        """On the principal `axes`. A step of 1 changes an SD by about its own size, or by what the
        data can resolve.
        """
        moves = (axes * np.sqrt(sds * sds + resolution)).take(self.rows, axis=1)
        return self.chart(axes * sds, moves, gradient)

    def chart(self, root: Floats, moves: Floats, gradient: Floats) -> "RootChart":
        """About `root`, where the deviance has this `gradient` in the parameters.

        Coordinate k adds column k of `moves` to the root's column `columns[k]`.
        """
        lower, half = root @ self.in_column.T, np.zeros(root.shape)
        change = moves[:, None] * lower
        jacobian = (change + change.swapaxes(0, 1))[self.rows, self.columns]
        half[self.rows, self.columns] = gradient
        curvature = moves.T @ (half + half.T) @ moves * (self.columns == self.columns[:, None])
        return RootChart(self, root, moves, jacobian, curvature)


@dataclass(frozen=True, eq=False)
class RootChart:
    """`jacobian` takes the coordinates to Ψ's parameters, whose second derivatives add
    `curvature` to the deviance's Hessian.
    """

    pattern: Pattern
    root: Floats
    moves: Floats
    jacobian: Floats
    curvature: Floats

    def moved(self, step: Floats) -> Floats:
        return self.root + (self.moves * step) @ self.pattern.in_column


@lru_cache(maxsize=32)
def pattern_of(*sizes: Sequence[int]) -> Pattern:
    """For each grouping, a tuple of the sizes of its correlated blocks."""
    blocks = spans(chain(*sizes))
    ranges = [range(each.start, each.stop) for each in blocks]
    entries = [(row, column) for own in ranges for column in own for row in own if row >= column]
    return Pattern(spans(map(sum, sizes)), blocks, *np.array(entries).T)
