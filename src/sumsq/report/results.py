"""The tables of results: the tests of the terms, and the follow-ups."""

from collections.abc import Iterator

from sumsq.document.blocks import Block, Callout, Code, Section
from sumsq.inference.effect_sizes import effect_size_table
from sumsq.inference.moderation import Regions, conclusion, regions_table
from sumsq.inference.regression import collinearity_table
from sumsq.notes import Note, Verb
from sumsq.report import experiments, figures
from sumsq.report.analysis import Analysis
from sumsq.report.call import follow_up_calls
from sumsq.report.components import component_tables
from sumsq.report.follow_ups import LEVEL, MOST_FOLLOW_UPS, FollowUp, FollowUpQuestion
from sumsq.report.tables import Missing, attempt, sentences, shown
from sumsq.seam.capabilities import ResidualCovariance
from sumsq.seam.model import Model
from sumsq.tables import Table
from sumsq.tables.table import content_of
from sumsq.words import capitalised, listing

_MOST_UNFOLDED = 7
# The pairs of six levels.
_MOST_MAIN_ROWS = 15
_COHENS_D = ("cohens_d", "d_low", "d_high")
_NOT_PLANNED = Note("method", "This follow-up was chosen automatically, and was not planned.")
_FIT_COLUMNS = (
    *("n", "df_model", "df_error", "f", "p", "sigma"),
    *("r2", "adj_r2", "r2_marginal", "r2_conditional", "icc"),
)


def tests(analysis: Analysis) -> Iterator[Block]:
    """The table that the findings rest on."""
    if analysis.only_random and analysis.components is not None:
        yield shown(analysis.components, whole=True)
        return
    model, table = analysis.model.answering("findings"), analysis.anova
    if analysis.superseded is not None:
        yield (
            "The fit's own table, which is in the appendix, does not give one sound test of each "
            f"term. The findings come from this one, which uses {model.wording.table_method}."
        )
    if analysis.has_covariates:
        table = experiments.with_lack_of_fit(model, table)
    yield shown(table, whole=True)


def main_follow_up(analysis: Analysis) -> Iterator[Block]:
    """One table: the first follow-up's pairs, or its means, or else the coefficients.

    In blocks, the means are ranked and lettered, as a trial reports them.
    """
    said = analysis.model.notes
    if not analysis.follow_ups:
        if analysis.has_covariates or not (analysis.effects or analysis.only_random):
            yield shown(analysis.coefficients, said)
        return
    first = analysis.follow_ups[0]
    for table in (first.pairs, first.ranked, first.means):
        if isinstance(table, Table) and (len(table) <= _MOST_MAIN_ROWS or table is first.ranked):
            if caution := analysis.interaction_caution(first.question.effect):
                yield Callout("caution", [caution])
            # Cohen's d and its interval are left to the appendix.
            notes = [note for note in content_of(table).notes if note.kind != "size"]
            columns = [name for name in table.columns if name not in _COHENS_D]
            yield shown(table.with_notes([_NOT_PLANNED, *notes]), said, only=columns, whole=True)
            return


def further_results(analysis: Analysis) -> Iterator[Block]:
    """The tests' sentences, the effect sizes, and the model as a whole."""
    if analysis.only_random:
        yield from component_tables(analysis)
        if analysis.effects:
            yield Section("Blocks", [shown(analysis.anova, analysis.model.notes)])
        return
    model = analysis.model.answering("findings")
    if analysis.superseded is not None:
        yield Section("The fit's own table", [shown(analysis.superseded, whole=True)])
    if written := sentences(analysis.anova):
        yield Section("In APA style", written, folded=len(analysis.effects) > _MOST_UNFOLDED)
    if analysis.screening:
        yield Section("Effects", list(experiments.effects_blocks(analysis.screening)))
    if analysis.optimum is not None:
        yield Section("Stationary point", [shown(analysis.optimum, model.notes)])
    if analysis.effects and analysis.methods.effect_sizes:
        sizes = attempt(
            "The table of effect sizes", effect_size_table, model, analysis.type, LEVEL, ()
        )
        yield Section("Effect sizes", [shown(sizes, model.notes)])
    yield from component_tables(analysis)
    if isinstance(model, ResidualCovariance):
        yield Section("Residual variances", [shown(model.covariance_table(), model.notes)])
    if analysis.stats is not None:
        columns = (*_FIT_COLUMNS, *(("mean", "cv") if model.dataset.blocks else ()))
        yield Section("The whole model", [shown(analysis.stats, model.notes, only=columns)])


