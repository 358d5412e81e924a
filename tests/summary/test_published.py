"""A fit from cell means, counts and SDs is the fit of the rows behind them."""

import polars as pl
import pytest
from designs import assert_same, unbalanced

import sumsq as sq


def cells_of(data, *keys):
    return data.group_by(keys).agg(pl.col("y").mean(), n=pl.len(), sd=pl.col("y").std()).sort("y")


@pytest.mark.parametrize(
    ("formula", "empty", "options"),
    [
        ("y ~ a * b", 0, {}),
        ("y ~ a * b", 3, {"coding": "sum"}),
        ("y ~ a + b", 0, {}),
        ("y ~ a", 0, {"vcov": "welch"}),
        ("y ~ a * b", 0, {"vcov": "welch"}),
        ("y ~ a * numeric(dose)", 0, {}),
        ("y ~ a + log(dose)", 0, {}),
        ("y ~ a * center(dose)", 0, {}),
        ("y ~ a + scale(dose)", 0, {}),
        ("y ~ a + poly(dose, 2)", 0, {}),
    ],
    ids=str,
)
def test_cell_summaries_give_the_fit_of_the_rows(formula, empty, options):
    data = unbalanced(0, empty=empty).with_columns(dose=2.0 ** pl.col("b").rank("dense"))
    fit = sq.fit_summary(formula, cells_of(data, "a", "b", "dose"), **options)
    want = sq.fit(formula, data, **options)
    for type in (1, 2, 3):
        assert_same(fit.anova(type), want.anova(type))
    for verb in ("stats", "describe", "effect_sizes", "coef"):
        assert_same(getattr(fit, verb)(), getattr(want, verb)())
    assert_same(fit.means("a").pairs(), want.means("a").pairs())


def test_a_cell_of_one_row_needs_no_sd():
    data = pl.DataFrame({"g": list("abbccc"), "y": [1.0, 2, 4, 5, 6, 9]})
    assert_same(sq.fit_summary("y ~ g", cells_of(data, "g")).anova(), sq.anova("y ~ g", data))


def test_summaries_can_be_compared():
    data = unbalanced(0)
    cells, formulas = cells_of(data, "a", "b"), ("y ~ a", "y ~ a * b")
    want = sq.compare(*(sq.fit(formula, data) for formula in formulas))
    assert_same(sq.compare(*(sq.fit_summary(formula, cells) for formula in formulas)), want)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"n": [4, 2.5]}, "2.5 in row 2.*whole number"),
        ({"sd": [-1, 1]}, "-1 in row 1"),
        ({"sd": [1, None]}, "missing in row 2"),
    ],
)
def test_impossible_summaries_are_refused(change, words):
    with pytest.raises(sq.DataError, match=words):
        sq.fit_summary("y ~ g", {"g": ["a", "b"], "y": [1, 2], "n": [4, 5], "sd": [1, 1]} | change)


def test_what_needs_rows_says_so():
    cells = cells_of(unbalanced(0), "a")
    fit = sq.fit_summary("y ~ a", cells)
    for call in (fit.diagnostics, fit.check, lambda: sq.fit_summary("y ~ a", cells, vcov="HC3")):
        with pytest.raises(sq.SumsqError, match="individual rows"):
            call()
    with pytest.raises(sq.FormulaError, match="function of the means"):
        sq.fit_summary("log(y) ~ a", cells)
