"""What must change no table: row order, coding, level names, units, and a trip through pickle."""

import pickle

import numpy as np
import polars as pl
import pytest
from designs import assert_columns, assert_same, numbers, unbalanced

import sumsq as sq

MODELS = [
    ("y ~ a * b * c", 0, {}),
    ("y ~ a * b + x", 3, {"weights": "w"}),
    ("y ~ a * x * z + c", 0, {}),
    ("y ~ a / inner + poly(x, 2)", 0, {}),
    ("y ~ a * x + b", 0, {"vcov": "HC3", "weights": "w"}),
    ("y ~ a * c + x", 0, {"cluster": "g"}),
    ("y ~ a * b", 0, {"vcov": "welch"}),
    ("y ~ a * b", 2, {"vcov": "welch"}),
]
TESTS = ("df", "df_error", "f", "p", "partial_eta2")

models = pytest.mark.parametrize(("formula", "empty", "options"), MODELS, ids=str)


def anovas(fit):
    return [fit.anova(type) for type in (1, 2, 3)]


def tables(fit):
    return [*anovas(fit), fit.stats(), fit.effect_sizes(), fit.means("a").pairs(), fit.check()]


def assert_all_same(first, second, **tolerances):
    for table, other in zip(first, second, strict=True):
        assert_same(table, other, **tolerances)


def assert_same_tests(fit, other, rtol=1e-8):
    for table, want in zip(anovas(fit), anovas(other), strict=True):
        assert_columns(table, {name: want[name] for name in TESTS}, rtol, 1e-12)


@models
def test_row_order(formula, empty, options):
    data = unbalanced(1, empty=empty)
    fit, other = (sq.fit(formula, d, **options) for d in (data, data.sort("y", descending=True)))
    assert_all_same([*tables(fit), fit.coef()], [*tables(other), other.coef()])


@models
def test_coding(formula, empty, options):
    data = unbalanced(2, empty=empty)
    want = tables(sq.fit(formula, data, **options))
    for coding in ("sum", "helmert", "poly", "indicator"):
        assert_all_same(tables(sq.fit(formula, data, coding=coding, **options)), want)


@models
def test_level_names(formula, empty, options):
    data = unbalanced(3, empty=empty)
    names = {"a0": "z", "a1": "é", "a2": "A 1", "b0": "n10", "b1": "n9", "b2": "None", "c0": "x"}
    renamed = data.with_columns(pl.col("a", "b", "c").replace(names))
    assert_same_tests(sq.fit(formula, renamed, **options), sq.fit(formula, data, **options))


@models
@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_units_of_covariates_and_weights(formula, empty, options, unit):
    data = unbalanced(4, empty=empty)
    changed = data.with_columns(
        (pl.col("x") + 1000) * unit, pl.col("z") / -unit, pl.col("w") * unit
    )
    assert_same_tests(sq.fit(formula, changed, **options), sq.fit(formula, data, **options))


@models
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_extreme_units_of_the_response(formula, empty, options, unit):
    data = unbalanced(5, empty=empty)
    fit = sq.fit(formula, data.with_columns(pl.col("y") * unit), **options)
    plain = sq.fit(formula, data, **options)
    assert_same_tests(fit, plain)
    assert_all_same([fit.effect_sizes(), fit.check()], [plain.effect_sizes(), plain.check()])
    for table, want in [
        (fit.coef(), plain.coef()),
        (fit.means("a").pairs(), plain.means("a").pairs()),
    ]:
        scaled = {name: numbers(want, name) * unit for name in ("estimate", "se", "ci_low")}
        assert_columns(table, scaled | {"p": want["p"]})
    assert_columns(fit.diagnostics(), {"cooks_d": plain.diagnostics()["cooks_d"]})


@models
def test_a_response_far_from_zero(formula, empty, options):
    far = unbalanced(6, empty=empty).with_columns(pl.col("y") + 1e9)
    near = far.with_columns(pl.col("y") - 1e9)
    fit, plain = sq.fit(formula, far, **options), sq.fit(formula, near, **options)
    assert_same_tests(fit, plain)
    # Each mean is a float near 1e9, so their differences are good to about 1e-7.
    assert_same(fit.means("a").pairs(), plain.means("a").pairs(), rtol=1e-5)


@models
def test_the_same_input_gives_the_same_bits(formula, empty, options):
    first, second = (sq.fit(formula, unbalanced(7, empty=empty), **options) for _ in range(2))
    assert_all_same(tables(first), tables(second), rtol=0, atol=0)


def test_the_history_of_a_polars_categorical_changes_no_bit():
    data, found = unbalanced(8), []
    for name, history in (("forward", ["a0", "a1", "b0"]), ("back", ["other", "b3", "a2", "a1"])):
        kind = pl.Categorical(pl.Categories(name))
        earlier = pl.Series(history, dtype=kind)
        found.append(tables(sq.fit("y ~ a * b + x", data.cast({"a": kind, "b": kind}))))
        assert earlier.to_list() == history
    assert_all_same(*found, rtol=0, atol=0)


@models
def test_a_pickled_fit_answers_as_before(formula, empty, options):
    fit = sq.fit(formula, unbalanced(9, empty=empty), **options)
    fresh, want = pickle.dumps(fit), tables(fit)
    for stored in (fresh, pickle.dumps(fit)):
        assert_all_same(tables(pickle.loads(stored)), want, rtol=1e-12)
    assert_same(pickle.loads(pickle.dumps(fit.means("a"))).pairs(), fit.means("a").pairs())


def test_a_fit_is_immutable():
    fit = sq.fit("y ~ a", unbalanced(0))
    with pytest.raises(AttributeError):
        fit.formula = "y ~ b"
    fit.notes.append("changed")
    assert fit.notes == []


def test_whole_weights_give_the_sums_of_repeated_rows():
    data = unbalanced(10).with_columns(pl.col("w").ceil())
    repeated = data[np.repeat(np.arange(len(data)), data["w"].cast(int))]
    want = sq.anova("y ~ a * b + x", repeated)["ss"]
    assert_columns(sq.anova("y ~ a * b + x", data, weights="w"), {"ss": want})
