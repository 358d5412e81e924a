"""CR2 and HC2 with their df, against the definitions written out with matrices of rows by rows."""

import json
import tracemalloc

import numpy as np
import polars as pl
import pytest
from designs import FOLDER, assert_columns, case_id, reference_fit
from numpy.testing import assert_allclose

import sumsq as sq
from sumsq.families.linear import clustered, hotelling, sandwich, small_cells


def trial(seed=0, rows=240, clusters=14, blocks=6):
    rng = np.random.default_rng(seed)
    cluster = rng.choice(clusters, rows, p=rng.dirichlet(np.full(clusters, 4)))
    x, block = rng.lognormal(size=rows), rng.permutation(np.arange(rows) % blocks)
    y = rng.normal(size=clusters)[cluster] + rng.normal(size=rows) * (1 + x) ** 0.5
    columns = {"id": cluster, "arm": cluster % 3, "block": block, "x": x, "y": y}
    data = pl.DataFrame(columns | {"w": rng.uniform(0.2, 3, rows), "row": np.arange(rows)})
    return data.with_columns(pl.format("l{}", name).alias(name) for name in ("arm", "block"))


def dummies(column):
    return (column.to_numpy()[:, None] == np.unique(column.to_numpy())).astype(float)


def by_definition(design, data, cluster, weights, hypothesis):
    """The F and its error df, and the standard error of the first function."""
    root = np.sqrt(data[weights].to_numpy()) if weights else np.ones(len(data))
    design, y = design * root[:, None], data["y"].to_numpy() * root
    solver = hypothesis @ np.linalg.pinv(design)
    leftover = np.eye(len(y)) - design @ np.linalg.pinv(design)
    parts = []
    for inside in dummies(data[cluster]).T > 0:
        values, vectors = np.linalg.eigh(leftover[np.ix_(inside, inside)])
        vectors, values = vectors[:, values > 1e-10], values[values > 1e-10]
        parts.append(solver[:, inside] @ (vectors / values**0.5) @ vectors.T @ leftover[inside])
    scores, estimate, q = np.array(parts) @ y, solver @ y, len(hypothesis)
    unit = np.linalg.inv(np.linalg.cholesky(solver @ solver.T)) @ np.array(parts)
    pairs = np.einsum("gsn,htn->ghst", unit, unit, optimize=True)
    total = np.einsum("ghst,ghts->", pairs, pairs) + (np.einsum("ghss->gh", pairs) ** 2).sum()
    eta = q * (q + 1) / total
    wald = estimate @ np.linalg.solve(scores.T @ scores, estimate)
    return wald / q * (eta - q + 1) / eta, eta - q + 1, np.linalg.norm(scores[:, 0])


def options_for(cluster, weights):
    return {"weights": weights, **({"vcov": "robust"} if cluster == "row" else {"cluster": "id"})}


def compare(data, cluster, weights, blocks="block"):
    """Rows of F, df and se, for the arms and for the slope: sumsq's, and by the definition."""
    design = np.column_stack([dummies(data["arm"])[:, 1:], data["x"], dummies(data[blocks])])
    rows = np.eye(3, design.shape[1])
    fit = sq.fit(f"y ~ arm + x + {blocks}", data, **options_for(cluster, weights))
    arms, slope = fit.anova().row("arm"), fit.slopes("x").to_dicts()[0]
    first = fit.means("arm").pairs().to_dicts()[0]
    found = [
        [arms["f"], arms["df_error"], first["se"]],
        [(slope["estimate"] / slope["se"]) ** 2, slope["df"], slope["se"]],
    ]
    wanted = [by_definition(design, data, cluster, weights, each) for each in (rows[:2], rows[2:])]
    return np.array(found), np.array(wanted)


each_kind = pytest.mark.parametrize("cluster", ["id", "row"])
each_weighting = pytest.mark.parametrize("weights", [None, "w"])


@pytest.mark.parametrize("case", json.loads((FOLDER / "estimatr.json").read_text()), ids=case_id)
def test_coefficients_are_estimatrs_but_for_the_guard_on_small_cells(case, monkeypatch):
    monkeypatch.setattr(small_cells, "_MOST_REJECTED", 1)
    assert_columns(reference_fit(case).coef(), case["want"], rtol=1e-7)


@each_kind
@each_weighting
def test_tests_follow_the_definition(cluster, weights):
    assert_allclose(*compare(trial(), cluster, weights), rtol=1e-9)


@each_kind
def test_a_row_of_leverage_near_one_costs_no_digits(cluster):
    data = trial().with_columns(x=pl.when(pl.col("row") == 0).then(3e4).otherwise("x"))
    assert_allclose(*compare(data, cluster, None), rtol=1e-6)


@each_kind
@each_weighting
@pytest.mark.parametrize("module", [hotelling, clustered, sandwich])
def test_large_data_lower_the_df_a_little_and_change_no_se(cluster, weights, module, monkeypatch):
    monkeypatch.setattr(module, "_EXACT_WORK" if module is hotelling else "HELD_CLUSTERS", 0)
    found, wanted = compare(trial(rows=600, clusters=200, blocks=2), cluster, weights)
    assert_allclose(found[:, 2], wanted[:, 2], rtol=1e-9)
    assert (found[:, 1] <= wanted[:, 1] * (1 + 1e-9)).all()
    assert_allclose(found[:, 1], wanted[:, 1], rtol=0.2)


