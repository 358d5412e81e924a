"""Every batched test is the one that the outcome's own fit gives, whatever rows it lacks."""

import numpy as np
import polars as pl
import pytest
from designs import numbers, unbalanced
from numpy.testing import assert_allclose

import sumsq as sq
from sumsq.families.screens.questions import EachTerm
from sumsq.families.screens.screen import Outcomes


def patchy(data, count=8):
    """One complete, one without a cell, two without a level, and the rest ever more sparse."""
    rng = np.random.default_rng(1)
    groups = np.unique(data["g"].to_numpy(), return_inverse=True)[1]
    values = rng.normal(size=(len(data), count)) * (1 + (data["a"] == "a1").to_numpy()[:, None])
    values += rng.normal(size=(groups.max() + 1, count))[groups] * (np.arange(count) % 3)
    values[rng.random(values.shape) < np.r_[0, 0, 0, 0, np.linspace(0.1, 0.7, count - 4)]] = np.nan
    a, b = data["a"].to_numpy(), data["b"].to_numpy()
    for at, gone in enumerate([(a == "a1") & (b == "b2"), b == "b0", a == "a0"], 1):
        values[gone, at] = np.nan
    return values


def assert_own_terms(right, data, values, rtol=1e-7, **options):
    table = sq.anova_many(f"~ {right}", data, outcomes=values, **options)
    got = {name: numbers(table, name).reshape(values.shape[1], -1) for name in table.columns[2:]}
    assert np.isfinite(got["p"]).any(axis=1).sum() >= 3
    for at, y in enumerate(values.T):
        try:
            own = sq.anova(f"y ~ {right}", data.with_columns(y=y), **options)
        except sq.ModelError:
            assert np.isnan(got["p"][at]).all()
            continue
        tested = ~np.isnan(got["p"][at])
        for name in ("p", "f", "df", "df_error"):
            want, kept = numbers(own, name)[: len(tested)], tested | (name == "p")
            assert_allclose(got[name][at][kept], want[kept], rtol, err_msg=f"{name} of {at}")


def assert_own_pairs(right, data, values, rtol=1e-7, **options):
    table = sq.anova_many(f"~ {right}", data, outcomes=values, pairs="a", **options)
    assert sum(p is not None for p in table["p"]) >= 6
    for at, y in enumerate(values.T):
        try:
            own = sq.fit(f"y ~ {right}", data.with_columns(y=y), **options).means("a").pairs("none")
        except sq.ModelError:
            own = []
        want = {(row["first"], row["second"]): row for row in own}
        for row in table.to_dicts()[3 * at : 3 * at + 3]:
            other = want.get((row["first"], row["second"]), {})
            names = ("estimate", "se", "df", "t", "p") if other.get("p") else ("p",)
            both = ([each.get(name) for name in names] for each in (row, other))
            assert_allclose(*np.array(list(both), float), rtol, err_msg=str(at))


@pytest.mark.parametrize("type", [1, 2, 3])
@pytest.mark.parametrize(
    ("right", "empty", "weights"),
    [
        ("a * b * c", 0, None),
        ("a * b + x", 2, "w"),
        ("a + g", 0, None),
        ("a * x * z", 0, None),
        ("a * poly(x, 2)", 0, "w"),
        ("a / inner + b", 0, None),
        ("a + a:center(x) + I(center(z)^2)", 0, None),
        ("0 + x + z", 0, None),
    ],
)
def test_classical_terms(right, empty, weights, type):
    data = unbalanced(2, empty=empty)
    assert_own_terms(right, data, patchy(data), type=type, weights=weights)


@pytest.mark.parametrize(
    ("right", "options"),
    [
        ("a", {"vcov": "welch"}),
        ("a * b", {"vcov": "welch", "type": 3, "weights": "w"}),
        ("a * b", {"vcov": "welch"}),
        ("a * b", {"vcov": "robust"}),
        ("a * x + b", {"vcov": "robust", "type": 3, "weights": "w"}),
        ("a + b + x", {"vcov": "HC0"}),
        ("a * b", {"vcov": "HC1", "type": 1}),
        ("a * b", {"vcov": "HC2"}),
        ("a + b + x", {"vcov": "HC3"}),
        ("a + (1 | g)", {}),
        ("a * b + x + (1 | g)", {"weights": "w"}),
        ("a * b + (1 | g:c)", {"type": 3}),
        ("a * x + (1 | inner)", {"type": 1}),
        ("a + (1 | g) + (1 | b)", {}),
        ("a * x + (x | g)", {"weights": "w"}),
        ("a * x + (x || g)", {"type": 3}),
        ("a + (a | g)", {}),
        ("a + (b || g)", {}),
        ("a + (center(x) || g)", {}),
        ("a + x + (0 + x | g)", {}),
        ("a + (1 | g / c)", {}),
        ("a + x + (x | g) + (1 | b)", {}),
    ],
)
def test_other_covariances(right, options):
    data = unbalanced(3)
    assert_own_terms(right, data, patchy(data), 1e-5, **options)
    options = {name: value for name, value in options.items() if name != "type"}
    assert_own_pairs(right, data, patchy(data), 1e-5, **options)


