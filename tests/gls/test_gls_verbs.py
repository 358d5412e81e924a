"""Comparing structures, the second opinion on dropped subjects, and the other fronts."""

import json

import numpy as np
import polars as pl
import pytest
from grouped import crossed, noise, said
from pytest import approx
from scipy import stats
from scipy.special import digamma
from trials import trial

import sumsq as sq
from sumsq.cli import main

US = "y ~ arm * visit + us(visit | id)"


def fit(term, **options):
    return sq.fit("y ~ arm * visit" + (f" + {term}" if term else ""), trial(), **options)


@pytest.mark.parametrize(
    ("small", "large", "df"),
    [
        ("cs(visit | id)", "toep(visit | id)", 2),
        ("ar1h(visit | id)", "toeph(visit | id)", 2),
        ("csh(visit | id)", "us(visit | id)", 5),
        ("(1 | id)", "us(visit | id)", 8),
        ("", "ar1(visit | id)", 1),
        ("ar1(visit | id)", "csh(visit | id)", None),
        ("toep(visit | id)", "ar1h(visit | id)", None),
        ("(1 | id)", "ar1h(visit | id)", None),
    ],
)
def test_only_nested_structures_are_tested_and_all_are_ranked(small, large, df):
    table = sq.compare(fit(large), fit(small))
    assert table["df"][1] == df
    assert (table["p"][1] is None) == (df is None)
    if small:
        assert table["aic"] == approx([fit(each).stats()["aic"][0] for each in (small, large)])
    assert "AIC is lowest for" in said(table)


def test_unequal_variances_are_not_a_special_case_of_a_mixed_model():
    table = sq.compare(fit("", variances="arm"), fit("(x | id)"), fit("(x | id)", variances="arm"))
    assert table["df"] == [None, None, 1]
    assert table["model"][2].endswith("variances by arm")


def test_a_slope_that_small_levels_share_raises_the_mean_of_their_ratio():
    rng, (groups, size) = np.random.default_rng(0), (6, 4)
    x = np.tile([-3.0, -1, 1, 3], groups)
    data = {"g": np.arange(groups).repeat(size).astype(str), "x": x, "y": rng.normal(size=len(x))}
    fits = [sq.fit("y ~ g + x", data, **options) for options in ({}, {"variances": "g"})]
    ratio = 2 * (fits[1].stats()["loglik"][0] - reml_loglik(fits[0], data))
    df = np.array([size - 1 - 1 / groups, groups * (size - 1) - 1])
    own, pooled = df * (np.log(df / 2) - digamma(df / 2))
    mean = groups * own - pooled + 4 * (1 - 1 / groups) / (size - 1) ** 2
    assert sq.compare(*fits)["p"][1] == approx(stats.chi2.sf(ratio * 5 / mean, 5))


def reml_loglik(fit, data):
    design, y = fit.design().to_polars().to_numpy(), data["y"]
    df, ss = len(y) - design.shape[1], np.linalg.lstsq(design, y)[1][0]
    return -(df * (1 + np.log(2 * np.pi * ss / df)) + np.linalg.slogdet(design.T @ design)[1]) / 2


def test_comparing_variances_is_bartletts_test():
    data = trial(subjects=12)
    fits = [sq.fit("y ~ visit", data, variances=each) for each in (None, "visit")]
    groups = [part["y"].to_numpy() for part in data.partition_by("visit")]
    assert sq.compare(*fits)["p"][1] == approx(stats.bartlett(*groups).pvalue, rel=0.01)


def test_comparing_fixed_terms_gives_the_tables_p():
    table = sq.compare(sq.fit("y ~ arm + visit + us(visit | id)", trial()), sq.fit(US, trial()))
    assert table["p"][1] == approx(sq.anova(US, trial()).row("arm:visit")["p"])


def test_many_variances_keep_the_power_of_welchs_test():
    data, rng = crossed(g=40, row=30), np.random.default_rng(0)
    data = data.with_columns(y=noise(data, rng) + 0.17 * noise(data, rng, "g"))
    ours, welch = (sq.anova("y ~ g", data, **o) for o in ({"variances": "g"}, {"vcov": "welch"}))
    assert np.log(ours.row("g")["p"]) == approx(np.log(welch.row("g")["p"]), rel=0.05)


