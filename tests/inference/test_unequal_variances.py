"""Robust, clustered and Welch tests hold their level, and so do the notes that point to them."""

import numpy as np
import pytest
from scipy import stats

import sumsq as sq

RUNS = 200
# Three standard errors above 5%.
MOST = 0.05 + 3 * (0.05 * 0.95 / RUNS) ** 0.5


def cells(rng, counts, sds=1.0):
    counts = np.array(counts)
    cell = np.repeat(np.arange(counts.size), counts.ravel())
    a, b = np.divmod(cell, counts.shape[1])
    y = rng.normal(0, np.broadcast_to(sds, counts.shape).ravel()[cell])
    return {"a": a.astype(str), "b": b.astype(str), "y": y}


def twelve_clusters(rng):
    cluster = np.repeat(np.arange(12), 6)
    y = rng.normal(size=72) + 0.6 * rng.normal(size=12)[cluster]
    return sq.anova("y ~ factor(arm)", {"arm": cluster % 4, "id": cluster, "y": y}, cluster="id")


def uneven_cells(rng):
    data = cells(rng, [[8, 24], [10, 9], [20, 22]], [[4, 1], [3, 4], [1, 1]])
    return sq.anova("y ~ b * a", data, vcov="robust")


def small_cells(rng):
    return sq.anova("y ~ b * a", cells(rng, [[5] * 4] * 3), vcov="welch")


def many_small_groups(rng):
    return sq.anova("y ~ a", cells(rng, [[3]] * 30, rng.uniform(1, 3, (30, 1))), vcov="welch")


@pytest.mark.parametrize("draw", [twelve_clusters, uneven_cells, small_cells, many_small_groups])
def test_a_true_null_is_rarely_rejected(draw):
    rng = np.random.default_rng(0)
    p = np.array([draw(rng)["p"][0] for _ in range(RUNS)], float)
    assert np.isfinite(p).all()
    assert (p < 0.1).any() and (p < 0.05).mean() <= MOST


def test_equal_variances_rarely_get_the_note_about_welchs_test():
    rng = np.random.default_rng(0)
    tables = (sq.anova("y ~ a * b", cells(rng, [[5] * 4] * 3)) for _ in range(RUNS))
    assert np.mean(["Welch" in " ".join(table.notes) for table in tables]) <= 0.05


@pytest.mark.parametrize(
    ("groups", "vcov"), [(30, "welch"), (150, "welch"), (1200, "welch"), (60, "robust")]
)
def test_many_small_groups_get_boxs_test(groups, vcov):
    data = cells(np.random.default_rng(0), [[4]] * groups)
    y = data["y"].reshape(groups, 4)
    variances = y.var(axis=1, ddof=1)
    spread = (np.eye(groups) - 1 / groups) * variances
    df = spread.trace() ** 2 / np.sum(spread * spread.T)
    df_error = 3 * (variances.sum() ** 2 / np.sum(variances**2) if vcov == "welch" else groups)
    f = 4 * y.mean(axis=1).var(ddof=1) / variances.mean()
    fit = sq.fit("y ~ a", data, vcov=vcov)
    table = fit.anova()
    found = [table.row("a")[name] for name in ("f", "df", "df_error", "p")]
    assert found == pytest.approx([f, df, df_error, stats.f.sf(f, df, df_error)])
    assert any("Box's approximate F" in note for note in table.notes)
    assert "Box's test" in str(fit.explain("a"))


@pytest.mark.parametrize(("groups", "size"), [(5, 3), (6, 4), (30, 20)])
def test_fewer_or_larger_groups_keep_welchs_test(groups, size):
    data = cells(np.random.default_rng(0), [[size]] * groups)
    wanted = stats.f_oneway(*data["y"].reshape(groups, size), equal_var=False)
    assert sq.anova("y ~ a", data, vcov="welch").row("a")["p"] == pytest.approx(wanted.pvalue)


@pytest.mark.parametrize(("groups", "name"), [(4, "Games-Howell"), (24, "Šidák")])
def test_pairs_of_many_small_cells_have_sidaks_adjustment(groups, name):
    fit = sq.fit("y ~ a", cells(np.random.default_rng(0), [[4]] * groups), vcov="welch")
    assert name in fit.means("a").pairs().notes[0]


def test_a_robust_test_with_too_few_df_casts_no_doubt_on_blocks():
    data = cells(np.random.default_rng(0), [[1] * 3] * 12)
    data["y"] += np.random.default_rng(1).normal(0, 2, 12).repeat(3)
    table = sq.fit("y ~ a + b", data).sensitivity()
    blocks = table.row("a")
    assert blocks["p"] < 0.01 and blocks["p_robust"] > 0.05 and blocks["holds"]
    assert any("holds leaves out p_robust for a" in note for note in table.notes)


def test_a_small_noisy_group_does_cast_doubt():
    noise = np.random.default_rng(0).normal(size=40)
    data = {"g": ["a"] * 3 + ["b", "c"] * 20, "y": [-4, 3, 10, *noise]}
    row = sq.fit("y ~ g", data).sensitivity().row("g")
    assert row["p"] < 0.05 < row["p_robust"] and row["holds"] is False


def test_sensitivity_keeps_hotellings_exact_test():
    subject, time = np.indices((14, 12)).reshape(2, -1)
    data = {"id": subject, "time": time, "y": np.random.default_rng(0).normal(size=168)}
    steps = np.diff(data["y"].reshape(14, 12))
    t2 = 14 * steps.mean(axis=0) @ np.linalg.solve(np.cov(steps.T), steps.mean(axis=0))
    row = sq.fit("y ~ time", data, subject="id", within="time").sensitivity().row("time")
    assert row["p_multivariate"] == pytest.approx(stats.f.sf(t2 * 3 / (13 * 11), 11, 3))
