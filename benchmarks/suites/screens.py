"""Many outcomes with a tenth of their values missing, beside limma and loops of single fits."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import polars as pl

import sumsq as sq
from benchmarks import data
from benchmarks.agreement import Answer, Tolerance
from benchmarks.contenders import Python, R
from benchmarks.output import Row
from benchmarks.race import Workload, race_all
from benchmarks.settings import Settings

_MISSING = 0.1
# Both sides stop their searches for a variance at about this precision in F.
_MIXED = Tolerance(2e-3, 1e-5)


def _patchy(rows: int, count: int) -> pl.DataFrame:
    """Three arms `a` in blocks `g`, each block in one of two batches `b`.

    Each `subject` has two blocks, at the times `x`.
    """
    random, row = np.random.default_rng(data.SEED), np.arange(rows)
    values = random.normal(size=(rows, count)) * random.chisquare(6, count) ** -0.5
    values += 0.5 * random.normal(size=(rows // 3, count))[row // 3]
    values[random.random(values.shape) < _MISSING] = np.nan
    columns = {"y": pl.Series(values), "x": pl.Series(row % 6 - 2.5)}
    factors = {"a": row % 3, "b": row // 3 % 2, "g": row // 3, "subject": row // 6}
    for name, codes in factors.items():
        labels = [f"{name}{code:03}" for code in codes]
        columns[name] = pl.Series(labels, dtype=pl.Enum(sorted(set(labels))))
    return pl.DataFrame(columns)


def _with_slopes(rows: int, count: int) -> pl.DataFrame:
    """Each subject has its own line. With no such variance, lme4 stops short of some minima."""
    frame, random = _patchy(rows, count), np.random.default_rng(data.SEED + 1)
    levels, slopes = random.normal(size=(2, rows // 6, count)).repeat(6, axis=1)
    lines = 0.7 * levels + 0.3 * slopes * frame["x"].to_numpy()[:, None]
    return frame.with_columns(y=pl.Series(frame["y"].to_numpy() + lines))


def _ours(formula: str, column: str, **options: object) -> Python:
    def first_test(table: sq.Table) -> Answer:
        values = np.array(table[column], float).reshape(len(set(table["outcome"])), -1)
        return {column: np.nan_to_num(values[:, 0])}

    return Python(
        name="sumsq",
        given=lambda sample: (sample.polars.drop("y"), sample.polars["y"].to_numpy()),
        call=lambda given: sq.anova_many(formula, given[0], outcomes=given[1], **options),
        answer=first_test,
    )


def _limma(formula: str) -> R:
    """The moderated t of each coefficient. limma's F is not exact when values are missing."""
    code = f"""
        x <- model.matrix({formula}, d, contrasts.arg = list(a = 'contr.treatment'))
        eBayes(lmFit(t(d$y), x))
    """
    answer = "list(t = -result$t[, 2])"
    return R(name="R limma", packages=("limma",), code=code, answer=answer)


def _limma_fit(formula: str) -> R:
    """Only the fits, with no test: their residual df are all that can be compared."""
    code = f"lmFit(t(d$y), model.matrix({formula}, d))"
    answer = "list(df_error = result$df.residual)"
    return R(name="R limma, lmFit alone", packages=("limma",), code=code, answer=answer)


def _loop(name: str, packages: tuple[str, ...], f_of_v: str) -> R:
    code = f"apply(d$y, 2, function(v) {f_of_v})"
    return R(name=name, packages=packages, code=code, answer="list(f = result)")


def _workloads(settings: Settings) -> Iterator[Workload]:
    count = settings.scaled(10_000, 200)
    detail, moderated = f"{count:,} outcomes", {"pairs": "a", "moderated": True}
    for rows in (24, 60, 300):
        sample = partial(_patchy, rows, count)
        ours = _ours("~ a * b", "df_error")
        yield Workload(
            "limma: table, 3 x 2", sample, ours, [_limma_fit("~ a * b")], 10, detail=detail
        )
        ours = _ours("~ a + b", "t", **moderated)
        yield Workload(
            "limma: moderated pairs", sample, ours, [_limma("~ a + b")], 10, detail=detail
        )
    ours, sample = _ours("~ a + g", "t", **moderated), partial(_patchy, 60, count)
    yield Workload(
        "limma: the same, 20 blocks", sample, ours, [_limma("~ a + g")], 10, detail=detail
    )
    count = settings.scaled(300, 50)
    sample, detail = partial(_patchy, 60, count), f"{count:,} outcomes"
    welch = _loop("R oneway.test loop", (), "oneway.test(v ~ d$a)$statistic")
    yield Workload(
        "loop: Welch", sample, _ours("~ a", "f", vcov="welch"), [welch], 2, detail=detail
    )
    for name, (right, sample) in {
        "random intercept": ("a + (1 | g)", partial(_patchy, 60, count)),
        "nested intercepts": ("a + (1 | subject / g)", partial(_patchy, 60, count)),
        "random slope": ("x + (x | subject)", partial(_with_slopes, 120, count)),
    }.items():
        fits = f"anova(lmer(v ~ {right}, data.frame(v, d[names(d) != 'y'])))$`F value`"
        mixed, ours = _loop("R lmerTest loop", ("lmerTest",), fits), _ours(f"~ {right}", "f")
        yield Workload(f"loop: {name}", sample, ours, [mixed], 50, _MIXED, detail)


def run(settings: Settings) -> Iterator[Row]:
    return (result.row() for result in race_all(_workloads(settings), settings))
