"""The routes that large designs take, against V written out in full."""

import numpy as np
import polars as pl
import pytest
from grouped import indicators, noise
from pytest import approx

import sumsq as sq
from sumsq.families.mixed.derivatives import differentiate
from sumsq.families.mixed.system import factorise_at


def sample(rows, **levels):
    rng = np.random.default_rng(0)
    data = pl.DataFrame({name: rng.permutation(rows) % count for name, count in levels.items()})
    data = data.select(pl.lit(name).alias(name) + pl.col(name).cast(str) for name in levels)
    y = noise(data, rng) + sum(noise(data, rng, name) for name in levels)
    return data.with_columns(y=y, x=noise(data, rng), w=rng.uniform(0.5, 2, rows))


@pytest.mark.parametrize("sd", [0, 1e-9, 0.7, 300])
@pytest.mark.parametrize(
    ("random", "levels"),
    [
        ("(1 | a) + (1 | b) + (1 | c)", {"a": 30, "b": 8, "c": 3}),
        ("(x | a) + (x | b) + (1 | c)", {"a": 100, "b": 70, "c": 3}),
        ("(x | a:b) + (x | a)", {"a": 30, "b": 2}),
    ],
    ids=["dense", "scattered", "nested"],
)
def test_traces_keep_their_digits_at_any_variance(random, levels, sd):
    data = sample(400, **levels)
    system = sq.fit(f"y ~ 1 + {random}", data)._model.optimum.system
    roots = [np.tril(np.ones((each.width, each.width))) for each in system.groupings]
    roots[1][:, -1] *= sd
    at, v, slopes = factorise_at(system, roots), np.eye(len(data)), []
    for each, root, axes in zip(system.groupings, roots, at.axes, strict=True):
        member = indicators(*(data[name] for name in each.label.split(":")))
        own = np.c_[np.ones(len(data)), data["x"]][:, : each.width] @ each.transform
        same = member @ member.T
        v += same * (own @ root @ root.T @ own.T)
        slopes += [same * (own @ axes @ unit @ axes.T @ own.T) for unit in each.pattern.units]
    turned = np.linalg.inv(v) @ np.array(slopes)
    pairs = np.einsum("iab,jba->ij", turned, turned, optimize=True)
    found, scale = differentiate(at), np.sqrt(pairs.diagonal())
    assert found.traces / scale == approx(turned.trace(axis1=1, axis2=2) / scale, abs=1e-6)
    assert found.pairs / scale / scale[:, None] == approx(pairs / scale / scale[:, None], abs=1e-6)


@pytest.mark.parametrize(
    "formula",
    [
        "y ~ a + (1 | g)",
        "y ~ x + a + b + (x | g) + (1 | h)",
        "y ~ 0 + a * b + x + (1 | g)",
        "y ~ a * b + b * x",
    ],
)
def test_a_wide_design_gives_what_its_columns_written_out_give(formula, monkeypatch):
    data = sample(160, a=25, b=3, g=12, h=7)

    def answers():
        fit = sq.fit(formula, data, weights="w")
        table, coef = fit.anova(), fit.coef()
        columns = table["f"], table["df_error"], coef["estimate"], coef["se"]
        return np.concatenate([np.array(each, float) for each in columns])

    written_out = answers()
    monkeypatch.setattr("sumsq.design.wide._WIDE", 10)
    monkeypatch.setattr("sumsq.families.likelihood.rules._MANY_ROWS", 10)
    monkeypatch.setattr("sumsq.families.likelihood.residuals.ResidualRows.w", None)
    assert answers() == approx(written_out, rel=1e-6, nan_ok=True)


@pytest.mark.parametrize("seed", range(4))
def test_df_keep_their_digits_beside_a_huge_variance_with_a_correlation_of_one(seed):
    data, rng = sample(400, g=20, h=2), np.random.default_rng(seed)
    data = data.with_columns(y=noise(data, rng) + 1e4 * noise(data, rng, "g") * (1 + data["x"]))
    df = [sq.fit("y ~ x + h + (x | g)", rows).coef()["df"] for rows in (data, data.reverse())]
    assert df[0] == approx(df[1], rel=1e-5)
