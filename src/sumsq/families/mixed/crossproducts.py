"""Forming a mixed model's cross-products, once, from the summary's stand-in rows."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints
from sumsq.design.pieces import Matrix, Pieces, assemble, dense, find_pieces
from sumsq.design.wide import wide_rows
from sumsq.families.likelihood.residuals import ResidualRows
from sumsq.families.mixed.groups import Grouping, effect_places, joint_pattern
from sumsq.families.mixed.system import System
from sumsq.summary.bins import Bins
from sumsq.summary.cells import Cells

_PIECE_ENTRIES = 1 << 22
# Z₂ is written out if it has no more entries than this.
_DENSE_ENTRIES = 1 << 16
# A group's column that keeps less than this share of its length repeats its earlier ones.
_DEPENDENT = 1e-10


def make_system(
    groupings: Sequence[Grouping],
    n: int,
    cells: Ints,
    basis: Floats,
    w: Callable[[Ints | slice], Floats],
    width: int,
    fixed: Callable[[Matrix], Floats] | None = None,
) -> System:
    """The system for weighted rows in `cells`. `w` gives the `width` rows of W for some of them.

    With `fixed`, which gives M'X for an orthonormal X that is too wide to write out, `w` gives
    only y.
    """
    first, *later = groupings
    level, q = first.levels.of[cells], first.width
    z, index, size = random_columns(later, cells, basis)
    pieces = find_pieces(level, index, size, limits.CROSSED_EFFECTS)
    _check_size(groupings, pieces, width)
    width = 1 if fixed else width
    each_row, tall = np.arange(len(cells)), pieces.large or len(cells) * size > _DENSE_ENTRIES
    z2 = assemble(each_row, index, z, (len(cells), size), tall) if later else z.T
    axes, factors = first.columns(cells, basis), []
    ww, zw = np.zeros((width, width)), np.zeros((size, width))
    for rows, groups in _whole_groups(level, _PIECE_ENTRIES // width):
        both = np.concatenate([axes[:, rows], w(rows)])
        factors.append(groups.orthogonalise(both, q, _DEPENDENT))
        axes[:, rows], left = both[:q], both[q:]
        ww += left @ left.T
        zw += z2[rows].T @ left.T
    along, shape = np.concatenate(factors, axis=2), (len(first) * q, size)
    places = effect_places(level, q)
    along_z, zz = np.zeros((shape[0], 0)), np.zeros((0, 0))
    if later:
        sparse = pieces.sparse or (pieces.large and 12 * q * index.size < shape[0] * size)
        along_z = assemble(places[:, None], index, axes[:, None] * z, shape, sparse)
        zz = z2.T @ z2
        zz = (zz if pieces.sparse else dense(zz)) - along_z.T @ along_z
    if fixed:
        basis_q = assemble(each_row, places, axes, (len(cells), shape[0]), sparse=True)
        along_x, along_y = fixed(basis_q), along[-1].T.reshape(-1, 1)
        yx = fixed(w(each_row).T) - along_y.T @ along_x
        ww = np.block([[np.eye(yx.size) - along_x.T @ along_x, yx.T], [yx, ww]])
        zw = np.hstack([fixed(z2) - along_z.T @ along_x, zw])
        along = np.concatenate([along[:q], along_x.reshape(len(first), q, -1).T, along[q:]])
    return System(groupings, n, np.ascontiguousarray(along), along_z, ww, zw, zz, pieces)


def random_columns(
    groupings: Sequence[Grouping], cells: Ints, basis: Floats
) -> tuple[Floats, Ints, int]:
    """Each row's entries of these groupings' Z, the columns that they are in, and its width."""
    values, size = [np.zeros((0, len(cells)))], 0
    index: list[Ints] = [np.zeros((0, len(cells)), np.intp)]
    for each in groupings:
        values.append(each.columns(cells, basis))
        index.append(size + effect_places(each.levels.of[cells], each.width))
        size += len(each) * each.width
    return np.concatenate(values), np.concatenate(index), size


def _whole_groups(level: Ints, size: int) -> Iterator[tuple[Ints | slice, Cells]]:
    """The rows in pieces of about `size`, cut between levels, each with its own grouping."""
    counts = np.bincount(level)
    if len(level) <= size:
        yield slice(None), Cells(Bins(level, len(counts)), (), counts)
        return
    order, ends, low = level.argsort(kind="stable"), counts.cumsum(), 0
    while low < len(counts):
        start = ends[low] - counts[low]
        high = max(low + 1, int(ends.searchsorted(start + size, "right")))
        rows = order[start : ends[high - 1]]
        yield rows, Cells(Bins(level[rows] - low, len(counts[low:high])), (), counts[low:high])
        low = high


def _check_size(groupings: Sequence[Grouping], pieces: Pieces, width: int) -> None:
    """The derivatives hold a few matrices for each variance parameter."""
    parameters = len(joint_pattern(groupings))
    effects = sum(len(each) * each.width for each in groupings)
    entries = parameters * width * (effects + parameters * width)
    crossed = len(groupings[0].pattern) * pieces.entries
    limits.MIXED_ENTRIES.check(
        max(entries + 3 * width * effects, crossed), "The derivatives of this model need"
    )


def residual_system(groupings: Sequence[Grouping], rows: ResidualRows) -> System:
    """The system for what the ordinary fit leaves."""
    plain, given = rows.plain, (groupings, rows.plain.dataset.n, rows.cells, rows.basis)
    wide = wide_rows(plain.design, rows.cells, rows.basis)
    if wide is None:
        return make_system(*given, rows.w, rows.width)
    residual = (rows.response - wide.times(plain.slopes)) / plain.estimates.variance**0.5
    return make_system(
        *given, lambda at: residual[:, at], rows.width, lambda m: wide.crossed(m) @ plain.whitener
    )
