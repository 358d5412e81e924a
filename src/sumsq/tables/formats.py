"""The file formats of a table, chosen by suffix."""

import json
import math
import os
import sys
from collections.abc import Callable, Collection
from pathlib import Path

from sumsq.errors import OptionError
from sumsq.saving import write_whole
from sumsq.tables.apa import findings
from sumsq.tables.content import Content
from sumsq.tables.display import display
from sumsq.tables.text import as_text
from sumsq.words import label, listing, printable, quoted

# The writers below import on first use, so that printing a table never waits for them.


def text(content: Content, *, abridge: bool = False) -> str:
    return as_text(display(content, abridge=abridge), findings(content))


def markdown(content: Content) -> str:
    from sumsq.tables.markdown import as_markdown

    return as_markdown(display(content))


def latex(content: Content) -> str:
    from sumsq.tables.latex import as_latex

    return as_latex(display(content))


def html(content: Content, *, abridge: bool = False) -> str:
    from sumsq.tables.html import as_html

    return as_html(display(content, abridge=abridge))


def delimited(content: Content, separator: str = ",") -> str:
    from sumsq.tables.frames import as_delimited

    return as_delimited(content, separator)


def json_text(content: Content) -> str:
    rows = [{name: _finite(value) for name, value in row.items()} for row in content.rows()]
    document = {"title": content.title, "rows": rows, "notes": content.notes}
    return json.dumps(document, allow_nan=False, default=label) + "\n"


def _finite(value: object) -> object:
    if isinstance(value, float) and math.isinf(value):
        return "Infinity" if value > 0 else "-Infinity"
    return value


def _page(content: Content) -> str:
    from sumsq.tables.html import page

    return page(content.title, html(content))


def _workbook(content: Content) -> bytes:
    from sumsq.tables.workbook import as_workbook

    return as_workbook(content)


def _parquet(content: Content) -> bytes:
    from sumsq.tables.frames import as_parquet

    return as_parquet(content)


_BY_SUFFIX: dict[str, Callable[[Content], str | bytes]] = {
    ".txt": lambda content: text(content) + "\n",
    ".csv": delimited,
    ".tsv": lambda content: delimited(content, "\t"),
    ".json": json_text,
    ".md": markdown,
    ".tex": latex,
    ".html": _page,
    ".xlsx": _workbook,
    ".parquet": _parquet,
}


def known_suffix(
    path: str | os.PathLike[str], suffixes: Collection[str], otherwise: str = ""
) -> str:
    """The suffix of `path`, which must be among `suffixes`. `otherwise` is a further remedy."""
    suffix = Path(path).suffix.lower()
    if suffix not in suffixes:
        remedies = [listing(suffixes, most=len(suffixes), last="or"), otherwise]
        raise OptionError(
            f"Cannot tell what format to save {quoted(Path(path).name)} in. "
            f"End the name with {', or '.join(filter(None, remedies))}."
        )
    return suffix


def save(content: Content, path: str | os.PathLike[str], inputs: tuple[Path, ...]) -> None:
    suffix = known_suffix(path, _BY_SUFFIX)
    write_whole(path, _BY_SUFFIX[suffix](content), inputs=inputs)
    if suffix in (".csv", ".tsv"):
        for note in content.notes:
            print(printable(note), file=sys.stderr)
