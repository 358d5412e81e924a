"""Freedman-Lane p-values against a listing of every permutation."""

from itertools import permutations

import numpy as np
import polars as pl
import pytest
from designs import contains, dense_design, unbalanced

import sumsq as sq

SMALL = pl.DataFrame(
    {
        "a": list("ppqqqrr"),
        "b": list("uvuvvuv"),
        "x": [0.3, 1.9, 1.1, 4.2, 2.0, 0.7, 3.5],
        "w": [1.0, 2, 1, 0.5, 0.5, 3, 1],
        "y": [1.0, 2.5, 2.5, 6.1, 4.0, 3.2, 9.4],
    }
)


def brute_force(data, terms, term, weights):
    """The share of orders of the reduced model's residuals with a Type II F at least as large."""
    root = np.sqrt(data[weights].to_numpy()) if weights else np.ones(len(data))

    def residuals(kept, values):
        design = dense_design(data, kept) * root[:, None]
        return values - values @ design @ np.linalg.pinv(design, 1e-10)

    others = [each for each in terms if each != term and not contains(each, term)]
    orders = np.array(list(permutations(range(len(data)))))
    shuffled = residuals(others, data["y"].to_numpy() * root)[orders]
    small, large = (np.square(residuals(kept, shuffled)).sum(axis=1) for kept in (others, terms))
    share = 1 - large / small
    return np.mean(share >= share[0] - 1e-9)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("right", ["a", "x", "a + b", "b + x"])
def test_exact_p_values(right, weights):
    table = sq.anova(f"y ~ {right}", SMALL, permutations=5040, weights=weights)
    terms = right.split(" + ")
    want = [brute_force(SMALL, terms, term, weights) for term in terms]
    assert table["p_permutation"][:-2] == pytest.approx(want)
    assert any("exact" in note for note in table.notes)


def test_random_permutations_estimate_the_exact_p():
    table = sq.anova("y ~ b + x", SMALL, permutations=5000)
    want = [brute_force(SMALL, ["b", "x"], term, None) for term in "bx"]
    assert table["p_permutation"][:2] == pytest.approx(want, abs=0.02)
    assert any("5,000 random" in note for note in table.notes)


def test_the_seed_and_not_the_row_order_decides():
    def p(data, seed):
        return sq.anova("y ~ a * c + z", data, permutations=500, seed=seed)["p_permutation"]

    data = unbalanced(0)
    assert p(data, 1) == p(data.reverse(), 1) != p(data, 2)
    assert p(data, 1)[0] == 1 / 501
