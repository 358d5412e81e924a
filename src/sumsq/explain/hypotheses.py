"""What each row of the table tests, in words and on the cell means.

The familiar sentences ("the means are equal, averaged over...") describe Type III hypotheses with
nothing aliased. A row gets one only when its own hypothesis is found to be that one.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sumsq.algebra import orthonormal
from sumsq.arrays import Floats
from sumsq.design.reference import covariates
from sumsq.design.working import Design
from sumsq.explain.cell_means import DesignCells, cell_weights, equal_sides
from sumsq.explain.document import Block, equation
from sumsq.explain.meanings import entangled
from sumsq.formula.terms import members
from sumsq.inference.hypotheses import term_hypotheses
from sumsq.inference.terms import TermTest
from sumsq.models.estimates import Stratum
from sumsq.words import counted, listing

_MOST_EQUATIONS = 3
_MOST_MEANS = 16


@dataclass(frozen=True, eq=False)
class Hypotheses:
    """Those of one stratum. `by_counts` says that its estimates are plain least squares."""

    stratum: Stratum
    type: int
    point: Mapping[str, float]
    by_counts: bool

    @property
    def design(self) -> Design:
        return self.stratum.estimates.design

    @cached_property
    def matrices(self) -> dict[str, Floats]:
        """Each term's weights on the working coefficients."""
        return self._matrices(self.type)

    @cached_property
    def _type_three(self) -> dict[str, Floats]:
        return self.matrices if self.type == 3 else self._matrices(3)

    def _matrices(self, type: int) -> dict[str, Floats]:
        found = term_hypotheses(self.stratum.estimates, type, self.point)
        return dict(zip(self.design.labels, found, strict=True))

    def describe(self, row: TermTest) -> Iterator[Block]:
        """The null hypothesis of a row that has something to test."""
        if self.stratum.absorbed:
            yield f"Null hypothesis: {self._with_absorbed(row)}"
            return
        familiar = self._familiar(row.term)
        yield f"Null hypothesis: {familiar or self._general(row.term)}"
        yield from self._on_cells(row.term, weighted=not familiar and self.type < 3)

    def _mask(self, name: str) -> int:
        return self.design.layout.terms[self.design.labels.index(name)]

    def _around(self, term: int) -> list[int]:
        """The terms that contain this one."""
        return [each for each in self.design.layout.terms if each & term == term != each]

    def _with_absorbed(self, row: TermTest) -> str:
        if self.design.labels or not self.stratum.absorbed:
            familiar = self.type > 1 and row.term in self.matrices and self._familiar(row.term)
            return familiar or self._general(row.term)
        return (
            f"the mean of {self.design.dataset.response} is the same at every level of {row.term}."
        )

    def _general(self, name: str) -> str:
        around = self._around(self._mask(name)) if name in self.design.labels else []
        if self.type == 1:
            return (
                f"{name} adds nothing to the model of the terms before it, ignoring any later ones."
            )
        if not around:
            return f"{name} adds nothing to the rest of the model."
        labels = dict(zip(self.design.layout.terms, self.design.labels, strict=True))
        outer = listing(labels[each] for each in around)
        if self.type == 2:
            return f"leaving out {outer}, {name} adds nothing to the rest of the model."
        return (
            f"the Type III contrasts of {name} that these data can estimate are all 0, with "
            f"{outer} still in the model."
        )

    def _familiar(self, name: str) -> str | None:
        """The usual sentence, if it is true of this row."""
        design, term = self.design, self._mask(name)
        around = self._around(term)
        if not all(map(self._has_margins, [term, *around])) or not self._is_type_three(name):
            return None
        if term & entangled(design):
            if around or term & design.layout.factors:
                return None
            count = len(self.matrices[name])
            what = "coefficient of {} is" if count == 1 else "coefficients of {} are all"
            return f"the {what.format(name)} 0."
        crossed = int(np.bitwise_or.reduce([term, *around], dtype=object))
        others = self.stratum.absorbed or crossed.bit_count() < len(design.variables)
        parts = [_claim(design, term), *self._conditions(crossed & ~term)]
        return (
            ", ".join([*parts, *(["with the other predictors held fixed"] if others else [])]) + "."
        )

    def _has_margins(self, term: int) -> bool:
        terms = self.design.layout.terms
        return all(term ^ 1 << at in (0, *terms) for at in members(term))

    def _is_type_three(self, name: str) -> bool:
        """Whether the row tests the Type III hypothesis that it would have with no aliasing."""
        own = self.design.layout.effects[self._mask(name)]
        tested, whole = self.matrices[name], self._type_three[name]
        if not len(tested) == len(whole) == own.stop - own.start:
            return False
        basis = orthonormal(whole.T)[0]
        if self.stratum.estimates.null.size and np.abs(np.delete(basis, own, 0)).sum() > 1e-8:
            return False
        return bool(np.abs(tested - tested @ basis @ basis.T).max() <= 1e-9 * np.abs(tested).max())

    def _conditions(self, crossed: int) -> Iterator[str]:
        design = self.design
        if factors := members(crossed & design.layout.factors):
            names = listing(design.variables[at].label for at in factors)
            yield f"averaging equally over the levels of {names}"
        numeric = (design.variables[at] for at in members(crossed & ~design.layout.factors))
        if columns := dict.fromkeys(column for each in numeric for column in each.columns):
            spelled = covariates(design)
            yield "at " + listing(f"{spelled[c]} = {self.point[c]:.6g} (its mean)" for c in columns)

    def _on_cells(self, name: str, *, weighted: bool) -> Iterator[Block]:
        design, cells = self.design, DesignCells.of(self.design)
        weights = cell_weights(cells, self._mask(name), self.matrices[name])
        if weights is not None and np.count_nonzero(weights, axis=1).max() <= _MOST_MEANS:
            factors = ", ".join(factor.name for factor in design.factors.values())
            yield f"With μ[{factors}] for the true mean of a cell, that is"
            yield from _equations(equal_sides(cells, weights))
        if weighted and design.factors:
            yield self._weighting

    @property
    def _weighting(self) -> str:
        if not self.by_counts:
            return (
                "How this hypothesis weights the cells can depend on the estimated covariance, "
                "and so on the data. Type III's does not."
            )
        sizes = "total weights" if self.design.dataset.recipe.weights else "counts"
        return (
            f"How this hypothesis weights the cells can depend on their {sizes}, so it may change "
            "with the sample. Type III's does not."
        )


def _equations(equations: list[list[str]]) -> Iterator[Block]:
    if len(equations) == 1 and len(sides := equations[0]) > 2 * _MOST_EQUATIONS:
        yield equation(*sides[:_MOST_EQUATIONS], "...", sides[-1])
        return
    yield from (equation(*sides) for sides in equations[:_MOST_EQUATIONS])
    if len(equations) > _MOST_EQUATIONS:
        yield f"and {counted(len(equations) - _MOST_EQUATIONS, 'more equation')}."


def _claim(design: Design, term: int) -> str:
    """That a term's own contrasts are zero."""
    response, factors = design.dataset.response, design.layout.factors
    order = members(term & ~factors) + members(term & factors)
    *inner, last = (design.variables[at].label for at in order)
    same = f"the same at every {'level' if factors >> order[-1] & 1 else 'value'} of {last}"
    if not inner:
        slope = f"the slope of {response} on {last} is 0"
        return f"the mean of {response} is {same}" if term & factors else slope
    if len(inner) > 1:
        return f"the interaction of {listing(inner, most=len(inner))} is {same}"
    if term & ~factors:
        return f"the slope of {response} on {inner[0]} is {same}"
    return f"the differences in mean {response} between the levels of {inner[0]} are {same}"
