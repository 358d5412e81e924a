"""Fit awkward mixed models from one start, by the default rule, and from every start.

    python -m checks.local_minima [DESIGNS] [SEED]

The default skips the other starts where the first minimum is well curved. The exit status is 1 if
that ever misses a lower one.
"""

import sys
from unittest.mock import patch

import numpy as np
import polars as pl

import sumsq as sq
from checks.against_lme4 import RANDOM_PARTS
from sumsq.families.mixed import steps

# The least curvature that each search accepts without starting again.
SEARCHES = {"one start": -np.inf, "the default": steps._LEAST_CURVATURE, "every start": np.inf}


def lopsided_design(rng: np.random.Generator) -> pl.DataFrame:
    """Few groups of very unequal size and spread, with effects and errors that have long tails."""
    groups = rng.integers(3, 26)
    sizes = rng.lognormal(1.3, rng.choice([0, 0.5, 1, 1.5]), groups).round().clip(1, 200)
    g = np.arange(groups).repeat(sizes.astype(int))
    h, f = rng.integers(rng.integers(3, 12), size=len(g)), rng.integers(2, size=len(g))
    spreads, centres = rng.normal(size=(2, groups)) * rng.choice([0, 1], (2, 1))
    x, z = rng.normal(2 * centres[g], np.exp(spreads[g])), rng.normal(size=len(g))
    effects = rng.standard_t(rng.choice([2, 30]), (4, groups)) * rng.choice([0, 0.3, 1, 3], (4, 1))
    y = x + (effects[:, g] * np.array([np.ones(len(g)), x, z / 3, f / 3])).sum(axis=0)
    y += rng.standard_t(rng.choice([3, 30]), len(g)) + rng.choice([0, 1]) * rng.normal(size=12)[h]
    return pl.DataFrame({"y": y, "x": x, "z": z, "g": g, "h": h, "f": f.astype(str)})


def deviance(formula: str, data: pl.DataFrame, method: str, least_curvature: float) -> float:
    with patch.object(steps, "_LEAST_CURVATURE", least_curvature):
        return -2 * sq.fit(formula, data, method=method).stats()["loglik"][0]


def main(designs: int = 2000, seed: int = 0) -> int:
    rng, found = np.random.default_rng(seed), []
    while len(found) < designs:
        data, method = lopsided_design(rng), rng.choice(["reml", "reml", "ml"])
        formula = f"y ~ x + f + {rng.choice(RANDOM_PARTS)}"
        try:
            found.append([deviance(formula, data, method, each) for each in SEARCHES.values()])
        except sq.ModelError:
            continue
    deviances = np.array(found).T
    missed = dict(zip(SEARCHES, (deviances > deviances[-1] + 1e-4).sum(axis=1), strict=True))
    for search in ("one start", "the default"):
        print(f"{search} misses a lower minimum in {missed[search]} of {designs} designs")
    return int(missed["the default"] > 0)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
