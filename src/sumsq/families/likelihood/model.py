"""A model whose coefficients are generalised least squares under estimated variances."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import sqrt
from typing import Self

import numpy as np

from sumsq.arrays import Floats
from sumsq.design.working import Design
from sumsq.errors import OptionError
from sumsq.families.likelihood.profile import Profile
from sumsq.families.likelihood.rules import KenwardRoger, Satterthwaite, bias_of, compounded
from sumsq.families.likelihood.variances import usual_bias, variance_column
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.families.linear.model import ClassicalModel
from sumsq.inference.compare import coding_term
from sumsq.notes import Note, Option
from sumsq.seam.capabilities import (
    Alternatives,
    IndependentRows,
    Leverage,
    ResidualCovariance,
    RestrictedLikelihood,
)
from sumsq.seam.estimates import Estimates, Stratum
from sumsq.seam.model import Model
from sumsq.seam.spec import Ddf, Spec
from sumsq.summary.dataset import Dataset

# Satterthwaite's tests leave out what an estimated covariance adds to a variance. Up to this
# factor they reject about 7% of nulls at most: checks/calibration/gls.py.
_NEGLIGIBLE_INFLATION = 1.15


@dataclass(frozen=True, eq=False)
class LikelihoodModel(RestrictedLikelihood, Alternatives, Leverage):
    """`plain` is the ordinary fit, to whose residuals the variances were fitted."""

    dataset: Dataset
    design: Design
    plain: LeastSquares
    reml: bool
    asked_ddf: Ddf

    @property
    @abstractmethod
    def optimum(self) -> Profile:
        """The factorisation at the estimated variances."""

    @abstractmethod
    def satterthwaite(self) -> Satterthwaite:
        """The rule for df."""

    @abstractmethod
    def kenward_roger(self) -> tuple[KenwardRoger, Floats]:
        """The rule for df, and the factor that inflates the covariance root."""

    @abstractmethod
    def optimised(self, *, reml: bool) -> Self:
        """The model with its variances estimated afresh by this criterion."""

    @property
    def tukey_is_liberal(self) -> bool:
        """Whether the means' variances are too far from one estimate for Tukey's method."""
        return False

    @cached_property
    def _first_order(self) -> tuple[KenwardRoger, Floats]:
        return self.kenward_roger()

    @cached_property
    def ddf(self) -> Ddf:
        if not self.reml:
            return "satterthwaite"
        if self.asked_ddf != "auto":
            return self.asked_ddf
        if not isinstance(self, ResidualCovariance):
            return "satterthwaite"
        bias = bias_of(np.linalg.norm(self._first_order[1], 2) ** 2, usual_bias(self))
        return "kenward-roger" if 1 + 4 * bias > _NEGLIGIBLE_INFLATION else "satterthwaite"

    @property
    def _compounded(self) -> bool:
        """With several variances from few rows, the first order is far from enough."""
        chosen = self.asked_ddf == "auto" and self.ddf == "kenward-roger"
        return chosen and variance_column(self) is not None

    @property
    def criterion(self) -> str:
        return "REML" if self.reml else "ML"

    @property
    def ddf_name(self) -> str:
        return "compounded Kenward-Roger" if self._compounded else self.ddf.title()

    def ddf_notes(self) -> Iterator[Note]:
        """Why the default is not Satterthwaite's method, where it is not."""
        if self.asked_ddf == "auto" and self.ddf == "kenward-roger":
            yield Note(
                "method",
                "The residual variances rest on few rows, so the standard errors are widened to "
                f"allow for their being estimates, by the {self.ddf_name} method.",
            )

    @property
    def unit(self) -> float:
        """What the response was divided by."""
        return float(self.plain.estimates.variance**0.5)

    @cached_property
    def sigma(self) -> float:
        """The scale of V, in the response's units."""
        return self.unit * sqrt(self.optimum.rss / self.optimum.df(self.reml))

    @cached_property
    def root(self) -> Floats:
        """The root of (X'V⁻¹X)⁻, on the working columns."""
        return self.plain.estimates.root @ self.optimum.whitener[:-1, :-1]

    @cached_property
    def estimates(self) -> Estimates:
        plain, root = self.plain.estimates, self.root
        coefficients = plain.coefficients + root @ self.optimum.factor[:-1, -1] * self.unit
        rule: Satterthwaite | KenwardRoger
        if self.ddf == "kenward-roger":
            rule, inflation = self._first_order
            if self._compounded:
                rule, inflation = compounded(rule, inflation, usual_bias(self))
            root = root @ inflation
        else:
            rule = self.satterthwaite()
        return replace(
            plain,
            coefficients=coefficients,
            root=root,
            variance=self.sigma**2,
            rule=rule,
            pairs_adjustment="sidak" if self.tukey_is_liberal else plain.pairs_adjustment,
        )

    def strata(self, type: int) -> list[Stratum]:
        rule = self.estimates.rule
        if len(self.design.labels) == 1 and isinstance(rule, Satterthwaite):
            rule = replace(rule, to_plain=self.optimum.factor[:-1, :-1])
        return [Stratum(replace(self.estimates, rule=rule))]

    @property
    def rank(self) -> int:
        return self.plain.rank

    @cached_property
    def loglik(self) -> float:
        at = self.optimum
        deviance = at.deviance(self.reml) + 2 * at.df(self.reml) * np.log(self.unit)
        coding = coding_term(self.plain.estimates) if self.reml else 0.0
        return float(self.dataset.summary.ledger.log_weights - deviance) / 2 + coding

    @cached_property
    def ordinary(self) -> IndependentRows:
        return ClassicalModel(self.dataset, self.design, self.plain)

    def refitted(self, *, reml: bool) -> Self:
        if reml == self.reml:
            return self
        return replace(self.optimised(reml=reml), reml=reml)

    def alternatives(self) -> Mapping[str, Callable[[], Model]]:
        def under(ddf: Ddf) -> Model:
            return replace(self.refitted(reml=True), asked_ddf=ddf)

        options: tuple[Ddf, ...] = ("satterthwaite", "kenward-roger")
        return {
            ddf.replace("-", "_"): partial(under, ddf)
            for ddf in options
            if ddf != self.ddf or not self.reml or self._compounded
        }


def by_reml(spec: Spec) -> bool:
    """Whether the criterion is REML, which Kenward-Roger df need."""
    if spec.method == "ml" and spec.ddf == "kenward-roger":
        raise OptionError(
            "Kenward-Roger df are defined for REML. Remove ",
            *(Option("method", "ml"), ", or ", Option("ddf"), "."),
        )
    return spec.method == "reml"
