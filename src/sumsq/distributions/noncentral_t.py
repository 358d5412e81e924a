"""Confidence limits for the noncentrality δ of a t statistic, which give those of Cohen's d.

With Z normal and S² an independent χ²/df, P(T ≤ t) = P(tS - Z ≥ δ). So the limits for δ are the
quantiles of tS - Z. Its distribution is an average, over whichever of the two varies less, of the
other's, and that average is of a smooth function at any t.
"""

from functools import partial

import numpy as np
from scipy import special

from sumsq.arrays import Floats
from sumsq.distributions.numerics import BELOW_ONE, decreasing_root, gauss_rule, in_bulk

_NODES = 24
# Past this many df, S is 1 for any t that data can give.
_LARGEST_DF = 1e12
# Far finer than an effect size is ever reported.
_TOLERANCE = 1e-7


def noncentrality_limits(t: Floats, df: float, level: float) -> tuple[Floats, Floats]:
    """The two-sided interval for each finite `t`; NaN for the others."""
    known, (low, high) = np.isfinite(t), np.full((2, len(t)), np.nan)
    if known.any() and df > 0:
        # tS - Z has about the SD cosh(angle). In those SDs a limit's distance from t varies so
        # slowly with the angle that one interpolant serves small and vast t alike.
        df, both = min(df, _LARGEST_DF), np.concatenate([t[known], -t[known]])
        angle = np.arcsinh(both / (2 * df) ** 0.5)
        distance = in_bulk(partial(_lower_limit, df, (1 - level) / 2), angle, _TOLERANCE)
        low[known], high[known] = (both + distance * np.cosh(angle)).reshape(2, -1) * [[1], [-1]]
    return low, high


def _lower_limit(df: float, tail: float, angle: Floats) -> Floats:
    """The quantile of tS - Z that has `tail` below it, in SDs from t."""
    (z, weights), sd = gauss_rule("normal", _NODES), np.cosh(angle)[:, None]
    t = (2 * df) ** 0.5 * np.sinh(angle)[:, None]
    scales = np.sqrt(special.chdtri(df, np.minimum(special.ndtr(-z), BELOW_ONE)) / df)
    wide = np.abs(t[:, 0]) > (2 * df) ** 0.5

    def surplus(distance: Floats) -> Floats:
        delta = t + distance[:, None] * sd
        below = special.ndtr(delta - t * scales)
        if wide.any():
            reach = np.maximum((delta[wide] + z) / t[wide], 0)
            within = special.chdtr(df, df * reach**2)
            below[wide] = np.where(t[wide] > 0, within, 1 - within)
        share = np.clip(below @ weights, 1 - BELOW_ONE, BELOW_ONE)
        return np.asarray(special.ndtri(tail) - special.ndtri(share))

    # Each bound allows half of its probability to S and half to Z.
    ends = t * np.sqrt(special.chdtri(df, np.array([tail / 2, 1 - tail / 2])) / df)
    bounds = (np.sort(ends) + special.ndtri([tail / 2, 1 - tail / 2]) - t) / sd
    return decreasing_root(surplus, *bounds.T)
