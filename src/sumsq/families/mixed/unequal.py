"""The mixed model with a residual variance for each level of a factor.

Once those are estimated it is the ordinary mixed model with their inverses as weights, which gives
its effects and predictions. Only its df need the derivatives in all the variances together.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor
from sumsq.design.new_rows import NewRows
from sumsq.families.gls.fitting import fit_errors
from sumsq.families.likelihood import rules
from sumsq.families.likelihood.newton import Chart
from sumsq.families.likelihood.residuals import residual_rows
from sumsq.families.likelihood.variances import (
    Variances,
    covariance_table,
    many_small,
    variance_column,
    variances_of,
)
from sumsq.families.mixed import unequal_system
from sumsq.families.mixed.crossproducts import make_system
from sumsq.families.mixed.derivatives import differentiate
from sumsq.families.mixed.intervals import Surface
from sumsq.families.mixed.model import MixedModel, fit_mixed
from sumsq.families.mixed.optimise import chart_at, no_convergence
from sumsq.families.mixed.system import factorise_at
from sumsq.families.mixed.unequal_system import (
    UnequalDerivatives,
    UnequalPoint,
    UnequalSystem,
    make_unequal_system,
    optimise_unequal,
)
from sumsq.formula.terms import RandomTerm
from sumsq.notes import Note
from sumsq.seam.capabilities import Likelihood, ResidualCovariance
from sumsq.seam.spec import Ddf
from sumsq.summary.dataset import Dataset
from sumsq.tables import Table
from sumsq.words import label, listing


@dataclass(frozen=True, eq=False)
class UnequalMixedModel(MixedModel, ResidualCovariance):
    """`joint` and `joint_chart` are in all the variances. `sigma` is that of an average row."""

    variances: Variances
    joint: UnequalDerivatives
    joint_chart: Chart[UnequalPoint]

    @cached_property
    def _relative(self) -> Floats:
        return self.joint.at.variances / self.joint.at.average

    @property
    def tukey_is_liberal(self) -> bool:
        return many_small(self.variances.counts.astype(float) - 1)

    def _observed(self) -> rules.Uncertainty:
        return rules.observed(self.joint, self.joint_chart, self.reml)

    def _expected(self) -> rules.Uncertainty:
        at = self.joint.at
        return rules.expected(self.joint, held=len(at.system.units) + int(at.variances.argmax()))

    def satterthwaite(self) -> rules.Satterthwaite:
        rule = super().satterthwaite()
        return rule if rule.scaling is not None else replace(rule, scaling=rule.changes)

    def kenward_roger(self) -> tuple[rules.KenwardRoger, Floats]:
        """The observed information would take a variance of zero to be known."""
        on_boundary = self.singular or len(self.joint.at.on_floor)
        return rules.kenward_roger(
            self.joint, self._expected() if on_boundary else self._observed()
        )

    def optimised(self, *, reml: bool) -> Self:
        at = self.joint.at
        roots = [root / at.average**0.5 for root in at.roots]
        return replace(self, **_at_optimum(self, self.variances, at.system, roots, reml))

    @property
    def parameters(self) -> int:
        return super().parameters + len(self.variances) - 1

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        if not len(zero := self.joint.at.on_floor):
            return super().notes
        fact = (
            f"The residual variance in {listing(map(self.variances.named, zero.tolist()))} is "
            "estimated at zero: the random effects account for all the spread there."
        )
        return (*super().notes, Note("fit", fact, severity="caution"))

    @property
    def variance_factor(self) -> Factor:
        return self.variances.factor

    @property
    def variance_factors(self) -> Sequence[Factor]:
        return [self.variances.factor]

    @cached_property
    def residual_sds(self) -> dict[str | None, float]:
        sds, factor = np.sqrt(self._relative), self.variances.factor
        sds[self.joint.at.on_floor] = 0
        names = (f"{factor.name}[{label(level)}]" for level in factor.levels)
        return dict(zip(names, sds.tolist(), strict=True))

    @property
    def residual_shares(self) -> Floats:
        return self.variances.counts / self.dataset.n

    def surface(self) -> Surface:
        at = self.joint.at
        return Surface(
            groupings=self.groupings,
            fitted=self.joint,
            roots=at.roots,
            variances=at.variances,
            floors=at.floors,
            factorise=partial(unequal_system.factorise, at.system, floors=at.floors),
            differentiate=unequal_system.differentiate,
            reml=self.reml,
        )

    def residual_covariance(self) -> Floats:
        sds = np.array([*self.residual_sds.values()]) * self.sigma
        return np.asarray(sds**2)[:, None, None]

    def covariance_table(self) -> Table:
        return covariance_table(self, self.variances.counts[:, None].astype(float))

    def relative_variance(self, cells: Ints) -> Floats:
        return self._relative[self.variances.of[cells]]

    def new_variance(self, new: NewRows, *, in_groups: bool) -> Floats:
        factor = self.variances.factor
        weights = new.weights / self._relative[factor.rank[new.known(factor)]]
        return super().new_variance(replace(new, weights=weights), in_groups=in_groups)

    def covariance_includes(self, other: Likelihood) -> bool:
        same = variance_column(other) in (None, self.variances.factor.column)
        return same and self._includes_random(other)

    def covariance_ratio(self, smaller: Likelihood) -> float:
        random, column = smaller.dataset.formula.random, variance_column(smaller)
        if not random:
            deviance = fit_errors(self.dataset, None, column, True)[1].derivatives.at.deviance(True)
        elif column:
            deviance = fit_unequal(self.dataset, random, column).optimum.deviance(True)
        else:
            deviance = fit_mixed(self.dataset, random).optimum.deviance(True)
        return max(deviance - self.refitted(reml=True).optimum.deviance(True), 0.0)


def fit_unequal(
    dataset: Dataset,
    random: Sequence[RandomTerm],
    column: str,
    *,
    reml: bool = True,
    ddf: Ddf = "auto",
) -> UnequalMixedModel:
    """Fit the formula's fixed terms with these random ones, and a variance for each level."""
    variances = variances_of(dataset, column)
    equal = fit_mixed(dataset, random, reml=reml)
    system = make_unequal_system(equal.groupings, residual_rows(equal.plain), variances)
    found = _at_optimum(equal, variances, system, equal.optimum.roots, reml)
    return UnequalMixedModel(
        dataset, equal.design, equal.plain, reml, ddf, variances=variances, **found
    )


def _at_optimum(
    model: MixedModel,
    variances: Variances,
    system: UnequalSystem,
    start: Sequence[Floats],
    reml: bool,
) -> dict[str, Any]:
    """The fields of the model that depend on the estimated variances."""
    joint, joint_chart = optimise_unequal(system, variances, start, reml)
    rows, relative = residual_rows(model.plain), joint.at.variances / joint.at.average
    sds = np.sqrt(relative[system.level])
    rows = replace(rows, basis=rows.basis / sds, response=rows.response / sds)
    weighted = make_system(system.groupings, rows)
    at = factorise_at(weighted, [root / joint.at.average**0.5 for root in joint.at.roots])
    if at is None:
        raise no_convergence()
    at = replace(at, log_det=at.log_det + float(system.counts @ np.log(relative)))
    derivatives = differentiate(at)
    chart = chart_at(derivatives, reml)
    return {"derivatives": derivatives, "chart": chart, "joint": joint, "joint_chart": joint_chart}
