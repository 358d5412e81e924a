"""Text on a figure: never markup, and never wider than its place."""

import textwrap
from collections.abc import Iterable
from typing import Any

from sumsq.words import label, printable

SIZE, SMALL, CAPTION = 9.0, 8.0, 7.0
INK, FAINT = "#222222", "#666666"

# A line of text is about this many times as high as its type.
_LEADING = 1.3


def plain(size: float = SIZE, color: str = INK) -> dict[str, Any]:
    """Properties under which dollar signs and backslashes are drawn as they are."""
    return {"fontsize": size, "color": color, "parse_math": False, "usetex": False}


def wrapped(value: object, columns: int, lines: int = 3) -> str:
    """A label on a few lines. A longer one loses its middle, where labels differ least."""
    text = printable(label(value))
    if len(text) <= columns:
        return text
    parts = textwrap.wrap(text, columns)
    if len(parts) > lines:
        parts[lines - 1 :] = ["…" + text[1 - columns :]]
    return "\n".join(parts)


def width(texts: Iterable[str], size: float) -> float:
    """The width in inches of the widest line."""
    from sumsq.plots.figure import line_width

    lines = {line for text in texts for line in text.split("\n") if line}
    return max((line_width(line, size) for line in lines), default=0.0)


def height(texts: Iterable[str], size: float) -> float:
    """The height in inches of the tallest text."""
    return max((text.count("\n") + 1 for text in texts), default=0) * size * _LEADING / 72


def paragraph(sentences: Iterable[str], inches: float, size: float) -> str:
    """Sentences run together in lines no wider than `inches`."""
    text = printable(" ".join(filter(None, sentences)))
    columns = max(int(inches * 72 / size * 2), 10)
    while True:
        filled = textwrap.fill(text, columns)
        excess = width([filled], size) / inches
        if excess <= 1 or columns <= 10:
            return filled
        columns = int(columns / excess)
