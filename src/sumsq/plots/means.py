"""Means or slopes with their intervals, over the observations behind them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.design.reference import covariates
from sumsq.errors import ModelError, OptionError, choice
from sumsq.inference.margins import Margins
from sumsq.models.repeated.model import RepeatedModel
from sumsq.plots import captions, marks, text
from sumsq.plots.canvas import GUIDE, STYLES, add_legend, captioned
from sumsq.plots.layout import Layout, arrange, interact, make_panels
from sumsq.plots.marks import Mark
from sumsq.plots.points import NO_ROWS, draw_points, jitter, rows_at_hand, thinned, thinning_note
from sumsq.plots.text import SMALL, plain, wrapped
from sumsq.plots.within import Scores, subject_scores, within_keys, within_margins
from sumsq.words import counted, listing

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Bars:
    """Each mean's interval, and what kind of interval that is."""

    low: Floats
    high: Floats
    meaning: str


@dataclass(frozen=True, eq=False)
class Places:
    """Each mean's position, each panel's tick labels, and the `step` between series at one tick."""

    x: Floats
    ticks: Sequence[Sequence[str]]
    step: float

    @property
    def count(self) -> int:
        return max(map(len, self.ticks))


def plot_means(
    margins: Margins, *, mark: Mark | None = None, points: bool = True, versus: object = None
) -> "Figure":
    """The first key along the axis, the second as lines, and the others and `by` as panels."""
    mark = None if mark is None else choice("mark", mark, get_args(Mark))
    if versus is not None and mark != "brackets":
        raise OptionError(
            "versus= goes with mark='brackets', to mark each level against a control."
        )
    points, layout = choice("points", points, (True, False)), arrange(margins)
    if np.isnan(margins.tests.estimate).all():
        raise ModelError(
            f"None of these {margins.subject} can be estimated, so there is nothing to draw. "
            "Where cells are empty, name all the factors that interact."
        )
    if mark:
        marks.require_families(layout, mark)
    scores, about_points = _scores(layout) if points or within_keys(layout) else (None, "")
    bars, places = _bars(layout, scores), _places(layout)
    figure, panels, slot = _frame(layout, places)
    tops = np.fmax(bars.high, margins.tests.estimate)
    notes = [_headline(layout, bars), about_points if points else ""]
    if scores and points:
        notes += [
            _draw_scores(layout, panels, places, scores),
            captions.weights_note(margins.model),
        ]
        np.fmax.at(tops, scores.mean, scores.values)
    _draw_means(figure, panels, layout, places, bars)
    if mark == "letters":
        notes.append(marks.draw_letters(layout, panels, places.x, tops, slot))
    elif mark == "brackets":
        notes.append(marks.draw_brackets(layout, panels, places.x, tops, versus))
    return captioned(figure, [*notes, *captions.grid_notes(margins), *_cautions(layout, bars)])


def _scores(layout: Layout) -> tuple[Scores | None, str]:
    """The observations behind the means, where some belong to each, and what to say of them."""
    margins, model = layout.margins, layout.margins.model
    if margins.slope or margins.partial or not all(key.factor for key in layout.keys):
        return None, ""
    raw = ", not adjusted" if covariates(model.design) else ""
    if isinstance(model, RepeatedModel):
        return subject_scores(model, layout), f"Points are each subject's mean{raw}."
    if (rows := rows_at_hand(model)) is None:
        return None, NO_ROWS
    means = layout.mean_of_cells()[rows.cell]
    scores = Scores(means[means >= 0], rows.values[-1][means >= 0])
    return scores, f"Points are the {counted(len(scores.values), 'observation')}{raw}."


def _bars(layout: Layout, scores: Scores | None) -> Bars:
    margins, tests = layout.margins, layout.margins.tests
    if within_keys(layout) and not margins.slope:
        half, meaning = within_margins(layout, scores)
        return Bars(tests.estimate - half, tests.estimate + half, meaning)
    low, high = tests.plain_interval(margins.level).values()
    return Bars(low, high, captions.intervals(margins.model, margins.level))


