"""Tests of variances that many small groups would make significant whatever the data."""

import numpy as np
import pytest

import sumsq as sq


def groups(count, size, seed=0):
    y = np.random.default_rng(seed).normal(size=count * size)
    return {"g": np.arange(count).repeat(size), "y": y}


@pytest.mark.parametrize(("count", "size"), [(1000, 5), (40, 3)])
def test_equal_variances_are_not_said_to_differ(count, size):
    for seed in range(5):
        fit = sq.fit("y ~ factor(g)", groups(count, size, seed))
        assert not any("Welch" in note for note in fit.anova().notes)
        assert fit.check().row("breusch_pagan")["p"] is None
    sensitivity = fit.sensitivity()
    assert sensitivity["p_welch"] == sensitivity["p_hc3"] == [None]
    assert any("p_welch is empty. With" in note for note in sensitivity.notes)


@pytest.mark.parametrize(
    ("count", "size", "warned"), [(30, 3, True), (6, 3, False), (30, 20, False)]
)
def test_welchs_own_table_warns(count, size, warned):
    notes = sq.anova("y ~ factor(g)", groups(count, size), vcov="welch").notes
    assert any("true nulls" in note for note in notes) == warned


def test_pairs_have_no_test_of_variance():
    data = groups(30, 2) | {"time": ["before", "after"] * 30}
    check = sq.fit("y ~ factor(g) + time", data).check()
    assert check.row("breusch_pagan")["p"] is None
    assert any("No p is given for breusch_pagan" in note for note in check.notes)


def test_levene_needs_more_than_a_few_cells_of_three():
    data = groups(60, 2)
    data["g"][2] = 0
    assert sq.fit("y ~ factor(g)", data).check().row("levene")["p"] is None


def test_many_covariates_keep_their_test():
    values = np.random.default_rng(0).normal(size=(21, 60))
    fit = sq.fit("x0 ~ .", {f"x{at}": row for at, row in enumerate(values)})
    assert fit.check().row("breusch_pagan")["p"] > 0
