"""Means are averages of predictions, and every follow-up is a test of the same fit."""

import numpy as np
import polars as pl
import pytest
from designs import assert_columns, numbers, unbalanced

import sumsq as sq

DATA = unbalanced(0).with_columns(dose=pl.col("b").rank("dense"))


def averaged_predictions(fit, shown, *others):
    grid = DATA.select(shown).unique().sort(shown)
    for name in others:
        grid = grid.join(DATA.select(name).unique(), how="cross", maintain_order="left")
    predicted = fit.predict(grid.with_columns(x=DATA["x"].mean(), z=DATA["z"].mean()))
    return numbers(predicted, "estimate").reshape(DATA[shown].n_unique(), -1).mean(axis=1)


@pytest.mark.parametrize(
    "right",
    ["a * b * c + x", "0 + a:x + b:c", "a * poly(x, 2) * z + b + c", "(a + b + c):log(z) + x:z"],
)
def test_means_average_the_predictions(right):
    fit = sq.fit(f"y ~ {right}", DATA, weights="w")
    assert_columns(fit.means("a"), {"estimate": averaged_predictions(fit, "a", "b", "c")})


@pytest.mark.parametrize("right", ["factor(dose) + I(dose * x) + a", "factor(dose) + a * I(dose)"])
def test_a_factor_that_is_also_a_number_gives_the_right_means_or_none(right):
    fit = sq.fit(f"y ~ {right}", DATA)
    try:
        means = fit.means("dose")
    except sq.SumsqError as error:
        assert "dose" in str(error)
    else:
        assert_columns(means, {"estimate": averaged_predictions(fit, "dose", "a")})


@pytest.mark.parametrize("options", [{}, {"vcov": "HC2"}, {"cluster": "g"}], ids=str)
@pytest.mark.parametrize("right", ["a * b + x", "a * poly(x, 2)", "a + a:x:z", "a * x * z"])
def test_type_three_tests_the_equality_of_the_means(right, options):
    fit = sq.fit(f"y ~ {right}", DATA, **options)
    row = fit.anova(3).row("a")
    assert_columns(fit.simple_effects("a"), {name: [row[name]] for name in ("df", "f", "p")})


def test_cohens_d_is_over_the_residual_sd():
    fit = sq.fit("y ~ a + x", DATA, vcov="HC3")
    pairs = fit.means("a").pairs()
    assert_columns(pairs, {"cohens_d": numbers(pairs, "estimate") / fit.stats()["sigma"][0]})


def test_the_notes_say_what_was_averaged_held_and_adjusted():
    notes = " ".join(sq.fit("y ~ a * b + x", DATA).means("a").pairs("holm").notes)
    mean = f"x = {DATA['x'].mean():.6g}"
    for words in ("levels of b", mean, "interaction a:b", "Holm", "3 comparisons", "Bonferroni"):
        assert words in notes


def test_several_names_may_come_in_an_array():
    fit = sq.fit("y ~ a * b + c", DATA)
    assert fit.means("a", by=np.array(["b", "c"])) == fit.means("a", by=["b", "c"])


def test_a_prediction_interval_says_when_it_assumes_a_weight():
    fit = sq.fit("y ~ x", DATA, weights="w")
    assumed, given = (fit.predict({"x": [3]} | more, "prediction") for more in ({}, {"w": [1]}))
    assert assumed["ci_low"] == given["ci_low"]
    assert any("weight" in note for note in set(assumed.notes) - set(given.notes))