@each_kind
@each_weighting
def test_an_absorbed_factor_that_crosses_the_clusters(cluster, weights):
    found, wanted = compare(trial(rows=480, blocks=120), cluster, weights)
    assert_allclose(found[:, 2], wanted[:, 2], rtol=1e-9)
    assert_allclose(found[:, :2], wanted[:, :2], rtol=1e-9 if cluster == "id" else 0.25)
    assert (found[:, 1] <= wanted[:, 1] * (1 + 1e-9)).all()


@each_weighting
def test_absorbed_levels_of_large_data_are_taken_out_first(weights, monkeypatch):
    monkeypatch.setattr(clustered, "_SMALL_CLUSTER", 0)
    found, wanted = compare(trial(rows=480, blocks=120), "id", weights)
    assert_allclose(found[:, 2], wanted[:, 2], rtol=0.01)
    assert_allclose(found[:, 1], wanted[:, 1], rtol=0.02)


@each_weighting
@pytest.mark.parametrize("clusters", [10, 130])
def test_a_factor_inside_the_clusters_is_empty_and_the_slope_is_not(clusters, weights):
    data = trial(rows=500, clusters=clusters)
    fit = sq.fit("y ~ x + factor(id)", data, cluster="id", weights=weights)
    design = np.column_stack([data["x"], dummies(data["id"])])
    _, df, se = by_definition(design, data, "id", weights, np.eye(1, design.shape[1]))
    coef, slope = fit.coef(), fit.slopes("x").to_dicts()[0]
    assert_allclose([slope["se"], slope["df"]], [se, df], rtol=1e-8)
    assert [row["term"] for row in coef if row["se"] is not None] == ["x"]
    assert any("single cluster" in note for note in coef.notes)
    assert fit.anova().row("id")["p"] is None


@each_kind
def test_one_treated_cluster_has_no_test_but_the_other_arms_do(cluster):
    data = trial()
    alone = pl.col(cluster) == data[cluster][0]
    data = data.with_columns(arm=pl.when(alone).then(pl.lit("z")).otherwise("arm"))
    fit = sq.fit("y ~ arm", data, **options_for(cluster, None))
    assert fit.anova().row("arm")["p"] is None
    assert any("single cluster or row" in note for note in fit.anova().notes)
    for row in fit.means("arm").pairs():
        assert (row["se"] is None) == (row["p"] is None) == (row["second"] == "z")


@each_kind
@each_weighting
def test_many_rows_in_each_cell_of_a_cluster(cluster, weights):
    assert_allclose(*compare(trial(rows=400, clusters=8, blocks=2), cluster, weights), rtol=1e-9)


@each_kind
def test_partitions_and_streams_change_nothing(cluster):
    dask = pytest.importorskip("dask.dataframe")
    data = trial(rows=900)
    frames = data, data.reverse().lazy(), dask.from_pandas(data.to_pandas(), npartitions=20)
    first, *others = (
        sq.anova("y ~ arm * x + block", e, **options_for(cluster, "w")) for e in frames
    )
    for other in others:
        for name in ("f", "df_error"):
            assert_allclose(other[name][:4], first[name][:4], rtol=1e-9)


def test_a_sample_of_very_many_rows_gives_nearly_their_df(monkeypatch):
    data = trial(rows=40_000)
    whole = sq.fit("y ~ arm + x", data, vcov="robust").coef()
    monkeypatch.setattr(sandwich, "_SAMPLED_ROWS", 10_000)
    sampled = sq.fit("y ~ arm + x", data, vcov="robust").coef()
    assert sampled["se"] == whole["se"]
    assert sampled["df"] != whole["df"]
    assert_allclose(sampled["df"], whole["df"], rtol=0.05)


@pytest.mark.parametrize("vcov", ["classical", "CR1"])
def test_memory_is_not_clusters_times_columns(vcov):
    rng, rows = np.random.default_rng(0), 200_000
    data = dict(zip("ab", rng.integers(12, size=(2, rows)), strict=True))
    data |= {"id": np.arange(rows) // 2, "y": rng.normal(size=rows)}
    tracemalloc.start()
    sq.anova("y ~ factor(a) * factor(b)", data, cluster="id", vcov=vcov)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 144 * rows // 2


@pytest.mark.parametrize(
    ("options", "name"),
    [
        ({"vcov": "robust"}, "Šidák"),
        ({"cluster": "id"}, "Šidák"),
        ({"cluster": "id", "vcov": "CR1"}, "Tukey"),
        ({"vcov": "HC3"}, "Tukey"),
    ],
)
def test_the_default_adjustment_of_pairs(options, name):
    means = sq.fit("y ~ arm", trial(), **options).means("arm")
    assert name in means.pairs().notes[0]
    assert name in " ".join(means.letters().notes)
    assert "Tukey" in means.pairs("tukey").notes[0]


@pytest.mark.parametrize("options", [{"vcov": "CR1"}, {"vcov": "HC3", "cluster": "id"}])
def test_covariances_that_do_not_suit_the_clusters_are_refused(options):
    with pytest.raises(sq.OptionError, match="cluster="):
        sq.fit("y ~ arm", trial(), **options)


@each_kind
@each_weighting
def test_predictions_for_many_rows_have_the_intervals_of_a_few(cluster, weights, monkeypatch):
    monkeypatch.setattr(hotelling, "_EXACT_WORK", 0)
    data = trial(rows=600, clusters=60)
    fit = sq.fit("y ~ arm + x", data, **options_for(cluster, weights))
    assert_allclose(fit.predict(data)["ci_low"][:5], fit.predict(data[:5])["ci_low"], rtol=1e-10)
