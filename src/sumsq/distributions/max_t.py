"""The largest |t| in a family that shares one variance estimate: Tukey's and Dunnett's statistic.

With M the largest |z| and S² an independent χ²/df, the statistic is M / S. A family is described
by its *excess*: log P(M > w) - log P(|z| > w), which is smooth and climbs from 0 to the log of
the family's size. The steep part of the tail then integrates exactly:

    P(M / S > t) = (1 + t²/df)^(-df/2) · E[H(c·S)]
    c = t / √(1 + t²/df),   H(w) = P(M > w) · exp(w²/2) = exp(excess(w)) · erfcx(w/√2)

H varies slowly, so one rule for S serves every t, and the far tail is as accurate as the centre.
"""

from dataclasses import dataclass
from math import log, log1p, sqrt
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from sumsq.arrays import Floats
from sumsq.distributions.central import LARGEST_DF, floats, is_constant, t_critical
from sumsq.distributions.numerics import BELOW_ONE, Function, decreasing_root, in_blocks, in_bulk

_TOLERANCE = 1e-10
# A tail is below the smallest float once c is past this.
_LARGEST_REACH = 40.0


@dataclass(frozen=True)
class MaxT:
    """The distribution of the largest |t| among `size` tests with the given `excess`."""

    excess: Function
    size: int
    sides: ClassVar[int] = 2

    def tail(self, t: ArrayLike, df: ArrayLike) -> Floats:
        """P(max |T| > |t|)."""
        t, df = floats(t, df)
        t = np.where(df > 0, np.abs(t), np.nan)
        p = np.where(t == 0, 1, np.where(t == np.inf, 0, np.nan))
        rest = (t > 0) & (t < np.inf)
        df = np.minimum(df[rest], LARGEST_DF)
        log_steep, reach = _split(np.log(t[rest]), df)
        if is_constant(df):
            rule = self._rule(df[:1])
            log_slow = in_bulk(lambda c: self._log_mean(c, *rule), reach, _TOLERANCE)
        else:
            log_slow = in_blocks(lambda c, d: self._log_mean(c, *self._rule(d)), reach, df)
        p[rest] = np.exp(np.minimum(log_steep + log_slow, 0))
        return p

    def quantile(self, level: float, df: ArrayLike) -> Floats:
        """The t that max |T| stays below with probability `level`."""
        df = np.asarray(df, dtype=float)
        t = np.full(df.shape, np.nan)
        known = df > 0
        if known.any():
            log_df = np.log(np.minimum(df[known], LARGEST_DF))
            distinct = log_df[:1] if is_constant(log_df) else log_df
            log_t = in_bulk(
                lambda x: self._log_critical(1 - level, np.exp(x)), distinct, _TOLERANCE
            )
            t[known] = np.exp(log_t)
        return t

    def _log_critical(self, alpha: float, df: Floats) -> Floats:
        """The log of the t whose tail is `alpha`: between one test's and Bonferroni's.

        The tail is like 1 - (1 - p)ᵐ, so its complementary log-log is nearly straight in the
        exponent of the steep factor, and the root is quickly found there.
        """
        rule, wanted = self._rule(df), log(-log1p(-alpha))

        def surplus(exponent: Floats) -> Floats:
            reach = np.sqrt(-df * np.expm1(-2 * exponent / df))
            tail = np.minimum(np.exp(self._log_mean(reach, *rule) - exponent), BELOW_ONE)
            return np.asarray(np.log(-np.log1p(-tail)) - wanted)

        each = alpha * 2 / self.sides
        bounds = np.log([t_critical(each, df), t_critical(each / self.size, df)])
        log_base = 2 * decreasing_root(surplus, *-_split(bounds, df)[0]) / df
        return np.asarray((np.log(-df * np.expm1(-log_base)) + log_base) / 2)

    def _log_mean(self, reach: Floats, scales: Floats, weights: Floats) -> Floats:
        """log E[H(c·S)] for each c in `reach`."""
        w = reach[:, None] * scales
        slow = np.exp(self.excess(w)) * special.erfcx(w * sqrt(0.5))
        return np.asarray(np.log((slow * weights).sum(axis=1)))

    def _rule(self, df: Floats) -> tuple[Floats, Floats]:
        """Values of S and their weights, a row for each df.

        This is the trapezoid rule in v, where √df·S = softplus(v - exp(-v)). On the right that is
        v itself, whose spread is near 0.7 at any df. On the left it falls doubly exponentially,
        which tames the singular density of a small df. The maximum of a larger family is more
        sharply peaked, and needs more nodes.
        """
        df = df[:, None]
        centre = np.sqrt(df)
        low = np.maximum(centre - 7, -np.log1p(30 / df))
        high = centre + sqrt(50 + 2 * log(self.size))
        count = int(56 + 4 * log(self.size) + 12 * max(0, -log(df.min(initial=1))))
        v = low + (high - low) * (np.arange(count) / (count - 1))
        bend = np.exp(-v)
        inner = v - bend
        chi = np.logaddexp(0, np.maximum(inner, -40))
        # Below -40 softplus is exp, whose log is needed long after its value underflows.
        log_scale = np.log(chi / centre) + np.minimum(inner + 40, 0)
        log_density = df * (log_scale - np.expm1(2 * log_scale) / 2)
        weights = np.exp(log_density) * (1 + bend) * -np.expm1(-chi) / chi
        return chi / centre, weights / weights.sum(axis=1, keepdims=True)


@dataclass(frozen=True)
class SignedMaxT(MaxT):
    """The largest t, sign and all. `excess` is of P(max z > w), and `below` is P(max z < -w).

    Its quantiles are for levels above one half, where they are positive.
    """

    below: Function
    sides: ClassVar[int] = 1

    def tail(self, t: ArrayLike, df: ArrayLike) -> Floats:
        """P(max T > t)."""
        t, df = floats(t, df)
        p = super().tail(t, df)
        if (negative := (t <= 0) & (df > 0)).any():
            scales, weights = self._rule(np.minimum(df[negative], LARGEST_DF))
            below = self.below(np.minimum(-t[negative, None] * scales, _LARGEST_REACH))
            p[negative] = 1 - np.clip((below * weights).sum(axis=1), 0, 1)
        return p


def _split(log_t: Floats, df: Floats) -> tuple[Floats, Floats]:
    """The log of the steep factor, and c, without forming t², which may overflow."""
    log_base = np.logaddexp(0, 2 * log_t - np.log(df))
    return -df / 2 * log_base, np.minimum(np.exp(log_t - log_base / 2), _LARGEST_REACH)
