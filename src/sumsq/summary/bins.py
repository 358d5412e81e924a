"""Sums of rows in numbered bins."""

from copy import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sumsq.arrays import Floats, Ints

# From this many rows on, a pass over them costs more than the calls that set it up.
LONG = 1 << 14


@dataclass(frozen=True, eq=False)
class Bins:
    """Row i is in bin `key[i]`, which runs from 0 to below `size`."""

    key: Ints
    size: int

    def add(self, values: Floats) -> Floats:
        """The total of `values` in each bin, added in row order."""
        if len(self.key) < LONG:
            return np.asarray(np.bincount(self.key, values, self.size), float)
        return self._unpacked(np.asarray(values, float))

    def counts(self) -> Ints:
        """The rows in each bin, in a type that may be narrow."""
        rows = len(self.key)
        if rows < LONG:
            return np.bincount(self.key, minlength=self.size)
        return self._unpacked(np.ones(rows, np.min_scalar_type(~rows)))

    def _unpacked(self, values: NDArray[Any]) -> NDArray[Any]:
        """Unpacking a sparse row adds its repeats faster than bincount, and lets threads run."""
        row = copy(_empty_row(self.size))
        # SciPy reads these without checks, so the lengths must agree.
        row.data, row.indices = values.reshape(self.key.shape), self.key
        row.indptr = np.array([0, len(values)])
        return np.asarray(row.toarray()[0])


@lru_cache(maxsize=32)
def _empty_row(size: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((1, size))
