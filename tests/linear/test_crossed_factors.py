"""Several large factors are absorbed together. A verb gives the dense answer, or says why not."""

import pickle
from functools import cache

import numpy as np
import polars as pl
import pytest
from designs import assert_columns, assert_same

import sumsq as sq
from sumsq import limits
from sumsq.errors import LimitError
from sumsq.families.linear import connection, incidence, least_squares, model


@cache
def panel(sets=1):
    """Workers at firms in jobs, in separate sets of unequal size. `age` is fixed for a worker."""
    rng = np.random.default_rng(sets)
    worker = np.repeat(np.arange(50), rng.integers(1, 9, 50))
    rows, part = len(worker), np.minimum(worker // 9, sets - 1)
    firm, job = (part * size + rng.integers(size, size=rows) for size in (24 // sets, 15 // sets))
    a, g = (rng.integers(size, size=rows) for size in (3, 9))
    x = rng.normal(4, 1, rows) + np.sin(firm)
    y = np.cos(worker) + np.sin(firm) + 0.1 * job + 0.1 * a * x + rng.normal(50, 1, rows)
    codes = {"worker": worker, "firm": firm, "job": job, "a": a, "g": g, "region": firm // 2}
    columns = {name: [f"{name}{code}" for code in values] for name, values in codes.items()}
    columns |= {"x": x, "age": np.sin(worker), "w": rng.uniform(0.5, 3, rows), "y": y}
    return pl.DataFrame(columns)[rng.permutation(rows)]


@pytest.fixture
def both(monkeypatch):
    """A fit that absorbs every factor of over ten levels, and a dense one.

    With `huge`, it is as if those factors had too many levels to be given columns.
    """

    def refuse(*_):
        raise LimitError("Too many columns.")

    def fits(formula, data, *, huge, **options):
        monkeypatch.setattr(model, "_QUICK_LEVELS", 0)
        monkeypatch.setattr(least_squares, "_MANY_LEVELS", 10**6)
        dense = sq.fit(formula, data, **options)
        monkeypatch.setattr(least_squares, "_MANY_LEVELS", 10)
        monkeypatch.setattr(least_squares, "_ITERATED_LEVELS", 10)
        if huge:
            monkeypatch.setattr(least_squares, "_absorbing_largest", refuse)
            monkeypatch.setattr(model.LinearModel, "_full", property(refuse))
        fit = sq.fit(formula, data, **options)
        assert len(fit._model.fit.absorbed) > 1
        return fit, dense

    return fits


def slopes(fit):
    table = fit.coef().to_polars()
    return table.filter(~pl.col("term").str.contains("Intercept|worker|firm|job|region"))


@pytest.mark.parametrize(("sets", "weights"), [(1, None), (3, "w")])
@pytest.mark.parametrize(
    "right",
    [
        "worker + firm + a * x",
        "a + firm + x + worker",
        "0 + worker + firm + age + a",
        "job + x + worker + a + firm",
        "region + worker + firm + job + a",
    ],
)
def test_tables_need_no_columns(both, right, sets, weights):
    fit, dense = both(f"y ~ {right}", panel(sets), huge=True, weights=weights)
    for type in (1, 2, 3):
        assert_same(fit.anova(type), dense.anova(type), atol=1e-8)
    assert_same(fit.effect_sizes(), dense.effect_sizes(), atol=1e-8)
    assert_same(fit.stats(), dense.stats())
    assert_same(fit.means("a").pairs(), dense.means("a").pairs())
    assert_same(fit.test("a[a1] = 2 * a[a2]"), dense.test("a[a1] = 2 * a[a2]"))
    assert_columns(fit.predict(), {"estimate": dense.predict()["estimate"]})


@pytest.mark.parametrize("sets", [1, 3])
@pytest.mark.parametrize("right", ["worker + firm + a * x", "worker + firm + job + a + x"])
def test_means_and_predictions_are_empty_unless_estimable(both, right, sets):
    data = panel(sets)
    fit, dense = both(f"y ~ {right}", data, huge=True, weights="w")
    assert_same(fit.means("a"), dense.means("a"))
    assert_columns(slopes(fit), slopes(dense).drop("term").to_dict(as_series=False))
    moved = data.with_columns(pl.col("firm").reverse())
    got = fit.predict(moved)
    assert_columns(got, {"estimate": dense.predict(moved)["estimate"]})
    assert got.to_polars()["estimate"].fill_nan(None).has_nulls() == (sets > 1)
    assert "too many levels for standard errors" in str(got)


@pytest.mark.parametrize("sets", [1, 3])
def test_verbs_that_need_columns_get_them(both, sets):
    fit, dense = both("y ~ worker + firm + a + x", panel(sets), huge=False)
    for verb in (
        lambda fit: fit.means("firm"),
        lambda fit: fit.means("a", weights="proportional"),
        lambda fit: fit.predict(interval="prediction"),
        lambda fit: fit.diagnostics(),
        lambda fit: fit.check(),
        lambda fit: fit.anova(permutations=20),
    ):
        assert_same(verb(fit), verb(dense), atol=1e-8)


@pytest.mark.parametrize("sets", [1, 3])
@pytest.mark.parametrize("options", [{"vcov": "HC1"}, {"cluster": "g", "vcov": "CR1"}], ids=str)
def test_sandwiches_without_leverage(both, options, sets):
    fit, dense = both("y ~ worker + firm + a * x", panel(sets), huge=True, weights="w", **options)
    for type in (1, 2, 3):
        assert fit.anova(type)["f"][2:5] == pytest.approx(dense.anova(type)["f"][2:5])
    assert_same(fit.means("a"), dense.means("a"))


@pytest.mark.parametrize(
    "options", [{"vcov": "HC3"}, {"vcov": "robust"}, {"cluster": "g"}], ids=str
)
def test_what_needs_leverage_is_refused(both, options):
    fit, _ = both("y ~ worker + firm + x", panel(), huge=True)
    with pytest.raises(LimitError, match="needs each row's leverage"):
        fit.diagnostics()
    with pytest.raises(LimitError, match="needs each row's leverage"):
        sq.fit("y ~ worker + firm + x", panel(), **options)


def test_the_residual_plot_does_without_leverage(both):
    fit, _ = both("y ~ worker + firm + a", panel(), huge=True)
    assert fit.plot("residuals").axes[3].get_xlabel() == "a"


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_the_unit_changes_nothing(both, scale):
    wanted = sq.anova("y ~ worker + firm + x", panel())["f"]
    scaled = panel().with_columns(pl.col("y") * scale)
    fit, _ = both("y ~ worker + firm + x", scaled, huge=True)
    assert_columns(fit.anova(), {"f": wanted})


def test_residuals_of_other_responses(both):
    fit, dense = both("y ~ worker + firm + x", panel(3), huge=True, weights="w")
    assert_same(fit.boxcox(), dense.boxcox(), atol=1e-5)


def test_comparison_and_pickling(both):
    small, dense_small = both("y ~ worker + firm + I(2 * x)", panel(3), huge=False)
    large, dense = both("y ~ worker + firm + job + x", panel(3), huge=False)
    assert_same(sq.compare(small, large), sq.compare(dense_small, dense))
    assert_same(pickle.loads(pickle.dumps(large)).anova(), dense.anova())


def rank_of(codes):
    codes = [np.unique(code, return_inverse=True)[1] for code in codes]
    sizes = [code.max() + 1 for code in codes]
    found = connection.connection_of(incidence.incidence_of(codes, sizes, np.ones(len(codes[0]))))
    return found.rank, np.hstack([np.eye(n)[code] for n, code in zip(sizes, codes, strict=True)])


@pytest.mark.parametrize("factors", [2, 3, 4])
def test_rank_of_sparse_designs(factors):
    rng = np.random.default_rng(factors)
    for rows in rng.integers(20, 220, 15):
        rank, design = rank_of(
            rng.integers(rng.integers(5, 70, (factors, 1)), size=(factors, rows))
        )
        assert rank == np.linalg.matrix_rank(design)


@pytest.mark.parametrize("ordered", [False, True])
def test_sets_that_single_rows_join(ordered):
    """A sample of the links misses those rows."""
    rng = np.random.default_rng(0)
    part = rng.integers(6, size=9_000)
    worker, firm = (part * size + rng.integers(size, size=len(part)) for size in (50, 20))
    worker, firm = np.append(worker, [0, 50, 200]), np.append(firm, [20, 40, 100])
    rows = worker.argsort() if ordered else slice(None)
    rank, design = rank_of([worker[rows], firm[rows]])
    assert rank == design.shape[1] - 3


@pytest.mark.parametrize("right", ["worker + firm + x", "firm + job + worker + a * x"])
def test_bands_change_nothing(both, monkeypatch, right):
    monkeypatch.setattr(incidence, "_BAND_ENTRIES", 7)
    monkeypatch.setattr(incidence, "_BAND_ENTRIES_EACH", 0)
    fit, dense = both(f"y ~ {right}", panel(), huge=True, weights="w")
    assert_same(fit.anova(), dense.anova(), atol=1e-8)
    assert_columns(fit.predict(), {"estimate": dense.predict()["estimate"]})


def test_age_period_and_cohort_lose_a_trend():
    age, period = np.indices((150, 120)).reshape(2, -1)
    rank, design = rank_of([period - age, age, period])
    assert rank == design.shape[1] - 3


def test_too_many_entangled_levels_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "ENTANGLED_LEVELS", limits.Limit(60, "levels", ""))
    age, period = np.indices((50, 40)).reshape(2, -1)
    with pytest.raises(LimitError, match="the limit is 60"):
        rank_of([period - age, age, period])


def chain(count):
    """Each worker has two rows at each of two neighbouring firms, so every cell is fitted."""
    worker, second, _ = np.indices((count, 2, 2)).reshape(3, -1)
    y = np.random.default_rng(0).normal(size=len(worker))
    return pl.DataFrame({"worker": worker, "firm": worker + second, "y": y})


def test_a_long_chain_converges():
    data = chain(4_200)
    table = sq.anova("y ~ factor(worker) + factor(firm)", data)
    cells, workers, firms = (
        data.select(((pl.col("y") - pl.col("y").mean().over(by)) ** 2).sum()).item()
        for by in (["worker", "firm"], "worker", "firm")
    )
    wanted = {"ss": [firms - cells, workers - cells, cells], "df": [4_199, 4_200, 8_400]}
    assert_columns(table, wanted, head=True)


def test_no_convergence_is_an_error_unless_columns_can_be_had(monkeypatch):
    monkeypatch.setattr(incidence, "_STEPS_PER_LEVEL", 0)
    monkeypatch.setattr(incidence, "_SPARE_STEPS", 5)
    with pytest.raises(LimitError, match="did not converge"):
        sq.fit("y ~ factor(worker) + factor(firm)", chain(4_200))
    assert sq.anova("y ~ factor(worker) + factor(firm)", chain(300))["df"][2] == 600


@pytest.mark.parametrize("weighted", [False, True])
def test_many_rows_of_which_few_share_a_cell(weighted):
    rng = np.random.default_rng(0)
    worker, firm = rng.integers([[2_000], [300]], size=(2, 40_000))
    a, (x, y) = worker % 2, rng.normal(size=(2, 40_000))
    w = rng.uniform(0.5, 3, 40_000) if weighted else np.ones(40_000)
    data = {"worker": worker, "firm": firm, "a": a, "x": x, "y": y, "w": w}
    formula = "y ~ factor(worker) + factor(firm) + factor(a):x"
    table = sq.anova(formula, data, weights="w" if weighted else None)
    columns = np.array([x * a, x * (1 - a), y])
    for code in [worker, firm] * 12:
        columns -= np.array([np.bincount(code, w * c) / np.bincount(code, w) for c in columns])[
            :, code
        ]
    left = np.linalg.qr((columns * np.sqrt(w)).T, mode="r")[:, -1] ** 2
    assert table["ss"][2:4] == pytest.approx([left[:2].sum(), left[2]], rel=1e-9)
