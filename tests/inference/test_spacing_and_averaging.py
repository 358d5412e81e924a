import numpy as np
import polars as pl
from grouped import crossed, noise, said
from pytest import approx

import sumsq as sq

Y = [1.0, 2, 4, 3, 5, 9, 2, 3, 7]


def test_named_doses_keep_their_spacing():
    data = {"dose": [0.5, 1, 4] * 3, "y": Y}
    named = sq.fit("y ~ dose", data, levels={"dose": {0.5: "low", 1: "mid", 4: "high"}})
    trend = named.means("dose").trend()
    assert trend["t"] == approx(sq.fit("y ~ poly(dose, 2)", data).coef()["t"][1:])
    assert "spaced as " in said(trend)


def test_evenly_spaced_codes_follow_the_order_of_their_names():
    fit = sq.fit("y ~ g", {"g": [2, 3, 1] * 3, "y": Y}, levels={"g": {2: "a", 3: "b", 1: "c"}})
    means = fit.means("g")
    linear = (means["estimate"][2] - means["estimate"][0]) / 2**0.5
    assert means.trend().row("linear")["estimate"] == approx(linear)


def test_poly_coding_says_that_it_ignores_spacing():
    fit = sq.fit("y ~ factor(dose)", {"dose": [0.5, 1, 4] * 3, "y": Y}, coding="poly")
    assert "ignores spacing" in said(fit.coef())


def test_means_say_when_rows_average_over_different_levels():
    full = crossed(a=2, b=3, trial=2)
    full = full.with_columns(y=noise(full, np.random.default_rng(0)))
    nested, gap = full.with_columns(b=pl.col("a") + pl.col("b")), full[2:]
    phrase = "different levels of b"
    assert phrase in said(sq.fit("y ~ a / b", nested).means("a").pairs())
    assert phrase in said(sq.fit("y ~ a + b", gap).means("a", weights="cells"))
    assert phrase not in said(sq.fit("y ~ a + b", gap).means("a"))
    assert phrase not in said(sq.fit("y ~ a * b", full).means("a", weights="cells"))