def test_few_subjects_get_sidaks_adjustment():
    assert "Šidák" in said(sq.fit(US, trial(subjects=16, missing=0)).means("visit").pairs())
    assert "Tukey" in said(sq.fit(US, trial()).means("visit").pairs())


def test_few_subjects_with_dropout_are_warned_of():
    assert "can be too small" in said(sq.fit(US, trial(subjects=18)))
    assert "can be too small" not in said(sq.fit(US, trial(subjects=18, missing=0)))
    assert "can be too small" not in said(sq.fit(US, trial()))


def test_the_table_says_when_dropping_subjects_changes_a_verdict():
    data = trial(subjects=100, missing=0.35, seed=1)
    data = data.with_columns(y=pl.col("y") + 0.4 * (pl.col("arm") == "b"))
    dropped = sq.fit("y ~ arm * visit", data, subject="id", within="visit")
    kept = sq.anova(US, data)
    assert dropped.anova().row("arm")["p"] > 0.05 > kept.row("arm")["p"]
    assert "changes the verdict on arm (p" in said(dropped.anova())
    assert f"{US} would keep every row" in said(dropped)
    assert dropped.sensitivity()["p_mixed"] == approx(kept["p"])
    assert dropped.sensitivity().row("arm")["holds"] is False


def test_two_within_factors_and_replicates_take_the_unstructured_model_of_the_cell_means():
    data, rng = crossed(id=20, a=2, b=2, again=2)[2:], np.random.default_rng(0)
    data = data.with_columns(y=noise(data, rng) + noise(data, rng, "id"))
    dropped = sq.fit("y ~ a * b", data, subject="id", within=["a", "b"])
    means = data.group_by("id", "a", "b").agg(pl.col("y").mean())
    formula = "y ~ a * b + us(a:b | id)"
    assert f"On the cell means, {formula}" in said(dropped)
    assert dropped.sensitivity()["p_mixed"] == approx(sq.anova(formula, means)["p"])


def test_too_few_subjects_for_it_take_random_intercepts():
    data = trial(subjects=5, missing=0)[1:]
    dropped = sq.fit("y ~ visit", data, subject="id", within="visit")
    assert "y ~ visit + (1 | id) would keep" in said(dropped)
    assert dropped.sensitivity()["p_mixed"] == approx(sq.anova("y ~ visit + (1 | id)", data)["p"])


def test_a_saved_fit_and_the_command_give_the_same_covariance(tmp_path, capsys):
    trial().write_csv(path := tmp_path / "trial.csv")
    first = sq.fit(US, path, variances="arm", ddf="kenward-roger")
    first.save(tmp_path / "trial.sumsq")
    again = sq.load(tmp_path / "trial.sumsq")
    assert again.coef()["se"] == approx(first.coef()["se"])
    options = ["--variances", "arm", "--show", "residual-variances", "--format", "json"]
    assert main(["fit", str(path), US, *options]) == 0
    last, matrix = json.loads(capsys.readouterr().out)["rows"][-1], again.residual_covariance()["b"]
    assert (last["arm"], last["visit"], last["variance"]) == ("b", "visit3", approx(matrix[3, 3]))
    assert last["corr_visit1"] == approx(matrix[3, 1] / (matrix[1, 1] * matrix[3, 3]) ** 0.5)


def test_each_residual_variance_beside_random_effects_has_an_interval():
    table = fit("(1 | id)", variances="arm").variance_components()
    assert table["term"][1:] == ["arm[a]", "arm[b]"]
    assert all(row["ci_low"] < row["variance"] < row["ci_high"] for row in table)
    assert sum(table["share"]) == approx(1)


def test_residuals_are_judged_on_their_own_scale():
    data = trial(subjects=150).with_columns(y=pl.col("y") * (1 + 9 * (pl.col("arm") == "b")))
    assert sq.fit("y ~ arm * visit + cs(visit | id)", data).check().row("levene")["p"] < 0.001
    allowed = sq.fit(US, data, variances="arm")
    assert allowed.check().row("levene")["p"] > 0.05
    studentized = np.array(allowed.diagnostics()["studentized"])
    assert studentized[data["arm"].to_numpy() == "a"].std() == approx(1, abs=0.05)
