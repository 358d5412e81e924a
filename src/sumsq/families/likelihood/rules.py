"""Denominator df: Satterthwaite's, as lmerTest has it, and Kenward and Roger's.

Both rest on `changes`: matrices Gₖ such that a function with unit loadings a has a variance whose
logarithm varies, over samples, with variance 2 Σₖ (a'Gₖa)². The last, for the scale, is a multiple
of the identity. Satterthwaite's rule also takes a stack of fits.
"""

from dataclasses import dataclass, replace

import numpy as np

from sumsq.algebra import norms, orthonormal, solve_triangle, triangle
from sumsq.arrays import Floats, PerFit
from sumsq.distributions.central import f_critical, f_tail
from sumsq.families.likelihood.newton import FLAT, Chart
from sumsq.families.likelihood.profile import Derivatives, Profile
from sumsq.families.likelihood.stacks import combined, eigen
from sumsq.seam.estimates import Denominator, either

# Df that agree to this relative error are one value, which is kept even if it is 2 or less.
_SAME_DF = 1e-8
# Satterthwaite's F gives way where it would reject more than this share of nulls at .05.
_MOST_REJECTED = 0.06
# At a variance of zero Satterthwaite's df are those of the pooled errors. That rejects over 7% of
# nulls when the groups leave fewer df than this: 3.5 for up to two rows, rising to 6.5 for five.
_FEW_DF = (2, 5), (3.5, 6.5)
# Below 4 df, Kenward and Roger's general form is kept while it is this close to its limit.
_NEAR_LIMIT = 0.05
# With a numerator below this, their ratio is 0/0 to the accuracy of the estimated variances.
_VANISHED = 1e-5
# A hypothesis of more rows than this spends most of its time on their axes. A ratio of variances
# above the second leaves those axes eight digits.
_MANY_ROWS, _WELL_CONDITIONED = 200, 1e-8
# Compounding has a pole where the bias is a half: a variance on 2 df has an inverse with no mean.
_MOST_BIAS = 0.375
# Raising it up to so many times holds the level with four rows for each variance.
_MOST_RAISED = 4


@dataclass(frozen=True, eq=False)
class Satterthwaite:
    """The df of several rows depend on which rows state the hypothesis.

    For a model with one term, lmerTest takes them one after another, each less its least-squares
    regression on the later ones. Giving `to_plain`, which turns loadings into those of least
    squares, does the same.

    The method rejects far too often in two cases, each mended with changes of its own. It takes
    the rows' correlations as known, and they are not when a test spans several random slopes,
    visits or variances: then F is given Kenward and Roger's `scaling`. And a singular fit lends the
    residual's df to very few groups, whose own df the `expected` information has. F is
    also scaled where it would reject under `least_rejected`, as over many separate variances.
    """

    changes: Floats
    to_plain: Floats | None = None
    expected: Floats | None = None
    scaling: Floats | None = None
    least_rejected: float = 0.0

    def single(self, loadings: Floats, together: int = 1) -> Floats:
        df = _single_df(self.changes, loadings)
        if self.expected is None:
            return df
        own = _single_df(self.expected, loadings)
        return np.where(own < np.interp(together, *_FEW_DF), np.minimum(own, df), df)

    def joint(self, loadings: Floats) -> Denominator:
        if self.to_plain is not None:
            backwards = loadings[..., ::-1, :]
            factor = triangle((backwards @ self.to_plain).mT)
            factor = factor / factor.diagonal(0, -2, -1)[..., None]
            loadings = solve_triangle(factor, backwards, transposed=True)
        basis, q = _principal_axes(loadings), loadings.shape[-2]
        df = pooled_df(self.single(basis, q))
        if self.scaling is None or q == 1:
            return Denominator(df)
        basis = basis[..., None, :, :]
        scaled = _scaled_f(basis @ self.scaling @ basis.mT)
        rejected = f_tail(f_critical(0.05, q, df) / scaled.divisor, q, scaled.df)
        holds = (self.least_rejected <= rejected) & (rejected <= _MOST_REJECTED)
        return either(holds, Denominator(df), scaled)


