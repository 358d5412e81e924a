"""The only module that imports matplotlib when it is loaded."""

from io import BytesIO

from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path


class NotebookFigure(Figure):
    """A Figure that a notebook can show although pyplot has never heard of it."""

    def _repr_png_(self) -> tuple[bytes, dict[str, int]]:
        image = BytesIO()
        self.savefig(image, format="png", dpi=200)
        return image.getvalue(), {"width": round(self.get_figwidth() * 100)}


def line_width(line: str, size: float) -> float:
    """The width in inches of one line of plain text, `size` points high."""
    font = FontProperties(size=size)
    return text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] / 72