def follow_ups(analysis: Analysis) -> Iterator[Block]:
    """Each follow-up, and then the coefficients."""
    if analysis.follow_ups:
        yield (
            "These follow-ups were chosen automatically, from the design and from which "
            "interactions are significant. They are not planned comparisons. Each adjustment "
            "covers its own family of comparisons, not the whole page."
        )
    yield from figures.second_view(analysis)
    for follow_up in analysis.follow_ups:
        yield Section(
            _title(analysis.model, follow_up.question), list(_follow_up(analysis, follow_up))
        )
    if analysis.unanswered:
        left = listing(dict.fromkeys(each.effect.name for each in analysis.unanswered))
        yield (
            f"This page stops at {MOST_FOLLOW_UPS} follow-ups, and leaves out those for {left}. ",
            ("Use ", Verb("means"), " or ", Verb("slopes"), " for them."),
        )
    coefficients = shown(analysis.coefficients, analysis.model.notes)
    if analysis.has_factors and not analysis.has_covariates:
        yield Section("Coefficients", [coefficients], folded=True)
    else:
        heading = "Slopes and other coefficients" if analysis.effects else "The mean"
        yield Section(heading, [coefficients, *_collinearity(analysis)])


def _collinearity(analysis: Analysis) -> Iterator[Block]:
    if len(analysis.effects) > 1:
        table = attempt(
            "The table of VIFs", collinearity_table, analysis.model, analysis.spec.coding
        )
        yield shown(table, analysis.model.notes)


def _follow_up(analysis: Analysis, follow_up: FollowUp) -> Iterator[Block]:
    question, said = follow_up.question, analysis.model.notes
    if caution := analysis.interaction_caution(question.effect):
        yield Callout("caution", [caution])
    if isinstance(follow_up.means, Missing):
        yield follow_up.means
    elif not question.repeats_means:
        yield shown(follow_up.means, said)
        said = (*said, *content_of(follow_up.means).notes)
    for table in (follow_up.simple_effects, follow_up.pairs):
        yield from [] if table is None else [shown(table, said)]
    if follow_up.ranked is not None:
        yield shown(follow_up.ranked, said, whole=True)
    if follow_up.trends is not None and question.factor:
        yield (
            f"The trends take the levels of {analysis.labels(question.factor.name)} as points on "
            "a scale. Ignore them if the levels are only labels."
        )
        yield shown(follow_up.trends, said)
    tables = [follow_up.simple_effects, follow_up.pairs, follow_up.trends]
    tables += [follow_up.means] if question.moderator else []
    if isinstance(regions := follow_up.regions, Regions):
        tables.append(boundaries := regions_table(regions))
        yield shown(boundaries, said) if len(boundaries) else f"{conclusion(regions)}."
        yield figures.regions(regions)
    elif regions is not None:
        yield regions
    written = [block for table in tables if table is not None for block in sentences(table)]
    code = Code(follow_up_calls(follow_up))
    yield Section("APA sentences and code" if written else "Code", [*written, code], folded=True)


def _title(model: Model, question: FollowUpQuestion) -> str:
    means = f"{capitalised(model.wording.estimand)}s"
    labels = model.dataset.labels
    subject = f"Slopes on {labels(question.slope)}" if question.slope else means
    across = question.factor.name if question.factor else question.moderator
    if across is None:
        return f"Overall slope on {labels(question.slope or '')}"
    within = f", within each level of {listing(labels(each.name) for each in question.by)}"
    return f"{subject} by {labels(across)}{within if question.by else ''}"
