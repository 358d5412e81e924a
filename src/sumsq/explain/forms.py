"""A document as terminal text, Markdown, LaTeX and JSON."""

import json
import re
from collections.abc import Iterator

from sumsq.explain.document import Block, Definitions, Document, Equation, phrases
from sumsq.tables import Table, latex, markdown
from sumsq.tables.markdown import paragraph
from sumsq.tables.text import as_text as table_text
from sumsq.tables.text import width, wrapped

_WIDTH = 80
_RELATION = re.compile(" ([=<>−]) ")


def as_text(document: Document) -> str:
    """Plain text, wrapped for a terminal."""
    parts = [_underlined(document.title, "=")]
    for section in document.sections:
        parts += [_underlined(section.heading, "-"), *map(_text, section.blocks)]
    if document.notes:
        notes = (wrapped(note, _WIDTH, hanging=2) for note in document.notes)
        parts += [_underlined("Notes", "-"), "\n".join(notes)]
    return "\n\n".join(parts)


def _underlined(heading: str, mark: str) -> str:
    return f"{wrapped(heading, _WIDTH)}\n{mark * min(width(heading), _WIDTH)}"


def _prose(text: str, indent: int = 0) -> str:
    """Wrapped text that keeps 'r = 0.3' on one line, glued by a character that no document has."""
    glued = _RELATION.sub(lambda found: f"\0{found[1]}\0", text)
    return wrapped(glued, _WIDTH, indent).replace("\0", " ")


def _formula(line: str) -> str:
    """A line of an equation, wrapped between its phrases where they are short enough."""
    glued = (
        each if len(each) > _WIDTH - 10 else each[:-1].replace(" ", "\0") + each[-1:]
        for each in phrases(line)
    )
    return wrapped("".join(glued), _WIDTH, 4, 6).replace("\0", " ")


def _text(block: Block) -> str:
    match block:
        case str():
            return _prose(block)
        case Equation():
            return "\n".join(map(_formula, block.lines))
        case Definitions():
            return "\n".join(f"{wrapped(n, _WIDTH, 2)}\n{_prose(t, 6)}" for n, t in block.entries)
        case _:
            return table_text(block)


def as_markdown(document: Document) -> str:
    """GitHub-flavoured Markdown."""
    parts = [f"# {paragraph(document.title)}"]
    for section in document.sections:
        parts += [f"## {paragraph(section.heading)}", *map(_markdown, section.blocks)]
    if document.notes:
        parts += ["## Notes", *map(_markdown, document.notes)]
    return "\n\n".join(parts) + "\n"


def _markdown(block: Block) -> str:
    match block:
        case str():
            return paragraph(block)
        case Equation():
            return "  \n".join(f"> {paragraph(line)}" for line in block.lines)
        case Definitions():
            return "\n".join(f"- **{paragraph(n)}**: {paragraph(t)}" for n, t in block.entries)
        case _:
            return markdown.as_markdown(block).rstrip()


def as_latex(document: Document) -> str:
    """An unnumbered section that needs only the booktabs package."""
    parts = [rf"\section*{{{latex.escape(document.title)}}}"]
    for section in document.sections:
        parts += [rf"\subsection*{{{latex.escape(section.heading)}}}"]
        parts += ["\n".join(_latex(block)) for block in section.blocks]
    if document.notes:
        parts += [r"\subsection*{Notes}", *map(latex.escape, document.notes)]
    return "\n\n".join(parts) + "\n"


def _latex(block: Block) -> Iterator[str]:
    escape = latex.escape
    match block:
        case str():
            yield escape(block)
        case Equation():
            yield r"\begin{quote}\raggedright"
            yield " \\\\\n\\quad ".join(escape(line.strip()) for line in block.lines)
            yield r"\end{quote}"
        case Definitions():
            yield r"\begin{itemize}"
            yield from (rf"\item \textbf{{{escape(n)}}}: {escape(t)}" for n, t in block.entries)
            yield r"\end{itemize}"
        case _:
            # A float could drift away from the sentence that introduces it.
            yield rf"\begin{{center}}\small {escape(block.title)}\par\nopagebreak\smallskip"
            yield from latex.tabular(block)
            yield r"\end{center}"


def as_json(document: Document, steps: Table) -> str:
    """The shape of a table's JSON, with `steps` as the rows and the text under `sections`."""
    sections = [
        {"heading": section.heading, "blocks": list(map(_record, section.blocks))}
        for section in document.sections
    ]
    rows = json.loads(steps.to_json())["rows"]
    whole = {"title": document.title, "rows": rows, "notes": document.notes, "sections": sections}
    return json.dumps(whole) + "\n"


def _record(block: Block) -> dict[str, object]:
    match block:
        case str():
            return {"kind": "paragraph", "text": block}
        case Equation():
            return {"kind": "equation", "text": " = ".join(block.sides)}
        case Definitions():
            entries = [{"name": name, "text": text} for name, text in block.entries]
            return {"kind": "definitions", "entries": entries}
        case _:
            return {
                "kind": "table",
                "title": block.title,
                "headers": [column.header for column in block.columns],
                "rows": list(zip(*(column.cells for column in block.columns), strict=True)),
            }
