"""Which figure to draw for a model, and which of its predictors to show."""

from collections.abc import Sequence
from math import prod
from typing import TYPE_CHECKING, Literal, get_args

from sumsq.data.levels import Factor
from sumsq.design.reference import covariates, find_name
from sumsq.errors import LimitError, ModelError, OptionError, choice
from sumsq.inference.margins import make_margins
from sumsq.models.estimates import Model
from sumsq.models.linear import LinearModel
from sumsq.plots.canvas import STYLES
from sumsq.plots.curves import plot_curves
from sumsq.plots.decomposition import plot_decomposition
from sumsq.plots.layout import LEVELS, PANELS, interact
from sumsq.plots.marks import Mark
from sumsq.plots.means import plot_means
from sumsq.plots.null import plot_r2_null
from sumsq.plots.points import rows_at_hand
from sumsq.plots.residuals import plot_residuals
from sumsq.plots.within import within_columns
from sumsq.words import listing, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Kind = Literal["means", "fit", "decomposition", "residuals", "r2_null"]

_USERS: dict[str, tuple[Kind, ...]] = {
    "Naming factors": ("means", "fit"),
    "by=": ("means", "fit"),
    "level=": ("means", "fit"),
    "mark=": ("means",),
    "x=": ("fit",),
}
_MOST_FACTORS = 4
_MOST_PANELS = 12


def default_kind(model: Model) -> Kind:
    """Lines for one covariate, means for factors, and otherwise observed against fitted."""
    count, factors = len(covariates(model.design)), _factors(model)
    if within_columns(model):
        return "means"
    if count == 1:
        return "fit"
    if any(len(factor) <= LEVELS.most for factor in factors) or not (count or factors):
        return "means"
    if isinstance(model, LinearModel) and rows_at_hand(model):
        return "decomposition"
    return "fit" if count else "residuals"


def plot_fit(
    model: Model,
    kind: Kind | None,
    factors: list[str],
    by: list[str],
    x: str | None,
    mark: Mark | None,
    level: float,
) -> "Figure":
    """The figure of this `kind`; with none, the one that the options or else the model call for."""
    if kind is None:
        means = mark is not None or factors or by
        kind = "fit" if x is not None else "means" if means else default_kind(model)
    kind = choice("kind", kind, get_args(Kind))
    given = (bool(factors), bool(by), level != 0.95, mark is not None, x is not None)
    for (option, kinds), used in zip(_USERS.items(), given, strict=True):
        if used and kind not in kinds:
            users = listing((f"plot({each!r})" for each in kinds), last="or")
            raise OptionError(f"{option} is for {users}, and does not apply to plot({kind!r}).")
    for factor in _named(model, [*factors, *by]):
        LEVELS.check(len(factor), f"{quoted(factor.name)} has")
    if kind == "means":
        return _means(model, factors, by, mark, level)
    if kind == "fit":
        return _curves(model, factors, by, x, level)
    if kind == "r2_null":
        return plot_r2_null(model)
    return plot_residuals(model) if kind == "residuals" else plot_decomposition(model)


def _means(
    model: Model, factors: list[str], by: list[str], mark: Mark | None, level: float
) -> "Figure":
    if not factors:
        if not _factors(model) and covariates(model.design):
            raise ModelError("The model has no factor to show the means of. Use plot('fit').")
        factors, more = _default_means(model, by)
        by = [*by, *more]
    return plot_means(make_margins(model, factors, by, None, "equal", level), mark=mark)


def _curves(
    model: Model, factors: list[str], by: list[str], x: str | None, level: float
) -> "Figure":
    known = covariates(model.design)
    if not known:
        raise ModelError(
            "plot('fit') needs a numeric predictor for its axis, and the model has none. "
            "Use plot('means')."
        )
    column = next(iter(known)) if x is None else find_name(x, known, "covariates")
    if not factors:
        free = sorted(_free(model, by), key=lambda each: not interact(model, column, each.column))
        series = [factor for factor in free if len(factor) <= len(STYLES)][:1]
        rest = _panels(model, [factor for factor in free if factor not in series], by, 1)
        factors, by = _columns(series), [*by, *_columns(rest)]
    return plot_curves(model, column, factors, by, level)


def _default_means(model: Model, by: Sequence[str]) -> tuple[list[str], list[str]]:
    """The factors for the axis and the lines, and those for more panels."""
    free, within = _free(model, by), within_columns(model)
    usable = [factor for factor in free if len(factor) <= LEVELS.most]
    if free and not usable:
        raise LimitError(
            f"{quoted(free[0].name)} has {len(free[0]):,} levels, and a figure can show the means "
            f"of {LEVELS.most}. Use describe() for the means, or plot('decomposition')."
        )

    def suits_axis(factor: Factor) -> tuple[bool, bool, bool, int]:
        """A course over occasions or doses does, and so do too many levels for lines."""
        inner = factor.column in within
        return inner, len(factor) > len(STYLES), factor.scores is not None, inner * len(factor)

    axis = [max(usable, key=suits_axis)] if usable else []
    rest = [factor for factor in usable if factor not in axis]
    series = [factor for factor in rest if len(factor) <= len(STYLES)][:1]
    panels = _panels(model, [factor for factor in rest if factor not in series], by, 2)
    return _columns(axis + series), _columns(panels)


def _panels(model: Model, left: Sequence[Factor], by: Sequence[str], shown: int) -> list[Factor]:
    """Those of the `left` factors that there is room for. The others will be averaged over."""
    count, chosen = prod(map(len, _named(model, by))), list[Factor]()
    nested = [factor for at, factor in model.design.factors.items() if model.design.parents(at)]
    for factor in (each for each in left if each not in nested):
        room = _MOST_PANELS if chosen or by else PANELS.most
        if shown + len(by) + len(chosen) < _MOST_FACTORS and count * len(factor) <= room:
            chosen.append(factor)
            count *= len(factor)
    return chosen


def _factors(model: Model) -> list[Factor]:
    """The fixed factors, in the formula's order."""
    known = {factor.column: factor for factor in model.dataset.factors}
    variables = model.dataset.formula.fixed.variables
    return [known[each.column] for each in variables if each.column in known]


def _named(model: Model, names: Sequence[str]) -> list[Factor]:
    """The factors among `names`, which must all be predictors."""
    factors = _factors(model)
    known = covariates(model.design) | {factor.column: factor.name for factor in factors}
    columns = [find_name(name, known, "predictors") for name in names]
    return [factor for factor in factors if factor.column in columns]


def _free(model: Model, by: Sequence[str]) -> list[Factor]:
    taken = _named(model, by)
    return [factor for factor in _factors(model) if factor not in taken]


def _columns(factors: Sequence[Factor]) -> list[str]:
    return [factor.column for factor in factors]
