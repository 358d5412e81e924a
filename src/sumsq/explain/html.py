"""A document as HTML: a fragment for a notebook or a report."""

from collections.abc import Iterator
from html import escape

from sumsq.explain.document import Block, Definitions, Document, Equation, phrases
from sumsq.tables.html import as_html as table_html

# Colours are inherited or translucent, so that it suits light and dark pages alike.
_STYLE = """\
.sumsq-explain { max-width: 46em; min-width: 0; line-height: 1.5; overflow-wrap: anywhere; }
.sumsq-explain h3 { margin: .6em 0; font-size: 1.3em; line-height: 1.25; }
.sumsq-explain h4 { margin: 1.6em 0 .5em; padding-bottom: .2em; font-size: 1.1em;
  border-bottom: 1px solid #8886; break-after: avoid; }
.sumsq-explain section > p { margin: .6em 0; }
.sumsq-explain .sumsq-equation { margin: .5em 0; padding: .45em .8em; background: #8881;
  border-left: 3px solid #8888; font: .875em/1.6 ui-monospace, Menlo, Consolas, monospace;
  break-inside: avoid; }
.sumsq-explain .sumsq-equation div { padding-left: 4ch; text-indent: -4ch; white-space: pre-wrap; }
.sumsq-explain .sumsq-equation span { display: inline-block; text-indent: 0; }
@media (max-width: 30em) { .sumsq-explain .sumsq-equation { font-size: .78em; } }
.sumsq-explain dl { margin: .6em 0; }
.sumsq-explain dl dt { float: none; width: auto; margin-top: .45em; font-weight: 600; }
.sumsq-explain dl dd { float: none; width: auto; margin: 0 0 0 1.2em; }
.sumsq-explain .sumsq-table { font-size: .9em; }
.sumsq-explain .sumsq-aside { font-size: .875em; opacity: .8; }"""


def as_html(document: Document) -> str:
    """A `div` that loads nothing. A wide table scrolls within it, and all else wraps."""
    lines = [
        # These two classes keep a notebook from typesetting a label such as $x_1$.
        '<div class="sumsq-explain tex2jax_ignore mathjax_ignore">',
        f"<style>\n{_STYLE}\n</style>",
        f"<h3>{escape(document.title)}</h3>",
    ]
    for section in document.sections:
        body = (line for block in section.blocks for line in _lines(block))
        lines += ["<section>", f"<h4>{escape(section.heading)}</h4>", *body, "</section>"]
    if document.notes:
        notes = (f'<p class="sumsq-aside">{escape(note)}</p>' for note in document.notes)
        lines += ["<section>", "<h4>Notes</h4>", *notes, "</section>"]
    return "\n".join([*lines, "</div>"]) + "\n"


def _unbroken(line: str) -> str:
    return "".join(f"<span>{escape(phrase)}</span>" for phrase in phrases(line))


def _lines(block: Block) -> Iterator[str]:
    match block:
        case str():
            yield f"<p>{escape(block)}</p>"
        case Equation():
            steps = "".join(f"<div>{_unbroken(line)}</div>" for line in block.lines)
            yield f'<div class="sumsq-equation">{steps}</div>'
        case Definitions():
            yield "<dl>"
            yield from (f"<dt>{escape(n)}</dt><dd>{escape(t)}</dd>" for n, t in block.entries)
            yield "</dl>"
        case _:
            yield table_html(block).rstrip()
