"""Denominator df for mixed models: Satterthwaite's, as lmerTest has it, and Kenward and Roger's.

Both rest on `changes`: matrices Gₖ such that a function with unit loadings a has a variance whose
logarithm varies, over samples, with variance 2 Σₖ (a'Gₖa)².
"""

from dataclasses import dataclass

import numpy as np

from sumsq.algebra import norms, orthonormal, solve_triangle, triangle
from sumsq.arrays import Floats
from sumsq.models.estimates import Denominator
from sumsq.models.mixed.derivatives import Derivatives
from sumsq.models.mixed.optimise import Chart


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """The df of several rows depend on which rows state the hypothesis.

    For a model with one term, lmerTest takes them one after another, each less its least-squares
    regression on the later ones. Giving `to_plain`, which turns loadings into those of least
    squares, does the same.
    """

    changes: Floats
    to_plain: Floats | None = None

    def single(self, loadings: Floats) -> Floats:
        with np.errstate(invalid="ignore"):
            unit = loadings / norms(loadings)[:, None]
        spread = sum(np.einsum("ij,ij->i", unit @ change, unit) ** 2 for change in self.changes)
        return np.asarray(1 / spread)

    def joint(self, loadings: Floats) -> Denominator:
        if self.to_plain is not None:
            factor = triangle((loadings[::-1] @ self.to_plain).T)
            loadings = solve_triangle(
                factor / factor.diagonal()[:, None], loadings[::-1], transposed=True
            )
        df = self.single(np.linalg.svd(loadings, full_matrices=False)[2])
        if np.ptp(df) < 1e-8 * df[0]:
            return Denominator(float(df.mean()))
        if df.min() <= 2:
            return Denominator(2.0)
        # 2E / (E - q) with E = Σ df / (df - 2), arranged so that large df do not cancel.
        return Denominator(2 + len(df) / float((1 / (df - 2)).sum()))


@dataclass(frozen=True, eq=False)
class KenwardRoger:
    """`unadjust` takes loadings on the adjusted covariance back to the plain one."""

    changes: Floats
    unadjust: Floats

    def single(self, loadings: Floats) -> Floats:
        return Satterthwaite(self.changes).single(loadings @ self.unadjust)

    def joint(self, loadings: Floats) -> Denominator:
        """In the notation of Kenward and Roger (1997), section 3."""
        basis, q = orthonormal((loadings @ self.unadjust).T)[0], len(loadings)
        projected = basis.T @ self.changes @ basis
        a1 = 2 * float(np.square(projected.trace(axis1=1, axis2=2)).sum())
        a2 = 2 * float(np.square(projected).sum())
        if q * a2 - a1 < 1e-9 * a1:
            # An exact F test, where the general form is 0/0 at 2 and 4 df.
            return Denominator(2 * q / a2)
        b, g = (a1 + 6 * a2) / (2 * q), ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2)
        c1, c2, c3 = np.array([g, q - g, q + 2 - g]) / (3 * q + 2 * (1 - g))
        rho = ((1 - a2 / q) / (1 - c2 * b)) ** 2 * (1 + c1 * b) / (1 - c3 * b) / q
        df = 4 + (q + 2) / (q * rho - 1)
        divisor = (df - 2) / (df * (1 - a2 / q))
        return Denominator(df, divisor) if df > 0 and divisor > 0 else Denominator(np.nan, np.nan)


def satterthwaite(derivatives: Derivatives, chart: Chart, reml: bool) -> Satterthwaite:
    """From the observed Hessian. The residual variance is one more, independent, source."""
    identity = np.eye(derivatives.at.system.rank)
    slopes = derivatives.forms[:, :-1, :-1] - derivatives.forms[:, -1:, -1:] * identity
    changes = np.einsum("ik,iab->kab", chart.jacobian @ _inverse_root(chart.hessian), slopes)
    return Satterthwaite(np.concatenate([changes, identity[None] / derivatives.at.df(reml) ** 0.5]))


def kenward_roger(derivatives: Derivatives) -> tuple[KenwardRoger, Floats]:
    """The rule from the expected information, and the factor that inflates the covariance root."""
    at, forms = derivatives.at, derivatives.forms[:, :-1, :-1]
    identity, information = np.eye(at.system.rank), derivatives.information(True)
    scale = 1 / np.sqrt(information.diagonal())
    root = scale[:, None] * _inverse_root(information * scale * scale[:, None])
    bias = derivatives.double[:, :, :-1, :-1] - forms[:, None] @ forms
    inflation = np.linalg.cholesky(identity + 4 * np.einsum("ij,ijab->ab", root @ root.T, bias))
    slopes = forms - (derivatives.restricted[0] / at.df(True))[:, None, None] * identity
    changes = np.concatenate(
        [np.einsum("ik,iab->kab", root, slopes), identity[None] / at.df(True) ** 0.5]
    )
    return KenwardRoger(changes, np.linalg.inv(inflation)), np.asarray(inflation)


def _inverse_root(matrix: Floats) -> Floats:
    """C with C C' the inverse of `matrix` on the directions in which it curves upwards."""
    values, vectors = np.linalg.eigh(matrix)
    curved = values > 1e-9
    return np.asarray(vectors[:, curved] / np.sqrt(values[curved]))
