"""Moderated variances (Smyth, 2004): each outcome borrows from the variances of all the others.

The true variances are taken to be s₀²d₀ over a χ² on d₀ df. The logarithm of an estimate on d df
then has a variance of ψ'(d/2) + ψ'(d₀/2), so the moments of the logarithms give d₀ and s₀. The
posterior variance is the two averaged by their df, and t and F on it have d + d₀ df.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import digamma, logsumexp, polygamma

from sumsq.arrays import Floats
from sumsq.errors import ModelError
from sumsq.families.screens.answers import Answers
from sumsq.notes import Option

# Fewer variances than this say next to nothing of how variances vary.
_FEWEST = 3
# The prior is taken as known, so a d₀ that is too high by chance gives false discoveries. The
# true variances' logarithms are therefore taken to vary by at least so many standard errors of
# the estimate, unless that is below a variance too slight to matter: checks/calibration/screens.py.
_STANDARD_ERRORS, _SLIGHT = 2.5, 0.125
# From its start, Newton's method has every digit in fewer steps than this.
_STEPS = 12


@dataclass(frozen=True)
class Prior:
    """s₀ and d₀, which may be `capped`, from so many `outcomes` with `pooled_df` among them."""

    sd: float
    df: float
    capped: bool
    outcomes: int
    pooled_df: float


def estimate_prior(answers: Answers) -> Prior:
    """From the outcomes that have a residual variance. One of exactly 0 has no logarithm."""
    used = answers.sd > 0
    if (count := int(used.sum())) < _FEWEST:
        raise ModelError(
            Option("moderated", True),
            f" needs at least {_FEWEST} outcomes with a residual variance, and there are {count}.",
        )
    logs = 2 * np.log(answers.sd[used])
    halves, which = np.unique(answers.df_sd[used] / 2, return_inverse=True)
    centred = logs - _log_bias(halves)[which]
    by_chance = float(polygamma(1, halves)[which].mean())
    excess = float(centred.var(ddof=1)) - by_chance
    least = _STANDARD_ERRORS * by_chance * (2 / (count - 1)) ** 0.5
    if (capped := least > max(excess, _SLIGHT)) or excess > 0:
        half = _inverse_trigamma(least if capped else excess)
        log_variance = centred.mean() + _log_bias(np.array(half))
    else:
        half, log_variance = np.inf, logsumexp(logs) - np.log(count)
    pooled_df = float(answers.df_sd[used].sum())
    return Prior(float(np.exp(log_variance / 2)), 2 * half, capped, count, pooled_df)


def moderate(answers: Answers, prior: Prior) -> Answers:
    """The tests on the posterior variances. None has more df than all the outcomes together."""
    share = answers.df_sd / (answers.df_sd + prior.df)
    own = np.where(answers.df_sd > 0, answers.sd, 0)
    sd = np.hypot(own * np.sqrt(share), prior.sd * np.sqrt(1 - share))
    return replace(
        answers, sd=sd, df_error=np.minimum(answers.df_error + prior.df, prior.pooled_df)
    )


def _log_bias(half_df: Floats) -> Floats:
    """The mean logarithm of a χ² over its df."""
    return np.asarray(digamma(half_df) - np.log(half_df))


def _inverse_trigamma(value: float) -> float:
    """Newton's method on log ψ' against log x, whose slope lies between -2 and -1."""
    x = max(1 / value, value**-0.5)
    for _ in range(_STEPS):
        first, second = polygamma([1, 2], x)
        x *= float((value / first) ** (first / (x * second)))
    return x
