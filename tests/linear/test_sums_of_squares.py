"""Each row of a table is the comparison of models, or the SAS hypothesis, that it stands for."""

import numpy as np
import polars as pl
import pytest
from designs import (
    assert_same,
    contains,
    numbers,
    residual,
    sas_type_three,
    unbalanced,
)
from scipy import stats

import sumsq as sq

HIERARCHICAL = [
    "a * b",
    "a * b * c",
    "(a + b + c)^2",
    "a * b + x",
    "a * x + b * c",
    "a * b * x",
    "c * x * z",
]
NESTED = ["a / b", "a / b / c", "a / inner + c", "(a / inner) * c", "a / x + b", "a * c + a:c:b"]
REDUNDANT = ["b + coarse + a", "coarse * a + b", "inner + a + x", "x + z + xz + a", "a * x + inner"]
NOT_HIERARCHICAL = ["a:b", "a:b + c", "a:b + b:c", "a + a:b:c", "a:x + b", "x + x:z", "a:x:z + c"]
NO_INTERCEPT = ["0 + x + z", "0 + a:x + z"]

designs = pytest.mark.parametrize(
    ("empty", "weights"), [(0, None), (2, "w"), (5, None)], ids=["full", "gaps", "sparse"]
)


def term_rows(table):
    return [row for row in table if row["term"] not in ("Residuals", "Total")]


def assert_row(row, df, ss, error):
    assert (row["df"], row["ss"]) == (df, pytest.approx(ss, rel=1e-7, abs=1e-8)), row["term"]
    if not df:
        assert (row["ss"], row["f"], row["p"]) == (0, None, None)
        return
    assert row["f"] == pytest.approx(ss / df / error["ms"], rel=1e-6, abs=1e-8)
    assert row["p"] == pytest.approx(stats.f.sf(row["f"], df, error["df"]), rel=1e-8)


@designs
@pytest.mark.parametrize("type", [1, 2])
@pytest.mark.parametrize(
    "right", HIERARCHICAL + NESTED + REDUNDANT + NOT_HIERARCHICAL + NO_INTERCEPT
)
def test_each_row_is_a_nested_comparison(right, type, empty, weights):
    data, intercept = unbalanced(len(right), empty=empty), right not in NO_INTERCEPT
    table = sq.anova(f"y ~ {right}", data, type=type, weights=weights)
    rows, error = term_rows(table), table.row("Residuals")
    terms = [row["term"] for row in rows]
    ss, rank = residual(data, terms, weights, intercept)
    assert (error["df"], error["ss"]) == (len(data) - rank, pytest.approx(ss))
    for at, (row, term) in enumerate(zip(rows, terms, strict=True)):
        others = [each for each in terms if each != term and not contains(each, term)]
        before = terms[:at] if type == 1 else others
        small = residual(data, before, weights, intercept)
        large = residual(data, [*before, term], weights, intercept)
        assert_row(row, large[1] - small[1], small[0] - large[0], error)
    if type == 1:
        for column in ("df", "ss"):
            assert sum(table[column][:-1]) == pytest.approx(table.row("Total")[column])


@designs
@pytest.mark.parametrize("right", HIERARCHICAL + NESTED + REDUNDANT + NOT_HIERARCHICAL)
def test_type_three_is_sas_estimable_functions(right, empty, weights):
    data = unbalanced(len(right), empty=empty)
    at = {name: 0 for name in ("x", "z") if name in right}
    table = sq.anova(f"y ~ {right}", data, type=3, at=at, weights=weights)
    rows = term_rows(table)
    terms = [row["term"] for row in rows]
    for row in rows:
        assert_row(row, *sas_type_three(data, terms, row["term"], weights), table.row("Residuals"))


@pytest.mark.parametrize("type", [1, 2, 3])
def test_dropping_the_intercept_beside_a_factor_changes_nothing(type):
    data = unbalanced(0)
    assert_same(
        sq.anova("y ~ 0 + a * b + x", data, type=type), sq.anova("y ~ a * b + x", data, type=type)
    )


@pytest.mark.parametrize("seed", range(3))
def test_r2_is_eta2_and_the_squared_correlation(seed):
    data = unbalanced(seed)
    fit = sq.fit("y ~ b", data)
    found, row = fit.stats().to_dicts()[0], fit.anova().row("b")
    r2 = np.corrcoef(data["y"], fit.predict()["estimate"])[0, 1] ** 2
    same = [found["r2"], found["r"] ** 2, row["partial_eta2"], fit.effect_sizes()["eta2"][0]]
    assert same == pytest.approx([r2] * 4)
    assert [found["f"], row["f"]] == pytest.approx([r2 / 3 / ((1 - r2) / 86)] * 2)
    assert sq.r2_null(90, 4).sf(r2) == pytest.approx(row["p"])
    assert found["ss_model"] + found["ss_error"] == pytest.approx(found["ss_total"])


def test_r2_is_centred_exactly_when_the_columns_span_a_constant():
    data = unbalanced(0).with_columns(rest=10 - pl.col("x"))
    assert_same(sq.fit("y ~ 0 + x + rest", data).stats(), sq.fit("y ~ x", data).stats())
    assert_same(sq.fit("y ~ 0 + a", data).stats(), sq.fit("y ~ a", data).stats())
    through_zero = sq.fit("y ~ 0 + x", data).stats()
    assert through_zero["ss_total"] == [pytest.approx((data["y"] ** 2).sum())]
    assert any("uncentred" in note for note in through_zero.notes)


def test_r2_follows_its_null_distribution():
    rng, groups = np.random.default_rng(1), np.repeat(list("abcd"), [2, 3, 3, 6])
    fits = [sq.fit("y ~ g", {"g": groups, "y": y}).stats() for y in rng.normal(size=(400, 14))]
    r2, adjusted = (np.concatenate([numbers(f, name) for f in fits]) for name in ("r2", "adj_r2"))
    assert sq.r2_null(14, 4).mean() == pytest.approx(3 / 13)
    assert stats.kstest(r2, sq.r2_null(14, 4).cdf).pvalue > 0.01
    assert abs(adjusted.mean()) < 3 * stats.sem(adjusted)


@pytest.mark.parametrize(
    ("small", "large"),
    [("1", "0 + a"), ("coarse", "b"), ("a + x", "inner + poly(x, 2)"), ("xz", "x + z")],
)
def test_compare_finds_nesting_by_column_space(small, large):
    data = unbalanced(0)
    fits = [sq.fit(f"y ~ {right}", data) for right in (small, large)]
    first, second = (fit.stats()["ss_error"][0] for fit in fits)
    table = sq.compare(*fits)
    assert table["ss"] == [None, pytest.approx(first - second)]
    assert table["partial_r2"] == [None, pytest.approx(1 - second / first)]
