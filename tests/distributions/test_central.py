import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sumsq.distributions.central import f_critical, f_tail, t_quantile, t_tail

REFERENCE = json.loads((Path(__file__).parent / "reference/f_and_t.json").read_text())["central"]
DF = np.array([0.3, 1, 2, 7.5, 40, 2e4, 1e6, 2e9, 1e15, np.inf])


@pytest.mark.parametrize(("f", "df", "df_error", "p"), REFERENCE)
def test_tails_match_mpmath(f, df, df_error, p):
    assert_allclose(f_tail(f, df, df_error), p, rtol=1e-9)
    if df == 1:
        assert_allclose(t_tail(-np.sqrt(f), df_error), p, rtol=1e-11)


def test_infinite_error_df_gives_chi_squared():
    f = np.array([0.5, 3, 100, 680])
    assert_allclose(f_tail(f, 2, np.inf), np.exp(-f), rtol=1e-10)


def test_quantiles_invert_tails():
    assert_allclose(t_quantile(0.95, [1, np.inf]), [12.706204736174694, 1.959963984540054])
    assert_allclose(t_tail(t_quantile(0.99, DF), DF), 0.01, rtol=1e-10)
    for df in (1, 4, 1000):
        assert_allclose(f_tail(f_critical(1e-8, df, DF), df, DF), 1e-8, rtol=1e-10)


def test_edges():
    assert_array_equal(t_tail([np.nan, -np.inf, 0, 1], [3, 3, 3, np.nan]), [np.nan, 0, 1, np.nan])
    assert_array_equal(f_tail([np.nan, np.inf, 0, 1], [2, 2, 2, 0], 9), [np.nan, 0, 1, np.nan])
    assert t_quantile(0.95, []).shape == (0,)
