"""Figures as files."""

from pathlib import Path
from typing import TYPE_CHECKING

from sumsq.errors import OptionError
from sumsq.saving import write_whole
from sumsq.words import listing, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SUFFIXES = (".png", ".svg", ".pdf")
_PRINT_DPI = 300


def require_figure_name(path: str | None) -> None:
    """Refuse a name that gives no format, before any work is done."""
    if path is not None and Path(path).suffix.lower() not in _SUFFIXES:
        raise OptionError(
            f"--plot names the file to draw in, and {quoted(path)} does not end with "
            f"{listing(_SUFFIXES, last='or')}."
        )


def save_figure(figure: "Figure", path: str, inputs: tuple[Path, ...]) -> None:
    """Write the figure in the format of its suffix."""
    write_whole(path, lambda draft: figure.savefig(draft, dpi=_PRINT_DPI), inputs=inputs)
