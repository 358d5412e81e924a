"""`sumsq fit`: the coefficients, and every other table of a fit."""

from collections.abc import Callable, Collection, Mapping
from inspect import signature
from typing import Annotated, Any, get_args

from sumsq import Effects, Fit, Table
from sumsq.cli.declaring import option
from sumsq.cli.drawing import DrawingOfMeans
from sumsq.cli.front import SHOWN
from sumsq.cli.inputs import Input
from sumsq.cli.model import (
    FormulaArgument,
    LevelOption,
    ModelOptions,
    SeedOption,
    TypeOption,
    variance_tables,
)
from sumsq.cli.output import Output
from sumsq.cli.values import given, items, points
from sumsq.errors import choice, refuse
from sumsq.tables import Method, factor_column
from sumsq.words import listing


def _vcov_table(fitted: Fit) -> Table:
    names = fitted.coef()["term"]
    columns = {factor_column("term", names): names, **dict(zip(names, fitted.vcov(), strict=True))}
    title = f"Covariance of the coefficients of {fitted.formula.strip()}"
    return Table(columns, title=title, method=Method("matrix", ""))


_SHOWN: dict[str, Callable[..., Table]] = {
    name.replace("_", "-"): _vcov_table if name == "vcov" else getattr(Fit, name) for name in SHOWN
}
# The options that each request takes.
_TAKES: dict[str, Collection[str]] = {
    **{f"--show {name}": signature(verb).parameters for name, verb in _SHOWN.items()},
    "--test": (),
    "--predict": ("level", "interval", "random"),
    "--plot": ("level", "kind", "x", "at"),
}


def fit(
    source: Input,
    formula: FormulaArgument,
    model: ModelOptions,
    destination: Output,
    drawing: DrawingOfMeans,
    show: Annotated[list[str] | None, option("LIST", f"Any of {', '.join(_SHOWN)}.")] = None,
    test: Annotated[
        list[str] | None, option("EQUATION", "Test 'a = b'. Repeat it for a joint test.")
    ] = None,
    predict: Annotated[str | None, option("FILE", "Predict for each row of this file.")] = None,
    interval: Annotated[
        str | None, option("NAME", "For --predict: confidence (default) or prediction.")
    ] = None,
    no_random: Annotated[
        bool, option(None, "For --predict: leave out the random effects.")
    ] = False,
    kind: Annotated[
        str | None,
        option(
            "NAME",
            "For --plot: means, fit, components, contour, decomposition, residuals or r2_null; "
            "with --show effects, half-normal or pareto.",
        ),
    ] = None,
    x: Annotated[str | None, option("COLUMN", "For --plot: the covariate on the axis.")] = None,
    at: Annotated[
        list[str] | None, option("NAME=LIST", "For --plot: a moderator's values, a line for each.")
    ] = None,
    standardized: Annotated[bool, option(None, "Add standardised coefficients.")] = False,
    level: LevelOption = None,
    type: TypeOption = None,
    observed: Annotated[
        list[str] | None, option("LIST", "For effect sizes: the measured predictors.")
    ] = None,
    group: Annotated[
        str | None, option("NAME", "For reliability: one grouping factor. Default: all.")
    ] = None,
    seed: SeedOption = None,
) -> None:
    """Show coefficients, effect sizes, checks or predictions.

    By default it shows the coefficients and the statistics of the fit, and any variances that
    were estimated. A format that holds one table, such as JSON or CSV, gets the coefficients.

    \b
    Examples:
      sumsq fit examples/heights.csv "student ~ mother"
      sumsq fit examples/heights.csv "student ~ mother" --test "mother = 1"
      sumsq fit examples/gpa.csv "gpa ~ seat" --show describe,effect-sizes,check
    """
    shown = [choice("show", name.replace("_", "-"), _SHOWN) for name in items("show", show) or ()]
    others = [f"--{name}" for name in given(test=test, predict=predict)]
    usual = not shown and not others
    if usual:
        shown = ["coef", "stats"] if destination.holds_findings else ["coef"]
    options = given(
        level=level, type=type, observed=items("observed", observed), seed=seed, interval=interval
    ) | given(
        kind=kind,
        x=x,
        group=group,
        standardized=standardized or None,
        at=points(at),
        random=False if no_random else None,
    )
    asked = [*(f"--show {name}" for name in shown), *others]
    destination.require_room(len(asked))
    _require_used(options, [*asked, "--plot"] if drawing.plot else asked)

    fitted, inputs = model.fit(formula, source), source.paths
    if usual and destination.holds_findings:
        shown += variance_tables(fitted)
    tables = [_SHOWN[name](fitted, **_taken(f"--show {name}", options)) for name in shown]
    if test:
        tables.append(fitted.test(*test))
    if predict is not None:
        # The hints describe the fitted file, and apply to no other.
        new = source if predict == source.file else Input(predict, {})
        tables.append(fitted.predict(new.data, **_taken("--predict", options)))
        inputs += new.paths
    if drawing.plot:
        from sumsq.plots import Kind

        asked_for = _taken("--plot", options) | drawing.of_means
        effects = [each for each in tables if isinstance(each, Effects)]
        if effects and asked_for.keys() <= {"kind"} and kind not in get_args(Kind):
            figure = effects[0].plot(**asked_for, **drawing.look)
        else:
            figure = fitted.plot(**asked_for, **drawing.look)
        drawing.save(figure, inputs)
    destination.write(tables, inputs)


def _taken(request: str, options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in _TAKES[request]}


def _require_used(options: Mapping[str, Any], asked: list[str]) -> None:
    for name in options:
        users = [request for request, takes in _TAKES.items() if name in takes]
        if not set(users) & set(asked):
            refuse(f"goes with {listing(users, last='or')}.", **{name: True})