def _principal_axes(loadings: Floats) -> Floats:
    """Rows along the right singular vectors. Eigenvectors take half as long, at half the digits."""
    count, width = loadings.shape[-2:]
    if count == 1:
        return loadings
    if loadings.ndim == 2 and count > max(_MANY_ROWS, width / 2):
        values, vectors = np.linalg.eigh(loadings.T @ loadings)
        if values[-count] > _WELL_CONDITIONED * values[-1]:
            return np.asarray(vectors[:, -count:].T)
    return np.asarray(np.linalg.svd(loadings, full_matrices=False)[2])


def _single_df(changes: Floats, loadings: Floats) -> Floats:
    with np.errstate(invalid="ignore"):
        unit = loadings / norms(loadings)[..., None]
    spread = (np.vecdot(unit, unit) * changes[..., -1, :1, 0]) ** 2
    for at in range(changes.shape[-3] - 1):
        spread += np.vecdot(unit @ changes[..., at, :, :], unit) ** 2
    return np.asarray(1 / spread)


@np.errstate(divide="ignore", invalid="ignore")
def pooled_df(df: Floats) -> PerFit:
    """The error df of an F test that averages independent t² with these df."""
    least = df.min(axis=-1)
    # 2E / (E - q) with E = Σ df / (df - 2), arranged so that large df do not cancel.
    pooled = np.where(least <= 2, 2, 2 + df.shape[-1] / (1 / (df - 2)).sum(axis=-1))
    return np.where(df.max(axis=-1) - least < _SAME_DF * least, df.mean(axis=-1), pooled)[()]


@dataclass(frozen=True, eq=False)
class KenwardRoger:
    """`unadjust` takes loadings on the adjusted covariance back to the plain one."""

    changes: Floats
    unadjust: Floats

    def single(self, loadings: Floats) -> Floats:
        return _single_df(self.changes, loadings @ self.unadjust)

    def joint(self, loadings: Floats) -> Denominator:
        basis = orthonormal((loadings @ self.unadjust).T)[0]
        return _scaled_f(basis.T @ self.changes @ basis)


@np.errstate(divide="ignore", invalid="ignore")
def _scaled_f(changes: Floats) -> Denominator:
    """The scaled F of Kenward and Roger (1997), section 3, from a hypothesis's own `changes`.

    Their formula holds the ratio of 1 - A₂/q to 1 - c₂B. That is 1 for an exact F or Hotelling
    test, and both vanish at 2 df. `limit` is the formula with the ratio cancelled.
    """
    q = changes.shape[-1]
    a1 = 2 * np.square(changes.trace(axis1=-2, axis2=-1)).sum(axis=-1)
    a2 = 2 * np.square(changes).sum(axis=(-3, -2, -1))
    b, g = (a1 + 6 * a2) / (2 * q), ((q + 1) * a1 - (q + 4) * a2) / ((q + 2) * a2)
    d = 3 * q + 2 * (1 - g)
    c1, c2, c3 = np.array([g, q - g, q + 2 - g]) / d
    ratio = (1 - a2 / q) / (1 - c2 * b)
    df = 4 + (q + 2) * (1 - c3 * b) / (ratio**2 * (1 + c1 * b) - (1 - c3 * b))
    general = np.array([df, (df - 2) / (df * (1 - a2 / q))])
    df = d / b + 2 - q + g
    limit = np.array([df, d / (b * df)])
    # Below 4 df, F has no variance to match, and the ratio has a pole.
    near = (np.abs(general - limit) <= _NEAR_LIMIT * np.abs(limit)).all(axis=0)
    sound = (df > 4) | ((abs(1 - a2 / q) > _VANISHED) & near)
    found = np.where(sound & _positive(general), general, np.where(_positive(limit), limit, np.nan))
    return Denominator(found[0], found[1])


