"""The cells of a text file or a worksheet, before anything is known of the table in them."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from sumsq.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class CellGrid:
    """Trimmed `cells`, in rows that were typed with `widths` fields, from `first` to `last` line.

    `stored` has a worksheet's true numbers, which no decimal mark affects; for text it has no
    columns. The sheet has `left` more columns before the first.
    """

    cells: NDArray[np.object_]
    stored: Floats
    widths: Ints
    first: Ints
    last: Ints
    left: int = 0

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, rows: Any) -> "CellGrid":
        lines = self.first[rows], self.last[rows]
        return CellGrid(self.cells[rows], self.stored[rows], self.widths[rows], *lines, self.left)

    def row(self, at: int) -> list[str]:
        return cast("list[str]", self.cells[at, : self.widths[at]].tolist())

    def column(self, at: int) -> list[str]:
        return cast("list[str]", self.cells[:, at].tolist())

    @cached_property
    def filled(self) -> Bools:
        return self.cells.astype(bool)

    @cached_property
    def gaps(self) -> Bools:
        """Whether blank rows, or ones that were left out, set each row apart from the one above.

        Those that lie between all the rows, as in a double-spaced table, do not.
        """
        if len(self) < 2:
            return np.zeros(len(self), bool)
        spacing = self.first[1:] - self.last[:-1]
        return np.append(False, spacing > spacing.min())

    def only(self, kept: Bools | np.bool_) -> "CellGrid":
        return self if kept.all() else self[kept]

    def without_blanks(self) -> "CellGrid":
        kept = self.cells[:, :1].astype(bool).sum(axis=1) > 0
        kept[~kept] = self.cells[~kept].astype(bool).any(axis=1)
        return self.only(kept)

    def cropped(self, top: int, bottom: int, left: int, right: int) -> "CellGrid":
        """The cells within these 1-based bounds, from the first column that has any."""
        rows = self.only((top <= self.first) & (self.first <= bottom))
        used = np.flatnonzero(rows.filled[:, left - 1 : right].any(axis=0)).tolist()
        left += min(used, default=0) - 1
        cells, stored = rows.cells[:, left:right], rows.stored[:, left:right]
        widths = np.full(len(rows), cells.shape[1])
        return replace(rows, cells=cells, stored=stored, widths=widths, left=left).without_blanks()

    def address(self, line: int, column: int) -> str:
        """'D2' for a 1-based line and a column of the grid."""
        from xlsxwriter.utility import xl_col_to_name

        return f"{xl_col_to_name(self.left + column)}{line}"
