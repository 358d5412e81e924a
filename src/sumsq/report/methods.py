"""The methods paragraph. It names only what this report did."""

from collections.abc import Iterator

from sumsq.design.reference import interacting
from sumsq.inference.contrasts import adjustment_name
from sumsq.inference.terms import TYPE_NAMES
from sumsq.models.linear import LinearModel
from sumsq.models.mixed.model import MixedModel
from sumsq.models.repeated.model import RepeatedModel
from sumsq.models.strata import StrataModel
from sumsq.report.analysis import Analysis
from sumsq.report.design import kind_of, observations
from sumsq.report.follow_ups import LEVEL
from sumsq.tables import Table
from sumsq.tables.numbers import ALPHA, percent, proportion
from sumsq.version import __version__
from sumsq.words import counted, listing

_CHECKS = {
    "levene": "the Brown-Forsythe test",
    "shapiro": "the Shapiro-Wilk test",
    "breusch_pagan": "Koenker's Breusch-Pagan test",
    "lack_of_fit": "a lack-of-fit test",
}


def methods_paragraph(analysis: Analysis) -> str:
    """The model, the data left out, the tests, the follow-ups, the checks and the software."""
    parts = (_model, _exclusions, _tests, _point, _effect_sizes, _pairs, _other_follow_ups, _checks)
    closing = (
        f"The significance level was {proportion(ALPHA, 2)}, and intervals are two-sided "
        f"{percent(LEVEL)} confidence intervals. The analysis used sumsq {__version__} for Python."
    )
    return " ".join([*(sentence for part in parts for sentence in part(analysis)), closing])


def _model(analysis: Analysis) -> Iterator[str]:
    dataset, options, kind = analysis.model.dataset, analysis.options, kind_of(analysis)
    data = observations(analysis)
    if analysis.from_summaries:
        data = f"the cell means, counts and standard deviations of {data}"
    formula = " ".join(dataset.formula.text.split())
    yield (
        f"We analysed {analysis.response} with {'an' if kind.startswith('a') else 'a'} {kind} "
        f"({formula}), using {data}."
    )
    if within := options.get("within"):
        noun = "factors were" if len(within) > 1 else "factor was"
        yield f"The within-subject {noun} {listing(within, most=len(within))}."
    if isinstance(analysis.model, MixedModel):
        restricted = "" if options.get("method") == "ml" else "restricted "
        yield f"The model was fitted by {restricted}maximum likelihood."
    if weights := options.get("weights"):
        yield f"Observations were given the precision weights in {weights}."


def _exclusions(analysis: Analysis) -> Iterator[str]:
    model = analysis.model
    ledger = model.dataset.summary.ledger
    causes = [
        (ledger.incomplete, "row", "with missing values"),
        (
            ledger.weightless,
            "row",
            f"with a {'count' if analysis.from_summaries else 'weight'} of zero",
        ),
    ]
    if isinstance(model, RepeatedModel):
        causes.append((model.subjects.dropped, "subject", "who lacked a within-subject cell"))
    if excluded := [f"{counted(count, noun)} {why}" for count, noun, why in causes if count]:
        yield f"We excluded {listing(excluded)}."
    if isinstance(model, RepeatedModel) and model.subjects.original.summary.counts.max() > 1:
        yield "Replicates within a subject and cell were averaged."


def _tests(analysis: Analysis) -> Iterator[str]:
    if not analysis.effects:
        return
    model, options, type = analysis.model, analysis.options, TYPE_NAMES[analysis.type]
    sums = f"Terms were tested by F tests on {type} sums of squares"
    if isinstance(model, RepeatedModel):
        yield f"{sums}, with the Greenhouse-Geisser correction for within-subject terms."
    elif isinstance(model, StrataModel):
        yield f"{sums}, each against the residual of its own error stratum."
    elif isinstance(model, MixedModel):
        ddf = options.get("ddf", "satterthwaite").title()
        yield f"Fixed terms were tested by {type} F tests with {ddf} degrees of freedom."
    elif options.get("vcov") == "welch":
        test = "Welch-Johansen" if len(model.dataset.factors) > 1 else "Welch"
        yield f"Terms were tested by {type} {test} tests, which do not assume equal variances."
    elif method := model.method:
        yield f"Terms were tested by {type} Wald F tests with {method}."
    else:
        yield f"{sums}."


def _point(analysis: Analysis) -> Iterator[str]:
    if analysis.type == 3 and interacting(analysis.model.design):
        yield "Terms that interact with a covariate were tested at its mean."


def _effect_sizes(analysis: Analysis) -> Iterator[str]:
    if not analysis.effects:
        return
    model, source, df = analysis.model, "", ""
    if isinstance(model, MixedModel):
        source = ", approximated from F and its degrees of freedom"
    elif isinstance(model, LinearModel) and model.method:
        source = ", from the classical sums of squares"
    elif isinstance(model, RepeatedModel):
        df = " on uncorrected degrees of freedom"
    yield (
        f"Effect sizes are partial η²{source}, with intervals from the noncentral F "
        f"distribution{df}."
    )


def _pairs(analysis: Analysis) -> Iterator[str]:
    compared = [f.margins for f in analysis.follow_ups if f.margins and isinstance(f.pairs, Table)]
    if not compared:
        return
    nouns = dict.fromkeys("slopes" if each.slope else "means" for each in compared)
    how = f"with the {adjustment_name(compared[0], 'tukey')} adjustment within each family"
    if all(len(family) <= 2 for each in compared for family in each.families):
        how = "without adjustment"
    yield (
        f"In exploratory follow-ups, estimated marginal {listing(nouns)} were compared in pairs, "
        f"{how}."
    )


def _other_follow_ups(analysis: Analysis) -> Iterator[str]:
    model = analysis.model
    kinds = {
        "simple effects": [each.simple_effects for each in analysis.follow_ups],
        "polynomial trends": [each.trends for each in analysis.follow_ups],
    }
    if made := [
        kind for kind, tables in kinds.items() if any(isinstance(t, Table) for t in tables)
    ]:
        yield f"Tests of {listing(made)} were not adjusted."
    answered = any(isinstance(each.means, Table) for each in analysis.follow_ups)
    if answered and isinstance(model, RepeatedModel | StrataModel):
        yield f"Follow-ups used {model.method}."


def _checks(analysis: Analysis) -> Iterator[str]:
    if isinstance(analysis.checks, Table) and len(analysis.checks):
        tests = listing(_CHECKS.get(test, test) for test in analysis.checks["test"])
        yield f"The residuals were checked with {tests}."
