"""`sumsq means`: model-based means or slopes, and the comparisons among them."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, get_args

from sumsq import Means, Table
from sumsq.api.drawable import Contrasts
from sumsq.api.fit import Fit
from sumsq.cli.declaring import argument, option
from sumsq.cli.drawing import DrawingOfMeans
from sumsq.cli.inputs import Input
from sumsq.cli.model import FormulaArgument, LevelOption, ModelOptions
from sumsq.cli.output import Output
from sumsq.cli.values import contrasts, given, items, numbers, points
from sumsq.data.names import folded
from sumsq.design.grid import Weighting
from sumsq.errors import OptionError, choice, refuse
from sumsq.words import listing, quoted

if TYPE_CHECKING:
    from sumsq.plots.figure import CaptionedFigure

_compare = partial(option, section="Comparisons")


@dataclass(frozen=True)
class Comparisons:
    """The verbs of a table of means."""

    pairs: Annotated[
        bool,
        _compare(
            None, "Every pair, by Tukey's method (Šidák's if robust or clustered).", "--pairs"
        ),
    ] = False
    versus: Annotated[
        str | None, _compare("CONTROL", "Each level against this one, by Dunnett's method.")
    ] = None
    contrast: Annotated[
        list[str] | None,
        _compare("WEIGHTS", "Such as 'drug: placebo=-1,low=1/2,high=1/2'. Repeat it for more."),
    ] = None
    trend: Annotated[bool, _compare(None, "Polynomial trends.")] = False
    interaction: Annotated[bool, _compare(None, "Differences of differences, for two factors.")] = (
        False
    )
    letters: Annotated[
        bool, _compare(None, "The means, with a shared letter where not different.")
    ] = False
    test: Annotated[bool, _compare(None, "Each mean or slope against --null, or 0.")] = False
    johnson_neyman: Annotated[
        str | None, _compare("MODERATOR", "Where --slope, or a two-level FACTOR, is significant.")
    ] = None
    only: Annotated[
        list[str] | None, _compare("A,B", "For --pairs: one pair of the family. Repeat it.")
    ] = None
    relative: Annotated[bool, _compare(None, "For --versus: lifts, first / second - 1.")] = False
    null: Annotated[float | None, _compare("NUMBER", "The value to test against.")] = None
    alternative: Annotated[
        str | None, _compare("SIDE", "greater or less, for one-sided tests.")
    ] = None
    equivalence: Annotated[
        str | None, _compare("LOW,HIGH", "The bounds for two one-sided tests.")
    ] = None
    sort: Annotated[bool, _compare(None, "For --letters: rank the means.")] = False
    adjust: Annotated[
        str | None,
        _compare(
            "NAME", "tukey, dunnett, holm, holm-sidak, bonferroni, sidak, scheffe, fdr or none."
        ),
    ] = None
    alpha: Annotated[
        float | None, _compare("P", "For --letters and --johnson-neyman. Default: 0.05.")
    ] = None

    def __post_init__(self) -> None:
        if not self.letters and self.johnson_neyman is None:
            refuse("goes with --letters. For intervals, use --level.", alpha=self.alpha)
        if not self.letters:
            refuse("goes with --letters.", sort=self.sort)
        if self.count == self.test:
            refuse("goes with a comparison, such as --pairs.", adjust=self.adjust)
        if not self.pairs:
            refuse("goes with --pairs.", only=self.only)
        if self.versus is None:
            refuse("goes with --versus.", relative=self.relative)
        if self.letters or self.trend or self.interaction or not self.count:
            refuse("goes only with --pairs, --versus, --contrast and --test.", **self.hypothesis)

    @property
    def hypothesis(self) -> dict[str, Any]:
        bounds = None if self.equivalence is None else numbers("equivalence", self.equivalence)
        return given(null=self.null, alternative=self.alternative, equivalence=bounds)

    @property
    def count(self) -> int:
        flags = self.pairs + self.trend + self.interaction + self.letters + self.test
        return flags + len(given(versus=self.versus, contrast=self.contrast))

    def tables(self, means: Means) -> list[Table]:
        adjust = given(adjust=self.adjust)
        tables: list[Table] = []
        if self.letters:
            tables.append(means.letters(**given(alpha=self.alpha), sort=self.sort, **adjust))
        if self.test:
            tables.append(means.test(**self.hypothesis))
        if self.pairs:
            only = given(only=self.only and [items("only", [each]) for each in self.only])
            tables.append(means.pairs(**adjust, **only, **self.hypothesis))
        if self.versus is not None:
            tables.append(
                means.versus(self.versus, relative=self.relative, **adjust, **self.hypothesis)
            )
        if self.contrast is not None:
            tables.append(means.contrast(contrasts(self.contrast), **adjust, **self.hypothesis))
        if self.trend:
            tables.append(means.trend(**adjust))
        if self.interaction:
            tables.append(means.interaction(**adjust))
        return tables


def means(
    source: Input,
    formula: FormulaArgument,
    comparisons: Comparisons,
    model: ModelOptions,
    destination: Output,
    drawing: DrawingOfMeans,
    factors: Annotated[
        list[str] | None, argument("FACTOR", "Default: the model's only factor.")
    ] = None,
    factor: Annotated[list[str] | None, option("LIST", "Another way to give FACTOR.")] = None,
    by: Annotated[list[str] | None, option("LIST", "Repeat within each level of these.")] = None,
    at: Annotated[
        list[str] | None, option("NAME=LIST", "Values of a covariate or sd, or levels of a factor.")
    ] = None,
    weighting: Annotated[
        str | None, option("NAME", "Over other factors: equal (default), proportional or cells.")
    ] = None,
    level: LevelOption = None,
    scale: Annotated[
        str | None, option("NAME", "response: undo the response's function; a log gives ratios.")
    ] = None,
    slope: Annotated[str | None, option("COLUMN", "Slopes in this covariate, not means.")] = None,
    simple_effects: Annotated[
        bool, _compare(None, "An F test of FACTOR in each level of --by.")
    ] = False,
) -> None:
    """Estimate means or slopes, and compare them.

    It shows the means, or else the comparisons that are asked for.

    \b
    Examples:
      sumsq means examples/gpa.csv "gpa ~ seat" --pairs
      sumsq means examples/doxorubicin_synthetic.csv "count ~ factor(dose) * serum" dose --by serum
    """
    destination.require_room(comparisons.count + simple_effects)
    if slope is not None:
        refuse("does not apply to --slope, which is on the model's scale.", scale=scale)
    if simple_effects:
        refuse("does not apply to --simple-effects.", slope=slope)
        if not comparisons.count and not drawing.plot:
            refuse("does not apply to --simple-effects, which has no intervals.", level=level)
    weights = _weighting(weighting, model.keywords.get("weights"), source)
    within = items("by", by)
    if source.saved and formula and "~" not in formula:
        formula, factors = "", [formula, *(factors or ())]
    named = items("factor", [*(factors or ()), *(factor or ())]) or []

    if (moderator := comparisons.johnson_neyman) is not None:
        reason = "does not apply to --johnson-neyman."
        refuse(reason, by=by, at=at, weighting=weighting, level=level, scale=scale)
        drawing.refuse_means(reason)
        tested = [*named, *given(slope=slope).values()]
        if len(tested) != 1 or comparisons.count or simple_effects:
            raise OptionError("--johnson-neyman takes --slope or one FACTOR, and no other test.")
        alpha = given(alpha=comparisons.alpha)
        regions = model.fit(formula, source).johnson_neyman(tested[0], moderator, **alpha)
        if drawing.plot:
            drawing.save(regions.plot(**drawing.look), source.paths)
        destination.write([regions], source.paths)
        return
    fit = model.fit(formula, source)
    factors = [factor.name for factor in fit._model.dataset.fixed_factors]
    if not named and slope is None:
        named = _only_factor(fit, within or [])
    grid = given(by=within, at=at and points(at, factors), weights=weights)
    estimate = fit.means if slope is None else partial(fit.slopes, slope)
    estimates = estimate(*named, **grid, **given(level=level, scale=scale))
    tables = comparisons.tables(estimates)
    figure = _figure(estimates, tables, drawing) if drawing.plot else None
    if simple_effects:
        tables.append(fit.simple_effects(named, **grid))
    if figure:
        drawing.save(figure, source.paths)
    destination.write(tables or [estimates], source.paths)


def _figure(estimates: Means, tables: list[Table], drawing: DrawingOfMeans) -> "CaptionedFigure":
    """A forest plot of the first comparison, or else the means with marks from the tables."""
    if tables and isinstance(tables[0], Contrasts) and not drawing.of_means:
        return tables[0].plot(**drawing.look)
    paired = [table for table in tables if "first" in table and "second" in table]
    lettered = [table for table in tables if not isinstance(table, Contrasts)]
    wanted = paired if drawing.mark not in (None, "letters") else lettered + paired
    # Marks from any other test than one that is shown could contradict it.
    tests = (wanted or tables)[0] if wanted or (tables and drawing.mark) else None
    return estimates.plot(tests=tests, **drawing.look, **drawing.of_means)


def _weighting(typed: str | None, column: str | None, source: Input) -> str | None:
    """`--weighting`, which is easily taken for `--weights`, a column of the data."""
    if column and column in get_args(Weighting) and column not in map(folded, source.columns(())):
        raise OptionError(
            "--weights names a column of precision weights. To choose how means are averaged, "
            f"use --weighting {column}."
        )
    return None if typed is None else choice("weighting", typed, get_args(Weighting))


def _only_factor(fit: Fit, by: list[str]) -> list[str]:
    """The one factor that is neither in `by` nor a block, if the model has any."""
    names = (factor.name for factor in fit._model.dataset.treatments)
    factors = [name for name in names if folded(name) not in map(folded, by)]
    if len(factors) > 1:
        raise OptionError(
            f"Say which means you want: put one or more of {listing(map(quoted, factors))} "
            "after the formula."
        )
    return factors
