"""Rows to predict for, read with the levels and transformations that the fit learned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor
from sumsq.data.loaded import load
from sumsq.data.names import find_column, folded
from sumsq.data.recoded import Recoded
from sumsq.data.source import Source
from sumsq.design.reference import covariates
from sumsq.design.working import Design
from sumsq.errors import DataError
from sumsq.summary.dataset import Dataset
from sumsq.words import listing, quoted


@dataclass(frozen=True, eq=False)
class NewRows:
    """The complete rows, at `index` among `height`. A code of -1 is a level the fit never saw.

    `codes` index each factor's `labels`; `unseen` has an example of such a level. `offset` is the
    formula's, or zero.
    """

    index: Ints
    height: int
    codes: Mapping[str, Ints]
    unseen: Mapping[str, object]
    basis: Floats
    weights: Floats
    weighted: bool
    offset: Floats

    def __len__(self) -> int:
        return len(self.index)

    def __getitem__(self, piece: slice) -> "NewRows":
        codes = {name: code[piece] for name, code in self.codes.items()}
        rest = self.unseen, self.basis[:, piece], self.weights[piece], self.weighted
        return NewRows(self.index[piece], self.height, codes, *rest, self.offset[piece])

    def known(self, factor: Factor) -> Ints:
        """The codes of a fixed factor, of which the fit must have seen every level."""
        if factor.column in self.unseen:
            raise DataError(
                f"{quoted(self.unseen[factor.column])} is not a level of {quoted(factor.name)} in "
                f"the fitted data, whose levels are {listing(map(quoted, factor.levels), most=20)}."
            )
        return self.codes[factor.column]

    def encoded(self, design: Design) -> Floats:
        """The design's columns, as rows."""
        codes = {at: factor.rank[self.known(factor)] for at, factor in design.factors.items()}
        return design.encode(codes, self.basis)


def read_new(dataset: Dataset, source: Source, needs: Sequence[Design | Factor]) -> NewRows:
    """Read the columns that these designs and factors use, and the weights if they are there.

    A row that cannot be predicted is refused, unless the `source` is the dataset's own. Then the
    fit dropped it, and it is left out again.
    """
    fitted = source is dataset.source
    designs = [each for each in needs if isinstance(each, Design)]
    factors = {each.column: each for each in needs if isinstance(each, Factor)}
    factors.update((each.column, each) for design in designs for each in design.factors.values())
    used = [column for design in designs for column in covariates(design)]
    offset, weights = dataset.formula.offset, dataset.recipe.weights
    used += offset.columns if offset else []
    if weights and folded(weights) in map(folded, source.names):
        used.append(weights)
    found = {column: find_column(column, source.names) for column in (*used, *factors)}
    if isinstance(dataset.source, Recoded) and not fitted:
        source = Recoded.of(source, dataset.source.changes)
    loaded = load(source, list({found[c]: None for c in used}), [found[c] for c in factors])
    raw = {name: np.full(loaded.height, mean) for name, mean in dataset.raw_means().items()}
    raw.update((column, loaded.numbers[found[column]]) for column in used)
    coded = {column: loaded.labels[found[column]] for column in factors}
    own = {column: each.take(0, loaded.height) for column, each in coded.items()}
    codes = {c: np.append(f.codes_of(coded[c].labels), -1)[own[c]] for c, f in factors.items()}
    complete = np.ones(loaded.height, bool)
    for present in (*(~np.isnan(raw[column]) for column in used), *(c >= 0 for c in own.values())):
        complete &= present
    basis, shift = designs[0].basis(raw, loaded.height), dataset.offset(raw, loaded.height)
    precisions = raw[weights] if weights in used else np.ones(loaded.height)
    usable = np.isfinite(basis).all(axis=0) & np.isfinite(shift) & (precisions >= 0)
    if fitted:
        for column in factors.keys() - _only_groups(dataset):
            usable &= codes[column] >= 0
    elif (faulty := complete & ~usable).any():
        raise DataError(
            f"The formula has no finite value, or the weight is negative, in "
            f"{source.place(int(faulty.argmax()))} of the new data. Correct or remove it."
        )
    index = np.flatnonzero(complete & usable)
    codes = {column: code[index] for column, code in codes.items()}
    unseen = {
        column: coded[column].labels[int(own[column][index[code.argmin()]])]
        for column, code in codes.items()
        if (code < 0).any()
    }
    precisions = np.where(precisions, precisions, np.nan)[index]
    rest = basis.take(index, axis=1), precisions, weights in used, shift[index]
    return NewRows(index, loaded.height, codes, unseen, *rest)


def _only_groups(dataset: Dataset) -> set[str | None]:
    """The factors that may have new levels, which then have no random effect of their own."""
    formula = dataset.formula
    groups = [*formula.groups, *(term.group for term in formula.random)]
    others = [formula.fixed, *(term.effects for term in formula.random)]
    needed = {*dataset.recipe.apart, *(each.column for terms in others for each in terms.variables)}
    return {each.column for group in groups for each in group} - needed
