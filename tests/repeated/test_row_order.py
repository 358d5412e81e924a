"""The design matrix of repeated measures lines up with the data's rows."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import sumsq as sq

WITHIN = {"subject": "id", "within": "t"}


@pytest.fixture
def data():
    rng = np.random.default_rng(0)
    rows = [(f"s{s}", "ab"[s % 2], t, rng.normal()) for s in range(8) for t in "pqr"]
    return pl.DataFrame(rows, ["id", "g", "t", "y"], orient="row")[rng.permutation(24)]


@pytest.mark.parametrize("ranks", [False, True])
def test_the_design_has_the_rows_of_the_complete_subjects_in_their_order(data, ranks):
    lost = data.filter((pl.col("id") != "s3") | (pl.col("t") != "q"))
    replicated = pl.concat([lost, lost[:5]])
    expected = sq.fit("y ~ g * t", data.filter(pl.col("id") != "s3")).design().to_dicts()
    assert sq.fit("y ~ g * t", replicated, **WITHIN, ranks=ranks).design().to_dicts() == expected


def test_the_pseudoinverse_takes_the_response_to_the_coefficients(data):
    fit = sq.fit("y ~ g * t", data, **WITHIN)
    assert_allclose(fit.pinv() @ data["y"].to_numpy(), fit.coef()["estimate"])
