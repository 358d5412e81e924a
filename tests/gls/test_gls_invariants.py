"""Generalised least squares against the fits that it must reduce to, and against itself."""

import numpy as np
import polars as pl
import pytest
from grouped import crossed, indicators, noise, numbers, said
from numpy.testing import assert_allclose
from scipy import stats
from trials import STRUCTURES, dense_satterthwaite, trial

import sumsq as sq
from sumsq.families.gls import patterns
from sumsq.families.gls.structures import structure_of


def assert_same(first, second, columns=("estimate", "se", "df"), tolerance=1e-6):
    for column in columns:
        assert_allclose(numbers(first, column), numbers(second, column), tolerance, 1e-9)


@pytest.mark.parametrize("ddf", ["satterthwaite", "kenward-roger"])
def test_us_on_complete_data_gives_the_repeated_measures_contrasts(ddf):
    data = trial(subjects=14, missing=0)
    ours = sq.fit("y ~ arm * visit + us(visit | id)", data, ddf=ddf)
    theirs = sq.fit("y ~ arm * visit", data, subject="id", within="visit")
    for factor, by in [("arm", "visit"), ("visit", "arm"), ("visit", None)]:
        assert_same(*(f.means(factor, by=by).pairs(adjust="none") for f in (ours, theirs)))
    # With so few subjects Satterthwaite's F would reject too often, and is scaled as Hotelling's.
    assert_allclose(ours.anova()["p"], theirs.sensitivity()["p_multivariate"], 1e-6)


@pytest.mark.parametrize("method", ["reml", "ml"])
def test_cs_gives_the_random_intercept(method):
    ours, theirs = (
        sq.fit(f"y ~ x + arm * visit + {term}", trial(), method=method)
        for term in ("cs(visit | id)", "(1 | id)")
    )
    assert_same(ours.coef(), theirs.coef())
    assert_same(ours.stats(), theirs.stats(), ("loglik", "aic"))
    between, within = theirs.variance_components()["variance"]
    assert_allclose(ours.residual_covariance(), between + within * np.eye(4), 1e-6)


def test_cs_may_be_negative():
    data = trial(missing=0).with_columns(pl.col("y") - 0.9 * pl.col("y").mean().over("id"))
    assert sq.fit("y ~ visit + cs(visit | id)", data).residual_covariance()[0, 1] < 0


@pytest.mark.parametrize("ddf", ["satterthwaite", "kenward-roger"])
@pytest.mark.parametrize("ratio", [3, 1e6])
def test_variances_on_one_factor_give_welch(ddf, ratio):
    rng = np.random.default_rng(1)
    groups = [rng.normal(size=2), rng.normal(size=9) * ratio, rng.normal(size=400)]
    data = {"g": np.repeat(list("abc"), [2, 9, 400]), "y": np.concatenate(groups)}
    fit = sq.fit("y ~ g", data, variances="g", ddf=ddf)
    for row, (i, j) in zip(
        fit.means("g").pairs(adjust="none"), [(0, 1), (0, 2), (1, 2)], strict=True
    ):
        welch = stats.ttest_ind(groups[i], groups[j], equal_var=False)
        assert_allclose([row["t"], row["df"], row["p"]], [welch[0], welch.df, welch[1]], 1e-6)
    assert_allclose(fit.residual_covariance()["b"], [[groups[1].var(ddof=1)]], 1e-6)


@pytest.mark.parametrize(
    ("formula", "variances"),
    [
        ("y ~ x + arm * visit + us(visit | id)", "arm"),
        ("y ~ x + arm", "visit"),
        ("y ~ x + arm + (1 | id)", "visit"),
    ],
)
def test_streamed_and_shuffled_equal_in_memory(formula, variances, tmp_path):
    data = trial(subjects=300)
    shuffled = data.sample(fraction=1, shuffle=True, seed=0)
    for at, part in enumerate(shuffled.iter_slices(170)):
        part.write_parquet(tmp_path / f"{at}.parquet")
    expected = sq.fit(formula, data, variances=variances)
    for source in (str(tmp_path / "*.parquet"), pl.scan_parquet(tmp_path / "*.parquet")):
        found = sq.fit(formula, source, variances=variances)
        assert_same(found.coef(), expected.coef())
        assert_same(found.check(), expected.check(), ["statistic"])