def _positive(df_and_divisor: Floats) -> PerFit:
    return ((df_and_divisor > 0) & (df_and_divisor < np.inf)).all(axis=0)


@dataclass(frozen=True, eq=False)
class Uncertainty:
    """The variance parameters' estimates have covariance 2 `root` @ root', and give `changes`."""

    root: Floats
    changes: Floats


def observed(derivatives: Derivatives[Profile], chart: Chart[object], reml: bool) -> Uncertainty:
    """From the observed Hessian, at its minimum."""
    root = chart.jacobian @ _inverse_root(chart.hessian)
    return _uncertainty(derivatives, root, derivatives.forms[..., -1, -1], reml)


def expected(derivatives: Derivatives[Profile], held: int | None = None) -> Uncertainty:
    """From REML's expected information. If the parameters can rescale V, one must be `held`."""
    information = derivatives.information(True)
    scale = 1 / np.sqrt(information.diagonal(0, -2, -1))[..., None]
    if held is not None:
        scale[held] = 0
    root = scale * _inverse_root(information * scale.mT * scale)
    rescaling = derivatives.restricted[0] / derivatives.df(True)
    return _uncertainty(derivatives, root, rescaling, True)


def _uncertainty(
    derivatives: Derivatives[Profile], root: Floats, rescaling: Floats, reml: bool
) -> Uncertainty:
    """The profiled scale falls by `rescaling` with each parameter, and is one more source."""
    identity = np.eye(derivatives.at.rank)
    slopes = derivatives.forms[..., :-1, :-1] - rescaling[..., None, None] * identity
    turned = root.mT @ slopes.reshape(*rescaling.shape, identity.size)
    turned = turned.reshape(*turned.shape[:-1], *identity.shape)
    own = identity / np.sqrt(derivatives.df(reml))[..., None, None]
    return Uncertainty(root, np.concatenate([turned, own], axis=-3))


def kenward_roger(
    derivatives: Derivatives[Profile], uncertainty: Uncertainty
) -> tuple[KenwardRoger, Floats]:
    """The first-order rule, and the factor that inflates the covariance root."""
    root, identity = uncertainty.root, np.eye(derivatives.at.rank)
    turned = combined(root.T, derivatives.forms[:, :-1, :-1]).reshape(-1, len(identity))
    bias = derivatives.weighted_double(root @ root.T) - turned.T @ turned
    inflation = np.linalg.cholesky(identity + 4 * bias)
    return KenwardRoger(uncertainty.changes, np.linalg.inv(inflation)), np.asarray(inflation)


def bias_of(first_order: PerFit, usual: float) -> PerFit:
    """The b of a first-order factor 1 + 4b, raised towards its `usual` value.

    Among few rows, one variance often comes out far too low by chance. That level then takes most
    of the weight, so b falls just when the estimate is least to be trusted.
    """
    bias = (first_order - 1) / 4
    return np.maximum(bias, np.minimum(_MOST_RAISED * bias, usual))


def compounded(rule: KenwardRoger, inflation: Floats, usual: float) -> tuple[KenwardRoger, Floats]:
    """The rule with 1 / (1 - 2b)² in place of the first-order 1 + 4b, along each axis.

    That is the limit for an estimate that pools many variances on 1 / b df each. One factor is by
    how much their inverses overstate the precision, and the other is what noisy weights lose.
    """
    first_order, axes = np.linalg.eigh(inflation @ inflation.T)
    bias = np.minimum(bias_of(first_order, usual), _MOST_BIAS)
    widths = np.maximum(1 / (1 - 2 * bias), np.sqrt(first_order))
    return replace(rule, unadjust=(axes / widths) @ axes.T), (axes * widths) @ axes.T


def _inverse_root(matrix: Floats) -> Floats:
    """C with C C' the inverse of `matrix` on the directions in which it curves upwards."""
    values, vectors = eigen(matrix)
    return np.asarray(vectors / np.sqrt(np.where(values > FLAT, values, np.inf))[..., None, :])
