import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from tails import dunnett_quantile, dunnett_tail, range_tail

from sumsq.distributions.central import t_quantile, t_tail

REFERENCE = json.loads((Path(__file__).parent / "reference/max_t.json").read_text())
GENERAL = np.array(REFERENCE["general"][2]["correlation"])


def product(loadings):
    correlation = np.outer(loadings, loadings).astype(float)
    np.fill_diagonal(correlation, 1)
    return correlation


@pytest.mark.parametrize("case", REFERENCE["product"])
def test_product_correlations_match_adaptive_quadrature(case):
    p = dunnett_tail(case["t"], product(case["loadings"]), case["df"])
    assert_allclose(p, case["p"], rtol=1e-7)


@pytest.mark.parametrize("case", REFERENCE["general"])
def test_other_correlations_match_mvtnorm(case):
    correlation = np.array(case["correlation"], dtype=float)
    p = dunnett_tail(case["t"], correlation, case["df"])
    assert_allclose(p, case["p"], rtol=0, atol=2e-5 if len(correlation) <= 5 else 1.5e-4)


@pytest.mark.parametrize("case", REFERENCE["product"][:3])
def test_sampling_keeps_its_relative_accuracy_in_the_far_tail(case):
    correlation = np.pad(product(case["loadings"]), (0, 1))
    correlation[-1, -1] = 1
    # Too small to move the answer, but enough to rule out the product form.
    correlation[0, -1] = correlation[-1, 0] = 1e-8
    expected = dunnett_tail(case["t"], product([*case["loadings"], 0]), case["df"])
    assert_allclose(dunnett_tail(case["t"], correlation, case["df"]), expected, rtol=2e-4)


@pytest.mark.parametrize("means", [3, 4, 6])
def test_all_pairs_are_singular_and_give_tukey(means):
    first, second = np.triu_indices(means, 1)
    pairs = np.eye(means)[first] - np.eye(means)[second]
    t = np.array([0.5, 2, 3, 6, 30])
    expected = range_tail(t * np.sqrt(2), means, 100)
    assert_allclose(dunnett_tail(t, pairs @ pairs.T / 2, 100), expected, rtol=2e-5)


@pytest.mark.parametrize("loadings", [[1], [1, -1, 1]])
def test_one_distinct_comparison_is_the_t_test(loadings):
    t, df = np.array([0.2, 2, 15]), np.array([1.5, 12, 400])
    assert_allclose(dunnett_tail(t, product(loadings), df), t_tail(t, df), rtol=1e-10)
    assert_allclose(dunnett_quantile(0.9, product(loadings), df), t_quantile(0.9, df))


def test_independent_normals_give_sidak():
    t = np.array([0.2, 2, 5])
    assert_allclose(dunnett_tail(t, np.eye(4), np.inf), 1 - (1 - t_tail(t, np.inf)) ** 4, rtol=1e-8)


@pytest.mark.parametrize(
    "correlation", [product([0.6, -0.7, 0.9]), product([1, 0.6, 0.8]), GENERAL]
)
def test_tail_falls_between_one_test_and_bonferroni_and_inverts(correlation):
    t = np.linspace(0, 36, 145)
    for df in (2.5, 1e6):
        p, single = dunnett_tail(t, correlation, df), t_tail(t, df)
        assert (np.diff(p) < 0).all()
        assert (p >= single).all()
        assert (p <= len(correlation) * single * (1 + 1e-7)).all()
    df = np.array([1, 7.3, np.inf])
    assert_allclose(dunnett_tail(dunnett_quantile(0.95, correlation, df), correlation, df), 0.05)


def test_sampling_gives_the_same_bits_each_time():
    assert_array_equal(dunnett_tail([1, 3], GENERAL, 9), dunnett_tail([1, 3], GENERAL.copy(), 9))


def test_an_unknown_correlation_gives_no_number():
    correlation = np.array([[1, np.nan], [np.nan, 1]])
    assert np.isnan(dunnett_tail(2, correlation, 9))
    assert np.isnan(dunnett_quantile(0.95, correlation, 9))
