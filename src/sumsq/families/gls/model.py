"""The generalised least-squares model: fixed terms, and a covariance for the errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import sqrt
from typing import Self

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor
from sumsq.design.new_rows import NewRows
from sumsq.design.solve import chunks
from sumsq.families.gls import comparing
from sumsq.families.gls.fitting import Errors, fit_errors, minimum
from sumsq.families.gls.null_residuals import gls_sampler
from sumsq.families.gls.system import Whitened
from sumsq.families.gls.wording import GlsWording, gls_notes
from sumsq.families.likelihood import rules
from sumsq.families.likelihood.model import LikelihoodModel
from sumsq.families.likelihood.variances import covariance_table, many_small
from sumsq.families.linear.model import fixed_part_notes
from sumsq.families.linear.null_residuals import auxiliary
from sumsq.formula.terms import CovarianceTerm
from sumsq.inference.summaries import information, wald_statistics
from sumsq.notes import Note
from sumsq.seam.capabilities import (
    FitStatistics,
    Likelihood,
    PredictionIntervals,
    ResidualCovariance,
    Simulation,
)
from sumsq.seam.residuals import NullResiduals, Observations
from sumsq.seam.spec import Ddf
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows
from sumsq.tables import Table

# Over many variances Satterthwaite's F keeps the df of a single contrast, and wastes power. It is
# scaled where it would reject under this share of nulls at .05.
_LEAST_REJECTED = 0.035
# Tukey's method takes one variance estimate. Under `us` with dropout it rejects over 7% of nulls
# when the last visit has under this many df for each other visit: checks/calibration/gls.py.
_DF_FOR_EACH_VISIT = 5


@dataclass(frozen=True, eq=False)
class GlsModel(LikelihoodModel, ResidualCovariance, FitStatistics, Simulation, PredictionIntervals):
    """The `errors` are at their optimum."""

    errors: Errors

    @property
    def optimum(self) -> Whitened:
        return self.errors.derivatives.at

    @cached_property
    def _uncertainty(self) -> rules.Uncertainty:
        return rules.observed(self.errors.derivatives, self.errors.chart, self.reml)

    def satterthwaite(self) -> rules.Satterthwaite:
        changes = self._uncertainty.changes
        return rules.Satterthwaite(changes, scaling=changes, least_rejected=_LEAST_REJECTED)

    def kenward_roger(self) -> tuple[rules.KenwardRoger, Floats]:
        return rules.kenward_roger(self.errors.derivatives, self._uncertainty)

    @property
    def tukey_is_liberal(self) -> bool:
        return self.few_subjects or many_small(self.errors.panel.df.max(axis=1))

    @property
    def few_subjects(self) -> bool:
        """Whether some visit has few df for the covariances that `us` gives it."""
        schedule = self.errors.schedule
        if schedule is None or schedule.term.structure != "us" or len(schedule.visits) < 3:
            return False
        return bool(self.errors.panel.df.min() < _DF_FOR_EACH_VISIT * (len(schedule.visits) - 1))

    def optimised(self, *, reml: bool) -> Self:
        errors = self.errors
        return replace(self, errors=minimum(errors.schedule, errors.variances, errors.panel, reml))

    @property
    def wording(self) -> GlsWording:
        return GlsWording(self, "generalised least-squares")

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return (*gls_notes(self), *self.ddf_notes(), *fixed_part_notes(self.plain))

    @property
    def parameters(self) -> int:
        return self.rank + self.optimum.theta.size

    @cached_property
    def matrices(self) -> Floats:
        """Each level's matrix, in units of sigma squared."""
        structure = self.optimum.panel.structure
        return np.array([structure.matrix(each) for each in self.optimum.theta])

    @property
    def variance_factor(self) -> Factor | None:
        return self.errors.variances.factor if self.errors.variances else None

    def residual_covariance(self) -> Floats:
        return self.matrices * self.sigma**2

    def covariance_table(self) -> Table:
        schedule = self.errors.schedule
        visits = (schedule.visits.name, schedule.visit_names) if schedule else None
        return covariance_table(self, self.errors.panel.rows, visits)

    def relative_variance(self, cells: Ints) -> Floats:
        errors = self.errors
        level = errors.variances.of[cells] if errors.variances else np.zeros_like(cells)
        visit = errors.schedule.visits.cells.of[cells] if errors.schedule else 0
        return np.asarray(self.matrices[level, visit, visit])

    @cached_property
    def observation_sd(self) -> float:
        average = np.vdot(self.matrices.diagonal(0, 1, 2), self.errors.panel.rows) / self.dataset.n
        return self.sigma * sqrt(average / self.dataset.mean_weight)

    def statistics(self) -> tuple[dict[str, float], list[Note]]:
        found = wald_statistics(self) | information(self.loglik, self.parameters, self.dataset.n)
        note = Note("method", "sigma is the root of the rows' average residual variance.")
        return found | {"sigma": self.observation_sd * self.dataset.mean_weight**0.5}, [note]

    def leverage(self, rows: Rows) -> Floats:
        """The share of a row's variance that its fitted value has."""
        parts = (rows[piece] for piece in chunks(len(rows), self.design.width))
        columns = (self.design.encode_cells(each.cell, each.basis(self.dataset)) for each in parts)
        fitted = np.concatenate([np.square(self.root.T @ each).sum(axis=0) for each in columns])
        return np.asarray(fitted * rows.root_weights**2)

    def null_residuals(self, seen: Observations) -> NullResiduals:
        return NullResiduals(
            partial(gls_sampler, self, seen.rows),
            partial(auxiliary, self.dataset, seen.rows),
            None if self.errors.schedule else self.leverage(seen.rows),
            description="Each residual is divided by its own fitted SD, and the covariance is held "
            "at its estimate. So the checks of spread look for what the model has not allowed for.",
        )

    @property
    def variance_factors(self) -> Sequence[Factor]:
        schedule, factor = self.errors.schedule, self.variance_factor
        varying = schedule is not None and schedule.term.heterogeneous
        return [*(schedule.visits.factors if schedule and varying else ()), *filter(None, [factor])]

    def new_variance(self, new: NewRows, *, in_groups: bool) -> Floats:
        schedule, factor = self.errors.schedule, self.variance_factor
        level = factor.rank[new.known(factor)] if factor else 0
        visit = schedule.new_visits(new) if schedule and schedule.term.heterogeneous else 0
        return np.asarray(self.residual_covariance()[level, visit, visit] / new.weights)

    def covariance_includes(self, other: Likelihood) -> bool:
        return comparing.includes(self.errors, other)

    def covariance_ratio(self, smaller: Likelihood) -> float:
        return comparing.corrected_ratio(self.refitted(reml=True), smaller)


def fit_gls(
    dataset: Dataset,
    term: CovarianceTerm | None,
    variances: str | None = None,
    *,
    reml: bool = True,
    ddf: Ddf = "auto",
) -> GlsModel:
    """Fit the formula's fixed terms under this structure, for each level of `variances`."""
    plain, errors = fit_errors(dataset, term, variances, reml)
    return GlsModel(dataset, plain.design, plain, reml, ddf, errors)
