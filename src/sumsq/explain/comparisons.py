"""The two models behind each classical F, found by fitting them afresh.

A row's hypothesis is always a constraint on the complete model. Often its sum of squares is also
the difference between two formulas, and then both are fitted. Either way the working takes no
number from the table that it explains.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from sumsq.design.solve import response_means
from sumsq.errors import LimitError
from sumsq.explain.wording import written
from sumsq.formula.terms import Term, term_label
from sumsq.inference.testing import drop
from sumsq.seam.capabilities import IndependentRows

# Multiplications in one refit, beyond which it would keep the reader waiting.
_MOST_WORK = 1e9
# The share of a residual SS that rounding may have changed.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Fitted:
    """A model's residual SS and rank. One defined by a constraint has no `formula`."""

    formula: str | None
    ss: float
    rank: int


@dataclass(frozen=True)
class ModelComparison:
    """The numerator of F compares `smaller` with `larger`; `complete` gives the error.

    `ss` is the difference in their residual SS.
    """

    smaller: Fitted
    larger: Fitted
    complete: Fitted
    ss: float
    n: int

    @property
    def df(self) -> int:
        return self.larger.rank - self.smaller.rank

    @property
    def df_error(self) -> int:
        return self.n - self.complete.rank

    @property
    def f(self) -> float:
        if not self.df or not self.complete.ss:
            return math.inf if self.ss else math.nan
        return (self.ss / self.df) / (self.complete.ss / self.df_error)


@dataclass(frozen=True, eq=False)
class Comparer:
    """Makes the comparisons of one table, fitting each formula once."""

    model: IndependentRows
    type: int
    point: Mapping[str, float]
    _fits: dict[tuple[Term, ...], Fitted] = field(default_factory=dict)

    def compare(self, term: str, *, named: bool = True) -> ModelComparison:
        """Two formulas, if they are to be `named` and make the term's test; else the constraint."""
        constrained, formulas = self._constrained(term), self._formulas(term)
        if constrained is None:
            return self._between(formulas)
        if not (named and self._affordable):
            return constrained
        try:
            found = self._between(formulas)
        except LimitError:
            return constrained
        # Without its margins, a term's Type III hypothesis need not be that it can be dropped.
        noise = _ROUNDING * found.smaller.ss
        if found.df != constrained.df or abs(found.ss - constrained.ss) > noise:
            return constrained
        # Subtracting two nearly equal sums leaves fewer digits than the constraint does.
        return replace(found, ss=constrained.ss)

    def _constrained(self, term: str) -> ModelComparison | None:
        """The complete model, with and without the term's hypothesis imposed."""
        if term not in self._costs:
            return None
        complete, (df, ss) = self._fitted(self._terms), self._costs[term]
        restricted = Fitted(None, complete.ss + ss, complete.rank - df)
        return ModelComparison(restricted, complete, complete, ss, self.model.dataset.n)

    def _between(self, formulas: tuple[tuple[Term, ...], tuple[Term, ...]]) -> ModelComparison:
        smaller, larger = map(self._fitted, formulas)
        ss = drop(smaller.ss, larger.ss)
        return ModelComparison(smaller, larger, self._fitted(self._terms), ss, self.model.dataset.n)

    @cached_property
    def _costs(self) -> dict[str, tuple[int, float]]:
        return self.model.constrained(self.type, self.point)

    @property
    def _terms(self) -> tuple[Term, ...]:
        return self.model.dataset.formula.fixed.terms

    @property
    def _affordable(self) -> bool:
        summary = self.model.dataset.summary
        rows = len(summary) + summary.scatter.shape[1]
        return bool(rows * self.model.design.width**2 <= _MOST_WORK)

    def _formulas(self, name: str) -> tuple[tuple[Term, ...], tuple[Term, ...]]:
        """The terms of the smaller and the larger model."""
        terms = self._terms
        at = list(map(term_label, terms)).index(name)
        if self.type == 1:
            return terms[:at], terms[: at + 1]
        larger = tuple(each for each in terms if not set(each) > set(terms[at]))
        larger = terms if self.type == 3 else larger
        return tuple(each for each in larger if each != terms[at]), larger

    def _fitted(self, terms: tuple[Term, ...]) -> Fitted:
        if terms not in self._fits:
            formula = written(self.model.dataset.formula, terms, self.model.design.layout.constant)
            self._fits[terms] = Fitted(formula, *self._refit(terms))
        return self._fits[terms]

    def _refit(self, terms: tuple[Term, ...]) -> tuple[float, int]:
        dataset, constant = self.model.dataset, self.model.design.layout.constant
        if terms == self._terms:
            return self.model.ss_error, self.model.rank
        if not terms and not constant:
            mean = float(response_means(dataset)[-1])
            return float(dataset.variation[-1]) ** 2 + mean**2 * dataset.weight, 0
        fit = self.model.submodel(terms, intercept=constant)
        return fit.ss_error, fit.rank
