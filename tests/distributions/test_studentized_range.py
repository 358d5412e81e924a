import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tails import range_quantile, range_tail

from sumsq.distributions.central import t_quantile, t_tail

REFERENCE = json.loads((Path(__file__).parent / "reference/max_t.json").read_text())["range"]
DF = np.array([0.1, 0.5, 1, 2.2, 9, 50, 1e3, 1e8, np.inf])


@pytest.mark.parametrize("case", REFERENCE, ids=lambda case: str(case["means"]))
def test_tail_matches_adaptive_quadrature(case):
    assert_allclose(range_tail(case["t"], case["means"], case["df"]), case["p"], rtol=1e-9)


def test_quantile_matches_the_printed_tables():
    assert_allclose(range_quantile(0.95, 3, [1, 10, np.inf]), [26.98, 3.877, 3.314], rtol=2e-4)


def test_two_means_give_the_t_test():
    t = np.array([1e-300, 1e-6, 0.1, 1, 3, 8, 37, 1e4, 1e100])[:, None]
    assert_allclose(range_tail(t * np.sqrt(2), 2, DF), t_tail(t, DF), rtol=1e-9)
    assert_allclose(range_quantile(0.95, 2, DF), t_quantile(0.95, DF) * np.sqrt(2), rtol=1e-10)


@pytest.mark.parametrize("means", [3, 20, 3000])
@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 1 - 1e-9])
def test_quantile_inverts_tail(means, level):
    assert_allclose(range_tail(range_quantile(level, means, DF), means, DF), 1 - level, rtol=1e-9)


@pytest.mark.parametrize("df", [0.5, 5, 3000, np.inf])
def test_many_values_at_once_match_a_few_at_a_time(df):
    q = np.geomspace(0.01, 52, 1000)
    few = [range_tail(part, 200, df) for part in q.reshape(10, -1)]
    assert_allclose(range_tail(q, 200, df), np.concatenate(few), rtol=1e-9)


def test_many_different_df():
    df = np.geomspace(0.8, 1e9, 1225)
    assert_allclose(range_tail(range_quantile(0.95, 50, df), 50, df), 0.05, rtol=1e-9)


def test_edges():
    p = range_tail([np.nan, np.inf, 0, 1, 1e308, 2], 3, [3, 3, 3, np.nan, np.inf, 0])
    assert_array_equal(p, [np.nan, 0, 1, np.nan, 0, np.nan])
    assert_array_equal(np.isnan(range_quantile(0.95, 3, [np.nan, 5, 0])), [True, False, True])
    assert range_tail([], 3, []).shape == (0,)
