"""Student's t and the central F, always from the tail so that small p-values keep their digits."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from sumsq.arrays import Floats

# Past this many df nothing changes in the first ten digits, even at p = 1e-300, so it stands
# in for infinity.
LARGEST_DF = 1e17
# Under 80 df scipy underflows along the way, and is wrong from about p = 1e-250.
_FAR_TAIL = 1e-230
# Df that are worked out for each function of a balanced design differ by less than this share.
_SAME = 1e-12


def floats(*values: ArrayLike) -> tuple[Floats, ...]:
    """`values` as arrays of floats, all of one shape."""
    return tuple(np.broadcast_arrays(*(np.asarray(value, dtype=float) for value in values)))


def is_constant(values: Floats) -> bool:
    """Whether there is a first value and, but for rounding, it can stand for them all."""
    if values.size < 2:
        return values.size == 1
    low, high = float(values.min()), float(values.max())
    return low == high or high - low < _SAME * abs(low)


def beta_df(df: ArrayLike) -> Floats:
    """`df` as scipy's incomplete beta needs it: finite, and not a large whole number.

    Whole numbers are summed as a binomial, which loses a digit for each digit of df.
    """
    finite = np.minimum(np.asarray(df, dtype=float), LARGEST_DF)
    return np.asarray(np.where(finite > 1e4, np.nextafter(finite, 0), finite))


def t_tail(t: ArrayLike, df: ArrayLike) -> Floats:
    """P(|T| > |t|)."""
    t, df = floats(t, df)
    return np.asarray(2 * special.stdtr(df, -np.abs(t)))


def t_critical(alpha: float, df: ArrayLike) -> Floats:
    """The t whose two-sided tail is `alpha`."""
    df = np.asarray(df, dtype=float)
    distinct = df.flat[0] if is_constant(df) else df
    return np.full(df.shape, np.abs(special.stdtrit(distinct, alpha / 2)))


def t_quantile(level: float, df: ArrayLike) -> Floats:
    """The multiple of the standard error that gives a two-sided interval at `level`."""
    return t_critical(1 - level, df)


def f_tail(f: ArrayLike, df: ArrayLike, df_error: ArrayLike) -> Floats:
    """P(F > f)."""
    f, df, df_error = np.asarray(f, float), np.asarray(df, float), beta_df(df_error)
    p: Floats = np.asarray(special.fdtrc(df, df_error, np.maximum(f, 0)))
    if (p < _FAR_TAIL).any():
        f, df, df_error = floats(f, df, df_error)
        far = (p < _FAR_TAIL) & (df < 100) & (f < np.inf)
        p[far] = _far_f_tail(f[far], df_error[far] / 2, df[far] / 2)
    return p


def _far_f_tail(f: Floats, a: Floats, b: Floats) -> Floats:
    """The tail on 2b and 2a df, by repeated integration by parts. Its terms fall tenfold."""
    log_odds = np.log(f) + np.log(b / a)
    steps = np.arange(1, 16)[:, None]
    series = np.cumprod((b - steps) / (a + steps) * np.exp(-log_odds), axis=0).sum(axis=0)
    log_first = -a * np.logaddexp(0, log_odds) - (b - 1) * np.logaddexp(0, -log_odds)
    return np.asarray(np.exp(log_first - np.log(a) - special.betaln(a, b) + np.log1p(series)))


def f_critical(alpha: float, df: float | Floats, df_error: ArrayLike) -> Floats:
    """The f whose upper tail is `alpha`."""
    df_error = beta_df(df_error)
    distinct = df_error.flat[0] if is_constant(df_error) else df_error
    # Either share may be too near 1 to give the other by subtraction.
    explained = special.betainccinv(df / 2, distinct / 2, alpha)
    unexplained = special.betaincinv(distinct / 2, df / 2, alpha)
    with np.errstate(divide="ignore", over="ignore"):
        return np.asarray(explained / unexplained * df_error / df)
