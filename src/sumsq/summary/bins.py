"""Sums of rows in numbered bins."""

from copy import copy
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sumsq.arrays import Floats, Ints

# From this many rows on, a pass over them costs more than the calls that set it up.
LONG = 1 << 14
# A prime, so that levels which come round in a cycle still meet every lane.
_MOST_LANES = 61
# With fewer lanes than this, the rows must be centred: some bin's mean is usually too far from the
# origin for its sum of squares to be corrected.
MANY_LANES = 25
# With fewer rows than this for each, lanes cost more to add up than they save.
_LANE_ROWS = 128


class Bins:
    """Row i is in bin `key[i] % size`, and in lane `key[i] // size`, which may have been `checked`.

    Each lane of a bin has its own running sum. Rows that take the lanes in turn do not wait for one
    another's additions, and their sums drift `lanes` times less.
    """

    def __init__(self, key: Ints, size: int, lanes: int = 1, *, checked: bool = False) -> None:
        self.key, self.rows, self.size, self.lanes = key, len(key), size, lanes
        if self.rows >= LONG and not checked:
            _check(key, size * lanes)

    def take(self, values: NDArray[Any]) -> NDArray[Any]:
        """Each row's entry of `values`, which have one for each bin."""
        self.key = key = self.key.astype(np.intp, copy=False)
        # Every key is in range, and this mode is the quickest.
        laned = np.tile(values, self.lanes) if self.lanes > 1 else values
        return laned.take(key, axis=-1, mode="wrap")

    def add(self, values: Floats) -> Floats:
        """The total of `values` in each bin."""
        if self.rows < LONG:
            np.add.at(totals := np.zeros(self.size), self.key, values)
            return totals
        return self._unpacked(np.asarray(values, float))

    def counts(self) -> Ints:
        """The rows in each bin, in a type that may be narrow."""
        if self.rows < LONG:
            return np.bincount(self.key, minlength=self.size)
        # One lane's counts are handed on as they are, but several are widened when they are added.
        most = self.rows // self.lanes + 1 if self.lanes > 1 else max(self.rows, 2**15)
        return self._unpacked(np.ones(self.rows, np.min_scalar_type(-most - 1)))

    def _unpacked(self, values: NDArray[Any]) -> NDArray[Any]:
        """Unpacking a sparse row adds its repeats faster than bincount, and lets threads run.

        SciPy's constructor would copy the keys, and it trusts those that are set afterwards.
        """
        key, row = self.key, copy(_empty_row(self.size * self.lanes))
        row.indices, row.indptr = key, np.array([0, self.rows], key.dtype)
        row.data = values.reshape(self.rows)
        sums = row.toarray().reshape(self.lanes, self.size)
        return np.asarray(sums[0] if self.lanes == 1 else sums.sum(axis=0))


class SortedBins(Bins):
    """Bin b has the row `firsts[b]`. The other rows, the `repeats`, are in the `repeated` bins."""

    def __init__(self, firsts: Ints, repeats: Ints, repeated: Ints) -> None:
        self.firsts, self.repeats, self.repeated = firsts, repeats, repeated
        self.rows, self.size, self.lanes = len(firsts) + len(repeats), len(firsts), 1

    @cached_property
    def key(self) -> Ints:  # type: ignore[override]
        key = np.empty(self.rows, np.intp)
        key[self.firsts], key[self.repeats] = np.arange(self.size), self.repeated
        return key

    def add(self, values: Floats) -> Floats:
        if len(self.repeats) > self.size:
            return super().add(values)
        totals = np.asarray(values, float).take(self.firsts, mode="wrap")
        np.add.at(totals, self.repeated, values.take(self.repeats))
        return totals

    def counts(self) -> Ints:
        counts = np.bincount(self.repeated, minlength=self.size)
        counts += 1
        return counts


def widened(key: Ints, size: int, *, in_lanes: bool) -> Bins:
    """The bins of keys that may be narrow, and so are quicker to work on before widening."""
    rows, lanes = len(key), 1
    if rows >= LONG:
        _check(key, size)
        lanes = min(max(rows // (_LANE_ROWS * size), 1), _MOST_LANES) if in_lanes else 1
    if lanes > 1:
        key = key + _lane_starts(rows, size, lanes)
    # Rows in many lanes may only ever be summed, which keys of half the size do sooner.
    kind = np.int32 if lanes >= MANY_LANES and rows < 2**31 else np.intp
    return Bins(key.astype(kind, copy=False), size, lanes, checked=True)


@lru_cache(maxsize=4)
def _lane_starts(rows: int, size: int, lanes: int) -> Ints:
    starts = np.arange(0, size * lanes, size, dtype=np.min_scalar_type(size * lanes))
    return np.tile(starts, rows // lanes + 1)[:rows]


def _check(key: Ints, size: int) -> None:
    if (key.dtype.kind == "i" and key.min() < 0) or key.max() >= size:
        raise ValueError(f"A key lies outside the {size} bins.")


@lru_cache(maxsize=32)
def _empty_row(size: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((1, size))
