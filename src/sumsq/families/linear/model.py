"""The linear model: least squares, with a classical, robust, clustered or Welch covariance."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats
from sumsq.data.levels import Factor
from sumsq.design.coding import CodedDesign, Coefficients
from sumsq.design.new_rows import NewRows
from sumsq.design.notes import empty_cell_notes
from sumsq.design.solve import response_means
from sumsq.design.working import Design, make_design
from sumsq.errors import DataError, LimitError
from sumsq.families.linear import clustered, nesting, sandwich, welch
from sumsq.families.linear.absorb import Groups, summed
from sumsq.families.linear.crossed import CrossedGroups
from sumsq.families.linear.hotelling import HotellingDf
from sumsq.families.linear.influence import Influence, influence_of
from sumsq.families.linear.least_squares import LeastSquares, fit_terms
from sumsq.families.linear.null_residuals import (
    auxiliary,
    clustered_sampler,
    independent_sampler,
    residual_maker,
)
from sumsq.families.linear.permutation import permutation_tests
from sumsq.families.linear.refine import needs_refining, refined
from sumsq.families.linear.small_cells import Guarded
from sumsq.families.linear.statistics import linear_statistics
from sumsq.families.linear.terms import constraint_costs, linear_term_tests
from sumsq.families.linear.wording import LinearWording
from sumsq.formula.terms import Term
from sumsq.notes import Note, Option, Verb
from sumsq.seam.capabilities import (
    Alternatives,
    FitStatistics,
    GroupEffects,
    IndependentRows,
    Leverage,
    Likelihood,
    Prediction,
    PredictionIntervals,
    Refinement,
    SecondOpinion,
    Simulation,
    SumsOfSquares,
)
from sumsq.seam.estimates import Estimates, Stratum
from sumsq.seam.model import Model, Question
from sumsq.seam.residuals import NullResiduals, Observations
from sumsq.seam.spec import Vcov
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows
from sumsq.words import listing, quoted

# Up to this many columns, a result that is fuller with one for each level still gets them.
_QUICK_LEVELS = 1000
# Johansen's test costs as much again as the table, so it is tried unasked only up to this size.
_WELCH_CELLS = 500
# And only when Bartlett's p is below this, so that chance differences in variance prompt no note.
_UNEQUAL_VARIANCES = 0.05


@dataclass(frozen=True, eq=False)
class LinearModel(
    SumsOfSquares, FitStatistics, Alternatives, Simulation, Leverage, GroupEffects, Refinement
):
    """Under `vcov` or `cluster`, perhaps with large factors absorbed. `remarks` are on that."""

    dataset: Dataset
    design: Design
    fit: LeastSquares
    vcov: Vcov = "classical"
    cluster: str | None = None
    robust: Estimates | None = None
    remarks: tuple[Note, ...] = ()

    @property
    def estimates(self) -> Estimates:
        return self.robust or self.fit.estimates

    @property
    def wording(self) -> LinearWording:
        return LinearWording(self, "linear")

    @property
    def observation_sd(self) -> float:
        return float((self.fit.estimates.variance / self.dataset.mean_weight) ** 0.5)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        notes = fixed_part_notes(self.fit)
        if not self.fit.df_error:
            fact = "No degrees of freedom are left for error, so nothing can be tested."
            notes.append(Note("fit", fact, severity="caution"))
        elif not self.fit.ss_error:
            fact = "The model fits the data exactly: the residuals are only rounding error."
            notes.append(Note("fit", fact, severity="caution"))
        if isinstance(self.estimates.rule, Guarded):
            fact = "A test that rests on a small cell's variance may have fewer df than usual."
            notes.append(Note("method", fact))
        return tuple(notes)

    @property
    def rank(self) -> int:
        return self.fit.rank

    @property
    def total(self) -> tuple[int, float]:
        dataset = self.dataset
        ss = float(dataset.variation[-1]) ** 2
        if self.fit.constant is None:
            return dataset.n, ss + float(response_means(dataset)[-1]) ** 2 * dataset.weight
        return dataset.n - 1, ss

    @property
    def error_sums(self) -> Sequence[tuple[float, float]]:
        return [(self.fit.df_error, self.fit.ss_error)]

    @property
    def loglik(self) -> float:
        n, ss = self.dataset.n, self.fit.ss_error
        deviance = n * (1 + np.log(2 * np.pi / n) + np.log(ss)) if ss else np.nan
        return float(self.dataset.summary.ledger.log_weights - deviance) / 2

    def statistics(self) -> tuple[dict[str, float], list[Note]]:
        return linear_statistics(self)

    def strata(self, type: int) -> Sequence[Stratum]:
        wanted = self.estimates.classical and self._needs_columns(type)
        if wanted and (full := self.in_full(if_small=True)) is not self:
            return full.strata(type)
        residual = self.fit.df_error, self.fit.ss_error
        own = partial(linear_term_tests, self.fit, self.vcov)
        return [Stratum(self.estimates, residual, own_tests=own)]

    def _needs_columns(self, type: int) -> bool:
        """Whether a robust table is fuller with a column for each level of a large factor."""
        rule, absorbed = self.estimates.rule, self.fit.absorbed
        if self.cluster and absorbed and isinstance(rule, HotellingDf):
            return type == 1 or len(absorbed[0]) < rule.count
        return not (self.vcov == "welch" and self.design.width == 1)

    def answering(self, question: Question, factors: Collection[str] = ()) -> "LinearModel":
        match question:
            case "variation":
                return self.under("classical")
            case "columns":
                return self.in_full()
            case "coefficients":
                model = self._direct.in_full(if_small=not self.design.recodes)
                return model._remarking(
                    "The {levels} levels of {names} are fitted but not listed, and the intercept "
                    "is their average."
                )
            case "predictions" if self.design.recodes:
                return self.in_full()
            case "predictions" if isinstance(self._direct.fit.groups, CrossedGroups):
                return self._remarking(
                    "{names} have too many levels for standard errors of predictions at them, so "
                    "those are empty."
                )
            case "predictions" if self.estimates.classical:
                with suppress(LimitError):
                    return self.in_full()
                return self._remarking(
                    "{names} has too many levels for robust intervals, so they are empty."
                )
            case "predictions":
                return self._direct
            case "means" if self.fit.groups:
                return self._for_means(factors)
        return self

    def _remarking(self, fact: str) -> "LinearModel":
        """The model with a remark on its absorbed factors, if it has any."""
        if not (absorbed := self.fit.absorbed):
            return self
        names, levels = listing(f.name for f in absorbed), listing(f"{len(f):,}" for f in absorbed)
        return replace(self, remarks=(Note("method", fact.format(names=names, levels=levels)),))

    def _for_means(self, told_apart: Collection[str]) -> "LinearModel":
        wanted = [factor for factor in self.fit.absorbed if factor.column in told_apart]
        # Aliasing may mean that its levels are nested in another's, and averaged within those.
        if not wanted and not self.estimates.null.size:
            return self
        if self._direct is not self:
            return self._direct._for_means(told_apart)
        try:
            return self.in_full()
        except LimitError:
            if not wanted:
                return self
            raise LimitError(
                f"{quoted(wanted[0].name)} has {len(wanted[0]):,} levels; means for it, or "
                f"weighted by it, are limited to {limits.DESIGN_COLUMNS.most:,}. Use ",
                *(Verb("describe"), " for each level's own mean, and ", Option("weights", "equal")),
                " for the other factors.",
            ) from None

    @property
    def _direct(self) -> "LinearModel":
        """The model with at most one factor absorbed, unless that has too many columns."""
        fit = self.fit.direct
        return self if fit is self.fit else linear_model(fit, self.vcov, self.cluster)

    def in_full(self, *, if_small: bool = False) -> "LinearModel":
        """The model with a column for every level; with `if_small`, unless that would be slow."""
        if self.fit.groups is None and not self.design.recodes:
            return self
        if not if_small:
            return self._full
        try:
            width = make_design(self.dataset, self.dataset.formula.fixed).width
        except LimitError:
            return self
        return self._full if width <= _QUICK_LEVELS else self

    @cached_property
    def _full(self) -> "LinearModel":
        fit = fit_terms(self.dataset, self.dataset.formula.fixed, economise=False)
        return linear_model(fit, self.vcov, self.cluster)

    def alternatives(self) -> Mapping[str, Callable[[], Model]]:
        options: tuple[Vcov, ...] = ("classical", "robust", "welch")
        # Every one of them ignores clusters, so none is defensible beside a clustered fit.
        return {
            vcov: partial(self.under, vcov)
            for vcov in options
            if vcov != self.vcov and not self.cluster
        }

    def under(self, vcov: Vcov) -> "LinearModel":
        """The same fit with another covariance."""
        if vcov == self.vcov and not self.cluster:
            return self
        return linear_model(self.fit if vcov == "classical" else self.fit.direct, vcov)

    @cached_property
    def influence(self) -> Influence:
        return influence_of(self.fit)

    def fitted(self, rows: Rows) -> Floats:
        deviations = self.influence.deviations(rows)
        return np.asarray(rows.values[-1] - self.influence.residuals(rows.cell, deviations))

    def leverage(self, rows: Rows) -> Floats:
        if self._direct is not self:
            return self._direct.leverage(rows)
        self.fit.lone_groups(
            Verb("diagnostics"),
            "Use ",
            Verb("check"),
            ", or ",
            Verb("predict"),
            " for fitted values.",
        )
        return self.influence.leverage(rows, self.influence.deviations(rows))

    def null_residuals(self, seen: Observations) -> NullResiduals:
        fit, rows = self.fit.direct, seen.rows
        on_terms = partial(auxiliary, self.dataset, rows)
        if self.cluster:
            unit = self.dataset.labels(self.cluster)
            shared = f"The checks take the rows of each {unit} to be equally correlated."
            sampler = partial(clustered_sampler, fit, seen)
            return NullResiduals(sampler, on_terms, rank=fit.rank, description=shared)
        sampler = partial(independent_sampler, fit, rows)
        classical = self.vcov == "classical"
        leverage = None if isinstance(fit.groups, CrossedGroups) else self.leverage(rows)
        return NullResiduals(sampler, on_terms, leverage, fit.rank, classical)

    @property
    def grouping(self) -> Sequence[Factor]:
        return self.fit.absorbed

    def for_groups(self, new: NewRows, functions: Floats) -> Prediction:
        groups = self.fit.groups
        assert groups is not None
        levels = [new.known(factor) for factor in self.fit.absorbed]
        fitted = summed([factor.effects for factor in groups.factors], levels)
        within, shift = functions - fitted[:-1].T, fitted[-1] + self.fit.offset
        within[:, 0] = 0
        if not isinstance(groups, Groups):
            shift[~groups.connection.estimable(levels)] = np.nan
            return Prediction(within, shift, np.full(len(shift), np.nan))
        variance = self.fit.estimates.variance if self.estimates.classical is None else np.nan
        return Prediction(within, shift, variance / groups.weights[levels[0]])

    def refined(self, coded: CodedDesign, solved: Coefficients, values: Floats) -> Floats:
        if self.fit.groups or self.dataset.summarised:
            return values
        try:
            if needs_refining(self.fit, solved, values):
                return refined(self.fit, coded, solved, values)
        except DataError:
            pass  # The rows have gone or changed. What the summary gives is still their fit.
        return values


class ClassicalModel(LinearModel, IndependentRows, PredictionIntervals):
    """The linear model with one error variance."""

    @property
    def parameters(self) -> int:
        return self.rank + 1

    @property
    def ordinary(self) -> Self:
        return self

    def covariance_includes(self, other: Likelihood) -> bool:
        return isinstance(other, IndependentRows)

    def submodel(self, terms: Sequence[Term], *, intercept: bool) -> Self:
        fit = nesting.submodel(self.dataset, terms, intercept=intercept)
        return type(self)(fit.dataset, fit.design, fit)

    def includes(self, smaller: Self) -> bool:
        return nesting.fixed_part_within(smaller.fit, self.fit)

    def beyond(self, smaller: Self) -> Floats:
        return nesting.added_functions(smaller.fit, self.fit)

    def residual_ss(self, rows: Rows) -> Callable[[Floats], float]:
        left, root_weights = residual_maker(self.fit, rows), rows.root_weights
        return lambda response: float(np.square(left((response * root_weights)[None])).sum())

    def constrained(self, type: int, point: Mapping[str, float]) -> dict[str, tuple[int, float]]:
        return constraint_costs(self.fit, type, point)

    def permuted(
        self, type: int, point: Mapping[str, float], count: int, seed: int
    ) -> tuple[Floats, Note]:
        return permutation_tests(self.in_full().fit, type, point, count, seed)

    def second_opinion(self) -> SecondOpinion | None:
        if self.design.width > _WELCH_CELLS or welch.obstacle(self.fit):
            return None
        if not welch.bartlett(self.dataset, self.fit.estimates.variance) < _UNEQUAL_VARIANCES:
            return None
        return SecondOpinion(
            self.under("welch"),
            "Welch's test",
            "The cells' variances differ enough to matter",
            ("For its table, fit with ", Option("vcov", "welch"), "."),
        )

    def new_variance(self, new: NewRows, *, in_groups: bool) -> Floats:
        return self.fit.estimates.variance / new.weights


def fit_linear(
    dataset: Dataset, vcov: Vcov = "classical", cluster: str | None = None
) -> LinearModel:
    """Fit the formula's fixed terms."""
    robust = vcov != "classical" or bool(cluster)
    return linear_model(fit_terms(dataset, dataset.formula.fixed, direct=robust), vcov, cluster)


