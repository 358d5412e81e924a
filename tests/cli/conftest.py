import io
import json
import shlex
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from sumsq.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """A working folder with the examples, and a small repeated design in long and wide form."""
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    subject = np.repeat(np.arange(12), 3)
    long = pl.DataFrame(
        {
            "id": [f"s{each}" for each in subject],
            "g": np.where(subject < 5, "a", "b"),
            "time": ["t1", "t2", "t3"] * 12,
            "x": random.normal(size=36),
            "w": random.uniform(1, 2, size=36),
            "y": 2 * random.normal(size=12)[subject] + random.normal(size=36),
            "gene1": random.normal(size=36),
            "gene2": random.normal(size=36),
        }
    )
    long.write_csv("long.csv")
    long.pivot("time", index=["id", "g"], values="y").write_csv("wide.csv")
    return tmp_path


@pytest.fixture
def run(capsys, monkeypatch):
    def run(line, stdin=None):
        if stdin is not None:
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(stdin)))
        status = main(shlex.split(line))
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def rows(run):
    def rows(line, stdin=None):
        outcome = run(f"{line} --format json", stdin)
        assert (outcome.status, outcome.err) == (0, "")
        document = json.loads(outcome.out)
        assert list(document) == ["title", "rows", "notes"]
        return document["rows"]

    return rows


@pytest.fixture
def refusal(run):
    def refusal(line, stdin=None):
        outcome = run(line, stdin)
        assert (outcome.status, outcome.out) == (1, "")
        assert outcome.err.startswith("Error: ")
        return outcome.err

    return refusal
