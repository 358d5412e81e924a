"""What a designed experiment adds to the page: effects, the optimum, and lack of fit."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from sumsq.design.two_level import likely_runs
from sumsq.document.blocks import Block, Callout, Picture, Section
from sumsq.document.inline import Span
from sumsq.inference.check_statistics import lack_of_fit
from sumsq.inference.effects import FactorialEffects, effects_table, screening
from sumsq.inference.surface import is_curved, optimum_table
from sumsq.inference.terms import has_no_error
from sumsq.plots.effects import EffectsKind, plot_effects
from sumsq.report.tables import (
    MOST_FINDINGS,
    Missing,
    Result,
    attempt,
    pictured,
    sentences,
    shown,
    verdicts,
)
from sumsq.seam.capabilities import IndependentRows
from sumsq.seam.model import Model
from sumsq.seam.rows import observations
from sumsq.tables import Table
from sumsq.tables.apa import sentences as apa_sentences
from sumsq.tables.content import Row
from sumsq.tables.numbers import ALPHA, proportion
from sumsq.tables.table import content_of
from sumsq.words import counted

_MOST_ROWS = 127
_FIGURES: dict[EffectsKind, str] = {"half-normal": "Half-normal plot", "pareto": "Pareto chart"}


def screening_of(model: Model) -> FactorialEffects | None:
    """The effects, if the design is unreplicated, a fraction, or has centre points."""
    runs = likely_runs(model.design, 2)
    if runs is None or not runs.is_whole:
        return None
    if not (has_no_error(model) or runs.centre.any() or any(runs.aliases.values())):
        return None
    found = attempt("The table of effects", screening, model)
    return None if isinstance(found, Missing) else found


def optimum_of(model: Model) -> Result | None:
    """The stationary point, if the model is a response surface."""
    return attempt("The stationary point", optimum_table, model) if is_curved(model) else None


def lenth_findings(found: FactorialEffects) -> Iterator[Block]:
    """The effects that stand out, largest first, and how to read the rest."""
    table = effects_table(found)
    tested = [row for row in table if row["p"] is not None]
    active = sorted((row for row in tested if row["p"] < ALPHA), key=lambda row: row["p"])
    yield from _stated(table, active)
    labels = found.model.dataset.labels
    groups = {
        "Also statistically significant": active[MOST_FINDINGS:],
        "Not statistically significant": [row for row in tested if row["p"] >= ALPHA],
    }
    yield from verdicts(
        {verdict: [labels(r["term"]) for r in rows] for verdict, rows in groups.items()}
    )
    if any(":" in row["term"] for row in active):
        yield Callout("caution", ["Read a factor's effect together with its interactions."])
    yield (
        f"The model leaves no error, so its {counted(len(found.terms), 'effect')} are judged "
        f"against the smaller ones among them (Lenth's test). “Significant” is p < "
        f"{proportion(ALPHA, 2)}, with no adjustment for their number, so confirm these with more "
        "runs. An effect that is not significant has not been shown to be absent."
    )
    yield figure(found, "half-normal")


def aliased_findings(found: FactorialEffects | None, untested: Collection[str]) -> Iterator[Block]:
    """The significant effects of terms that are each other's aliases.

    A table of terms adjusts each of those for the other, which leaves it nothing to test.
    """
    if found and untested:
        table = effects_table(found)
        rows = [row for row in table if row["term"] in untested and row["p"] is not None]
        yield from _stated(table, [row for row in rows if row["p"] < ALPHA])


def _stated(table: Table, rows: Sequence[Row]) -> Iterator[Block]:
    content = content_of(table.with_notes([]))
    for row in rows[:MOST_FINDINGS]:
        alone = replace(content, columns={name: [value] for name, value in row.items()})
        yield Callout("significant", apa_sentences(alone))


def effects_blocks(found: FactorialEffects) -> Iterator[Block]:
    """The table of effects, with its chart and its sentences."""
    table = effects_table(found)
    yield shown(table, whole=len(table) <= _MOST_ROWS)
    yield figure(found, "pareto")
    if len(table) <= _MOST_ROWS and (written := sentences(table)):
        yield Section("In APA style", written, folded=True)


def figure(found: FactorialEffects, kind: EffectsKind) -> Picture | Missing:
    name = f"{_FIGURES[kind]} of the effects on {found.model.dataset.response}"
    return pictured(name, name, partial(plot_effects, found, kind))


def optimum_findings(optimum: Result | None) -> Iterator[Block]:
    """Where the surface is level, and any reason to doubt it."""
    if isinstance(optimum, Table):
        sentence = apa_sentences(content_of(optimum.with_notes([])))[0]
        doubts = [note.fact for note in content_of(optimum).notes if note.severity == "caution"]
        yield Callout("finding", [(Span("bold", "Stationary point. "), sentence), *doubts])


def with_lack_of_fit(model: Model, anova: Table) -> Table:
    """The table with its residuals split in two, where some runs are replicates."""
    if not isinstance(model, IndependentRows) or not model.ss_error:
        return anova
    seen = attempt("Lack of fit", observations, model)
    if isinstance(seen, Missing):
        return anova
    residuals = seen.residuals * seen.rows.root_weights / model.ss_error**0.5
    if (test := lack_of_fit(model, seen.rows, residuals, model.rank)) is None:
        return anova
    missed, pure = test.ss * model.ss_error, test.ss_error * model.ss_error
    tested = {"f": test.f, "df_error": test.df_error, "p": test.p}
    *rows, total = anova
    rows += [
        {"term": "Lack of fit", "df": test.df, "ss": missed, "ms": missed / test.df, **tested},
        {"term": "Pure error", "df": test.df_error, "ss": pure, "ms": pure / test.df_error},
        total,
    ]
    content = content_of(anova)
    return Table(
        {name: [row.get(name) for row in rows] for name in anova.columns},
        title=content.title,
        notes=[*content.notes, "Lack of fit and pure error are the two parts of the residuals."],
        method=content.method,
        labels=content.labels,
    )
