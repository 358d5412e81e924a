"""Forming a mixed model's cross-products, once, from the summary's stand-in rows."""

from collections.abc import Iterator, Sequence

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints
from sumsq.design.pieces import Pieces, assemble, dense, find_pieces
from sumsq.design.wide import WideRows
from sumsq.families.likelihood.residuals import ResidualRows
from sumsq.families.likelihood.stacks import gram
from sumsq.families.mixed.groups import Grouping, effect_places, joint_pattern
from sumsq.families.mixed.system import System
from sumsq.summary.bins import Bins
from sumsq.summary.cells import Cells

_PIECE_ENTRIES = 1 << 22
# Z₂ is written out if it has no more entries than this.
_DENSE_ENTRIES = 1 << 16
# A group's column that keeps less than this share of its length repeats its earlier ones.
DEPENDENT = 1e-10


def make_system(
    groupings: Sequence[Grouping], rows: ResidualRows, wide: WideRows | None = None
) -> System:
    """The system for what the ordinary fit leaves. A `wide` X is never written out."""
    (first, *later), plain, cells = groupings, rows.plain, rows.cells
    level, q = first.levels.cells.of[cells], first.width
    z, index, size = random_columns(later, cells, rows.basis)
    pieces = find_pieces(level, index, size, limits.CROSSED_EFFECTS)
    _check_size(groupings, pieces, rows.width)
    each_row, tall = np.arange(len(cells)), pieces.large or len(cells) * size > _DENSE_ENTRIES
    z2 = assemble(each_row, index, z, (len(cells), size), tall) if later else z.T
    if wide:
        y = (rows.response - wide.times(plain.slopes)) / plain.estimates.variance**0.5
    axes, factors, width = first.columns(cells, rows.basis), [], 1 if wide else rows.width
    ww, zw = np.zeros((width, width)), np.zeros((size, width))
    for at, groups in _whole_groups(level, _PIECE_ENTRIES // width):
        both = np.concatenate([axes[:, at], y[:, at] if wide else rows.w(at)])
        factors.append(groups.orthogonalise(both, q, DEPENDENT))
        axes[:, at], left = both[:q], both[q:]
        ww += gram(left)
        zw += z2[at].T @ left.T
    along, shape = np.concatenate(factors, axis=2), (len(first) * q, size)
    places, along_z, zz = effect_places(level, q), np.zeros((shape[0], 0)), np.zeros((0, 0))
    if later:
        sparse = pieces.sparse or (pieces.large and 12 * q * index.size < shape[0] * size)
        along_z = assemble(places[:, None], index, axes[:, None] * z, shape, sparse)
        zz = z2.T @ z2
        zz = (zz if pieces.sparse else dense(zz)) - along_z.T @ along_z
    if wide:
        basis_q = assemble(each_row, places, axes, (len(cells), shape[0]), sparse=True)
        along_x, yx, zx = (wide.crossed(each) @ plain.whitener for each in (basis_q, y.T, z2))
        yx -= along[-1].T.ravel() @ along_x
        ww = np.block([[np.eye(yx.size) - along_x.T @ along_x, yx.T], [yx, ww]])
        zw = np.hstack([zx - along_z.T @ along_x, zw])
        along = np.concatenate([along[:q], along_x.reshape(len(first), q, -1).T, along[q:]])
    along = np.ascontiguousarray(along)
    return System(groupings, plain.dataset.n, along, along_z, ww, zw, zz, pieces)


def random_columns(
    groupings: Sequence[Grouping], cells: Ints, basis: Floats
) -> tuple[Floats, Ints, int]:
    """Each row's entries of these groupings' Z, the columns that they are in, and its width."""
    values, size = [np.zeros((0, len(cells)))], 0
    index: list[Ints] = [np.zeros((0, len(cells)), np.intp)]
    for each in groupings:
        values.append(each.columns(cells, basis))
        index.append(size + effect_places(each.levels.cells.of[cells], each.width))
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
