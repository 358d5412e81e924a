"""Cutting a batch into blocks that stay in cache, with unusable rows dropped or refused."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from math import ceil, isfinite, prod

import numpy as np
import polars as pl

from sumsq.algebra import long_sum
from sumsq.arrays import Bools, Floats, Ints
from sumsq.data.labels import Coded, as_whole_numbers
from sumsq.data.source import Batch, Source
from sumsq.errors import DataError
from sumsq.formula.evaluate import domains
from sumsq.formula.terms import term_label
from sumsq.summary.cells import Cells, find_cells, renumbered
from sumsq.summary.ledger import Ledger, tally
from sumsq.summary.recipe import Recipe
from sumsq.words import label, quoted

BLOCK_VALUES = 1 << 19
MOST_BLOCK_ROWS = 1 << 18


@dataclass(frozen=True, slots=True)
class RowBlock:
    """The usable rows of a stretch of the data that starts at row `start`.

    `values` are the recipe's. They may be the user's own arrays, so nothing writes to them.
    `columns` are the recipe's factors and then its tags. `cells` group the rows by the factors, and
    `tags` are the stored codes of the rest.
    """

    recipe: Recipe
    start: int
    kept: Ints | None
    columns: tuple[Coded, ...]
    cells: Cells
    tags: tuple[Ints, ...]
    raw: Mapping[str, Floats]
    values: Sequence[Floats]
    weights: Floats | None
    ledger: Ledger

    def __len__(self) -> int:
        return self.cells.bins.rows

    def matrix(self, origin: Floats | None = None) -> Floats:
        """A new array of the `values` less their `origin`. Its transpose is what LAPACK wants."""
        matrix = np.empty((len(self.values), len(self)))
        for at, value in enumerate(self.values):
            np.subtract(value, 0.0 if origin is None else origin[at], out=matrix[at])
        return matrix

    @property
    def index(self) -> Ints:
        """The 0-based position of each row in the data."""
        return self.start + (np.arange(len(self)) if self.kept is None else self.kept)


class Cutter:
    """Makes the blocks of one batch, which begins at row `offset` of the source."""

    def __init__(self, recipe: Recipe, source: Source, batch: Batch, offset: int) -> None:
        self.recipe = recipe
        self.batch = batch.viewed()
        self.offset = offset
        self.place: Callable[[int], str] = source.place
        self.names = (*recipe.factors, *recipe.tags)
        columns = [batch.coded(name, from_file=source.from_file) for name in self.names]
        # A tag's labels are never shown, so there is no need to ask how they are spelled.
        whole = {*recipe.whole, *set(recipe.tags) - set(recipe.factors)} if source.from_file else ()
        named = zip(self.names, columns, strict=True)
        self.columns = tuple(
            as_whole_numbers(each) if name in whole else each for name, each in named
        )
        self.factors = self.columns[: len(recipe.factors)]
        self.sizes = [len(column.labels) for column in self.factors]
        self.stored = [len(c.labels if c.lookup is None else c.lookup) for c in self.factors]
        # A block must have several rows for each cell, or it reduces nothing.
        grid = prod(self.sizes)
        cached = min(BLOCK_VALUES // max(recipe.width, 1), MOST_BLOCK_ROWS)
        most = 16 * max([cached, *self.sizes])
        longest = max(cached, BLOCK_VALUES // 64, min(8 * grid, most))
        # Blocks of one size, in pairs, leave no thread waiting for another.
        count = 2 * ceil(batch.height / (2 * longest)) if batch.height > longest else 1
        self.size = max(ceil(batch.height / count), 1)

    def block(self, start: int) -> RowBlock:
        """The block that begins at this row of the batch."""
        recipe, rows = self.recipe, min(self.size, self.batch.height - start)
        raw = {name: self.batch.floats(name, start, rows) for name in recipe.numbers}
        codes = [column.codes[start : start + rows] for column in self.columns]
        start += self.offset
        sums = _sums(raw)
        missing = self._missing(raw, sums, codes, start)
        incomplete = np.logical_or.reduce(list(missing.values())) if missing else None
        weightless = self._weightless(raw, incomplete, start)
        dropped = [mask for mask in (incomplete, weightless) if mask is not None]
        kept, labels = None, {}
        if dropped:
            drop = np.logical_or.reduce(dropped)
            kept, labels = np.flatnonzero(~drop), self._labels_at(codes, np.flatnonzero(drop))
            raw = {name: column.take(kept) for name, column in raw.items()}
            codes, sums = [code.take(kept) for code in codes], _sums(raw)
        weights = None if recipe.weights is None else raw[recipe.weights]
        ledger = Ledger(
            rows,
            sums,
            {name: tally(raw[name]) for name in recipe.tallied},
            0.0 if weights is None else float(np.log(weights).sum()),
            {name: _count(mask) for name, mask in missing.items()},
            _count(incomplete),
            _count(weightless),
            labels,
            _sums({name: np.abs(column) for name, column in raw.items()}) if recipe.watched else {},
        )
        count, values = len(self.factors), recipe.values(raw)
        cells = self._cells(codes[:count], rows if kept is None else len(kept))
        tags = tuple(codes[count:])
        block = RowBlock(
            recipe, start, kept, self.columns, cells, tags, raw, values, weights, ledger
        )
        self._check_computed(block)
        return block

    def _cells(self, codes: list[Ints], rows: int) -> Cells:
        """Where combinations are few, it is they and not the rows whose codes are looked up."""
        if not 0 < 64 * prod(self.stored) <= rows or all(c.lookup is None for c in self.factors):
            positions = list(map(Coded.positions, self.factors, codes))
            return find_cells(positions, self.sizes, rows, in_lanes=True)
        cells = find_cells(codes, self.stored, rows, in_lanes=True)
        return renumbered(cells, list(map(Coded.positions, self.factors, cells.codes)), self.sizes)

    def _missing(
        self, raw: Mapping[str, Floats], sums: Mapping[str, float], codes: list[Ints], start: int
    ) -> dict[str, Bools]:
        masks = {}
        for name, column in raw.items():
            if isfinite(sums[name]):
                continue
            if (infinite := np.isinf(column)).any():
                row = int(infinite.argmax())
                raise DataError(
                    f"{quoted(name)} is {column[row]} in {self.place(start + row)}. An infinite "
                    "value cannot be analysed: correct it, or leave it empty to drop the row."
                )
            masks[name] = np.isnan(column)
        for name, coded, code in zip(self.names, self.columns, codes, strict=True):
            if coded.gaps:
                absent = coded.positions(code) < 0
                masks[name] = absent | masks[name] if name in masks else absent
        return {name: mask for name, mask in masks.items() if mask.any()}

    def _weightless(
        self, raw: Mapping[str, Floats], incomplete: Bools | None, start: int
    ) -> Bools | None:
        if self.recipe.weights is None or (weights := raw[self.recipe.weights]).min() > 0:
            return None
        if (negative := weights < 0).any():
            row = int(negative.argmax())
            raise DataError(
                f"The weight {quoted(self.recipe.weights)} is negative ({label(weights[row])}) in "
                f"{self.place(start + row)}. Weights are precisions: use 0 to leave a row out."
            )
        zero: Bools = weights == 0
        return zero if incomplete is None else zero & ~incomplete

    def _labels_at(self, codes: list[Ints], rows: Ints) -> dict[str, pl.Series]:
        labels = {}
        for name, column, code in zip(self.recipe.factors, self.columns, codes, strict=False):
            seen = np.unique(column.positions(code.take(rows)))
            labels[name] = column.labels.gather(seen[seen >= 0])
        return labels

    def _check_computed(self, block: RowBlock) -> None:
        for term, place in self.recipe.computed.items():
            if not (finite := np.isfinite(block.values[place]).all(axis=0)).all():
                row = int(finite.argmin())
                inputs = dict.fromkeys(column for each in term for column in each.columns)
                found = " and ".join(f"{name} is {label(block.raw[name][row])}" for name in inputs)
                needs = "".join(f"{need} " for each in term for need in domains(each.node))
                raise DataError(
                    f"{term_label(term)} has no finite value in {self.place(int(block.index[row]))}"
                    f", where {found}. {needs}Use another transformation, or remove such rows."
                )


def _sums(raw: Mapping[str, Floats]) -> dict[str, float]:
    """Each column's total, which is also the cheapest test for missing and infinite values."""
    with np.errstate(all="ignore"):
        return {name: long_sum(column) for name, column in raw.items()}


def _count(mask: Bools | None) -> int:
    return 0 if mask is None else int(np.count_nonzero(mask))
