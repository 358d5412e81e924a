"""The fitted line or curve in one covariate, with its band, for each group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.design.reference import covariates
from sumsq.errors import ModelError, SumsqError
from sumsq.formula.syntax import Name
from sumsq.inference.margins import Margins, make_margins
from sumsq.models.estimates import Model
from sumsq.models.repeated.model import RepeatedModel
from sumsq.plots import captions
from sumsq.plots.canvas import STYLES, Style, add_legend, captioned
from sumsq.plots.layout import Layout, arrange, interact, make_panels
from sumsq.plots.points import CROWD, NO_ROWS, draw_points, rows_at_hand, thinned, thinning_note
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows, revisit
from sumsq.words import counted, listing, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_STEPS = 60
_TURNS = 10


@dataclass(frozen=True, eq=False)
class Spans:
    """The lowest and highest x of each line, infinite where it has no rows, and what they are."""

    low: Floats
    high: Floats
    meaning: str


def plot_curves(
    model: Model, column: str, factors: Sequence[str], by: Sequence[str], level: float
) -> "Figure":
    """The first factor as lines, and the others and `by` as panels."""
    name, rows = covariates(model.design)[column], rows_at_hand(model)
    # Any value that the formula is defined at will do to list the groups.
    anywhere = {column: float(rows.raw[column][0])} if rows else None
    layout = arrange(make_margins(model, factors, by, anywhere, "equal", level), on_axis=False)
    lines = layout.mean_of_cells()
    spans, alone = _spans(layout, column, lines, rows), len(layout.panels) == 1
    size = (4.0, 3.1) if alone else (2.4, 2.4)
    figure, panels = make_panels(layout, *size, name, model.dataset.response)
    for axes in panels[1:]:
        axes.sharex(panels[0])
    about = _draw_rows(layout, panels, column, lines, rows) if rows else [NO_ROWS]
    curves = {
        line: _curve(layout, column, line, spans.low[line], spans.high[line])
        for line in np.flatnonzero(np.isfinite(spans.low)).tolist()
    }
    _draw_curves(figure, panels, layout, curves)
    headline = (
        f"Lines are the model's {'fixed part' if model.dataset.formula.random else 'fit'}, "
        f"{spans.meaning}; bands are pointwise {captions.intervals(model, level)}."
    )
    return captioned(figure, [headline, *about, *_cautions(layout, column, curves)])


def _extremes(column: str, lines: Ints, count: int, _: object, rows: Rows) -> Floats:
    """Each line's least x and least -x, so that both merge by a minimum."""
    least, line = np.full((2, count), np.inf), lines[rows.cell]
    np.minimum.at(least[0], line, rows.raw[column])
    np.minimum.at(least[1], line, -rows.raw[column])
    return least


def _merged(parts: Sequence[Floats]) -> Floats:
    return np.asarray(np.min(parts, axis=0))


def _spans(layout: Layout, column: str, lines: Ints, rows: Rows | None) -> Spans:
    """Rows that cannot be gathered can still be visited where they are, for their ranges."""
    model, task = layout.margins.model, partial(_extremes, column, lines, len(layout))
    try:
        least = task(None, rows) if rows else revisit(model.dataset, task, _merged)
    except SumsqError:
        low, high, meaning = _summary_span(model, column)
        seen = np.where(np.bincount(lines, minlength=len(layout)), 0, np.inf)
        return Spans(low + seen, high - seen, meaning)
    whose = "each group's own" if len(layout) > 1 else "the observed"
    return Spans(least[0], -least[1], f"over {whose} range")


def _summary_span(model: Model, column: str) -> tuple[float, float, str]:
    dataset, name = model.dataset, covariates(model.design)[column]
    if tally := dataset.summary.ledger.tallies.get(column):
        return tally[0].min(), tally[0].max(), f"over the range of {name} in all the data"
    if (sd := next(_known_sds(dataset, column), None)) is None:
        raise ModelError(
            f"The rows are not at hand, so the range of {quoted(name)} is not known. Choose values "
            f"with means({name!r}, at={{{name!r}: [...]}}).plot()."
        )
    mean = dataset.raw_means()[column]
    reach = f"over about one SD of {name} either side of its mean, as its range is not known"
    return mean - sd, mean + sd, reach


