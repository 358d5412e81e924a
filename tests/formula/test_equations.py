"""Hypotheses in words mean the matrices that they spell."""

import polars as pl
import pytest
from designs import assert_same, unbalanced

import sumsq as sq

DATA = unbalanced(0)


@pytest.mark.parametrize(
    ("words", "matrix", "rhs"),
    [
        (["x"], [0, 0, 0, 1], 0),
        (["a[a1] == a[a2]"], [0, 1, -1, 0], 0),
        (["(Intercept) + 5 * x = 1e1"], [1, 0, 0, 5], 10),
        (["(a[a1] + a[a2]) / 2 - 1 = -x * 3"], [0, 0.5, 0.5, 3], 1),
        (["a[a1] = a[a2] = 1"], [[0, 1, 0, 0], [0, 0, 1, 0]], [1, 1]),
        (["x = 1", "2 * x = 2", "a[a1] = x"], [[0, 0, 0, 1], [0, 1, 0, 0]], [1, 1]),
    ],
)
def test_words_and_matrices(words, matrix, rhs):
    fit = sq.fit("y ~ a + x", DATA)
    assert_same(fit.test(*words), fit.test(matrix, rhs=rhs))


def test_names_may_hold_operators():
    odd = DATA.with_columns(pl.col("a").replace({"a0": "(", "a1": "1 + 1 = 2", "a2": "1]"}))
    got = sq.fit("y ~ a + I(x - 1)", odd).test("a[1 + 1 = 2] - a[1]] = I(x - 1)")
    assert_same(got, sq.fit("y ~ a + x", DATA).test("a[a1] - a[a2] = x"))


def test_each_coding_can_state_the_test_of_a_factor():
    want = sq.anova("y ~ a + x", DATA).row("a")
    for coding, words in [
        ("treatment", "a[a1] = a[a2] = 0"),
        ("sum", "a[a0] = a[a1] = 0"),
        ("poly", "a[linear] = a[quadratic] = 0"),
        ("indicator", "a[a0] = a[a1] = a[a2]"),
    ]:
        (row,) = sq.fit("y ~ a + x", DATA, coding=coding).test(words)
        assert (row["df"], row["ss"]) == (2, pytest.approx(want["ss"]))
        assert row["partial_r2"] == pytest.approx(want["partial_eta2"])


@pytest.mark.parametrize("unit", [1, 1e-9, 1e9])
def test_only_estimable_combinations_of_aliased_slopes_are_tested(unit):
    data = DATA.with_columns(pl.col("xz") * unit)
    fit = sq.fit("y ~ x + z + xz", data)
    want = sq.fit("y ~ x + z", data).test("x = 0.1")
    assert_same(fit.test(f"x + {2 * unit} * xz = 0.1"), want)
    for words in ("x", "xz", "x = z"):
        with pytest.raises(sq.ModelError, match="not estimable"):
            fit.test(words)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_units_of_a_covariate_do_not_merge_equations(unit):
    fit = sq.fit("y ~ x + z", DATA.with_columns(pl.col("x") * unit))
    got = fit.test(f"{unit} * x + z = 0", f"{unit} * x - z = 0")
    assert_same(got, sq.fit("y ~ x + z", DATA).test("x", "z"))


@pytest.mark.parametrize(
    ("hypotheses", "words"),
    [
        (["a[a0]"], "not a coefficient"),
        (["x * a[a1]"], "not linear"),
        (["x / 0"], "divides by zero"),
        (["x = 1", "x = 2"], "contradicts"),
        (["x = x"], "says nothing"),
        ([[1, 0]], "4 columns"),
        ([], "needs equations"),
    ],
)
def test_refusals(hypotheses, words):
    with pytest.raises(sq.SumsqError, match=words):
        sq.fit("y ~ a + x", DATA).test(*hypotheses)