@pytest.mark.parametrize(
    ("right", "empty"),
    [("a * b", 1), ("a + g", 0), ("a * x + b", 0), ("a * poly(x, 2)", 0), ("a / inner", 0)],
)
def test_classical_pairs(right, empty):
    data = unbalanced(2, empty=empty)
    assert_own_pairs(right, data, patchy(data), weights="w")


def test_box_takes_over_from_welch_outcome_by_outcome():
    rng = np.random.default_rng(0)
    data = pl.DataFrame({"a": np.repeat([f"a{at}" for at in range(12)], 8)})
    values = rng.normal(size=(96, 4))
    values[np.arange(96) % 8 > 2, 1:3] = values[0, 3] = np.nan
    assert_own_terms("a", data, values, vcov="welch")
    df = sq.anova_many("~ a", data, outcomes=values, vcov="welch")["df"]
    assert df[3] == 11 > df[1]


@pytest.mark.parametrize("vcov", ["welch", "HC3", "robust"])
def test_a_lone_sample_that_failed_for_every_outcome_refuses_none(vcov):
    data = pl.DataFrame({"a": list("aaaabbbbccccd")})
    values = np.random.default_rng(0).normal(size=(13, 3))
    values[-1] = values[0, 1] = np.nan
    assert_own_terms("a", data, values, vcov=vcov)
    assert None not in sq.anova_many("~ a", data, outcomes=values, vcov=vcov)["p"]


@pytest.mark.parametrize("far", [1e3, 1e6, 1e8])
def test_a_slope_that_rests_on_a_missing_row_keeps_its_digits(far):
    data = unbalanced(0)
    data = data.with_columns(x=data["x"].scatter(0, far))
    values = patchy(data)
    values[0, 1:] = np.nan
    assert_own_terms("a + x", data, values)


@pytest.mark.parametrize(
    ("right", "options", "most"),
    [
        ("a * b", {}, 1),
        ("a * x", {"type": 3}, 1),
        ("a + b", {"pairs": "a"}, 1),
        ("a", {"vcov": "welch"}, 1),
        ("a * b", {"vcov": "robust", "type": 3}, 13),
        ("a + (1 | g)", {}, 1),
    ],
)
def test_gaps_do_not_cost_a_design_for_each_outcome(right, options, most, monkeypatch):
    data, rng, designs = unbalanced(0), np.random.default_rng(0), []
    values = rng.normal(size=(90, 300))
    values[rng.random(values.shape) < 0.15] = np.nan
    design_on = Outcomes.design_on
    monkeypatch.setattr(Outcomes, "design_on", lambda *a: designs.append(a) or design_on(*a))
    table = sq.anova_many(f"~ {right}", data, outcomes=values, **options)
    assert len(designs) <= most
    assert np.isfinite(numbers(table, "p")).mean() > 0.9


@pytest.mark.parametrize(
    "random", ["(1 | g)", "(x | g)", "(a | g)", "(1 | g / c)", "(1 | g) + (1 | b)"]
)
def test_random_terms_do_not_cost_a_fit_for_each_outcome(random, monkeypatch):
    data, rng, fits = unbalanced(0), np.random.default_rng(0), []
    values = rng.normal(size=(90, 100))
    values[rng.random(values.shape) < 0.1] = np.nan
    of_model = EachTerm.of_model
    monkeypatch.setattr(EachTerm, "of_model", lambda *a: fits.append(a) or of_model(*a))
    table = sq.anova_many(f"~ a + x + {random}", data, outcomes=values)
    assert len(fits) <= 2
    assert np.isfinite(numbers(table, "p")).all()


@pytest.mark.parametrize("random", ["(1 | g)", "(x | g)", "(1 | g) + (1 | b)"])
def test_groups_may_differ_by_any_multiple_of_the_residual(random):
    data, rng = unbalanced(3), np.random.default_rng(0)
    groups = np.unique(data["g"].to_numpy(), return_inverse=True)[1]
    residual = np.array([1, 1e-1, 1e-2, 2e-3, 5e-4, 1e-5, 0])
    values = rng.normal(size=(groups.max() + 1, 7))[groups] + rng.normal(size=(90, 7)) * residual
    values[rng.random(values.shape) < 0.1] = np.nan
    assert_own_terms(f"a + x + {random}", data, values, 1e-4)


def test_no_discovery_comes_of_a_residual_variance_with_no_df():
    data = {"a": list("abc") * 6, "g": np.repeat(list("uvwxyz"), 3)}
    rng = np.random.default_rng(0)
    values = rng.normal(size=(18, 200)) + 30 * rng.normal(size=(6, 200)).repeat(3, axis=0)
    values[~np.isin(np.arange(18), [0, 1, 3, 5, 6, 10, 14, 15])] = np.nan
    table = sq.anova_many("~ a + (1 | g)", data, outcomes=values)
    assert not (numbers(table, "q") < 0.05).any()
