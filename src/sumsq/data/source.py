"""What the engine asks of any data: its column names, and its rows in batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsq.arrays import Floats
from sumsq.data.labels import Coded, encode, tidied

Numbers = pl.Series | NDArray[Any]


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of the columns that were asked for, each cast by its role.

    `numbers` have a numeric or boolean dtype, with null or NaN where missing. `labels` have any
    scalar dtype; an Enum declares the order of its levels. `coders` stand in for `encode`.
    """

    numbers: Mapping[str, Numbers]
    labels: Mapping[str, pl.Series | Coded]
    height: int
    coders: Mapping[str, Callable[[pl.Series], Coded]] = field(default_factory=dict)

    def floats(self, name: str, start: int, rows: int) -> Floats:
        """Some rows of a numeric column, with NaN where missing. They are not to be written to."""
        column = self.numbers[name]
        if isinstance(column, np.ndarray):
            return np.asarray(column[start : start + rows], float)
        piece = column.slice(start, rows)
        return (piece if isinstance(piece.dtype, pl.Float64) else piece.cast(pl.Float64)).to_numpy()

    def coded(self, name: str, *, from_file: bool) -> Coded:
        """A column of labels as codes."""
        column = self.labels[name]
        coded = column if isinstance(column, Coded) else self.coders.get(name, encode)(column)
        return tidied(coded, from_file=from_file)


class Source(Protocol):
    """A table that can be read more than once. It pickles, and holds no open file."""

    @property
    def names(self) -> Sequence[str]:
        """The column names in order. A name may repeat; using such a column is an error."""

    @property
    def from_file(self) -> bool:
        """Whether text labels are as typed, and so are to be trimmed, with `NA` as missing."""

    def is_numeric(self, name: str) -> bool:
        """Whether the column is a slope when the formula does not say."""

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        """All rows, cut in the same places on every call. A name may be in both lists."""

    def place(self, row: int) -> str:
        """Where a user finds the row with this 0-based index, such as 'line 12' or 'row 11'."""
