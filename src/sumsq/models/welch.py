"""A variance for each cell: Welch's F, Johansen's factorial test and Welch-Satterthwaite df."""

from dataclasses import dataclass, replace

import numpy as np

from sumsq.algebra import orthonormal
from sumsq.arrays import Floats
from sumsq.data.levels import cell_name
from sumsq.design.working import ROUNDING
from sumsq.models.estimates import Denominator, Estimates
from sumsq.models.least_squares import LeastSquares
from sumsq.summary.dataset import Dataset


@dataclass(frozen=True, eq=False)
class WelchDf:
    """Each column of the loadings is one cell, whose variance has `df`."""

    df: Floats

    def single(self, loadings: Floats) -> Floats:
        shares = loadings * loadings
        with np.errstate(invalid="ignore"):
            shares /= shares.sum(axis=1, keepdims=True)
        return np.asarray(1 / (shares * shares @ (1 / self.df)))

    def joint(self, loadings: Floats) -> Denominator:
        basis = orthonormal(loadings.T)[0]
        return johansen(np.einsum("ij,ij->i", basis, basis), self.df, len(loadings))


def johansen(shares: Floats, df: Floats, rank: int) -> Denominator:
    """Johansen's (1980) calibration, from each cell's leverage in a hypothesis of this rank."""
    excess = float((shares * shares / df).sum())
    return Denominator(
        rank * (rank + 2) / (3 * excess), 1 + 2 * excess * (rank - 1) / (rank * (rank + 2))
    )


def obstacle(fit: LeastSquares) -> str | None:
    """Why Welch's test cannot be made on this fit, if it cannot."""
    dataset, summary = fit.dataset, fit.dataset.summary
    if dataset.recipe.products or not dataset.factors or fit.rank < len(summary):
        return (
            "vcov='welch' needs a full factorial of factors, such as y ~ a * b, with no covariate. "
            "Use vcov='HC3' for other models."
        )
    size = np.abs(summary.origin[-1] + summary.means[-1]) * np.sqrt(summary.weights)
    flat = (summary.counts < 2) | (np.sqrt(summary.spread) <= ROUNDING * size)
    if not flat.any():
        return None
    cell = int(flat.argmax())
    return (
        "Welch's test needs a variance in every cell, but "
        f"{cell_name(dataset.factors, (code[cell] for code in summary.codes))} "
        f"{'has only one row' if summary.counts[cell] < 2 else 'is constant'}. "
        "Drop or merge that group, or use the classical test."
    )


def too_small(df: Floats) -> bool:
    """Whether groups whose variances have these df make a test of them all unsound.

    Estimated weights bias F by about 1/df² in each group, while its spread shrinks as the groups
    grow in number. In simulations, it rejects 10% or more of true nulls past this bound.
    """
    return bool((len(df) - 6) / len(df) ** 0.5 * np.mean(1 / (df * df)) > 0.12)


def caution(dataset: Dataset) -> str | None:
    """Why the test misleads on a design with no `obstacle`, if it does."""
    if not too_small(dataset.summary.counts.astype(float) - 1):
        return None
    return (
        f"With {len(dataset.summary):,} cells this small, Welch's test of a whole term rejects far "
        "more than 5% of true nulls."
    )


def relative_variances(dataset: Dataset, pooled: float) -> Floats:
    """Each cell's variance over the pooled one."""
    return dataset.summary.spread / pooled / (dataset.summary.counts - 1)


def welch(fit: LeastSquares) -> Estimates:
    """The estimates with each cell's own variance, for a fit with no `obstacle`."""
    classical, summary = fit.estimates, fit.dataset.summary
    rows = fit.columns(np.arange(len(summary)), np.sqrt(summary.weights)[None])
    sds = np.sqrt(relative_variances(fit.dataset, classical.variance))
    root = classical.root @ (fit.whitener.T @ rows) * sds
    return replace(
        classical, root=root, rule=WelchDf(summary.counts.astype(float) - 1), classical=classical
    )


def one_way(fit: LeastSquares) -> tuple[float, Denominator]:
    """The same test for one absorbed factor, whose groups are too many for a hypothesis matrix."""
    summary, pooled = fit.dataset.summary, fit.estimates.variance
    precisions = summary.weights / relative_variances(fit.dataset, pooled)
    shares = precisions / precisions.sum()
    wald = float(precisions @ (summary.means[-1] - shares @ summary.means[-1]) ** 2)
    return wald, johansen(1 - shares, summary.counts.astype(float) - 1, len(summary) - 1)
