"""The tails and quantiles of the distributions, on the scales that references tabulate."""

import numpy as np

from sumsq.distributions.central import floats
from sumsq.distributions.dunnett import correlated
from sumsq.distributions.noncentral_f import _probability
from sumsq.distributions.studentized_range import all_pairs


def dunnett_tail(t, correlation, df):
    return correlated(correlation).tail(t, df)


def dunnett_quantile(level, correlation, df):
    return correlated(correlation).quantile(level, df)


def range_tail(q, means, df):
    return all_pairs(means).tail(np.asarray(q, dtype=float) / np.sqrt(2), df)


def range_quantile(level, means, df):
    return all_pairs(means).quantile(level, df) * np.sqrt(2)


def noncentral_f_cdf(f, df, df_error, shift):
    return _probability(*floats(f, df, df_error, shift), upper=False)
