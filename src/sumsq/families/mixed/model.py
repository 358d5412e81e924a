"""The linear mixed model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import sqrt
from typing import Self

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor
from sumsq.design.new_rows import NewRows
from sumsq.design.solve import chunks
from sumsq.design.wide import wide_rows
from sumsq.design.working import Design
from sumsq.errors import ModelError
from sumsq.families.likelihood import rules
from sumsq.families.likelihood.model import LikelihoodModel
from sumsq.families.likelihood.newton import Chart
from sumsq.families.likelihood.residuals import fixed_design, residual_rows
from sumsq.families.likelihood.stacks import block_diagonal
from sumsq.families.linear.least_squares import least_squares
from sumsq.families.linear.null_residuals import auxiliary
from sumsq.families.mixed import effects
from sumsq.families.mixed.components import reliability_table, variance_table
from sumsq.families.mixed.crossing import refuse_fixed_groups
from sumsq.families.mixed.crossproducts import make_system
from sumsq.families.mixed.derivatives import MixedDerivatives, differentiate
from sumsq.families.mixed.groups import Grouping, joint_pattern, make_groupings, spans_slopes
from sumsq.families.mixed.intervals import Surface
from sumsq.families.mixed.null_residuals import mixed_sampler
from sumsq.families.mixed.optimise import moves_at, no_convergence, optimise
from sumsq.families.mixed.statistics import mixed_statistics, random_effects_table
from sumsq.families.mixed.system import Factored, factorise_at
from sumsq.families.mixed.wording import MixedWording, mixed_notes
from sumsq.formula.terms import RandomTerm, Term, Terms
from sumsq.notes import Note
from sumsq.seam.capabilities import (
    FitStatistics,
    GroupEffects,
    Likelihood,
    Prediction,
    PredictionIntervals,
    ResidualCovariance,
    Simulation,
    VarianceComponents,
)
from sumsq.seam.residuals import NullResiduals, Observations
from sumsq.seam.spec import Ddf
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows
from sumsq.tables import Table

# A residual variance of this share of its estimate stands for zero, which cannot be factorised.
_NO_RESIDUAL = 1e-6

# Effective df below this are what the optimiser leaves on its way to a residual variance of zero.
LEAST_RESIDUAL_DF = 0.01


@dataclass(frozen=True, eq=False)
class MixedModel(
    LikelihoodModel,
    FitStatistics,
    VarianceComponents,
    Simulation,
    GroupEffects,
    PredictionIntervals,
):
    """`derivatives` and `chart` are at the optimum."""

    derivatives: MixedDerivatives
    chart: Chart[Factored]

    @property
    def optimum(self) -> Factored:
        return self.derivatives.at

    @property
    def groupings(self) -> Sequence[Grouping]:
        return self.optimum.system.groupings

    @property
    def residual_sds(self) -> Mapping[str | None, float]:
        """In units of sigma, by the name of the rows that have each, if there are several."""
        return {None: 1.0}

    @property
    def residual_shares(self) -> Floats:
        """The share of the rows that has each of `residual_sds`."""
        return np.ones(1)

    def surface(self) -> Surface:
        """The deviance in all the variances, for their intervals."""
        at, one = self.optimum, np.ones(1)

        def factorise(roots: Sequence[Floats], variances: Floats) -> Factored | None:
            return factorise_at(at.system, [root / sqrt(variances[0]) for root in roots])

        return Surface(
            groupings=self.groupings,
            fitted=self.derivatives,
            roots=at.roots,
            variances=one,
            floors=one * _NO_RESIDUAL,
            factorise=factorise,
            differentiate=differentiate,
            reml=self.reml,
        )

    @cached_property
    def roots(self) -> list[Floats]:
        """Each grouping's covariance root in units of sigma, with exact zeros on the boundary."""
        system, root = self.optimum.system, block_diagonal(*self.optimum.roots)
        return system.pattern.split(root * moves_at(self.derivatives).resolved())

    def _observed(self) -> rules.Uncertainty:
        return rules.observed(self.derivatives, self.chart, self.reml)

    def _expected(self) -> rules.Uncertainty:
        return rules.expected(self.derivatives)

    def satterthwaite(self) -> rules.Satterthwaite:
        expected = self._expected().changes if self.several_slopes or self.singular else None
        return rules.Satterthwaite(
            self._observed().changes,
            expected=expected if self.singular else None,
            scaling=expected if self.several_slopes else None,
        )

    def kenward_roger(self) -> tuple[rules.KenwardRoger, Floats]:
        return rules.kenward_roger(self.derivatives, self._expected())

    @property
    def several_slopes(self) -> bool:
        return self.ddf == "satterthwaite" and spans_slopes(joint_pattern(self.groupings))

    @cached_property
    def singular(self) -> list[str]:
        """The groupings with a variance at zero or a correlation at ±1."""
        pairs = zip(self.groupings, self.roots, strict=True)
        return [each.label for each, root in pairs if not root.any(axis=0).all()]

    @property
    def wording(self) -> MixedWording:
        return MixedWording(self, "mixed")

    @cached_property
    def random_variance(self) -> float:
        """What the random effects add to an average row, in units of its residual variance."""
        return sum(float(np.square(root).sum()) for root in self.roots)

    @property
    def observation_sd(self) -> float:
        return self.sigma * sqrt((1 + self.random_variance) / self.dataset.mean_weight)

    @property
    def parameters(self) -> int:
        return self.plain.rank + len(self.optimum.system.pattern) + 1

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        return tuple(mixed_notes(self))

    def optimised(self, *, reml: bool) -> Self:
        derivatives, chart = optimise(self.optimum.system, reml)
        return replace(self, derivatives=derivatives, chart=chart)

    def covariance_includes(self, other: Likelihood) -> bool:
        return not isinstance(other, ResidualCovariance) and self._includes_random(other)

    def _includes_random(self, other: Likelihood) -> bool:
        """Each correlated set of the other's random effects must be inside one of these."""
        if not isinstance(other, MixedModel):
            return other.dataset.formula.covariance is None
        own = self._correlated_sets
        return all(any(g == h and a <= b for h, b in own) for g, a in other._correlated_sets)

    @property
    def _correlated_sets(self) -> list[tuple[object, frozenset[object]]]:
        return [
            ((frozenset(factor.column for factor in each.levels.factors), len(each)), columns)
            for each in self.groupings
            for columns in each.contents
        ]

    def covariance_ratio(self, smaller: Likelihood) -> float:
        at = self.optimum
        if random := smaller.dataset.formula.random:
            simpler = fit_mixed(self.dataset, random).optimum
        else:
            simpler = factorise_at(at.system, [0 * root for root in at.roots]) or at
        return max(simpler.deviance(True) - at.deviance(True), 0.0)

    def statistics(self) -> tuple[dict[str, float], list[Note]]:
        return mixed_statistics(self)

    def variance_components(self, level: float) -> Table:
        return variance_table(self, level)

    def reliability(self, group: str | None) -> Table:
        return reliability_table(self, group)

    def random_effects(self) -> Table:
        return random_effects_table(self)

    @cached_property
    def modes(self) -> list[Floats]:
        """Each grouping's predicted effects on its own columns, in the response's units."""
        pairs = zip(effects.spherical_modes(self.optimum), self.optimum.roots, strict=True)
        return [modes @ root.T * self.unit for modes, root in pairs]

    def _own(self, rows: Rows) -> tuple[Floats, list[Floats], list[Ints]]:
        """The fixed columns, random columns and levels of some of the fitted rows."""
        cells, basis = rows.cell, rows.basis(self.dataset)
        columns = [each.columns(cells, basis) for each in self.groupings]
        levels = [each.levels.cells.of[cells] for each in self.groupings]
        return self.design.encode_cells(cells, basis).T, columns, levels

    def _random_part(self, columns: Sequence[Floats], levels: Sequence[Ints]) -> Floats:
        parts = zip(self.modes, columns, levels, strict=True)
        return np.asarray(sum(np.einsum("ia,ai->i", b[at], z) * (at >= 0) for b, z, at in parts))

    def _adjustment(
        self, fixed: Floats, columns: Sequence[Floats], levels: Sequence[Ints]
    ) -> Prediction:
        shrinkage, variance = effects.prediction_error(self.optimum, columns, levels)
        moved = shrinkage @ self._coordinates
        shift = self._random_part(columns, levels) + moved @ self.estimates.coefficients
        return Prediction(fixed - moved, shift, variance * self.sigma**2)

    @cached_property
    def _coordinates(self) -> Floats:
        """The estimable functions that are the coefficients of the orthonormal X."""
        root, null = self.plain.estimates.root, self.plain.estimates.null
        return np.linalg.inv(np.hstack([root, null]))[: root.shape[1]]

    def _pieces(self, rows: int) -> list[slice]:
        pieces = self.optimum.system.pieces
        return chunks(rows, self.design.width + (0 if pieces.sparse else pieces.size))

    def fitted(self, rows: Rows) -> Floats:
        parts = (self._own(rows[piece]) for piece in chunks(len(rows), self.design.width))
        coefficients = self.estimates.coefficients
        return np.concatenate([x @ coefficients + self._random_part(z, at) for x, z, at in parts])

    def leverage(self, rows: Rows) -> Floats:
        root, parts = self.root, []
        for piece in self._pieces(len(rows)):
            adjusted = self._adjustment(*self._own(rows[piece]))
            fixed = np.square(adjusted.functions @ root).sum(axis=1)
            parts.append(fixed + adjusted.variance / self.sigma**2)
        return np.asarray(np.concatenate(parts) * rows.root_weights**2)

    def null_residuals(self, seen: Observations) -> NullResiduals:
        return NullResiduals(
            partial(mixed_sampler, self.plain, self.optimum, seen.rows),
            partial(auxiliary, self.dataset, seen.rows),
            self.leverage(seen.rows),
            description="Residuals are taken about each group's own fitted values, and the "
            "variances of the random effects are held at their estimates.",
        )

    @property
    def grouping(self) -> Sequence[Design | Factor]:
        designs = [design for each in self.groupings for design in each.designs]
        return [*designs, *(factor for each in self.groupings for factor in each.levels.factors)]

    def for_groups(self, new: NewRows, functions: Floats) -> Prediction:
        columns = [each.new_columns(new) for each in self.groupings]
        levels = [each.levels.of_new(new) for each in self.groupings]
        pieces = self._pieces(len(new))
        random = [([z[:, at] for z in columns], [level[at] for level in levels]) for at in pieces]
        parts = [
            self._adjustment(functions[at], *own) for at, own in zip(pieces, random, strict=True)
        ]
        cautious = [effects.prediction_error(self._cautious, *own)[1] for own in random]
        seen = (np.array(levels) >= 0).any(axis=0)
        plain = np.concatenate([part.variance for part in parts])
        return Prediction(
            np.vstack([part.functions for part in parts]),
            np.concatenate([part.shift for part in parts]),
            np.where(seen, self.sigma**2 * np.concatenate(cautious), plain),
        )

    @cached_property
    def _cautious(self) -> Factored:
        return effects.with_cautious_variances(self.derivatives)

    def new_variance(self, new: NewRows, *, in_groups: bool) -> Floats:
        variance = 1 / new.weights
        if not in_groups:
            for each, root in zip(self.groupings, self.roots, strict=True):
                variance = variance + np.square(root.T @ each.new_columns(new)).sum(axis=0)
        return variance * self.sigma**2


