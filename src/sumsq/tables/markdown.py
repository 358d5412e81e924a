"""A table as GitHub-flavoured Markdown."""

import re
from dataclasses import replace

from sumsq.tables.display import Display, Shown
from sumsq.tables.text import padded, width

_MARKUP = re.compile(r"[\\`*_\[\]|$~^]")
# What would open a heading, a list or a rule at the start of a paragraph.
_BLOCK_MARK = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[-+#=]))")


def as_markdown(table: Display) -> str:
    """The title in bold, a pipe table, and a paragraph for each note."""
    title = escape(table.title.strip())
    notes = map(paragraph, table.notes)
    rows = zip(*map(_lines, table.columns), strict=True)
    grid = "\n".join(f"| {' | '.join(cells)} |" for cells in rows)
    return "\n\n".join(filter(None, [title and f"**{title}**", grid, *notes])) + "\n"


def _lines(column: Shown) -> list[str]:
    cells = column.cells if column.numeric else [escape(cell) for cell in column.cells]
    header, *body = padded(replace(column, header=escape(column.header), cells=cells), least=3)
    dashes = "-" * (width(header) - 1)
    return [header, f"{dashes}:" if column.numeric else f":{dashes}", *body]


def paragraph(text: str) -> str:
    """`text` escaped to stand at the start of a line."""
    return _BLOCK_MARK.sub(r"\1\\", escape(text.strip()))


def escape(text: str) -> str:
    # Older dialects ignore a backslash before the characters of HTML.
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _MARKUP.sub(r"\\\g<0>", text)
