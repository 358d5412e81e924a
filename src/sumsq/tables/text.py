"""The terminal table: plain text in aligned columns."""

import textwrap
import unicodedata
from collections.abc import Sequence

from sumsq.tables.display import Display, Shown

_GUTTER = "  "
_NOTE_WIDTHS = (72, 100)


def as_text(table: Display, findings: Sequence[str] = ()) -> str:
    """The title, the grid, the lines of `findings`, and the notes."""
    columns = [padded(column) for column in _upright(table.columns)]
    span = width(_GUTTER.join(column[0] for column in columns))
    blocks = [
        [table.title],
        _grid(columns, table.breaks, span),
        findings,
        _notes(table.notes, span),
    ]
    return "\n\n".join("\n".join(block) for block in blocks if any(block))


def wrapped(text: str, columns: int, indent: int = 0, hanging: int = 0) -> str:
    """Lines that break only at spaces, so that no label or number is cut."""
    return textwrap.fill(
        text,
        columns,
        initial_indent=" " * indent,
        subsequent_indent=" " * (indent + hanging),
        break_long_words=False,
        break_on_hyphens=False,
    )


def width(text: str) -> int:
    """The terminal cells that `text` fills."""
    return len(text) if text.isascii() else sum(map(_character_width, text))


def padded(column: Shown, least: int = 0) -> list[str]:
    """The header and then the cells, all of one width."""
    cells = [column.header, *column.cells]
    widths = list(map(width, cells))
    full = max(least, *widths)
    pairs = zip(cells, widths, strict=True)
    if column.numeric:
        return [" " * (full - used) + cell for cell, used in pairs]
    return [cell + " " * (full - used) for cell, used in pairs]


def _character_width(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1


def _upright(columns: Sequence[Shown]) -> Sequence[Shown]:
    """A single long row of statistics is turned into a list, which fits any terminal."""
    if len(columns) <= 10 or not all(len(shown.cells) == 1 and shown.numeric for shown in columns):
        return columns
    return [
        Shown("statistic", [column.header for column in columns], numeric=False),
        Shown("value", [column.cells[0] for column in columns], numeric=True),
    ]


def _grid(columns: Sequence[Sequence[str]], breaks: frozenset[int], span: int) -> list[str]:
    if not columns:
        return []
    header, *rows = (_GUTTER.join(cells).rstrip() for cells in zip(*columns, strict=True))
    body = ["\n" + row if position in breaks else row for position, row in enumerate(rows)]
    return [header, "-" * span, *(body or ["(no rows)"])]


def _notes(notes: Sequence[str], span: int) -> list[str]:
    narrowest, widest = _NOTE_WIDTHS
    return [wrapped(note, min(max(span, narrowest), widest), hanging=2) for note in notes]