def fit_mixed(
    dataset: Dataset, random: Sequence[RandomTerm], *, reml: bool = True, ddf: Ddf = "auto"
) -> MixedModel:
    """Fit the formula's fixed terms with these random ones."""
    design = fixed_design(dataset)
    refuse_fixed_groups(dataset, random)
    plain = least_squares(design)
    rows = residual_rows(plain)
    groupings = make_groupings(dataset, random, rows.cells, rows.basis)
    system = make_system(groupings, rows, wide_rows(design, rows.cells, rows.basis))
    derivatives, chart = optimise(system, reml)
    # With no residual variance the criterion has no minimum, but rounding gives it one.
    if sqrt(plain.estimates.variance * derivatives.at.rss) <= plain.rounding:
        raise no_convergence()
    # With a coefficient or an effect for every row, it can have one at a residual variance of 0.
    saturated = plain.rank + sum(len(each) * each.width for each in groupings) >= dataset.n
    if saturated and moves_at(derivatives).residual_df() < LEAST_RESIDUAL_DF:
        raise ModelError(
            "The fixed terms and the random effects together fit every row, which leaves no "
            "degrees of freedom for the residual variance. Simplify the model, or collect more "
            "rows in each group."
        )
    return MixedModel(dataset, design, plain, reml, ddf, derivatives, chart)


def fit_intercepts(dataset: Dataset, groups: Sequence[Term]) -> MixedModel:
    """The mixed model with a random intercept for each of `groups`."""
    if not groups:
        raise ModelError(
            "The Error() term has one row for each level, so it adds nothing. Remove it."
        )
    return fit_mixed(dataset, intercepts(groups))


def intercepts(groups: Sequence[Term]) -> list[RandomTerm]:
    """(1 | group) for each of `groups`."""
    return [RandomTerm(Terms((), True, ()), group, True) for group in groups]


def equivalent_formula(dataset: Dataset, groups: Sequence[Term]) -> str:
    """The formula of `fit_intercepts`, as a user would have to write it."""
    formula = dataset.formula
    source, plain = dataset.source, replace(formula, roles={})
    coded = [
        f.column for f in dataset.factors if isinstance(source, str) or source.is_numeric(f.column)
    ]
    numeric = {column: role for column, role in formula.roles.items() if role == "numeric"}
    fixed = replace(formula, roles=numeric).written(formula.fixed.terms, coded)
    return " + ".join(
        [f"{formula.left} {fixed}", *(f"(1 | {plain.written([each])})" for each in groups)]
    )
