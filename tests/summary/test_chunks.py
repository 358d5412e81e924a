"""However the rows are cut into batches and blocks, they merge to the same fit."""

import polars as pl
import pytest
from designs import assert_same, unbalanced

import sumsq as sq
from sumsq.data import frames
from sumsq.summary import blocks

MODELS = [
    ("y ~ a * b", {"vcov": "welch"}),
    ("y ~ a * b + x", {"weights": "w"}),
    ("log(y) ~ a * x * z + poly(w, 2)", {}),
    ("y ~ a * x + b", {"vcov": "HC3", "weights": "w"}),
    ("y ~ a * x + c", {"cluster": "g"}),
]


def awkward_rows():
    """Sorted, so that levels arrive late, with a run of rows that are all dropped."""
    row = pl.int_range(pl.len())
    return (
        unbalanced(0, 120)
        .sort("a", "g", descending=True)
        .with_columns(
            y=pl.when(~row.is_between(14, 23)).then("y"),
            a=pl.when(row != 70).then("a"),
            w=pl.when(row == 90).then(0).otherwise("w"),
        )
    )


def tables(fit):
    verbs = (fit.anova, fit.coef, fit.stats, fit.describe, fit.diagnostics, fit.check, fit.predict)
    return [*(verb() for verb in verbs), fit.anova(3), fit.means("a", weights="cells")]


def cut(monkeypatch, block_rows, batch_rows):
    monkeypatch.setattr(blocks, "BLOCK_VALUES", 32 * block_rows)
    monkeypatch.setattr(blocks, "MOST_BLOCK_ROWS", block_rows)
    monkeypatch.setattr(frames, "BATCH_ROWS", batch_rows or frames.BATCH_ROWS)


@pytest.mark.parametrize(("block_rows", "batch_rows"), [(1, None), (3, 50), (1000, 5)])
@pytest.mark.parametrize(("formula", "options"), MODELS, ids=str)
def test_chunk_size(monkeypatch, formula, options, block_rows, batch_rows):
    data = awkward_rows()
    want = tables(sq.fit(formula, data, **options))
    cut(monkeypatch, block_rows, batch_rows)
    got = tables(sq.fit(formula, data.lazy() if batch_rows else data, **options))
    for table, other in zip(got, want, strict=True):
        assert_same(table, other)
        assert table.notes == other.notes


def test_a_distant_response_survives_merging(monkeypatch):
    far = unbalanced(0).with_columns(pl.col("y") + 1e9)
    want = sq.anova("y ~ a * b + x", far.with_columns(pl.col("y") - 1e9))
    cut(monkeypatch, 1, 7)
    assert_same(sq.anova("y ~ a * b + x", far.lazy()), want)


def test_errors_count_rows_across_chunks(monkeypatch):
    data = unbalanced(0).with_columns(y=pl.col("y") / (pl.int_range(pl.len()) != 61))
    cut(monkeypatch, 1, 25)
    with pytest.raises(sq.DataError, match="row 62"):
        sq.fit("y ~ a", data.lazy())


def test_codes_are_recognised_across_chunks(monkeypatch):
    data = unbalanced(0).with_columns(dose=pl.col("b").rank("dense")).sort("dose")
    cut(monkeypatch, 1, 5)
    with pytest.raises(sq.ModelError, match=r"factor\(dose\)"):
        sq.anova("y ~ dose", data.lazy())
