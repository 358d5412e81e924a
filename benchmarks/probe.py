"""Measurements that each need a fresh process, and so import only what a user's script would.

Peak memory is read from Linux's /proc, since `ru_maxrss` would include the parent's peak.
"""

import ctypes
import gc
import json
import pickle
import sys
from pathlib import Path
from time import perf_counter
from typing import Any

import polars as pl

import sumsq as sq
from benchmarks.timing import best_of


def in_memory(path: str, formula: str, options: dict[str, Any]) -> dict[str, Any]:
    """The bytes that a fit needs beyond its frame, which is a pickled pandas one or Arrow IPC."""
    with Path(path).open("rb") as file:
        frame = pickle.load(file) if path.endswith(".pickle") else pl.read_ipc(file).rechunk()
    # A first small fit loads the modules, which do not grow with the data.
    sq.anova(formula, frame.head(2_000), **options)
    _reset_peak()
    before = _status("VmRSS")
    sq.anova(formula, frame, **options)
    return {"bytes": _status("VmHWM") - before}


def from_file(path: str, formula: str, options: dict[str, Any], budget: float) -> dict[str, Any]:
    """The peak bytes of a process that fits a file once, its best time, and its table."""
    start = perf_counter()
    table = sq.anova(formula, path, **options)
    seconds, peak = perf_counter() - start, _status("VmHWM")
    if seconds < budget:
        seconds = min(seconds, best_of(lambda: sq.anova(formula, path, **options), budget)[0])
    return {"bytes": peak, "seconds": seconds, "rows": table.to_dicts()}


def beside_scan(path: str, formula: str, columns: list[str], budget: float) -> dict[str, Any]:
    """The best times of a fit, and of polars streaming its columns and doing nothing else.

    They take turns, so that a slow spell of the machine falls on both.
    """
    query = pl.scan_parquet(path).select(columns)
    jobs = {
        "fit": lambda: sq.anova(formula, path),
        "scan": lambda: sum(map(len, query.collect_batches())),
    }
    turns = [{name: best_of(job, budget / 4)[0] for name, job in jobs.items()} for _ in range(5)]
    return {name: min(turn[name] for turn in turns) for name in jobs}


def _reset_peak() -> None:
    """Freed memory is first given back, so that the fit cannot reuse it unseen."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
    Path("/proc/self/clear_refs").write_text("5")


def _status(name: str) -> int:
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[name].split()[0]) * 1024


if __name__ == "__main__":
    probes = {each.__name__: each for each in (in_memory, from_file, beside_scan)}
    print(json.dumps(probes[sys.argv[1]](*json.loads(sys.argv[2]))))
