"""Welch and robust tests that rest on the variance of a small cell."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import sumsq as sq

each_vcov = pytest.mark.parametrize("vcov", ["welch", "robust"])


def cells(counts, sds, outcomes):
    counts, rng = np.array(counts), np.random.default_rng(0)
    cell = np.repeat(np.arange(counts.size), counts.ravel())
    a, b = np.divmod(cell, counts.shape[1])
    spread = np.broadcast_to(sds, counts.shape).ravel()[cell, None]
    y = rng.normal(size=(len(cell), outcomes)) * spread
    numbers = {"x": rng.normal(size=len(cell)), "w": rng.uniform(0.5, 2, len(cell))}
    return {"a": a.astype(str), "b": b.astype(str), **numbers}, y


@each_vcov
@pytest.mark.parametrize(
    ("counts", "sds"),
    [
        ([[3, 14], [5, 4], [20, 8]], [[4, 1], [3, 4], [1, 2]]),
        ([[3, 10], [10, 10]], [[4, 1], [1, 1]]),
        ([[2, 4], [4, 5]], [[4, 1], [1, 1]]),
        ([[5, 5], [5, 5], [5, 5]], [[4, 1], [1, 1], [1, 1]]),
        ([[2], [10], [10]], [[4], [1], [1]]),
    ],
)
def test_a_small_noisy_cell_leaves_the_level_near_five_per_cent(counts, sds, vcov):
    data, y = cells(counts, sds, 4000)
    table = sq.anova_many("~ a * b" if len(sds[0]) > 1 else "~ a", data, outcomes=y, vcov=vcov)
    rates = table.to_polars().group_by("term").agg((pl.col("p") < 0.05).mean())["p"]
    assert rates.is_between(0.025, 0.07).all(), rates


@each_vcov
def test_the_df_are_satterthwaites_with_the_small_variance_trebled(vcov):
    data, y = cells([[3], [12], [12], [12]], 1, 1)
    first, second = y[:3, 0], y[3:15, 0]
    first *= second.std(ddof=1) / first.std(ddof=1)
    parts = np.array([3 * first.var(ddof=1) / 3, second.var(ddof=1) / 12])
    fit = sq.fit("y ~ a", data | {"y": y[:, 0]}, vcov=vcov)
    pairs = fit.means("a").pairs(adjust="none")
    textbook = stats.ttest_ind(first, second, equal_var=False)
    assert pairs["t"][0] == pytest.approx(textbook.statistic)
    assert pairs["df"][0] == pytest.approx(parts.sum() ** 2 / (parts**2 / [2, 11]).sum())
    assert pairs["df"][0] < textbook.df
    assert fit.test("a[1] = 0")["p"][0] == pytest.approx(pairs["p"][0])
    assert any("small cell" in note for note in pairs.notes)


@pytest.mark.parametrize(
    "counts", [(3, 20), (3, 10, 15), (3, 3, 3, 3), (4, 9, 20, 6, 5), (5, 9) * 3]
)
def test_welchs_own_test_is_kept_where_it_is_near_its_level(counts):
    data, y = cells(np.array(counts)[:, None], 1, 50)
    wanted = stats.f_oneway(*np.split(y, np.cumsum(counts)[:-1]), equal_var=False).pvalue
    assert_allclose(sq.anova_many("~ a", data, outcomes=y, vcov="welch")["p"], wanted)
    assert "small cell" not in str(sq.anova("y ~ a", data | {"y": y[:, 0]}, vcov="welch"))


@pytest.mark.parametrize(
    ("terms", "options"),
    [
        ("a * b", {"vcov": "welch"}),
        ("a * b", {"vcov": "robust"}),
        ("a + b + x", {"vcov": "robust"}),
        ("a * x + b", {"vcov": "robust", "weights": "w"}),
    ],
)
def test_a_screen_guards_each_outcome_as_its_own_fit_does(terms, options):
    data, y = cells([[4, 14], [5, 3], [20, 8]], [[4, 1], [3, 4], [1, 2]], 12)
    y[np.arange(0, 12, 2), np.arange(0, 12, 2)] = np.nan
    table = sq.anova_many(f"~ {terms}", data, outcomes=y, **options)
    pairs = sq.anova_many(f"~ {terms}", data, outcomes=y, pairs="a", **options)
    fits = [sq.fit(f"y ~ {terms}", data | {"y": each}, **options) for each in y.T]
    assert_allclose(table["p"], [p for fit in fits for p in fit.anova()["p"] if p is not None])
    assert_allclose(pairs["df"], [df for fit in fits for df in fit.means("a").pairs()["df"]])
