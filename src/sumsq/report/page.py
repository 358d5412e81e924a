"""The order of the page, and its writing."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from sumsq.design.coding import Coding
from sumsq.errors import OptionError
from sumsq.explain import explain
from sumsq.models.estimates import Model
from sumsq.report import figures, results
from sumsq.report.analysis import Analysis, analyse
from sumsq.report.assumptions import assumptions
from sumsq.report.blocks import Block, Code, Fold, Html, Missing, Paragraph, Passage, attempt
from sumsq.report.call import file_pattern, fitting_call
from sumsq.report.design import design
from sumsq.report.findings import findings
from sumsq.report.methods import methods_paragraph
from sumsq.saving import write_whole
from sumsq.version import __version__
from sumsq.words import printable, quoted

_CUT_FOLDER = r"\.\.\.[^<]{0,99}[/\\]"


def write_report(
    model: Model,
    coding: Coding,
    options: Mapping[str, Any],
    inputs: tuple[Path, ...],
    path: str | os.PathLike[str],
    type: int,
) -> Path:
    """Write the page and give its path. `options` are the fitting call's non-default keywords."""
    _require_html(path)
    page = _render(analyse(model, coding, options, inputs, type))
    write_whole(path, _without_folders(page, inputs), inputs=inputs)
    return Path(os.path.expanduser(path))  # noqa: PTH111 (Path's raises on `~nobody`)


def _require_html(path: object) -> None:
    if not isinstance(path, str | os.PathLike):
        raise OptionError(f"path must name a file, such as 'report.html', not {path!r}.")
    if Path(path).suffix.lower() not in (".html", ".htm"):
        raise OptionError(
            f"A report is a web page, so it cannot be called {quoted(Path(path).name)}. End the "
            "name with .html. For a PDF, print the page from a browser."
        )


def _render(analysis: Analysis) -> str:
    sections = {
        "Findings": [*findings(analysis), *figures.overview(analysis)],
        "Design and data": design(analysis),
        "Tests": results.tests(analysis),
        "Follow-ups": results.follow_ups(analysis),
        "Assumptions": assumptions(analysis),
        "Explanation": _explanation(analysis),
        "Methods": [Passage([methods_paragraph(analysis)])],
        "Reproducing it": _reproduction(analysis),
    }
    source = f" in {file_pattern(analysis.inputs)}" if analysis.inputs else ""
    return _template().render(
        title=f"{analysis.response}: {analysis.name}",
        formula=analysis.formula,
        data=f"{analysis.size}{source}",
        sections={title: list(blocks) for title, blocks in sections.items()},
        version=__version__,
    )


def _explanation(analysis: Analysis) -> Iterator[Block]:
    model, coding, type = analysis.model, analysis.coding, analysis.type
    worked = attempt("The explanation", explain, model, coding, None, type, analysis.inputs)
    if isinstance(worked, Missing):
        yield worked
    else:
        blocks: list[Block] = [Html(worked.to_html()), *figures.teaching(analysis)]
        yield Fold("The regression behind the table, worked with these data", blocks)


def _reproduction(analysis: Analysis) -> Iterator[Block]:
    place = ", from the folder that holds the data" if analysis.inputs else ""
    yield Paragraph(f"Run this with sumsq {__version__}{place}.")
    yield Code(fitting_call(analysis))


def _without_folders(page: str, inputs: Sequence[Path]) -> str:
    """A reason may quote the path of a file that has gone, which is not for the page's readers."""
    for path in inputs:
        # A message may keep only the end of a long path.
        folder = f"{_as_escaped(str(path).removesuffix(path.name))}|{_CUT_FOLDER}"
        page = re.sub(f"(?:{folder})(?={_as_escaped(path.name)})", "", page)
    return page


def _as_escaped(text: str) -> str:
    """A pattern for `text` in HTML, whichever entities were used for its special characters."""
    return "".join(r"&#?\w+;" if each in "&<>'\"" else re.escape(each) for each in text)


@cache
def _template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("sumsq.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": printable, "kind": lambda block: type(block).__name__}
    return environment.get_template("page.html")
