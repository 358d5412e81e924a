import itertools
import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import special
from tails import noncentral_f_cdf

from sumsq.distributions.central import f_tail
from sumsq.distributions.noncentral_f import noncentral_f_tail, noncentrality

REFERENCE = json.loads((Path(__file__).parent / "reference/f_and_t.json").read_text())["noncentral"]


@pytest.mark.parametrize(("f", "df", "df_error", "shift", "below"), REFERENCE)
def test_matches_mpmath(f, df, df_error, shift, below):
    assert_allclose(noncentral_f_cdf(f, df, df_error, shift), below, rtol=0, atol=1e-12)
    assert_allclose(noncentral_f_tail(f, df, df_error, shift), 1 - below, rtol=0, atol=1e-12)
    assert_allclose(noncentrality(f, df, df_error, below), shift, rtol=1e-10, atol=1e-10)


def test_noncentrality_inverts_the_distribution_or_is_zero():
    grid = itertools.product(
        [0, 0.01, 1.01, 3, 30, 1e3, 1e9], [1, 2, 3.3, 1e3], [1, 10, 300, 5e7], [0.025, 0.975]
    )
    f, df, df_error, probability = np.array(list(grid)).T
    shift = noncentrality(f, df, df_error, probability)
    central = 1 - f_tail(f, df, df_error)
    assert_array_equal(shift == 0, central <= probability)
    expected = np.minimum(central, probability)
    assert_allclose(noncentral_f_cdf(f, df, df_error, shift), expected, rtol=0, atol=1e-10)


@pytest.mark.parametrize("f", [1e14, 1e33, 1e300])
def test_a_vast_f_varies_only_through_its_denominator(f):
    probability = np.array([0.975, 0.025])
    expected = f * 3 * special.chdtri(12, probability) / 12
    assert_allclose(noncentrality(f, 3, 12, probability), expected, rtol=1e-10)


def test_infinite_error_df_gives_a_shifted_normal():
    assert_allclose(noncentrality(100, 1, np.inf, 0.025), (10 + 1.959963984540054) ** 2)


def test_edges():
    shift = noncentrality([np.nan, np.inf, 0, 3, 3], [2, 2, 2, 0, 2], [5, 5, 5, 5, np.nan], 0.5)
    assert_array_equal(shift, [np.nan, np.inf, 0, np.nan, np.nan])
    below = noncentral_f_cdf([np.nan, np.inf, 0, 2, 2], 2, 5, [1, 1, 1, np.nan, np.inf])
    assert_allclose(below, [np.nan, 1, 0, np.nan, 0], rtol=1e-14)
