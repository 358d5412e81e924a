"""A stream with ids is read in longer batches, which changes no result."""

import numpy as np
import polars as pl
import pytest
from designs import assert_same

import sumsq as sq
from sumsq.data import frames, joining
from sumsq.data.files import decoding
from sumsq.data.source import Batch

FORMULA = "y ~ a + x + block"


def blocks(count=15_000):
    random = np.random.default_rng(0)
    block = random.permutation(np.arange(count).repeat(2))
    x, y = random.normal(size=(2, len(block))).round(3)
    columns = {"block": [f"b{each}" for each in block], "a": random.choice(list("pqr"), len(x))}
    return pl.DataFrame({**columns, "x": x, "y": y}).with_columns(
        y=pl.when(pl.int_range(pl.len()) % 50 > 0).then("y")
    )


def heights(*columns):
    batches = [Batch({"y": np.zeros(len(each))}, {"id": each}, len(each)) for each in columns]
    return [batch.height for batch in joining.joined_for_ids(batches)]


def test_only_ids_of_one_type_are_joined_and_only_so_far(monkeypatch):
    ids = pl.Series(np.arange(3000))
    assert heights(ids % 100, ids % 100) == [3000, 3000]
    assert heights(ids, ids, ids.cast(pl.String), ids.cast(pl.String), ids) == [6000, 6000, 3000]
    monkeypatch.setattr(joining, "JOINED_VALUES", 15_000)
    assert heights(*[ids] * 7) == [9000, 9000, 3000]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_file_of_ids_gives_the_fit_of_its_frame(monkeypatch, tmp_path, suffix):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1 << 16)
    monkeypatch.setattr(frames, "BATCH_ROWS", 4000)
    monkeypatch.setattr(joining, "JOINED_VALUES", 40_000)
    data, path = blocks(), tmp_path / f"blocks.{suffix}"
    getattr(data, f"write_{suffix}")(path)
    streamed, held = sq.fit(FORMULA, path), sq.fit(FORMULA, data)
    assert_same(streamed.anova(), held.anova())
    assert_same(streamed.predict(), held.predict())


def test_a_fault_among_joined_rows_keeps_its_line(monkeypatch, tmp_path):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1 << 16)
    data = blocks()
    data[20_000, "x"] = float("inf")
    data.write_csv(path := tmp_path / "blocks.csv")
    with pytest.raises(sq.DataError, match="line 20002"):
        sq.fit(FORMULA, path)