@pytest.mark.parametrize("structure", STRUCTURES)
def test_units_and_offsets_change_nothing(structure):
    formula, data = f"y ~ x + arm * visit + {structure}(visit | id)", trial()
    moved = data.with_columns(y=pl.col("y") * 1e-7 + 0.1, x=pl.col("x") * 1e3 + 1e8)
    assert_same(sq.anova(formula, data), sq.anova(formula, moved), ("f", "df_error"))


def test_stand_ins_and_batches_give_the_fit_of_whole_matrices(monkeypatch):
    monkeypatch.setattr(patterns, "_BATCH_ENTRIES", 100)
    data = trial(subjects=90, visits=3)
    fit = sq.fit("y ~ x + arm + us(visit | id)", data)
    same, visits = indicators(data["id"]), indicators(data["visit"]).T
    entries = np.tril_indices(3)
    parts = np.array([np.outer(visits[a], visits[b]) for a, b in zip(*entries, strict=True)])
    parts = np.maximum(parts, parts.swapaxes(1, 2)) * (same @ same.T)
    x = np.column_stack([np.ones(len(data)), data["x"], data["arm"] == "b"])
    variances = fit.residual_covariance()[entries]
    gradient, *found = dense_satterthwaite(x, data["y"].to_numpy(), parts, variances)
    assert_allclose(gradient, 0, atol=1e-5)
    assert_allclose([fit.coef()[name] for name in ("estimate", "se", "df")], found, 1e-6)


@pytest.mark.parametrize("sites", [8, 70])
def test_a_crossed_model_with_variances_is_the_fit_of_whole_matrices(sites):
    data, rng = (
        crossed(site=sites, rater=5, a=2).sample(fraction=0.9, seed=1),
        np.random.default_rng(3),
    )
    second = (data["a"] == "a1").to_numpy()
    y = noise(data, rng, "site") + noise(data, rng, "rater") + noise(data, rng) * (1 + second)
    fit = sq.fit("y ~ a + (1 | site) + (1 | rater)", data.with_columns(y=y), variances="a")
    parts = [z @ z.T for z in (indicators(data["site"]), indicators(data["rater"]))]
    parts = np.array([*parts, np.diag(~second), np.diag(second)], float)
    variances = [
        *fit.variance_components()["variance"][:2],
        *(each[0, 0] for each in fit.residual_covariance().values()),
    ]
    x = np.column_stack([np.ones(len(y)), second])
    gradient, *found = dense_satterthwaite(x, y, parts, np.array(variances))
    assert_allclose(gradient, 0, atol=1e-5)
    assert_allclose([fit.coef()[name] for name in ("estimate", "se", "df")], found, 1e-5)
    residuals = np.linalg.solve(np.tensordot(variances, parts, 1), y - x @ found[0])
    own = np.where(second, variances[3], variances[2])
    assert_allclose(fit.diagnostics()["residual"], residuals * own, atol=1e-6)


def test_a_residual_variance_of_zero_beside_random_effects_is_a_result():
    rng = np.random.default_rng(0)
    first = rng.normal(size=30)
    data = crossed(id=30, a=2).with_columns(
        y=np.column_stack([first, 2 * first + rng.normal(size=30)]).ravel()
    )
    fit = sq.fit("y ~ a + (1 | id)", data, variances="a")
    assert fit.residual_covariance()["a0"] == 0
    assert "'a0' of 'a' is estimated at zero" in said(fit)
    paired = stats.ttest_rel(*data["y"].to_numpy().reshape(-1, 2).T)
    assert fit.anova().row("a")["p"] == pytest.approx(paired.pvalue, 1e-3)


@pytest.mark.parametrize("name", STRUCTURES)
def test_a_structure_has_the_derivatives_of_its_matrix(name):
    structure, rng, step = structure_of(name, 5), np.random.default_rng(0), 1e-6
    theta, weights = rng.uniform(-0.4, 0.4, structure.parameters), np.cov(rng.normal(size=(5, 9)))
    for at, move in enumerate(step * np.eye(len(theta))):
        slope = (structure.matrix(theta + move) - structure.matrix(theta - move)) / (2 * step)
        assert_allclose(structure.slopes(theta)[at], slope, atol=1e-7)
        bend = (structure.slopes(theta + move) - structure.slopes(theta - move)) / (2 * step)
        assert_allclose(
            structure.curvature(theta, weights)[at], np.tensordot(bend, weights), 0, 1e-7
        )


