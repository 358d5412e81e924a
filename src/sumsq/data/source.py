"""What the engine asks of any data: its column names, and its rows in batches."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from sumsq.arrays import Floats
from sumsq.data.about import About
from sumsq.data.labels import Coded, encode, tidied
from sumsq.notes import Note

Numbers = pl.Series | NDArray[Any]


def row_number(row: int) -> str:
    """A 0-based row as people count it."""
    return f"row {row + 1}"


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of the columns that were asked for, each cast by its role.

    `numbers` have a numeric or boolean dtype, with null or NaN where missing. `labels` have any
    scalar dtype; an Enum declares the order of its levels. Text labels are missing where they
    are blank or one of `missing`.
    """

    numbers: Mapping[str, Numbers]
    labels: Mapping[str, pl.Series | Coded]
    height: int
    missing: frozenset[str] = frozenset()

    def floats(self, name: str, start: int, rows: int) -> Floats:
        """Some rows of a numeric column, with NaN where missing. They are not to be written to."""
        column = self.numbers[name]
        if isinstance(column, np.ndarray):
            return np.asarray(column[start : start + rows], float)
        return column.slice(start, rows).cast(pl.Float64).to_numpy()

    def viewed(self) -> "Batch":
        """The batch with arrays for the numbers that need no copy, which are quicker to slice."""
        views = {
            name: column.to_numpy()
            for name, column in self.numbers.items()
            if isinstance(column, pl.Series)
            and column.dtype == pl.Float64
            and column.n_chunks() == 1
            and not column.has_nulls()
        }
        return replace(self, numbers={**self.numbers, **views})

    def coded(self, name: str, *, from_file: bool) -> Coded:
        """A column of labels as codes."""
        column = self.labels[name]
        coded = column if isinstance(column, Coded) else encode(column)
        return tidied(coded, self.missing, trim=from_file)


@dataclass(frozen=True, eq=False, kw_only=True)
class Source:
    """A table that can be read more than once. It pickles, and holds no open file.

    Text that is `from_file` is as typed, and so is trimmed. `about` is what a file says of it.
    """

    from_file: bool = False
    about: About | None = None
    locate: Callable[[int], str] = row_number

    @property
    def names(self) -> Sequence[str]:
        """The column names in order. A name may repeat; using such a column is an error."""
        raise NotImplementedError

    @property
    def notes(self) -> list[Note]:
        """How a file was understood. A pass may add to them."""
        return list(self.about.notes.values()) if self.about else []

    @property
    def variable_labels(self) -> Mapping[str, str]:
        """The descriptions that an SPSS, Stata or SAS file gives its columns."""
        return self.about.variable_labels if self.about else {}

    def is_numeric(self, name: str) -> bool:
        """Whether the column is a slope when the formula does not say."""
        raise NotImplementedError

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        """All rows, cut in the same places on every call. A name may be in both lists."""
        raise NotImplementedError

    def whole(self) -> pl.DataFrame:
        """Every column, when no formula says what they are for."""
        raise NotImplementedError

    def matrix(self, names: Sequence[str]) -> Floats | None:
        """Many columns at once, as rows, if they are plain numbers in memory."""
        return None

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        """`read` for an analysis, which refuses what a file holds in place of data."""
        found = self.read(numbers, labels)
        return self.about.screened(found, numbers, labels, self.place) if self.about else found

    def place(self, row: int) -> str:
        """Where a user finds the row with this 0-based index, such as 'line 12' or 'row 11'."""
        return self.locate(row)
