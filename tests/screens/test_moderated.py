"""Moderated tests agree with limma's, and hold their level."""

import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from designs import numbers
from numpy.testing import assert_allclose
from scipy.special import polygamma

import sumsq as sq

TESTS = Path(__file__).parent.parent
EXPECTED = json.loads((TESTS / "reference" / "screens" / "expected.json").read_text())
SAMPLES = pl.read_csv(TESTS.parent / "examples" / "samples_synthetic.csv")
SHEET = pl.read_csv(TESTS.parent / "examples" / "proteins_synthetic.csv")
ALL = np.log2(SHEET.select(SAMPLES["sample"].to_list()).to_numpy().T)
LOGS = ALL[:, :60]


def screened(values, **options):
    return sq.anova_many("~ group + batch", SAMPLES, outcomes=values, **options)


@pytest.mark.parametrize("case", EXPECTED)
def test_against_limma(case):
    values = LOGS.copy()
    if case == "no_df":
        values[:, 0] = [10, 12, 11, 10, *[np.nan] * 8]
    if case == "alike":
        values = ALL[:, ~np.isnan(ALL).any(axis=0)]
        sds = [
            sq.fit("y ~ group + batch", SAMPLES.with_columns(y=y)).stats()["sigma"][0]
            for y in values.T
        ]
        values *= np.linspace(0.9, 1.1, len(sds)) / sds
    table = screened(values, moderated=True, pairs="group")
    for name, want in EXPECTED[case].items():
        assert_allclose(numbers(table, name)[:180:3], np.array(want, float), 1e-7, err_msg=name)
    assert any("no more than by chance" in note for note in table.notes) == (case == "alike")


def test_few_outcomes_that_look_alike_give_a_weak_prior():
    # Each has a variance of 1 on 2 df. With nine, the least excess is 2.5 ψ'(1) / 2.
    values = np.array([0, 1, 0, 1])[:, None] * 2**0.5 + np.arange(9) * np.array([[0, 0, 1, 1]]).T
    table = sq.anova_many("~ a", {"a": list("aabb")}, outcomes=values, moderated=True)
    assert_allclose(polygamma(1, (numbers(table, "df_error") - 2) / 2), 1.25 * np.pi**2 / 6)
    assert any("fewer df than Smyth's" in note for note in table.notes)
    assert not any("Smyth's" in note for note in screened(LOGS, moderated=True).notes)


def test_small_screens_seldom_have_a_false_discovery():
    rng, data, found = np.random.default_rng(0), {"a": list("aabb")}, 0
    for _ in range(400):
        values = rng.normal(size=(4, 20)) * rng.lognormal(0, 0.5, 20)
        found += min(sq.anova_many("~ a", data, outcomes=values, moderated=True)["q"]) < 0.05
    assert found / 400 < 0.07


def test_f_on_one_df_is_t_squared():
    two = (SAMPLES["group"] != "rescue").to_numpy()
    options = {"outcomes": LOGS[two], "moderated": True}
    terms = sq.anova_many("~ group", SAMPLES.filter(two), **options)
    pairs = sq.anova_many("~ group", SAMPLES.filter(two), pairs="group", **options)
    assert_allclose(numbers(terms, "f"), numbers(pairs, "t") ** 2)
    assert_allclose(numbers(terms, "q"), numbers(pairs, "q"))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_unit_and_constant_outcomes_change_nothing(unit):
    more = np.column_stack([LOGS * unit, np.zeros((12, 30))])
    p = numbers(screened(more, moderated=True), "p")
    assert_allclose(p[:120], numbers(screened(LOGS, moderated=True), "p"))
    assert np.isnan(p[120:]).all()


@pytest.mark.parametrize("spread", ["scaled chi2", "equal", "lognormal"])
def test_the_level_holds(spread):
    rng = np.random.default_rng(0)
    sds = {
        "scaled chi2": rng.chisquare(4, 20_000) ** -0.5,
        "equal": 1,
        "lognormal": rng.lognormal(0, 0.5, 20_000),
    }[spread]
    values = rng.normal(size=(12, 20_000)) * sds
    values[rng.random(values.shape) < 0.15] = np.nan
    p = numbers(screened(values, moderated=True), "p")
    assert 0.043 < np.mean(p[~np.isnan(p)] < 0.05) < 0.057


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("~ group", {"vcov": "welch", "outcomes": LOGS}, "does not go with vcov='welch'"),
        ("~ group + (1 | batch)", {"outcomes": LOGS}, "does not go with random terms"),
        ("~ group", {"outcomes": LOGS[:, :2]}, "at least 3 outcomes"),
    ],
)
def test_refusals(formula, options, words):
    with pytest.raises(sq.SumsqError, match=words):
        sq.anova_many(formula, SAMPLES, moderated=True, **options)
