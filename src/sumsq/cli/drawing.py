"""The options of a figure, for every command that draws one."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from sumsq.cli.declaring import option
from sumsq.cli.streams import tell
from sumsq.cli.values import given
from sumsq.document.blocks import PRINT_DPI
from sumsq.errors import refuse
from sumsq.saving import require_suffix, write_whole

if TYPE_CHECKING:
    from sumsq.plots.figure import CaptionedFigure

_SUFFIXES = (".png", ".svg", ".pdf")
_figure = partial(option, section="The figure")


@dataclass(frozen=True)
class Drawing:
    """The file to draw in, if any, and how the figure looks."""

    plot: Annotated[str | None, _figure("FILE", "Draw the result in a .png, .svg or .pdf.")] = None
    width: Annotated[str | None, _figure("LENGTH", "Its printed width: 85mm or 3.5in.")] = None
    no_caption: Annotated[
        bool, _figure(None, "Put the caption on standard error, not in the file.")
    ] = False

    def __post_init__(self) -> None:
        if self.plot is None:
            refuse("goes with --plot.", **vars(self))
        else:
            require_suffix("--plot", self.plot, _SUFFIXES)

    @property
    def look(self) -> dict[str, Any]:
        """The keywords that every `plot` takes."""
        return given(width=self.width, caption=False if self.no_caption else None)

    def save(self, figure: "CaptionedFigure", inputs: tuple[Path, ...]) -> None:
        """Write the figure in the format of its suffix, but never over one of the `inputs`."""
        write_whole(
            str(self.plot), lambda draft: figure.savefig(draft, dpi=PRINT_DPI), inputs=inputs
        )
        if self.no_caption:
            tell(figure.caption)


@dataclass(frozen=True)
class DrawingOfMeans(Drawing):
    """For the commands whose figure may be one of means."""

    style: Annotated[
        str | None, _figure("NAME", "For means: points (default), bars, box, violin or ranks.")
    ] = None
    error: Annotated[str | None, _figure("NAME", "For means: ci (default), sem or sd.")] = None
    mark: Annotated[str | None, _figure("NAME", "For means: letters, brackets or stars.")] = None
    no_points: Annotated[bool, _figure(None, "For means: leave out the observations.")] = False

    @property
    def of_means(self) -> dict[str, Any]:
        """The keywords that only a figure of means takes."""
        points = False if self.no_points else None
        return given(style=self.style, error=self.error, mark=self.mark, points=points)

    def refuse_means(self, reason: str) -> None:
        refuse(reason, style=self.style, error=self.error, mark=self.mark, no_points=self.no_points)