def linear_model(fit: LeastSquares, vcov: Vcov, cluster: str | None = None) -> LinearModel:
    """The model of a least-squares fit, under this covariance."""
    if vcov == "classical" and not cluster:
        return ClassicalModel(fit.dataset, fit.design, fit)
    return LinearModel(fit.dataset, fit.design, fit, vcov, cluster, _robust(fit, vcov, cluster))


def fixed_part_notes(fit: LeastSquares) -> list[Note]:
    """What was dropped, which cells are empty, and how rows are weighted."""
    notes = list(fit.dataset.notes)
    if fit.estimates.null.size:
        notes += empty_cell_notes(fit.design)
    if weights := fit.dataset.recipe.weights:
        notes.append(Note("method", f"Rows have the precision weights in {weights}."))
    return notes


def _robust(fit: LeastSquares, vcov: Vcov, cluster: str | None) -> Estimates:
    if vcov == "welch":
        if refusal := welch.obstacle(fit):
            raise refusal
        return welch.welch(fit)
    if not fit.ss_error:
        return fit.estimates
    if cluster:
        return clustered.cr1(fit, cluster) if vcov == "CR1" else clustered.cr2(fit, cluster)
    if vcov == "robust":
        return sandwich.robust(fit)
    return sandwich.heteroscedastic(fit, vcov)
