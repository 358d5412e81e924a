"""Sums of rows in numbered bins."""

from copy import copy
from typing import Any

import numpy as np

from sumsq.arrays import Floats, Ints

# From this many rows on, a pass over them costs more than the calls that set it up.
LONG = 1 << 14


class Bins:
    """Row i is in bin `key[i]`, which must be below `size`."""

    def __init__(self, key: Ints, size: int) -> None:
        self.key, self.size = key.astype(np.intp, copy=False), size
        self._row: Any = None

    def add(self, values: Floats) -> Floats:
        """The total of `values` in each bin, added in row order."""
        return np.asarray(self._totals(values), float)

    def counts(self) -> Ints:
        """The rows in each bin, in a type that may be narrow."""
        rows = len(self.key)
        counts: Ints = self._totals(
            np.ones(rows, np.min_scalar_type(~rows)) if rows >= LONG else None
        )
        return counts

    def _totals(self, values: Floats | Ints | None) -> Any:
        key = self.key
        if len(key) < LONG:
            return np.bincount(key, values, self.size)
        if self._row is None:
            from scipy.sparse import csr_array

            self._row = csr_array((key, key, np.array([0, len(key)])), shape=(1, self.size))
        # Unpacking a sparse row adds its repeats, at twice bincount's speed, and lets threads run.
        row = copy(self._row)
        row.data = values
        return row.toarray()[0]
