"""Shapes of data away from the headline ones, small and large, by every way into sumsq.

In memory, the peers keep their categorical factors even where sumsq is given text. From a file,
a peer's time is the sum of its reader's and its fit's, and on the command line its start-up's too.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import polars as pl

from benchmarks import data
from benchmarks.agreement import Tolerance
from benchmarks.analysis import Analysis
from benchmarks.contenders import Contender
from benchmarks.output import Row
from benchmarks.peers import grouped, linear, reading, special
from benchmarks.race import Result, Workload, race_all
from benchmarks.settings import Settings

_TARGET = 2
_SMALL = 120

# A hundred columns, in each form that the contenders want, would outgrow memory beyond this.
_MOST_WIDE_ROWS = 2_000_000

_FORMS = {
    "polars": "polars categorical",
    "polars_text": "polars text",
    "pandas": "pandas categorical",
    "pandas_text": "pandas text",
    "csv": "CSV",
    "parquet": "Parquet",
}
_READERS = {"csv": reading.csv, "parquet": reading.parquet}


@dataclass(frozen=True)
class Shape:
    name: str
    data: Callable[[], pl.DataFrame]
    analysis: Analysis
    peers: Sequence[Contender]
    tolerance: Tolerance = field(default_factory=Tolerance)


def run(settings: Settings) -> Iterator[Row]:
    workloads = (
        workload
        for size, rows in (("small", _SMALL), ("large", settings.scaled(1_000_000)))
        for shape in (*_linear_shapes(rows), *_other_shapes(rows))
        for workload in _routes(shape, size)
    )
    return map(Result.row, race_all(workloads, settings))


def _routes(shape: Shape, size: str) -> Iterator[Workload]:
    routes = {
        label: (shape.analysis.in_python(form), _READERS.get(form))
        for form, label in _FORMS.items()
    }
    routes["command line"] = shape.analysis.on_command_line(), reading.script
    for label, (ours, steps) in routes.items():
        peers = [replace(peer, after=steps(peer)) if steps else peer for peer in shape.peers]
        name = f"{size} {shape.name}: {label}"
        yield Workload(name, shape.data, ours, peers, _TARGET, shape.tolerance)


def _linear_shapes(rows: int) -> Iterator[Shape]:
    large = rows > _SMALL
    factorial = partial(partial, data.factorial, rows)

    def shape(
        name: str,
        make: Callable[[], pl.DataFrame],
        formula: str,
        columns: int,
        absorbs: bool = True,
        **options: object,
    ) -> Shape:
        analysis = Analysis(formula, options)
        peers = [
            linear.fixest_wald(analysis, dense=columns, slow=large and absorbs and columns > 100),
            linear.lm_car(analysis, dense=columns, slow=large),
            linear.statsmodels(analysis, dense=columns, slow=large),
            *([linear.fixest_absorbed(analysis)] if absorbs else []),
        ]
        return Shape(name, make, analysis, peers)

    a, b = (40, 25) if large else (8, 5)
    yield shape("many cells", factorial({"a": a, "b": b}), "y ~ a * b", a * b)
    eight = dict.fromkeys("abcefghk", 6)
    yield shape("eight additive factors", factorial(eight), f"y ~ {' + '.join(eight)}", 41)
    wide = partial(data.factorial, min(rows, _MOST_WIDE_ROWS), {"a": 3}, covariates=100)
    covariates = " + ".join(f"x{at}" for at in range(1, 101))
    yield shape("100 covariates", wide, f"y ~ a + {covariates}", 103, absorbs=False)
    two = {"a": 4, "b": 3}
    # Each cell needs more rows than slopes, or the peers lose rank.
    slopes = factorial(two if large else {"a": 3, "b": 2}, covariates=3)
    yield shape("crossed covariates", slopes, "y ~ a * b * (x1 + x2 + x3)", 48, absorbs=False)
    ancova = partial(shape, formula="y ~ a * b + x1", columns=13)
    yield ancova("weights", factorial(two, covariates=1, weighted=True), weights="w")
    yield ancova("missing values", factorial(two, covariates=1, missing=0.03))
    prefix = "Größe und Gewicht at the follow-up visit - "
    yield ancova("long labels", factorial(two, covariates=1, prefix=prefix))


def _other_shapes(rows: int) -> Iterator[Shape]:
    large = rows > _SMALL
    blocks = {
        "blocks with a covariate": (5, 8, "y ~ a + x1 + block"),
        "two large factors": (10, 500 if large else 15, "y ~ block + a"),
    }
    for name, (size, treatments, formula) in blocks.items():
        table = Analysis(formula)
        peers = [linear.fixest_absorbed(table), *([] if large else [linear.lm_car(table)])]
        yield Shape(
            name, partial(data.incomplete_blocks, rows // size, size, treatments), table, peers
        )
    formula = "y ~ a + x1 + (1 | g / h)"
    yield Shape(
        "nested mixed",
        partial(
            data.grouped, rows, {"g": max(8, rows // 1_000), "h": 10 if large else 3}, nested=True
        ),
        Analysis(formula, {"type": 3}),
        [grouped.lmer_test(formula)],
        grouped.MIXED_TOLERANCE,
    )
    formula = "y ~ a * b + Error(id / b)"
    yield Shape(
        "Error() strata",
        partial(data.repeated, rows // 4, {"b": 4}),
        Analysis(formula),
        [grouped.afex("a", ["b"], "none"), *([] if large else [grouped.aov(formula)])],
    )
    formula = "cbind(y, y2, y3, y4) ~ a * b"
    yield Shape(
        "MANOVA",
        partial(data.factorial, rows, {"a": 4, "b": 3}, responses=4),
        Analysis(formula),
        [special.car_manova(formula)],
    )
    yield Shape(
        "Welch",
        partial(data.factorial, rows, {"a": 6}, uneven=True),
        Analysis("y ~ a", {"vcov": "welch"}),
        [
            linear.scipy_oneway(equal_var=False),
            linear.pingouin("welch_anova", between="a"),
            linear.r_welch(),
        ],
    )
