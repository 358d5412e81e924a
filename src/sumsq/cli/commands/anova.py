"""`sumsq anova`: the table of terms, for one response, several together, or many in turn."""

from dataclasses import replace
from typing import Annotated, Any

import sumsq as sq
from sumsq.api.outcomes import names_a_sheet
from sumsq.cli.declaring import option
from sumsq.cli.drawing import Drawing
from sumsq.cli.inputs import Input
from sumsq.cli.model import FormulaArgument, ModelOptions, SeedOption, TypeOption
from sumsq.cli.output import Output
from sumsq.cli.values import given, items, points
from sumsq.data.files import File
from sumsq.data.names import matching
from sumsq.data.sources import input_paths
from sumsq.errors import OptionError, refuse
from sumsq.formula.syntax import Call, parse
from sumsq.formula.terms import has_dot, typed_names
from sumsq.seam.spec import Spec


def anova(
    source: Input,
    formula: FormulaArgument,
    model: ModelOptions,
    destination: Output,
    drawing: Drawing,
    type: TypeOption = None,
    correction: Annotated[
        str | None, option("NAME", "For repeated measures: gg (default), hf or none.")
    ] = None,
    at: Annotated[
        list[str] | None,
        option("NAME=VALUE", "A covariate's value in Type III. Default: its mean."),
    ] = None,
    permutations: Annotated[int | None, option("N", "Add permutation p-values.")] = None,
    seed: SeedOption = None,
    statistic: Annotated[
        str | None, option("NAME", "For MANOVA: pillai (default), wilks, hotelling or roy.")
    ] = None,
    outcomes: Annotated[
        list[str] | None,
        option("COLUMNS", "These, a pattern such as 'gene*', or each row of a file."),
    ] = None,
    moderated: Annotated[
        bool, option(None, "Shrink each outcome's variance towards the others'.")
    ] = False,
    pairs: Annotated[
        str | None, option("FACTOR", "For each outcome, compare every pair of these levels.")
    ] = None,
    kind: Annotated[
        str | None, option("NAME", "With --plot: volcano, for --pairs, or histogram.")
    ] = None,
) -> None:
    """Test each term of a model.

    A response such as cbind(y1, y2) gives MANOVA. A formula with no response, such as '~ a * b',
    tests each of the --outcomes ('*' for every other numeric column), with false-discovery control.
    In a response such as 'log2(.)' the dot is each outcome.

    \b
    Examples:
      sumsq anova examples/gpa.csv "gpa ~ seat"
      sumsq anova examples/doxorubicin_synthetic.csv "count ~ factor(dose) * serum" --type 3
    """
    formula = source.formula(formula)
    response = parse(formula).left
    several = isinstance(response, Call) and response.function == "cbind" and response.arguments[1:]
    tests = given(correction=correction, at=points(at), permutations=permutations, seed=seed)
    screened = response is None or has_dot(response)
    if not screened and outcomes is not None:
        raise OptionError(
            "--outcomes takes the place of the response. Start the formula at '~', or "
            "write a dot for each outcome, as in 'log2(.) ~ a'."
        )
    if response is None and outcomes is None:
        raise OptionError(
            "The formula has no response. If a name in backticks has gone, put the formula in "
            "single quotes; to test many outcomes, give --outcomes, or --outcomes '*' for all."
        )
    if not several:
        refuse("is for MANOVA, with a response such as cbind(y1, y2).", statistic=statistic)
    if not drawing.plot:
        refuse("goes with --plot.", kind=kind)
    if screened:
        options = _taken("many outcomes", model, formula, source, tests, "vcov")
        options |= given(type=type, pairs=pairs)
        chosen: list[str] | str | File | None = _outcomes(outcomes, source, formula)
        if isinstance(chosen, str):
            # A mark such as 0 is for the measurements, and may be a real value among the samples.
            hints = dict(source.hints)
            chosen = File(chosen, **Spec("", missing=hints.pop("missing", None)).given("reading"))
            source = replace(source, hints=hints)
        screen = sq.anova_many(
            formula, source.data, outcomes=chosen, moderated=moderated, **options
        )
        inputs = source.paths + input_paths(chosen)
        if drawing.plot:
            drawing.save(screen.plot(**given(kind=kind), **drawing.look), inputs)
        destination.write([screen], inputs)
        return
    refuse(
        "is for many outcomes, with --outcomes. For one, see `sumsq means`.",
        moderated=moderated,
        pairs=pairs,
        plot=drawing.plot,
    )
    if several:
        options = _taken("MANOVA", model, formula, source, tests)
        options |= given(type=type, statistic=statistic)
        table = sq.manova(formula, source.data, **options)
    else:
        if not source.saved and not model.keywords.keys() & {"subject", "within"}:
            refuse("is for repeated measures, with --subject and --within.", correction=correction)
        if permutations is None:
            refuse("goes with --permutations.", seed=seed)
        table = model.fit(formula, source).anova(**given(type=type), **tests)
    destination.write([table], source.paths)


def _taken(
    analysis: str,
    model: ModelOptions,
    formula: str,
    source: Input,
    tests: dict[str, Any],
    *more: str,
) -> dict[str, Any]:
    """The options that an analysis of several responses takes. It refuses the rest."""
    others = model.options(formula, source) | tests | given(save=model.save)
    taken: dict[str, Any] = {
        name: others.pop(name) for name in ("weights", "levels", "labels", *more) if name in others
    }
    if source.saved:
        saved = source.saved.spec.given().keys() - model.keywords.keys()
        held = {name: others.pop(name) for name in list(others) if name in saved}
        held.pop("coding", None)  # It changes no test.
        refuse(
            f"is in the saved analysis, and does not apply to {analysis}. Use the data file.",
            **held,
        )
    refuse(f"does not apply to {analysis}. Remove it, or test one response at a time.", **others)
    return taken


def _outcomes(typed: list[str] | None, source: Input, formula: str) -> list[str] | str | None:
    if typed and len(typed) == 1 and names_a_sheet(typed[0]):
        return typed[0]
    patterns = items("outcomes", typed)
    if patterns is None or patterns == ["*"]:
        return None
    predictors = typed_names(formula)
    return matching(
        patterns, [name for name in source.columns(predictors) if name not in predictors]
    )
