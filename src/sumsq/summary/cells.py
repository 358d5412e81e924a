"""Grouping rows by integer codes, and sums within the groups."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from sumsq.arrays import Floats, Ints
from sumsq.summary.bins import LONG, Bins, SortedBins, widened
from sumsq.threads import in_order

Scalar = TypeVar("Scalar", bound=np.generic)
# So many rows are more than a block that shares the threads with others, so their work is shared.
_SHARED_ROWS = 1 << 19


@dataclass(frozen=True)
class Cells:
    """The combinations of codes that occur, sorted with the first factor slowest.

    Cell c has the codes `codes[f][c]` and `counts[c]` rows. They are those in bin `places[c]`, or
    in bin c without `places`: sums need no pass over the rows to renumber them.
    """

    bins: Bins
    codes: tuple[Ints, ...]
    counts: Ints
    places: Ints | None = None

    def __len__(self) -> int:
        return len(self.counts)

    @cached_property
    def of(self) -> Ints:
        """Each row's cell."""
        if self.places is None and self.bins.lanes == 1:
            return self.bins.key
        return self.each_row(np.arange(len(self)))

    def for_rows(self, of: Ints) -> "Cells":
        """The same cells, to sum other rows that lie in the cells `of`."""
        return Cells(Bins(of, len(self)), self.codes, self.counts)

    def within(self, groups: "Cells") -> "Cells":
        """The `groups` of these cells, to sum the cells' own rows."""
        bins = Bins(self.each_row(groups.of), len(groups), checked=True)
        return Cells(bins, groups.codes, groups.counts)

    def sum(self, values: Floats) -> Floats:
        """The total of `values` in each cell; a matrix is summed along each of its rows."""
        if len(self) == 1:
            return np.asarray(values.sum(axis=-1, keepdims=True))
        if values.ndim == 1:
            totals = self.bins.add(values)
            return totals if self.places is None else totals.take(self.places)
        if len(values) == 1:
            return self.sum(values[0])[None]
        sums = np.empty((len(values), len(self)))

        def fill(at: int) -> None:
            sums[at] = self.sum(values[at])

        self._for_each(fill, len(values))
        return sums

    def subtract(self, means: Floats, rows: Floats) -> None:
        """Take each row of `means`, which has an entry for each cell, off that of `rows`."""

        def take_off(at: int) -> None:
            rows[at] -= self.spread(means[at])

        self._for_each(take_off, len(rows))

    def _for_each(self, work: Callable[[int], None], count: int) -> None:
        list((in_order if self.bins.rows >= _SHARED_ROWS else map)(work, range(count)))

    def each_row(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Each row's entry of `values`, which have one for each cell."""
        if self.places is not None:
            values, by_cell = np.empty((*values.shape[:-1], self.bins.size), values.dtype), values
            values[..., self.places] = by_cell
        return self.bins.take(values)

    def spread(self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """`each_row`, or less if that will broadcast."""
        return values if len(self) == 1 else self.each_row(values)

    def shared(self) -> tuple[Ints, Ints, Ints]:
        """The cells that have several rows, those rows, and each one's place among those cells."""
        bins, several = self.bins, self.counts > 1
        places = np.flatnonzero(several)
        if isinstance(bins, SortedBins) and self.places is None:
            each = np.arange(len(places))
            rows = np.append(bins.firsts[places], bins.repeats)
            return places, rows, np.append(each, each.repeat(self.counts[places] - 1))
        rows = np.flatnonzero(self.each_row(several))
        return places, rows, (several.cumsum() - 1)[self.of[rows]]

    def triangles(self, rows: Floats, steps: int, tolerance: float = 0.0) -> Floats:
        """Modified Gram-Schmidt in every cell at once; its R is as accurate as Householder's.

        Each of the first `steps` of `rows` is taken out of the later ones, except where less than
        `tolerance` of its length is left. R[step, row] is at [row, step, cell].
        """
        factors = np.zeros((len(rows), steps, len(self)))
        for at, row in enumerate(rows[:steps]):
            length = np.sqrt(self.sum(row * row))
            if tolerance:
                length[length <= tolerance * np.abs(factors[at]).sum(axis=0)] = 0
            factors[at, at], divisor = length, np.where(length > 0, length, np.inf)
            for later in range(at + 1, len(rows)):
                factors[later, at] = overlap = self.sum(row * rows[later]) / divisor
                rows[later] -= row * self.spread(overlap / divisor)
        return factors

    def orthogonalise(self, rows: Floats, steps: int, tolerance: float = 0.0) -> Floats:
        """`triangles`, after which the first `steps` of `rows` are orthonormal or zero."""
        factors = self.triangles(rows, steps, tolerance)
        for at, length in enumerate(factors.diagonal().T):
            rows[at] *= self.spread(1 / np.where(length > 0, length, np.inf))
        return factors

    def members(self) -> Ints:
        """One row from each cell."""
        rows = np.empty(len(self), np.intp)
        rows[self.of] = np.arange(len(self.of))
        return rows

    def absent(self, sizes: Iterable[int]) -> Iterator[tuple[int, ...]]:
        """The combinations of codes below these `sizes` that are not among the cells, in order."""
        seen = set(zip(*(code.tolist() for code in self.codes), strict=True))
        return (cell for cell in product(*map(range, sizes)) if cell not in seen)


def find_cells(
    codes: Sequence[Ints], sizes: Sequence[int], rows: int, *, in_lanes: bool = False
) -> Cells:
    """Group `rows` rows by their codes, which run below `sizes`.

    Sums `in_lanes` are quicker and more accurate, but each row's cell then costs a pass.
    """
    if not codes or not rows:
        counts = np.array([rows] if rows else [], np.intp)
        empty = tuple(np.zeros(0, np.intp) for _ in codes)
        return Cells(Bins(np.zeros(rows, np.intp), len(counts)), empty, counts)
    grid = prod(sizes)
    if grid >= 2**62:
        head = find_cells(codes[:-1], sizes[:-1], rows)
        both = find_cells([head.of, codes[-1]], [len(head), sizes[-1]], rows)
        leading = (code[both.codes[0]] for code in head.codes)
        return replace(both, codes=(*leading, both.codes[1]))
    key = _key(codes, sizes)
    if grid > 8 * rows + 4096:
        found, bins = _distinct(key, grid)
        return Cells(bins, _digits(found, sizes), bins.counts())
    bins = widened(key, grid, in_lanes=in_lanes)
    filled = bins.counts()
    present = (filled > 0).nonzero()[0]
    places = present if len(present) < grid else None
    if len(present) == rows:
        counts = np.ones(rows, np.intp)
    else:
        counts = (filled if places is None else filled.take(places)).astype(np.intp, copy=False)
    cells = Cells(bins, _digits(present, sizes), counts, places)
    # Empty bins cost every sum something, and renumbering the rows costs one pass.
    renumber = places is not None and (rows < LONG or grid - len(cells) > rows // 4)
    return cells.for_rows(cells.of) if renumber else cells


def renumbered(cells: Cells, codes: Sequence[Ints], sizes: Sequence[int]) -> Cells:
    """The same rows, grouped by new `codes` for each of the cells."""
    key = _key(codes, sizes)
    order = key.argsort()
    if (key[order[1:]] == key[order[:-1]]).any():
        return find_cells([code.take(cells.of) for code in codes], sizes, len(cells.of))
    places = order if cells.places is None else cells.places[order]
    return Cells(cells.bins, tuple(code[order] for code in codes), cells.counts[order], places)


def _distinct(key: Ints, grid: int) -> tuple[Ints, Bins]:
    """The distinct keys in order, and a bin for each.

    Sorting each key with its row in the lowest bits takes a fraction of the time of `argsort`.
    """
    rows, row_bits = len(key), len(key).bit_length()
    if rows < LONG or grid << row_bits >= 2**63:
        found, of = np.unique(key, return_inverse=True)
        return found.astype(np.intp, copy=False), Bins(of, len(found))
    joined, order = np.left_shift(key, row_bits, dtype=np.intp), np.arange(rows)
    joined += order

    def sort(part: slice) -> None:
        joined[part].sort()
        np.bitwise_and(joined[part], (1 << row_bits) - 1, out=order[part])
        joined[part] >>= row_bits

    if rows >= _SHARED_ROWS:
        joined.partition(rows // 2)
        list(in_order(sort, [slice(rows // 2), slice(rows // 2, None)]))
    else:
        sort(slice(None))
    first = np.ones(rows, bool)
    np.not_equal(joined[1:], joined[:-1], out=first[1:])
    again = np.flatnonzero(~first)
    # Of the rows up to the kth repeat, all but k have begun a bin.
    return joined[first], SortedBins(order[first], order[again], again - 1 - np.arange(len(again)))


def _key(codes: Sequence[Ints], sizes: Sequence[int]) -> Ints:
    """Each row's place in the grid of all combinations, in no wider a type than that needs."""
    key = codes[0]
    for at in range(1, len(codes)):
        grid = prod(sizes[: at + 1])
        kind = np.result_type(np.min_scalar_type(grid) if grid < 2**32 else int, key, codes[at])
        key = np.multiply(key, sizes[at], dtype=kind)
        key += codes[at]
    return key


def _digits(key: Ints, sizes: Sequence[int]) -> tuple[Ints, ...]:
    """The codes that `_key` joined."""
    digits = []
    for size in sizes[:0:-1]:
        higher = key // size
        digit = higher * size
        digits.append(np.subtract(key, digit, out=digit))
        key = higher
    return key, *digits[::-1]
