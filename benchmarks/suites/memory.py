"""Peak memory on frames and on streamed files, each fit in a process of its own."""

import json
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from benchmarks import data
from benchmarks.agreement import Tolerance, disagreement
from benchmarks.analysis import terms_answer
from benchmarks.contenders import output_of
from benchmarks.output import Row, duration, last_line
from benchmarks.sample import Sample, sampled
from benchmarks.settings import Settings

_FORMULA, _COLUMNS = "y ~ a * b + x1", ["y", "a", "b", "x1"]
_VCOVS = {"classical": {}, "HC3": {"vcov": "HC3"}}
_FRAME_FITS = {
    "one-way": ("y ~ a", ["y", "a"], {}),
    **{f"ANCOVA, {name}": (_FORMULA, _COLUMNS, options) for name, options in _VCOVS.items()},
}
_MB = 1e6

# The large file is this many copies of the small one's rows, so its answer is known from theirs.
_COPIES = 10


def run(settings: Settings) -> Iterator[Row]:
    if sys.platform != "linux":
        sys.exit("The memory suite reads peak memory from /proc, so it needs Linux.")
    make = partial(data.factorial, settings.scaled(5_000_000), {"a": 5, "b": 4}, covariates=1)
    with sampled(make) as sample:
        yield from _frames(sample, settings)
        yield from _files(sample, settings, "Parquet")
        yield from _files(sample, settings, "CSV")


def _frames(sample: Sample, settings: Settings) -> Iterator[Row]:
    for form in ("polars", "polars_text", "pandas", "pandas_text"):
        for fit, (formula, columns, options) in _FRAME_FITS.items():
            name = f"{form.replace('_', ' ')} frame: {fit}"
            if not settings.wants(name):
                continue
            frame = getattr(sample, form)[columns]
            if form.startswith("polars"):
                frame.write_ipc(path := sample.folder / "frame.arrow")
                size = frame.estimated_size()
            else:
                frame.to_pickle(path := sample.folder / "frame.pickle")
                size = frame.memory_usage(index=False, deep=True).sum()
            try:
                extra = _probe("in_memory", str(path), formula, options)["bytes"]
            except RuntimeError as error:
                yield _failure(name, f"sumsq failed: {last_line(error)}")
            else:
                measure = "extra memory, against its columns"
                yield _row(name, len(frame), measure, extra / _MB, size / _MB, " MB")


def _files(sample: Sample, settings: Settings, kind: str) -> Iterator[Row]:
    wanted = [vcov for vcov in _VCOVS if settings.wants(f"{kind} file: {vcov}")]
    if not wanted:
        return
    with TemporaryDirectory(dir=sample.folder) as folder:
        paths = [str(_written(sample, Path(folder), kind, copies)) for copies in (1, _COPIES)]
        for vcov in wanted:
            name = f"{kind} file: {vcov}"
            try:
                yield from _streamed(name, paths, sample, _VCOVS[vcov], settings.budget)
            except RuntimeError as error:
                yield _failure(name, f"sumsq failed: {last_line(error)}")


def _streamed(
    name: str, paths: list[str], sample: Sample, options: dict[str, str], budget: float
) -> Iterator[Row]:
    small, large = (_probe("from_file", path, _FORMULA, options, budget) for path in paths)
    rows = sample.polars.height
    counts = rows, rows * _COPIES
    if difference := _difference(small["rows"], large["rows"]):
        yield _failure(name, f"DISAGREES with the fit of a tenth of the rows: {difference}")
    for count, fit in zip(counts, (small, large), strict=True):
        measure = f"peak memory, in {duration(fit['seconds'])}"
        yield _row(name, count, measure, fit["bytes"] / _MB, 500, " MB")
    yield _row(name, counts[1], "growth of the peak", large["bytes"] / small["bytes"], 1.3)
    growth = large["seconds"] / small["seconds"]
    yield _row(name, counts[1], "growth of the time", growth, 1.2 * _COPIES)
    if paths[0].endswith(".parquet") and not options:
        for count, path in zip(counts, paths, strict=True):
            best = _probe("beside_scan", path, _FORMULA, _COLUMNS, budget)
            measure = f"time over polars' scan of {duration(best['scan'])}"
            yield _row(name, count, measure, best["fit"] / best["scan"], 2)


def _difference(small: list[dict[str, Any]], large: list[dict[str, Any]]) -> str | None:
    """Copies of the rows multiply the error df, and each F with it; HC3's F only nearly."""
    once, copied = terms_answer(small), terms_answer(large)
    df_error = once["df_error"]["a"]
    rank = 1 + sum(row["df"] for row in small if row["f"] is not None)
    expected_df = _COPIES * (df_error + rank) - rank
    if copied["df_error"]["a"] != expected_df:
        return f"the error df are {copied['df_error']['a']:,}, not {expected_df:,}"
    expected = {term: f * expected_df / df_error for term, f in once["f"].items()}
    return disagreement(copied, {"f": expected}, Tolerance(relative=1e-6 + 2 * rank / df_error))


def _written(sample: Sample, folder: Path, kind: str, copies: int) -> Path:
    path = folder / f"{copies}.{kind.lower()}"
    rows = pl.concat([sample.polars_text.lazy()] * copies)
    (rows.sink_csv if kind == "CSV" else rows.sink_parquet)(path)
    return path


def _probe(name: str, *arguments: object) -> dict[str, Any]:
    return json.loads(
        output_of(sys.executable, "-m", "benchmarks.probe", name, json.dumps(arguments))
    )


def _row(name: str, rows: int, measure: str, value: float, limit: float, unit: str = "x") -> Row:
    digits = 2 if unit == "x" else 1
    cells = {"workload": name, "size": f"{rows:,} rows", "measure": measure}
    cells |= {"sumsq": f"{value:,.{digits}f}{unit}", "limit": f"{limit:,.1f}{unit}"}
    return Row(cells, value <= limit)


def _failure(name: str, fault: str) -> Row:
    cells = dict.fromkeys(("size", "measure", "sumsq", "limit"), "")
    return Row({"workload": name, **cells}, faults=[fault])
