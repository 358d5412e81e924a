"""Ill-conditioned problems, against exact rational arithmetic on the same inputs."""

import numpy as np
import polars as pl
import pytest
from pytest import approx

import sumsq as sq
from checks.nist_digits import exact_f, exact_solution


@pytest.mark.parametrize(("low", "high", "degree"), [(0, 20, 5), (-9, -3, 9), (1950, 1965, 3)])
@pytest.mark.parametrize("noise", [0, 1, 1e6])
@pytest.mark.parametrize("weighted", [False, True])
def test_raw_polynomials_keep_their_digits(low, high, degree, noise, weighted):
    rng, x = np.random.default_rng(degree), np.linspace(low, high, 41)
    y = np.polyval(np.ones(degree + 1), x) + noise * rng.normal(size=41)
    # Powers of four scale a row without rounding it.
    roots = 2.0 ** rng.integers(3, size=41) if weighted else np.ones(41)
    formula = "y ~ " + " + ".join(f"I(x^{power + 1})" for power in range(degree))
    fit = sq.fit(formula, {"x": x, "y": y, "w": roots**2}, weights="w" if weighted else None)
    exact = exact_solution(fit.design().to_polars().to_numpy() * roots[:, None], y * roots)
    assert fit.coef()["estimate"] == approx(list(map(float, exact)), rel=1e-11, abs=0)


@pytest.mark.parametrize("offset", [1, 1e6, 1e12])
def test_a_one_way_table_loses_nothing_to_an_offset(offset):
    group = np.arange(9000) % 9
    y = offset + (group % 3 + np.arange(9000) // 9 % 3) / 10
    data = pl.DataFrame({"group": group.astype(str), "y": y})
    assert sq.anova("y ~ group", data)["f"][0] == approx(float(exact_f(data)), rel=2e-14)
