"""A table of contrasts or coefficients as a forest plot."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from sumsq.errors import ModelError
from sumsq.limits import Limit
from sumsq.plots import captions, text
from sumsq.plots.canvas import BLUE, GUIDE, captioned, name_axes, new_figure, styled
from sumsq.plots.text import SMALL, plain, wrapped
from sumsq.tables import Table
from sumsq.tables.apa import scale_of
from sumsq.tables.content import Content, Row
from sumsq.tables.numbers import p_clause, percent
from sumsq.tables.table import content_of
from sumsq.words import label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROWS = Limit(
    200,
    "rows to draw",
    "Use versus(), choose levels with at=, or plot the means with mark='letters'.",
)


@dataclass(frozen=True)
class Entry:
    """One line of the plot: a row of the table, or with no `row`, the heading of a `by` group."""

    name: str
    row: Row | None = None


def plot_forest(table: Table) -> "Figure":
    """Each estimate with the table's own interval and p, beside a line at zero."""
    content = content_of(table)
    ROWS.check(len(table), "This table has")
    entries = list(_entries(content))
    rows = {at: each.row for at, each in enumerate(entries) if each.row}
    if all(row["estimate"] is None for row in rows.values()):
        raise ModelError("This table has no estimate to draw, other than any intercept.")
    names = [each.name for each in entries]
    numbers = [_numbers(each.row) if each.row else "" for each in entries]
    figure = new_figure(
        3.3 + text.width(names, SMALL) * 1.1 + text.width(numbers, SMALL),
        (text.height(names, SMALL) + 0.1) * len(entries) + 0.7,
    )
    axes = styled(figure.subplots())
    _draw_rows(axes, rows)
    _label_rows(axes, entries, numbers)
    level = f"{percent(content.level)} " if content.level else ""
    name_axes(axes, f"Estimate and {level}confidence interval", columns=60)
    return captioned(figure, _notes(content))


def _entries(content: Content) -> Iterator[Entry]:
    keys, group = content.key_names, None
    split = len(keys) - (2 if content.paired else 1)
    for row in content.rows():
        if content.kind == "coef" and row["term"] == "Intercept":
            continue
        own = [(key, row[key]) for key in keys[:split]]
        if own and own != group:
            yield Entry(wrapped(", ".join(f"{key} = {label(at)}" for key, at in own), 44))
        group, parts = own, [label(row[key]) for key in keys[split:]]
        if len(" − ".join(parts)) <= 44 or len(parts) == 1:
            yield Entry(wrapped(" − ".join(parts), 44), row)
        else:
            yield Entry("\n− ".join(wrapped(part, 44, 2) for part in parts), row)


def _numbers(row: Row) -> str:
    if row["estimate"] is None:
        return "not estimable"
    show = scale_of(row)
    if row["ci_low"] is None:
        return f"{show(row['estimate'])}, no interval"
    p = "" if row.get("p") is None else f", {p_clause(row['p'])}"
    numbers = f"{show(row['estimate'])} [{show(row['ci_low'])}, {show(row['ci_high'])}]{p}"
    return numbers.replace("-", "−")


def _draw_rows(axes: "Axes", rows: dict[int, Row]) -> None:
    y = np.array(list(rows))
    estimate, low, high = (
        np.array([row[name] for row in rows.values()], float)
        for name in ("estimate", "ci_low", "ci_high")
    )
    known = np.isfinite(low) & np.isfinite(high)
    axes.hlines(y[known], low[known], high[known], color=BLUE, linewidth=1.4, label="_bars")
    axes.plot(estimate, y, "o", color=BLUE, markersize=4.5, label="_estimates")
    axes.axvline(0, **GUIDE)
    axes.update_datalim([(0, 0)])
    axes.autoscale_view()


def _label_rows(axes: "Axes", entries: Sequence[Entry], numbers: Sequence[str]) -> None:
    axes.set_yticks(range(len(entries)), [each.name for each in entries], **plain(SMALL))
    axes.set_ylim(len(entries) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    for at, (tick, entry) in enumerate(zip(axes.get_yticklabels(), entries, strict=True)):
        if entry.row is None:
            tick.set_fontweight("bold")
            continue
        axes.annotate(
            numbers[at],
            (1, at),
            (8, 0),
            xycoords=("axes fraction", "data"),
            textcoords="offset points",
            va="center",
            **plain(SMALL),
        )


def _notes(content: Content) -> list[str]:
    notes = [f"{content.title}."]
    if content.kind == "coef":
        left_out = "The intercept is left out. " if "Intercept" in content.values("term") else ""
        notes.append(
            f"{left_out}Each is in the units of its own predictor, and is not adjusted for the "
            "number of tests."
        )
    return [*notes, *captions.for_print(content.notes)]
