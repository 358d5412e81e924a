"""What a peer must do before its fit when the data are in a file."""

import sys
from dataclasses import dataclass
from functools import cache

import pandas as pd

from benchmarks import r
from benchmarks.contenders import Contender, Measurement, Python, R, output_of
from benchmarks.sample import Sample
from benchmarks.timing import best_of

_FREAD = R(
    name="fread",
    packages=("data.table",),
    code="fread(file.path(folder, 'data.csv'), stringsAsFactors = TRUE, na.strings = '')",
)
_READ_CSV = Python(
    name="read_csv",
    given=lambda sample: (sample.csv, dict.fromkeys(sample.factors, "category")),
    call=lambda given: pd.read_csv(given[0], dtype=given[1], engine="pyarrow"),
)
_READ_PARQUET = Python(
    name="read_parquet",
    given=lambda sample: (sample.parquet, sample.factors),
    call=lambda given: pd.read_parquet(given[0], read_dictionary=given[1]),
)


def csv(peer: Contender) -> tuple[Contender, ...]:
    """The fastest CSV reader of the peer's language, giving categorical factors."""
    return (_FREAD if isinstance(peer, R) else _READ_CSV,)


def parquet(peer: Contender) -> tuple[Contender, ...]:
    """Arrow's reader. R's is the same C++ library, so R is charged the same time."""
    return (_READ_PARQUET,)


def script(peer: Contender) -> tuple[Contender, ...]:
    """A process that starts and loads the peer's packages, then the CSV reader."""
    if isinstance(peer, R):
        loads = "; ".join(f"library({name})" for name in (*_FREAD.packages, *peer.packages))
        return _StartUp(command=(r.RSCRIPT, "--vanilla", "-e", loads)), *csv(peer)
    imports = ", ".join(("pandas", "scipy.stats", *peer.packages))
    return _StartUp(command=(sys.executable, "-c", f"import {imports}")), *csv(peer)


@dataclass(frozen=True, kw_only=True)
class _StartUp(Contender):
    """It does not depend on the data, so it is timed once in a run."""

    name: str = "start-up"
    command: tuple[object, ...]

    def lacks(self) -> list[str]:
        return []

    def measure(self, sample: Sample, budget: float) -> Measurement:
        return Measurement(_seconds(self.command, budget), {})


@cache
def _seconds(command: tuple[object, ...], budget: float) -> float:
    return best_of(lambda: output_of(*command), budget)[0]
