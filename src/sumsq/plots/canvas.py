"""The look that all figures share. It is set on each artist, so no global setting is touched."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sumsq.plots import text
from sumsq.plots.text import CAPTION, FAINT, INK, SIZE, SMALL, plain, wrapped

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Style:
    """A series differs from the others in all three, so that it survives greyscale."""

    color: str
    marker: str
    dashes: Any


# The colours are Okabe and Ito's, with grey for their yellow, which is lost on white.
STYLES = (
    Style("#0072B2", "o", "solid"),
    Style("#D55E00", "s", (0, (4, 1.5))),
    Style("#009E73", "^", (0, (1, 1.2))),
    Style("#CC79A7", "D", (0, (5, 1.5, 1, 1.5))),
    Style("#000000", "v", (0, (8, 2))),
    Style("#E69F00", "P", (0, (4, 1.2, 1, 1.2, 1, 1.2))),
    Style("#56B4E9", "X", (0, (2, 2))),
    Style("#777777", "<", (0, (1, 3))),
)
BLUE, RED = STYLES[0].color, STYLES[1].color
HATCHED: dict[str, Any] = {"facecolor": "#F6DCC7", "edgecolor": RED, "hatch": "////", "lw": 0}
GUIDE: dict[str, Any] = {"color": FAINT, "linewidth": 0.8, "linestyle": (0, (4, 3)), "zorder": 1}


def new_figure(width: float, height: float) -> "Figure":
    """An empty figure of this size in inches. Its legend and caption will add to that."""
    from sumsq.plots.figure import NotebookFigure

    figure = NotebookFigure((width, height), dpi=150, facecolor="white")
    figure.set_layout_engine("constrained", w_pad=0.07, h_pad=0.06)
    return figure


def styled(axes: "Axes") -> "Axes":
    """Two thin spines, and ticks that give whole values rather than offsets from one."""
    axes.set_facecolor("white")
    axes.grid(visible=False)
    for side, spine in axes.spines.items():
        spine.set(visible=side in ("left", "bottom"), color=INK, linewidth=0.7)
    axes.tick_params(labelsize=SMALL, colors=INK, width=0.7, length=3)
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(steps=[1, 2, 5, 10])
    for axis in (axes.xaxis, axes.yaxis):
        axis.get_offset_text().set(fontsize=SMALL, color=INK)
    return axes


def name_axes(axes: "Axes", x: str = "", y: str = "", columns: int = 36) -> None:
    """Label the axes."""
    axes.set_xlabel(wrapped(x, columns), **plain())
    axes.set_ylabel(wrapped(y, columns), **plain())


def heading(axes: "Axes", title: str) -> None:
    """A panel's title."""
    axes.set_title(title, loc="left", **plain())


def add_legend(figure: "Figure", title: str, handles: Sequence[Any], names: Sequence[Any]) -> None:
    """A legend to the right of the panels, for which the figure grows."""
    title, names = wrapped(title, 22), [wrapped(name, 20) for name in names]
    # The names go in afterwards, since matplotlib hides one that starts with an underscore.
    legend = figure.legend(
        handles,
        ["-"] * len(names),
        handlelength=3,
        loc="outside right upper",
        frameon=False,
        fontsize=SMALL,
    )
    legend.set_alignment("left")
    legend.set_title(title)
    legend.get_title().set(**plain())
    for entry, name in zip(legend.get_texts(), names, strict=True):
        entry.set(text=name, **plain(SMALL))
    wide = max(text.width([title], SIZE), text.width(names, SMALL) + 0.45)
    tall = sum(text.height([each], SIZE) + 0.05 for each in (title, *names))
    figure.set_size_inches(figure.get_figwidth() + wide + 0.2, max(figure.get_figheight(), tall))


def captioned(figure: "Figure", sentences: Iterable[str]) -> "Figure":
    """The figure, grown to hold these sentences beneath it. `get_supxlabel` reads them back."""
    margin, width = 0.1, figure.get_figwidth()
    # Fitting small type to the pixels of a coarse image widens it by up to a tenth.
    caption = text.paragraph(sentences, (width - margin) / 1.1, CAPTION)
    figure.supxlabel(caption, x=margin / width, ha="left", **plain(CAPTION, "#444444"))
    figure.set_figheight(figure.get_figheight() + text.height([caption], CAPTION))
    return figure


def take_caption(figure: "Figure") -> str:
    """Undo `captioned`, and give the caption as one line."""
    caption = figure.get_supxlabel()
    figure.supxlabel("").set_in_layout(False)
    figure.set_figheight(figure.get_figheight() - text.height([caption], CAPTION))
    # A line that broke after a hyphen lost no space.
    return re.sub(r"(?<=\w-)\n", "", caption).replace("\n", " ")
