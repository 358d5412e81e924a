import os
import time
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster
from grouped import numbers
from numpy.testing import assert_allclose

import sumsq as sq
from sumsq.data import frames

MODELS = [
    ("y ~ a * b + x", {}),
    ("y ~ a * x + poly(z, 2) + x:z", {"weights": "w"}),
    ("y ~ a * x", {"vcov": "HC3"}),
    ("y ~ a + b + x", {"cluster": "site"}),
    ("y ~ a * b", {"vcov": "welch"}),
    ("y ~ site + a + x", {}),
    ("y ~ a + x + (x | site) + (1 | b)", {}),
]


def sample(n=3000):
    """Sorted by site, so that each stretch of rows sees only some of the levels."""
    rng = np.random.default_rng(0)
    site, a, b = (
        np.sort(rng.integers(150, size=n)),
        rng.integers(3, size=n),
        rng.integers(4, size=n),
    )
    x, z = rng.normal(1e4, 1, n), rng.normal(size=n)
    y = a + b + (x - 1e4) * rng.normal(1, 0.5, 150)[site] + rng.normal(size=150)[site]
    y += rng.normal(size=n) * (1 + a)
    y[rng.random(n) < 0.03] = np.nan
    labels = {"site": site, "a": a, "b": b}
    labels = {name: [f"{name}{code}" for code in codes] for name, codes in labels.items()}
    return pl.DataFrame(
        {**labels, "x": x, "z": z, "w": rng.uniform(0.5, 2, n), "y": y}, nan_to_null=True
    )


def assert_same(data, formula, options):
    want, got = (sq.anova(formula, each, type=3, **options) for each in (sample(), data))
    assert got["term"] == want["term"]
    assert got.notes == want.notes
    for column in ("df", "ss", "f", "df_error"):
        assert_allclose(numbers(got, column), numbers(want, column), rtol=1e-10)


def partitioned():
    frame = sample().to_pandas()
    parts = [frame[:0], *(frame[at : at + 170] for at in range(0, len(frame), 170)), frame[:0]]
    return dd.from_map(lambda at: parts[at], range(len(parts)), meta=frame[:0])


@pytest.fixture(scope="module")
def client():
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster) as active:
        yield active


@pytest.mark.parametrize(("formula", "options"), MODELS)
@pytest.mark.parametrize("kind", ["lazy", "parquet", "glob", "csv"])
def test_a_stream_agrees_with_memory(kind, formula, options, tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "BATCH_ROWS", 170)
    sample().write_parquet(tmp_path / "all.parquet")
    sample().write_csv(tmp_path / "all.csv")
    for at, part in enumerate(sample().iter_slices(700)):
        part.write_parquet(tmp_path / f"part{at}.parquet")
    paths = {"parquet": "all.parquet", "glob": "part*.parquet", "csv": "all.csv"}
    assert_same(tmp_path / paths[kind] if kind in paths else sample().lazy(), formula, options)


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_a_cluster_agrees_with_memory(client, formula, options):
    assert_same(partitioned(), formula, options)


def test_dask_needs_no_cluster():
    assert_same(partitioned(), *MODELS[2])


def test_a_worker_killed_partway_changes_nothing(client, tmp_path):
    marker, frame = str(tmp_path / "killed"), sample().to_pandas()

    def part(at):
        if at == 1500 and not Path(marker).exists():
            Path(marker).touch()
            os._exit(1)
        time.sleep(0.01)
        return frame[at : at + 150]

    assert_same(dd.from_map(part, range(0, len(frame), 150), meta=frame[:0]), *MODELS[2])
    assert Path(marker).exists()


def test_rows_never_leave_the_workers(client):
    fit = sq.fit("y ~ a + x", partitioned())
    with pytest.raises(sq.DataError, match="every row in memory"):
        fit.diagnostics()


def test_a_workers_refusal_reaches_the_user(client):
    frame = pd.DataFrame({"g": ["a", "b"] * 4, "y": [1, 2, 3, 4, 5, np.inf, 7, 8]})
    with pytest.raises(sq.DataError, match="row 2 of partition 1"):
        sq.fit("y ~ g", dd.from_pandas(frame, npartitions=2))


def test_a_long_stream_says_so_before_loading_its_rows(monkeypatch):
    fit = sq.fit("y ~ a", sample().lazy())
    monkeypatch.setattr(sq.limits, "STREAMED_ROWS", sq.limits.Limit(100, "rows", "Load them."))
    with pytest.raises(sq.LimitError, match="Load them"):
        fit.diagnostics()


@pytest.mark.parametrize(
    "change",
    [
        lambda d: d.with_columns(y=pl.col("y") + 1e-3),
        lambda d: d.with_columns(x=pl.col("x").shuffle(1).over("a")),
        lambda d: d.with_columns(a=pl.col("a").replace("a2", "a3")),
        lambda d: d[:-1],
    ],
)
def test_a_source_that_changes_between_passes_is_an_error(change):
    passes = []

    def shifting(frame):
        passes.append(None)
        return frame if len(passes) == 1 else change(frame)

    lazy = sample().lazy().map_batches(shifting, streamable=False, projection_pushdown=False)
    with pytest.raises(sq.DataError, match="changed"):
        sq.fit("y ~ a + x", lazy, vcov="HC3")


def test_arrays_changed_after_the_fit_are_an_error():
    columns = {"x": np.arange(20.0), "y": np.arange(20.0) ** 2}
    fit = sq.fit("y ~ x", columns)
    columns["y"][3] = 0
    with pytest.raises(sq.DataError, match="changed"):
        fit.diagnostics()
