"""The named columns of a typed table, and what its first rows say about them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from sumsq.data.files.header import Row
from sumsq.data.names import find_column
from sumsq.data.numbers import are_padded_ids, is_amount, is_missing, is_number, mark_shown

# Past this many different amounts such as `$4.20`, a column is not a set of labels.
_MOST_AMOUNT_LABELS = 12


@dataclass(frozen=True)
class Columns:
    """`positions` gives the cell that each name heads; `sample` is the first rows of data."""

    names: tuple[str, ...]
    positions: tuple[int, ...]
    sample: Sequence[Row]
    missing: tuple[str, ...]

    @classmethod
    def under(
        cls, header: Sequence[str], sample: Sequence[Row], missing: tuple[str, ...]
    ) -> "Columns":
        """The columns under `header`. One without a name is kept unless it only counts rows."""
        named = {
            position: " ".join(name.split("\n")) or f"column_{position + 1}"
            for position, name in enumerate(header)
            if name or not _is_padding(_cells(sample, position))
        }
        return cls(tuple(named.values()), tuple(named), sample, missing)

    def position(self, name: str) -> int:
        """Which cell of a row holds this column."""
        if (known := self._unique_positions.get(name)) is not None:
            return known
        return self.positions[self.names.index(find_column(name, self.names))]

    def is_wholly_numeric(self, position: int) -> bool:
        """Whether it has numbers and no other text."""
        values = self.values(position)
        return bool(values) and all(map(is_number, values))

    def first_mark(self, position: int) -> str | None:
        """The decimal mark that the first values show."""
        cells = _cells(self.sample[:50], position)
        return mark_shown(cell for cell in cells if cell not in self.missing)

    @cached_property
    def marks_shown(self) -> frozenset[str]:
        """The decimal marks that the columns of numbers use."""
        numeric = filter(self.is_wholly_numeric, self.positions)
        return frozenset(filter(None, (mark_shown(self.values(p)) for p in numeric)))

    @cached_property
    def _unique_positions(self) -> dict[str, int | None]:
        positions: dict[str, int | None] = {}
        for name, position in zip(self.names, self.positions, strict=True):
            positions[name] = None if name in positions else position
        return positions

    def values(self, position: int) -> list[str]:
        """The sample's values in a column."""
        return self.present(_cells(self.sample, position))

    def present(self, cells: Iterable[str]) -> list[str]:
        """The cells that are not missing."""
        return [cell for cell in cells if not is_missing(cell) and cell not in self.missing]


def mostly_numbers(values: Sequence[str]) -> bool:
    """Whether most values are numbers, so that the others are mistakes rather than labels."""
    # The first half usually settles it, which counts in a wide table.
    half = values[: len(values) // 2 + 1]
    if half and all(map(is_number, half)) and not all(map(str.isdigit, half)):
        return True
    numbers = list(filter(is_number, values))
    if 2 * len(numbers) > len(values):
        return not are_padded_ids(numbers)
    return len(set(filter(is_amount, set(values)))) > _MOST_AMOUNT_LABELS


def _cells(rows: Sequence[Row], position: int) -> list[str]:
    return [row.cells[position] for row in rows if position < len(row.cells)]


def _is_padding(cells: Sequence[str]) -> bool:
    """Whether an unnamed column is empty, or is the row numbers that R and pandas write."""
    if not any(cells):
        return True
    counting = all(cell.isascii() and cell.isdigit() and len(cell) < 19 for cell in cells)
    return counting and [int(cell) for cell in cells] == sorted({int(cell) for cell in cells})
