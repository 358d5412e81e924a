"""A variance for each cell: Welch's F, Johansen's factorial test and Welch-Satterthwaite df."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import chdtrc

from sumsq.algebra import norms, orthonormal
from sumsq.arrays import Floats, PerFit
from sumsq.data.levels import cell_name
from sumsq.design.working import ROUNDING
from sumsq.errors import ModelError
from sumsq.families.linear.box import box, welch_is_liberal
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.families.linear.small_cells import Guarded, inflation, johansen
from sumsq.notes import Option
from sumsq.seam.estimates import Denominator, Estimates, Rule, either
from sumsq.summary.dataset import Dataset


@dataclass(frozen=True, eq=False)
class WelchDf:
    """The loadings have a column for each cell. `sds` are the cells' own, over the pooled one.

    All may have a first axis, for a stack of fits.
    """

    df: Floats
    sds: Floats

    @cached_property
    def _most_bias(self) -> float:
        """A bound on what `_too_small` finds for any hypothesis."""
        return float(4 / self.df.min(initial=np.inf) ** 2)

    def single(self, loadings: Floats) -> Floats:
        shares = loadings * loadings
        with np.errstate(invalid="ignore"):
            shares /= shares.sum(axis=-1, keepdims=True)
        return np.asarray(1 / (shares * shares @ (1 / self.df)[..., None])[..., 0])

    def joint(self, loadings: Floats) -> Denominator:
        rank = loadings.shape[-2]
        wald = _wald(norms(orthonormal(loadings.mT)[0]) ** 2, self.df, rank)
        if not welch_is_liberal(rank, self._most_bias):
            return wald
        basis = orthonormal(loadings.mT / self.sds[..., None])[0]
        leverage = norms(basis) ** 2
        by_box = np.asarray(_too_small(leverage, self.df, rank))
        scaled = basis * self.sds[..., None]
        squares = np.square(scaled.mT @ scaled).sum(axis=(-2, -1))
        return either(by_box, _box(leverage * self.sds**2, squares, self.df, rank), wald)


def welch_rule(df: Floats, sds: Floats) -> Rule:
    """Welch's df follow the variances, so they need a guard only on the smallest cells.

    Those have two rows, three among four cells or more, and four among six. Cells of one size
    must be two more in number.
    """
    least, cells = df.min(axis=-1, keepdims=True), df.shape[-1]
    small = least < np.minimum(cells // 2 + (least < df.max(axis=-1, keepdims=True)), 4)
    if not small.any():
        return WelchDf(df, sds)
    return Guarded(WelchDf(df, sds), np.where(small, df, np.inf), np.eye(cells), np.eye(cells))


def _too_small(leverage: Floats, df: Floats, rank: int) -> PerFit:
    """Judged on the cells' classical leverages in the hypothesis, and so on the design alone."""
    relative = leverage * (rank + 1) / rank
    return welch_is_liberal(rank, (relative**3 / df**2).sum(axis=-1) / (rank + 1))


def _box(parts: Floats, squares: PerFit, df: Floats, rank: int) -> Denominator:
    """Box's test, from each cell's part in the trace of the covariance."""
    plain, cautious = (
        each.sum(axis=-1) ** 2 / (each * each / df).sum(axis=-1)
        for each in (parts, parts * inflation(df))
    )
    return box(rank, parts.sum(axis=-1), squares, np.minimum(plain, cautious))


def _wald(leverage: Floats, df: Floats, rank: int) -> Denominator:
    """Johansen's test, from each cell's leverage in the hypothesis."""
    return johansen((leverage * leverage / df).sum(axis=-1), rank)


def obstacle(fit: LeastSquares) -> ModelError | None:
    """Why Welch's test cannot be made on this fit, if it cannot."""
    dataset, summary = fit.dataset, fit.dataset.summary
    if dataset.recipe.products or not dataset.factors or fit.rank < len(summary):
        return ModelError(
            Option("vcov", "welch"),
            " needs a full factorial of factors, such as y ~ a * b, with no covariate. Use ",
            Option("vcov", "robust"),
            " for other models.",
        )
    size = np.abs(summary.origin[-1] + summary.means[-1]) * np.sqrt(summary.weights)
    flat = (summary.counts < 2) | (np.sqrt(summary.spread) <= ROUNDING * size)
    if not flat.any():
        return None
    cell = int(flat.argmax())
    return ModelError(
        "Welch's test needs a variance in every cell, but "
        f"{cell_name(dataset.factors, (code[cell] for code in summary.codes))} "
        f"{'has only one row' if summary.counts[cell] < 2 else 'is constant'}. "
        "Drop or merge that group, or use the classical test."
    )


def bartlett(dataset: Dataset, pooled: float) -> float:
    """The p of Bartlett's test that the cells have one variance. It needs no pass over the rows."""
    df = dataset.summary.counts.astype(float) - 1
    correction = 1 + ((1 / df).sum() - 1 / df.sum()) / (3 * (len(df) - 1))
    statistic = -df @ np.log(relative_variances(dataset, pooled)) / correction
    return float(chdtrc(len(df) - 1, max(statistic, 0.0)))


def relative_variances(dataset: Dataset, pooled: float) -> Floats:
    """Each cell's variance over the pooled one."""
    return dataset.summary.spread / pooled / (dataset.summary.counts - 1)


def welch(fit: LeastSquares) -> Estimates:
    """The estimates with each cell's own variance, for a fit with no `obstacle`."""
    classical, summary = fit.estimates, fit.dataset.summary
    rows = fit.columns(np.arange(len(summary)), np.sqrt(summary.weights)[None])
    sds = np.sqrt(relative_variances(fit.dataset, classical.variance))
    root = classical.root @ (fit.whitener.T @ rows) * sds
    rule = welch_rule(df := summary.counts.astype(float) - 1, sds)
    # Games and Howell's method is liberal wherever Welch's test of all the cells is.
    liberal = isinstance(rule, Guarded) or welch_is_liberal(len(df) - 1, np.mean(1 / df**2))
    estimates = replace(classical, root=root, rule=rule, classical=classical)
    return replace(estimates, pairs_adjustment="sidak") if liberal else estimates


def one_way(fit: LeastSquares) -> tuple[float, Denominator]:
    """The same test for one absorbed factor, whose groups are too many for a hypothesis matrix."""
    summary, pooled = fit.dataset.summary, fit.estimates.variance
    variances, df = relative_variances(fit.dataset, pooled), summary.counts.astype(float) - 1
    rank, sizes = len(summary) - 1, summary.weights / fit.dataset.weight
    by_box = _too_small(1 - sizes, df, rank)
    weights = summary.weights if by_box else summary.weights / variances
    shares = weights / weights.sum()
    ss = float(weights @ (summary.means[-1] - shares @ summary.means[-1]) ** 2)
    if not by_box:
        return ss, _wald(1 - shares, df, rank)
    squares = float((1 - 2 * sizes) @ variances**2 + (sizes @ variances) ** 2)
    return ss, _box((1 - sizes) * variances, squares, df, rank)