def _known_sds(dataset: Dataset, column: str) -> Iterator[float]:
    """The column's SD, where the summary has the bare column or `poly` or `scale` learned it."""
    for term, place in dataset.recipe.places.items():
        if len(term) == 1 and term[0].column == column:
            yield dataset.variation[place.start] / dataset.weight**0.5
    for call, lesson in dataset.recipe.lessons.items():
        inside = call.arguments[0]
        if call.function != "center" and isinstance(inside, Name) and inside.column == column:
            yield lesson.sd


def _curve(layout: Layout, column: str, line: int, low: float, high: float) -> Margins:
    grid = np.linspace(low, high, _STEPS)
    if 0 < low < high / 10:
        # A logarithm or a root bends most near zero.
        grid = np.union1d(grid, np.geomspace(low, high, _STEPS))
    at: dict[str, Any] = {key.name: key.at(np.array([line])) for key in layout.keys}
    model, level = layout.margins.model, layout.margins.level
    return make_margins(model, [column], list(at), at | {column: grid.tolist()}, "equal", level)


def _draw_rows(
    layout: Layout, panels: Sequence["Axes"], column: str, lines: Ints, rows: Rows
) -> list[str]:
    model, x, y = layout.margins.model, rows.raw[column], rows.values[-1]
    kept = thinned([x, y], lines[rows.cell])
    line = lines[rows.cell[kept]]
    for axes, members in zip(panels, layout.panels, strict=True):
        crowd = int(np.isin(line, members).sum())
        # In a crowd the groups take turns, or the last would cover the others.
        turns = _TURNS if crowd > CROWD and len(members) > 1 else 1
        for turn, member in product(range(turns), members):
            own = kept[line == member][turn::turns]
            draw_points(axes, x[own], y[own], crowd, STYLES[layout.lines.of[member]])
    others = listing(name for each, name in covariates(model.design).items() if each != column)
    noun = "subject-by-cell mean" if isinstance(model, RepeatedModel) else "observation"
    raw = f", not adjusted for {others}" if others else ""
    return [
        f"Points are the {counted(len(rows), noun)}{raw}.",
        thinning_note(len(kept), len(rows)),
        captions.weights_note(model),
    ]


def _draw_curves(
    figure: "Figure", panels: Sequence["Axes"], layout: Layout, curves: dict[int, Margins]
) -> None:
    for axes, members in zip(panels, layout.panels, strict=True):
        for member in filter(curves.__contains__, members.tolist()):
            _draw_curve(axes, curves[member], STYLES[layout.lines.of[member]])
    if layout.series:
        from matplotlib.lines import Line2D

        handles = [
            Line2D([], [], color=each.color, linestyle=each.dashes, marker=each.marker, ms=4)
            for each in STYLES[: len(layout.lines)]
        ]
        add_legend(figure, layout.series.name, handles, layout.series_names)


def _draw_curve(axes: "Axes", curve: Margins, style: Style) -> None:
    x = np.array(curve.keys[0].at(np.arange(len(curve.functions))))
    low, high = curve.tests.plain_interval(curve.level).values()
    axes.fill_between(x, low, high, color=style.color, alpha=0.16, linewidth=0, label="_band")
    axes.plot(x, curve.tests.estimate, color="white", alpha=0.6, linewidth=2.8, zorder=3)
    look: dict[str, Any] = {"color": style.color, "linestyle": style.dashes, "zorder": 4}
    axes.plot(x, curve.tests.estimate, linewidth=1.6, label="_line", **look)


def _cautions(layout: Layout, column: str, curves: dict[int, Margins]) -> Iterator[str]:
    yield from captions.grid_notes(next(iter(curves.values())))
    drawn = sum(int(np.isfinite(each.tests.estimate).sum()) > 1 for each in curves.values())
    if not drawn:
        raise ModelError(
            "No line can be estimated from these data, as when predictors are collinear or cells "
            "are empty. Name all the factors that interact, or use plot('residuals')."
        )
    if absent := len(layout) - drawn:
        yield f"Not estimable, or with no range, and so absent: {counted(absent, 'line')}."
    series, model = layout.series, layout.margins.model
    if series and series.factor and not interact(model, column, series.factor.column):
        yield f"The model makes the lines parallel for all levels of {series.name}."
