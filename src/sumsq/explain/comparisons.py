"""The two models behind each classical F, found by fitting them afresh.

A row's hypothesis is always a constraint on the complete model. Often its sum of squares is also
the difference between two formulas, and then both are fitted, so the working owes nothing to the
table that it explains.
"""

import math
from dataclasses import dataclass, field, replace

from sumsq.errors import LimitError
from sumsq.explain.wording import written
from sumsq.formula.terms import Term, term_label
from sumsq.inference.terms import TermTest
from sumsq.models.linear import LinearModel, fit_linear
from sumsq.models.solve import response_means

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
class Comparison:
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

    model: LinearModel
    type: int
    _fits: dict[tuple[Term, ...], Fitted] = field(default_factory=dict)

    def constrained(self, row: TermTest) -> Comparison:
        """The complete model, with and without the row's hypothesis imposed."""
        complete, test = self._fitted(self._terms), row.test
        restricted = Fitted(None, complete.ss + test.ss, complete.rank - test.df)
        return Comparison(restricted, complete, complete, test.ss, self.model.dataset.n)

    def compare(self, row: TermTest) -> Comparison:
        """Two formulas where the row is their comparison, and otherwise the constraint."""
        constrained, formulas = self.constrained(row), self._formulas(row.term)
        if formulas is None or not self._affordable:
            return constrained
        try:
            smaller, larger = map(self._fitted, formulas)
        except LimitError:
            return constrained
        ss, noise = smaller.ss - larger.ss, _ROUNDING * smaller.ss
        # Without its margins, a term's Type III hypothesis need not be that it can be dropped.
        if larger.rank - smaller.rank != row.test.df or abs(ss - row.test.ss) > noise:
            return constrained
        # Subtracting two nearly equal sums leaves fewer digits than the table's direct route.
        ss = ss if math.isclose(ss, row.test.ss, rel_tol=_ROUNDING) else row.test.ss
        return replace(constrained, smaller=smaller, larger=larger, ss=ss)

    @property
    def _terms(self) -> tuple[Term, ...]:
        return self.model.dataset.formula.fixed.terms

    @property
    def _affordable(self) -> bool:
        summary = self.model.dataset.summary
        rows = len(summary) + summary.scatter.shape[1]
        return bool(rows * self.model.design.width**2 <= _MOST_WORK)

    def _formulas(self, name: str) -> tuple[tuple[Term, ...], tuple[Term, ...]] | None:
        """The terms of the smaller and the larger model."""
        terms = self._terms
        at = list(map(term_label, terms)).index(name)
        if self.type == 1:
            return terms[:at], terms[: at + 1]
        larger = tuple(each for each in terms if not set(each) > set(terms[at]))
        if self.type == 3 and larger != terms:
            return None
        return tuple(each for each in larger if each != terms[at]), larger

    def _fitted(self, terms: tuple[Term, ...]) -> Fitted:
        if terms not in self._fits:
            formula = written(self.model.dataset.formula, terms, self.model.design.layout.constant)
            self._fits[terms] = Fitted(formula, *self._refit(terms))
        return self._fits[terms]

    def _refit(self, terms: tuple[Term, ...]) -> tuple[float, int]:
        dataset, constant = self.model.dataset, self.model.design.layout.constant
        if terms == self._terms:
            return self.model.fit.ss_error, self.model.fit.rank
        if not terms and not constant:
            mean = float(response_means(dataset)[-1])
            return float(dataset.variation[-1]) ** 2 + mean**2 * dataset.weight, 0
        fixed = dataset.formula.fixed.without(set(self._terms) - set(terms))
        formula = replace(dataset.formula, fixed=replace(fixed, intercept=constant))
        fit = fit_linear(replace(dataset, formula=formula)).fit
        return fit.ss_error, fit.rank
