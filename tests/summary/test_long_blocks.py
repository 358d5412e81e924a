"""Long blocks are summed and factorised by other routines than short ones, to the same answer."""

import math

import numpy as np
import polars as pl
import pytest
from designs import assert_columns, assert_same, residual, unbalanced

import sumsq as sq
from sumsq.algebra import long_sum, triangle
from sumsq.data import frames

ROWS = 20_000


def long_rows():
    """With empty cells, gaps in a label and a number, and levels that appear out of order."""
    row = pl.int_range(pl.len())
    return (
        unbalanced(3, ROWS, empty=2)
        .sort("a", descending=True, maintain_order=True)
        .with_columns(b=pl.when(row % 97 != 0).then("b"), x=pl.when(row % 89 != 0).then("x"))
    )


FORMS = {
    "text": lambda data: data,
    "categorical": lambda data: data.with_columns(pl.col(pl.String).cast(pl.Categorical)),
    "chunks": lambda data: pl.concat(list(data.iter_slices(3000)), rechunk=False),
    "lazy": lambda data: data.lazy(),
    "pandas": lambda data: data.to_pandas().astype(dict.fromkeys("abc", "category")),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("right", ["a * b + x", "a * x + c + z"])
def test_against_least_squares(form, right):
    data = long_rows()
    table = sq.anova(f"y ~ {right}", FORMS[form](data), type=1, weights="w")
    terms = table["term"][:-2]
    used = data.drop_nulls([term for term in terms if ":" not in term])
    steps = np.array([residual(used, terms[:at], "w") for at in range(len(terms) + 1)])
    ss, df = np.abs(np.diff(steps, axis=0)).T
    assert_columns(table, {"ss": [*ss, steps[-1, 0]], "df": df}, head=True)


@pytest.mark.parametrize("batch_rows", [3000, ROWS])
def test_labels_keep_their_rows_in_a_file(tmp_path, monkeypatch, batch_rows):
    """Padded spellings of a label are one level there, so two stored codes share a cell."""
    data = long_rows()
    padded = pl.when(pl.int_range(pl.len()) % 3 == 0).then(pl.col("a") + " ").otherwise("a")
    data.with_columns(a=padded).write_parquet(path := tmp_path / "padded.parquet")
    monkeypatch.setattr(frames, "BATCH_ROWS", batch_rows)
    want = data.drop_nulls("b").group_by("a", "b").agg(mean=pl.mean("y"), n=pl.len()).sort("a", "b")
    assert_columns(sq.fit("y ~ a * b", path).describe(), want.to_dict(as_series=False))
    assert_same(sq.anova("y ~ a * b", path, vcov="HC3"), sq.anova("y ~ a * b", data, vcov="HC3"))


@pytest.mark.parametrize("offset", [0, 1e9])
@pytest.mark.parametrize("apart", [0.1, 1.5, 1e6])
@pytest.mark.parametrize("weighted", [False, True])
def test_long_groups_keep_their_digits(offset, apart, weighted):
    """Rounded values make running sums drift, and distant means make a correction cancel."""
    rng = np.random.default_rng(0)
    group = rng.integers(4, size=200_000)
    y = offset + apart * group + rng.normal(size=len(group)).round(1)
    w = rng.uniform(0.5, 2, len(y)) if weighted else np.ones(len(y))
    within = 0.0
    for rows in (group == each for each in range(4)):
        shifted = y[rows] - y[rows][0]
        mean = math.fsum(w[rows] * shifted) / math.fsum(w[rows])
        within += math.fsum(w[rows] * (shifted - mean) ** 2)
    data = {"g": group, "y": y, "w": w}
    table = sq.anova("y ~ factor(g)", data, weights="w" if weighted else None)
    # Taking the origin off a value a million SDs away rounds it.
    assert table.row("Residuals")["ss"] == pytest.approx(within, rel=1e-10 if apart > 9 else 3e-14)


@pytest.mark.parametrize("apart", [0, 50])
@pytest.mark.parametrize(("mean", "sd"), [(0.1, 0), (0.7, 1e-9), (1.5, 1e-3)])
def test_a_nearly_constant_group_keeps_its_spread(apart, mean, sd):
    """The first try at its sum of squares is too coarse, and has overwritten the values."""
    rng = np.random.default_rng(0)
    group, noise = rng.integers(3, size=200_000), rng.normal(size=200_000)
    y = np.where(group == 0, mean + sd * noise, apart + noise)
    parts = [y[group == each] for each in range(3)]
    table = sq.fit("y ~ factor(g)", {"g": group, "y": y}).describe()
    assert table["mean"] == pytest.approx([part.mean() for part in parts], rel=1e-11)
    assert table["sd"] == pytest.approx([(part - part[0]).std(ddof=1) for part in parts], 1e-6, 0)


@pytest.mark.parametrize("rows", [0, 1, 511, 512, 513, 300_001])
def test_a_long_sum_does_not_drift(rows):
    values = np.full(2 * rows, 1e9 + 0.1)
    for part in (values[:rows], values[::2]):
        assert long_sum(part) == pytest.approx(math.fsum(part), rel=1e-14)


def test_the_users_arrays_are_not_written_to():
    rng = np.random.default_rng(0)
    data = {"g": rng.integers(3, size=ROWS), "x": rng.normal(size=ROWS), "y": rng.normal(size=ROWS)}
    frame = pl.DataFrame(data).to_pandas()
    sq.fit("y ~ factor(g) + x", frame, vcov="HC3").diagnostics()
    assert all((frame[name] == column).all() for name, column in data.items())


@pytest.mark.parametrize(
    "scales", [(1, 1, 1), (1e-200, 1, 1e200), (1, 0, 1e-170), (1e150, 1e150, 1)]
)
def test_a_slender_factor_is_lapacks(scales):
    matrix = np.random.default_rng(0).normal(size=(5000, 3)) @ np.triu(np.ones((3, 3))) * scales
    got = triangle(np.asfortranarray(matrix), overwrite=True)
    unit = np.where(scales, scales, 1)
    want = np.linalg.qr(matrix / unit, mode="r")
    np.testing.assert_allclose((got / unit).T @ (got / unit), want.T @ want, rtol=1e-12, atol=1e-9)


@pytest.mark.parametrize("shape", [(1300, 1100), (600, 700), (513, 513)])
@pytest.mark.parametrize("triangular", [0, 200])
def test_a_wide_factor_is_lapacks(shape, triangular):
    matrix = np.random.default_rng(0).normal(size=shape)
    matrix[:, :triangular] = np.triu(matrix[:, :triangular])
    kept = matrix.copy()
    np.testing.assert_allclose(abs(triangle(matrix)), abs(np.linalg.qr(kept, mode="r")), atol=1e-9)
    np.testing.assert_array_equal(matrix, kept)


def test_weights_too_small_to_multiply_are_refused():
    data = unbalanced(0).with_columns(w=1e-310)
    with pytest.raises(sq.DataError, match="Multiply them all"):
        sq.fit("y ~ a", data, weights="w")
