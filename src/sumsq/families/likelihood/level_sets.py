"""The combinations of some factors' levels: subjects, visits, or the groups of a random term."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sumsq.arrays import Ints
from sumsq.data.levels import Factor
from sumsq.design.new_rows import NewRows
from sumsq.formula.terms import Term, term_label
from sumsq.summary.cells import Cells, find_cells
from sumsq.summary.dataset import Dataset
from sumsq.words import label, quoted


@dataclass(frozen=True, eq=False)
class LevelSets:
    """The combinations of some `factors` that occur. `cells` groups the dataset's cells by them.

    Visits are `ordered` as their levels are. Subjects are many, and need not be.
    """

    name: str
    factors: tuple[Factor, ...]
    cells: Cells
    ordered: bool

    def __len__(self) -> int:
        return len(self.cells)

    def names(self, chosen: Ints) -> list[str]:
        pairs = zip(self.factors, self.cells.codes, strict=True)
        values = (f.values_at(f.order[c[chosen]] if self.ordered else c[chosen]) for f, c in pairs)
        return [":".join(map(label, each)) for each in zip(*values, strict=True)]

    def quoted(self, one: int) -> str:
        return quoted(self.names(np.array([one]))[0])

    @cached_property
    def _keys(self) -> list[Ints]:
        """For each factor, the sorted pairs of a place among the keys before, and its own code."""
        keys, place = list[Ints](), np.zeros(len(self), np.intp)
        for factor, codes in zip(self.factors, self.cells.codes, strict=True):
            distinct, place = np.unique(place * len(factor) + codes, return_inverse=True)
            keys.append(distinct)
        return keys

    def of_new(self, new: NewRows) -> Ints:
        """Each new row's combination, or -1 for one that the fit never saw."""
        place = np.zeros(len(new), np.intp)
        for factor, keys in zip(self.factors, self._keys, strict=True):
            codes = factor.rank[new.known(factor)] if self.ordered else new.codes[factor.column]
            key = np.where(codes >= 0, place * len(factor) + codes, -1)
            place = keys[:-1].searchsorted(key)
            place[keys[place] != key] = -1
        return place


def level_sets(dataset: Dataset, term: Term, *, ordered: bool = False) -> LevelSets:
    """Those of a term's factors."""
    places = [dataset.position(each.columns[0]) for each in term]
    factors = tuple(dataset.factors[place] for place in places)
    codes = [dataset.level_codes(at) if ordered else dataset.summary.codes[at] for at in places]
    cells = find_cells(codes, list(map(len, factors)), len(dataset.summary))
    return LevelSets(term_label(term), factors, cells, ordered)
