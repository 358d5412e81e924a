"""What the engine asks of any data: its column names, and its rows in batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import polars as pl


@dataclass(frozen=True, slots=True)
class Batch:
    """Consecutive rows of the columns that were asked for, each cast by its role.

    `numbers` have a numeric or boolean dtype, with null or NaN where missing. `labels` have any
    scalar dtype; an Enum declares the order of its levels.
    """

    numbers: dict[str, pl.Series]
    labels: dict[str, pl.Series]
    height: int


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
