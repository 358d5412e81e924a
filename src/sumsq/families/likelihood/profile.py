"""The deviance with the coefficients and the scale profiled out, and its derivatives.

The rows have covariance σ²V, and W is [X y]. With Vᵢ the derivative of V in one parameter, the
optimiser, Satterthwaite and Kenward-Roger all need the same four things:

    traces[i]      tr(V⁻¹Vᵢ)             forms[i]      B'V⁻¹ Vᵢ V⁻¹B
    pairs[i, j]    tr(V⁻¹Vᵢ V⁻¹Vⱼ)       double[i, j]  B'V⁻¹ Vᵢ V⁻¹ Vⱼ V⁻¹B

where B is W made orthonormal under V⁻¹, so that its last column is the unit residual. `double` can
be large, and only three reductions of it are used: its trace over X, `fixed_double`; its last
entry, `residual_double`; and `weighted_double`.

For a stack of fits, the deviance, its derivatives and the information take one more leading axis.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Generic, Self, TypeVar

import numpy as np

from sumsq.algebra import invert_triangle, triangle
from sumsq.arrays import Floats, PerFit
from sumsq.families.likelihood.stacks import eigen, flat

# A direction is not identified when the fixed terms leave less than this of its information.
IDENTIFIED = 1e-7
# The smallest eigenvalue of a scaled information matrix that is more than rounding.
_LEAST_EIGENVALUE = 1e-14


@dataclass(frozen=True, eq=False)
class Profile:
    """`factor` is the Cholesky factor of W'V⁻¹W for `n` rows, and `log_det` is V's."""

    n: PerFit
    factor: Floats
    log_det: PerFit

    @property
    def rank(self) -> int:
        return int(self.factor.shape[-1]) - 1

    @property
    def rss(self) -> PerFit:
        return self.factor[..., -1, -1] ** 2

    def df(self, reml: bool) -> PerFit:
        return self.n - (self.rank if reml else 0)

    def deviance(self, reml: bool) -> PerFit:
        """-2 log likelihood."""
        fixed = 2 * np.log(self.factor.diagonal(0, -2, -1)[..., :-1]).sum(axis=-1) if reml else 0.0
        df = self.df(reml)
        return self.log_det + fixed + df * (1 + np.log(2 * np.pi * self.rss / df))

    @cached_property
    def whitener(self) -> Floats:
        """Takes W to orthonormal X columns and the unit residual, under V⁻¹."""
        return invert_triangle(self.factor)


def cholesky_factor(rows: Floats) -> Floats | None:
    """That of rows'rows, found without forming it, or None if it is singular."""
    factor = triangle(rows)
    pivots = factor.diagonal()
    if len(factor) < factor.shape[1] or not (np.isfinite(factor).all() and pivots.all()):
        return None
    return np.asarray(factor * np.sign(pivots)[:, None])


P_co = TypeVar("P_co", bound=Profile, covariant=True)


@dataclass(frozen=True, eq=False)
class Derivatives(ABC, Generic[P_co]):
    """The derivatives `at` one point. The Hessians leave out V's own second derivatives."""

    at: P_co
    traces: Floats
    pairs: Floats
    forms: Floats
    fixed_double: Floats
    residual_double: Floats

    @abstractmethod
    def weighted_double(self, weights: Floats) -> Floats:
        """The sum of X's part of every `double`, with these symmetric weights."""

    @cached_property
    def restricted(self) -> tuple[Floats, Floats]:
        """`traces` and `pairs` with REML's projection in place of V⁻¹."""
        fixed = self.forms[..., :-1, :-1]
        rows = flat(fixed)
        pairs = self.pairs - 2 * self.fixed_double + rows @ rows.mT
        return self.traces - fixed.trace(axis1=-2, axis2=-1), pairs

    def df(self, reml: bool) -> Floats:
        """The profile's df, with an axis to go against the parameters."""
        return np.asarray(self.at.df(reml))[..., None]

    def traces_and_pairs(self, reml: bool) -> tuple[Floats, Floats]:
        """Those of this criterion."""
        return self.restricted if reml else (self.traces, self.pairs)

    def gradient(self, reml: bool) -> Floats:
        """Of the profiled deviance."""
        return self.traces_and_pairs(reml)[0] - self.df(reml) * self.forms[..., -1, -1]

    def hessian(self, reml: bool) -> Floats:
        """Of the profiled deviance."""
        own, crossed = self.forms[..., -1, -1:], self.forms[..., -1, :-1]
        residual = 2 * (self.residual_double - crossed @ crossed.mT) - own * own.mT
        return np.asarray(self.df(reml)[..., None] * residual - self.traces_and_pairs(reml)[1])

    def information(self, reml: bool) -> Floats:
        """The expected Hessian."""
        traces, pairs = self.traces_and_pairs(reml)
        return pairs - traces[..., None] * (traces / self.df(reml))[..., None, :]

    def whitening(self, information: Floats) -> Floats:
        """Directions with unit `information`, starting from the least informed for its scale."""
        scale = 1 / np.sqrt(self.pairs.diagonal(0, -2, -1))[..., None]
        values, vectors = eigen(information * scale.mT * scale)
        lengths = np.sqrt(np.maximum(values, _LEAST_EIGENVALUE))
        return np.asarray(scale * vectors / lengths[..., None, :])

    def least_informed(self) -> tuple[float, Floats]:
        """The least share of a direction's information that the fixed terms leave, and that one."""
        whitening = self.whitening(self.pairs)
        values, vectors = eigen(whitening.T @ self.restricted[1] @ whitening)
        return float(values[0]), whitening @ vectors[:, 0]


@dataclass(frozen=True, eq=False)
class WholeDerivatives(Derivatives[P_co]):
    """For so few parameters that all of `double` can be kept."""

    double: Floats

    @classmethod
    def of(cls, at: Any, traces: Floats, pairs: Floats, forms: Floats, double: Floats) -> Self:
        fixed = double[..., :-1, :-1].trace(axis1=-2, axis2=-1)
        return cls(at, traces, pairs, forms, fixed, double[..., -1, -1], double)

    def weighted_double(self, weights: Floats) -> Floats:
        return np.tensordot(weights, self.double[:, :, :-1, :-1])
