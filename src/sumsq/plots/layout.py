"""Where each mean goes: along the axis, in a series or in a panel."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from sumsq.arrays import Ints
from sumsq.inference.margins import Key, Margins
from sumsq.limits import Limit
from sumsq.models.estimates import Model
from sumsq.plots import text
from sumsq.plots.canvas import STYLES, heading, name_axes, new_figure, styled
from sumsq.summary.cells import Cells, find_cells
from sumsq.words import label, listing, quoted

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

LEVELS = Limit(
    100,
    "levels to draw",
    "Plot other factors, choose levels with means(..., at=).plot(), or use describe().",
)
PANELS = Limit(24, "panels", "Name fewer factors, or choose levels with means(..., at=).plot().")

# Inches that a row of panels may fill.
_PAGE = 11.0


@dataclass(frozen=True, eq=False)
class Layout:
    """The keys of `margins` by their part in the figure."""

    margins: Margins
    axis: Key | None
    series: Key | None
    facets: Sequence[Key]

    def __len__(self) -> int:
        return len(self.margins.functions)

    @property
    def keys(self) -> list[Key]:
        return [*self.margins.keys, *self.margins.by]

    @cached_property
    def panels(self) -> list[Ints]:
        """The means in each panel."""
        cells = grouped(self.facets, len(self))
        return [np.flatnonzero(cells.of == panel) for panel in range(len(cells))]

    @cached_property
    def lines(self) -> Cells:
        """The series of each mean."""
        return grouped([self.series] if self.series else [], len(self))

    @property
    def series_names(self) -> list[object]:
        return self.series.at(self.lines.members()) if self.series else []

    def mean_of_cells(self) -> Ints:
        """For each cell of the data, the mean whose levels it has, or -1. Keys must be factors."""
        dataset, codes = self.margins.model.dataset, []
        for key in self.keys:
            assert key.factor is not None
            own = dataset.level_codes(dataset.position(key.factor.column))
            codes.append(np.concatenate([key.codes, own]))
        sizes = [len(key.levels) for key in self.keys]
        both = find_cells(codes, sizes, len(self) + len(dataset.summary))
        means = np.full(len(both), -1)
        means[both.of[: len(self)]] = np.arange(len(self))
        return means[both.of[len(self) :]]


def grouped(keys: Sequence[Key], count: int) -> Cells:
    """The `count` means grouped by some of their keys."""
    return find_cells([key.codes for key in keys], [len(key.levels) for key in keys], count)


def arrange(margins: Margins, *, on_axis: bool = True) -> Layout:
    """The first key `on_axis`, the next as series if it has few levels, the rest as panels."""
    parents = [key for key in margins.keys if _is_parent(margins, key)]
    free, by = [key for key in margins.keys if key not in parents], list(margins.by)
    axis = (free or by).pop(0) if on_axis and (free or by) else None
    series = free.pop(0) if free and _levels(free[0]) <= len(STYLES) else None
    layout = Layout(margins, axis, series, [*by, *parents, *free])
    names = listing(quoted(key.name) for key in layout.facets)
    PANELS.check(len(grouped(layout.facets, len(layout))), f"The levels of {names} would need")
    if axis:
        longest = max(len(np.unique(axis.codes[rows])) for rows in layout.panels)
        LEVELS.check(longest, f"{quoted(axis.name)} has")
    return layout


def _levels(key: Key) -> int:
    return len(np.unique(key.codes))


def _is_parent(margins: Margins, key: Key) -> bool:
    """A nested factor's levels do not match across its parent's, so no line may join them."""
    design = margins.model.design
    shown = {each.factor.column for each in margins.keys if each.factor}
    children = (at for at, factor in design.factors.items() if factor.column in shown)
    above = {design.factors[parent].column for at in children for parent in design.parents(at)}
    return key.factor is not None and key.factor.column in above


def interact(model: Model, first: str, second: str) -> bool:
    """Whether some fixed term reads both of these columns."""
    terms = model.dataset.formula.fixed.terms
    return any({first, second} <= {c for each in term for c in each.columns} for term in terms)


def _panel_columns(layout: Layout, width: float) -> int:
    """How many panels go side by side: with several facets, one for each level of the last."""
    count, room = len(layout.panels), max(int(_PAGE / width), 1)
    if len(layout.facets) > 1:
        last = _levels(layout.facets[-1])
        if count % last == 0 and last <= room:
            return last
    return ceil(count / ceil(count / min(room, 3 if count <= 9 else 4)))


def make_panels(
    layout: Layout, width: float, height: float, x: str, y: str
) -> tuple["Figure", list["Axes"]]:
    """Titled panels of about this size in inches, all on one vertical scale."""
    count, columns = len(layout.panels), _panel_columns(layout, width)
    lines, titles = ceil(count / columns), [_title(layout, rows, width) for rows in layout.panels]
    height += text.height(filter(None, titles), text.SIZE)
    figure = new_figure(columns * width + 0.7, lines * height + 0.3)
    panels: list[Axes] = []
    for at, title in enumerate(titles):
        axes = styled(figure.add_subplot(lines, columns, at + 1, sharey=panels[0] if at else None))
        name_axes(axes, x if at + columns >= count else "", "" if at % columns else y)
        axes.tick_params(labelleft=at % columns == 0)
        heading(axes, title)
        panels.append(axes)
    return figure, panels


def _title(layout: Layout, rows: Ints, width: float) -> str:
    parts = [f"{key.name} = {label(key.at(rows[:1])[0])}" for key in layout.facets]
    columns = int(width * 12.5)
    if len(", ".join(parts)) <= columns:
        return text.wrapped(", ".join(parts), columns)
    return "\n".join(text.wrapped(part, columns) for part in parts)
