import json
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"


@pytest.fixture
def unbalanced():
    """Makes data with 2 to 5 rows in each cell of a, b and c, less any `empty` cell of a and b."""

    def make(seed=0, empty=None):
        random = np.random.default_rng(seed)
        cells = [(a, b, c) for a in "pqr" for b in "uv" for c in "st" if (a, b) != empty]
        a, b, c = np.repeat(cells, random.integers(2, 6, len(cells)), axis=0).T
        x, z, noise = random.normal(size=(3, len(a)))
        return {
            "a": a.tolist(),
            "b": b.tolist(),
            "c": c.tolist(),
            "x": x + 5,
            "z": z - 1,
            "w": random.uniform(0.5, 2, len(a)),
            "y": 10 + (a == "q") + x * (b == "v") + noise,
        }

    return make


@pytest.fixture
def blocks():
    """Gives the JSON blocks of the first section whose heading holds some words."""

    def find(explanation, words):
        sections = json.loads(explanation.to_json())["sections"]
        return next(each["blocks"] for each in sections if words in each["heading"])

    return find


@pytest.fixture
def prose():
    """Gives an explanation's text with its line breaks undone."""
    return lambda explanation: " ".join(str(explanation).split())