def test_visits_are_taken_in_level_order():
    data, order = trial(), ["visit2", "visit0", "visit3", "visit1"]
    renamed = data.with_columns(pl.col("visit").replace(order, ["t1", "t2", "t10", "t11"]))
    formula = "y ~ arm + ar1h(visit | id)"
    declared = sq.fit(formula, data, levels={"visit": order})
    assert_allclose(declared.residual_covariance(), sq.fit(formula, renamed).residual_covariance())
    assert "order visit2, visit0, visit3 and visit1" in said(declared)


def test_a_prediction_has_the_variance_of_its_own_visit_and_level():
    fit = sq.fit("y ~ x + us(visit | id)", trial(), variances="arm")
    new = {"x": [0.0], "visit": ["visit3"], "arm": ["b"]}
    mean, value = fit.predict(new).row(), fit.predict(new, "prediction").row()
    ratio = (value["ci_high"] - value["estimate"]) / (mean["ci_high"] - mean["estimate"])
    assert (ratio**2 - 1) * mean["se"] ** 2 == pytest.approx(fit.residual_covariance()["b"][3, 3])


def small_groups(rng, groups, each):
    rows = groups * each
    g = np.arange(groups).repeat(each).astype(str)
    return {
        "g": g,
        "site": np.arange(rows) % 4,
        "x": rng.normal(size=rows),
        "y": rng.normal(size=rows),
    }


def test_a_slope_pooled_over_small_groups_holds_its_level():
    rng = np.random.default_rng(0)
    draws = [small_groups(rng, 6, 6) for _ in range(200)]
    p = np.array([sq.anova("y ~ g + x", each, variances="g").row("x")["p"] for each in draws])
    # Satterthwaite's method rejects over 15% of these.
    assert 0.02 < np.mean(p < 0.05) < 0.1


def test_a_small_level_that_takes_most_of_the_weight_is_not_trusted():
    data = small_groups(np.random.default_rng(0), 4, 5)
    data["y"][:5] /= 20
    plain, first, default = (
        sq.fit("y ~ g + x", data, variances="g", ddf=ddf).coef().row("x")["se"]
        for ddf in ("satterthwaite", "kenward-roger", "auto")
    )
    bias = ((first / plain) ** 2 - 1) / 4
    assert 0.01 < bias < 0.0375
    assert default == pytest.approx(plain / (1 - 2 * 4 * bias))


def test_a_search_that_slides_to_no_variance_does_not_overflow():
    rng, rows = np.random.default_rng(214), np.arange(12)
    data = {"g": (rows // 3).astype(str), "b": (rows % 3 % 2).astype(str)}
    data |= {"x": rng.normal(size=12), "y": rng.normal(size=12)}
    with pytest.raises(sq.ModelError, match="a variance falls to zero"):
        sq.fit("y ~ g + b + x", data, variances="g")


@pytest.mark.parametrize("formula", ["y ~ g + x", "y ~ g + x + (1 | site)"])
def test_the_default_widens_for_noisy_variances_and_a_choice_is_kept(formula):
    data = small_groups(np.random.default_rng(2), 8, 6)
    names = {
        "satterthwaite": "with Satterthwaite df",
        "kenward-roger": "with Kenward-Roger df",
        "auto": "with compounded Kenward-Roger df",
    }
    fits = [sq.fit(formula, data, variances="g", ddf=ddf) for ddf in names]
    for fit, name in zip(fits, names.values(), strict=True):
        assert name in str(fit.anova())
    smaller = sq.fit(formula.replace(" + x", ""), data, variances="g")
    assert names["auto"] in sq.compare(smaller, fits[-1]).apa()
    plain, first, default = (fit.coef().row("x")["se"] for fit in fits)
    assert 1.2 * plain < first < default / 1.05
    assert "with Satterthwaite df" in str(sq.anova(formula, data, variances="g", method="ml"))


@pytest.mark.parametrize(("subjects", "ddf"), [(20, "kenward-roger"), (300, "satterthwaite")])
def test_the_default_for_a_trial_is_one_of_the_two_methods(subjects, ddf):
    formula, data = "y ~ arm * visit + us(visit | id)", trial(subjects=subjects)
    default, chosen = sq.fit(formula, data), sq.fit(formula, data, ddf=ddf)
    assert_same(default.coef(), chosen.coef(), tolerance=1e-12)
    assert f"with {ddf.title()} df" in str(default.anova())
