"""Rows that are missing a used value, or have no weight, are dropped and reported."""

import polars as pl
import pytest
from designs import assert_same, unbalanced

import sumsq as sq

ROW = pl.int_range(pl.len())


def test_only_used_columns_drop_rows():
    data = unbalanced(0).with_columns(
        y=pl.when(ROW >= 3).then("y"),
        x=pl.when(ROW.is_between(2, 6)).then(float("nan")).otherwise("x"),
        z=None,
    )
    fit = sq.fit("y ~ a * scale(x)", data)
    assert_same(fit.coef(), sq.fit("y ~ a * scale(x)", data[7:]).coef())
    assert fit.diagnostics()["row"] == list(range(8, 91))
    (note,) = fit.notes
    assert all(words in note for words in ("7 of 90 rows", "3 in y", "5 in x"))
    assert note in fit.anova().notes and note in fit.means("a").pairs().notes


def test_a_level_that_vanishes_is_named():
    data = unbalanced(0).with_columns(y=pl.when(pl.col("b") != "b0").then("y"))
    fit = sq.fit("y ~ b", data)
    assert fit.coef()["term"] == ["Intercept", "b[b2]", "b[b3]"]
    assert "No rows are left for 'b0' of b." in fit.notes


def test_zero_weight_is_as_if_absent():
    data = unbalanced(0).with_columns(w=pl.col("w") * (ROW >= 4))
    for options in ({}, {"vcov": "HC1"}, {"cluster": "g"}):
        fit, want = (sq.fit("y ~ a * x", d, weights="w", **options) for d in (data, data[4:]))
        assert_same(fit.stats(), want.stats())
        assert_same(fit.means("a"), want.means("a"))
        assert "Dropped 4 rows with zero weight." in fit.notes


def test_a_missing_cluster_drops_its_row():
    data = unbalanced(0).with_columns(g=pl.when(pl.col("g") != "g3").then("g"))
    fit, want = (sq.fit("y ~ a + poly(x, 2)", d, cluster="g") for d in (data, data.drop_nulls()))
    assert_same(fit.coef(), want.coef())
    assert sq.fit("y ~ a + poly(x, 2)", data, cluster="g", vcov="CR1").coef()["df"][0] == 12


def test_predictions_keep_a_row_for_each_row_given():
    fit = sq.fit("y ~ a + x", unbalanced(0))
    table = fit.predict({"a": ["a1", None, "a2", "a0"], "x": [1, 2, None, 4]})
    want = fit.predict({"a": ["a1", "a0"], "x": [1, 4]})["estimate"]
    assert table["estimate"] == [want[0], None, None, want[1]]


@pytest.mark.parametrize("groups", ["", " + (1 | g)"])
def test_dropped_rows_that_the_fit_cannot_predict_are_empty(groups):
    data = unbalanced(0).with_columns(pl.col("a").cast(pl.String), x=pl.col("x").abs() + 1)
    lost = data.head(3).with_columns(
        a=pl.Series(["new", "a0", "a0"]), x=pl.Series([1.0, 0, 2]), y=pl.lit(None, pl.Float64)
    )
    fit = sq.fit(f"y ~ a + log(x){groups}", pl.concat([lost, data]))
    table, want = fit.predict(), fit.predict(pl.concat([lost[2:], data]))
    assert table["estimate"] == [None, None, *want["estimate"]]
    assert any("empty: 2 rows" in note for note in table.notes)
    for row, message in enumerate(["is not a level", "no finite value"]):
        with pytest.raises(sq.DataError, match=message):
            fit.predict(lost[row])
