"""A table as HTML: a fragment for a notebook or a report, or a page of its own."""

from html import escape

from sumsq.tables.display import Display
from sumsq.words import printable

# Colours are inherited, so that the table suits light and dark notebooks alike.
_STYLE = """\
.sumsq-table { margin: 1em 0; }
.sumsq-table .sumsq-title { margin: 0 0 .5em; font-weight: 600; }
.sumsq-table .sumsq-scroll { overflow-x: auto; }
.sumsq-table table { margin: 0; border-collapse: collapse; font-variant-numeric: tabular-nums;
  border-top: 2px solid; border-bottom: 2px solid; }
.sumsq-table table th, .sumsq-table table td { padding: .3em .7em; text-align: right;
  white-space: nowrap; }
.sumsq-table table .sumsq-label { text-align: left; }
.sumsq-table thead { border-bottom: 1px solid; }
.sumsq-table tbody + tbody { border-top: 1px solid #8886; }
.sumsq-table .sumsq-note { max-width: 48em; margin: .4em 0 0; font-size: .875em; opacity: .8; }
.sumsq-table p { overflow-wrap: anywhere; }"""


def as_html(table: Display, *, style: bool = True) -> str:
    """A `div` that holds the title, the table and the notes, and loads nothing."""
    title = escape(table.title)
    lines = [
        # These two classes keep a notebook from typesetting a label such as $x_1$.
        '<div class="sumsq-table tex2jax_ignore mathjax_ignore">',
        *([f"<style>\n{_STYLE}\n</style>"] if style else []),
        f'<p class="sumsq-title">{title}</p>',
        f'<div class="sumsq-scroll"><table aria-label="{title}">',
        *_grid(table),
        "</table></div>",
        *(f'<p class="sumsq-note">{escape(note)}</p>' for note in table.notes),
        "</div>",
    ]
    return "\n".join(lines) + "\n"


def page(title: str, body: str, *, width: str = "none") -> str:
    """A complete document around fragments that carry their own style."""
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f'<title>{escape(printable(title))}</title>\n<link rel="icon" href="data:,">\n'
        f"<style>body {{ max-width: {width}; margin: 1em auto; padding: 0 1em; "
        "font-family: system-ui, sans-serif; }</style>\n"
        f"</head>\n<body>\n{body}</body>\n</html>\n"
    )


def _grid(table: Display) -> list[str]:
    headers, columns = [], []
    for column in table.columns:
        kind = "" if column.numeric else ' class="sumsq-label"'
        headers.append(f'<th scope="col"{kind}>{escape(column.header)}</th>')
        columns.append([f"<td{kind}>{escape(cell)}</td>" for cell in column.cells])
    lines = [f"<thead><tr>{''.join(headers)}</tr></thead>", "<tbody>"]
    for position, cells in enumerate(zip(*columns, strict=True)):
        if position in table.breaks:
            lines.append("</tbody><tbody>")
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return [*lines, "</tbody>"]