def _places(layout: Layout) -> Places:
    series, axis = layout.lines, layout.axis
    step = min(0.66 / len(series), 0.28 if layout.series else 0.5)
    x, ticks = (series.of - (len(series) - 1) / 2) * step, []
    for rows in layout.panels:
        if axis is None:
            ticks.append(["All rows"])
            continue
        codes, position = np.unique(axis.codes[rows], return_inverse=True)
        x[rows] += position
        columns = 14 if len(codes) <= 8 else 28
        ticks.append([wrapped(axis.levels[code], columns, 56 // columns) for code in codes])
    return Places(x, ticks, step)


def _frame(layout: Layout, places: Places) -> tuple["Figure", list["Axes"], float]:
    """The figure, its panels with their ticks, and the inches that each mean has to itself."""
    margins, alone = layout.margins, len(layout.panels) == 1
    names = [name for ticks in places.ticks for name in ticks]
    wide, tall = text.width(names, SMALL), text.height(names, SMALL)
    least = max(0.13 * len(layout.lines), tall + 0.02) * places.count
    roomy = max(wide + 0.12, 0.3 * len(layout.lines)) * places.count
    width = max(least, min(roomy, 6.0 if alone else 3.2), 3.6 if alone else 2.1)
    level = wide + 0.06 < width / places.count
    height = (2.8 if alone else 2.3) + (tall if level else wide)
    response = margins.model.dataset.response
    y = f"Slope of {response} on {margins.slope}" if margins.slope else response
    figure, panels = make_panels(layout, width, height, layout.axis.name if layout.axis else "", y)
    for axes, ticks in zip(panels, places.ticks, strict=True):
        axes.set_xticks(range(len(ticks)), ticks, rotation=0 if level else 90, **plain(SMALL))
        axes.set_xlim(-0.55, len(ticks) - 0.45)
        if margins.slope:
            axes.axhline(0, **GUIDE)
    return figure, panels, width / places.count * (places.step if layout.series else 1)


def _series(layout: Layout, rows: Ints) -> Iterator[tuple[int, Ints]]:
    for line in np.unique(layout.lines.of[rows]).tolist():
        yield line, rows[layout.lines.of[rows] == line]


def _draw_scores(layout: Layout, panels: Sequence["Axes"], places: Places, scores: Scores) -> str:
    kept = thinned([scores.values], scores.mean)
    mean, values = scores.mean[kept], scores.values[kept]
    x = places.x[mean] + jitter(values, mean) * places.step * 0.36
    for axes, rows in zip(panels, layout.panels, strict=True):
        crowd = int(np.isin(mean, rows).sum())
        for line, own in _series(layout, rows):
            chosen = np.isin(mean, own)
            draw_points(axes, x[chosen], values[chosen], crowd, STYLES[line], weight=0.65)
    return thinning_note(len(kept), len(scores.values))


def _draw_means(
    figure: "Figure", panels: Sequence["Axes"], layout: Layout, places: Places, bars: Bars
) -> None:
    estimate, handles = layout.margins.tests.estimate, {}
    for axes, rows in zip(panels, layout.panels, strict=True):
        for line, own in _series(layout, rows):
            style, own = STYLES[line], own[places.x[own].argsort()]
            x, ink = places.x[own], {"color": text.INK, "linewidth": 1.0, "zorder": 4}
            _draw_bars(axes, x, bars.low[own], bars.high[own], ink)
            (handles[line],) = axes.plot(
                x,
                estimate[own],
                color=style.color,
                linestyle=style.dashes if _joined(layout) else "none",
                linewidth=1.3,
                marker=style.marker,
                markersize=5,
                markeredgecolor=text.INK,
                markeredgewidth=0.7,
                zorder=5,
                label="_means",
            )
    if layout.series:
        ordered = [handles[line] for line in sorted(handles)]
        add_legend(figure, layout.series.name, ordered, layout.series_names)


def _draw_bars(axes: "Axes", x: Floats, low: Floats, high: Floats, ink: dict[str, Any]) -> None:
    known = np.isfinite(low) & np.isfinite(high)
    x, low, high = x[known], low[known], high[known]
    axes.vlines(x, low, high, label="_bars", **ink)
    axes.plot(np.tile(x, 2), np.r_[low, high], linestyle="none", marker="_", markersize=5, **ink)


def _joined(layout: Layout) -> bool:
    """Lines show an interaction or a course; between unordered groups alone they mean nothing."""
    return bool(layout.series) or layout.axis in within_keys(layout)


def _headline(layout: Layout, bars: Bars) -> str:
    margins = layout.margins
    shown = [key.name for key in layout.keys]
    adjusted = listing(c for c in covariates(margins.model.design).values() if c not in shown)
    what = f"means, adjusted for {adjusted}" if adjusted else "means"
    return (
        f"Symbols are model-based {'slopes' if margins.slope else what}; bars are {bars.meaning}."
    )


def _cautions(layout: Layout, bars: Bars) -> Iterator[str]:
    axis, series, margins = layout.axis, layout.series, layout.margins
    absent, noun = np.isnan(margins.tests.estimate), "slope" if margins.slope else "mean"
    if absent.any():
        yield f"Not estimable, and so absent: {counted(int(absent.sum()), noun)}."
    if bare := int((~np.isfinite(bars.low) & ~absent).sum()):
        yield f"No bar where the data give no variance: {counted(bare, noun)}."
    if axis and _joined(layout) and axis.scores is not None:
        steps = np.diff(axis.scores[np.unique(axis.codes)])
        if len(steps) and np.ptp(steps) > 1e-9 * np.abs(steps).max():
            yield f"Levels of {axis.name} are evenly spaced, not to scale."
    if axis and series and axis.factor and series.factor:
        pair = axis.factor.column, series.factor.column
        if not interact(margins.model, *pair):
            yield f"The lines are parallel as the model has no {axis.name}:{series.name} term."
