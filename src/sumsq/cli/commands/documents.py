"""`sumsq explain` and `sumsq report`: results that are documents, not tables."""

from pathlib import Path
from typing import Annotated

from sumsq.cli.declaring import option
from sumsq.cli.inputs import Input
from sumsq.cli.model import Formula, ModelOptions, Type
from sumsq.cli.streams import show, tell
from sumsq.cli.values import given
from sumsq.saving import write_whole
from sumsq.words import quoted


def explain(
    source: Input,
    formula: Formula,
    model: ModelOptions,
    term: Annotated[str | None, option("NAME", "Work through this term only.")] = None,
    type: Type = None,
) -> None:
    """Work through the regression behind the table.

    \b
    Example:
      sumsq explain examples/gpa.csv "gpa ~ seat"
    """
    show(str(model.fit(formula, source).explain(term, **given(type=type))))


def report(
    source: Input,
    formula: Formula,
    model: ModelOptions,
    output: Annotated[str, option("FILE", "The .html file to write.", "--output", "-o")],
    type: Type = None,
) -> None:
    """Write the whole analysis as one HTML page.

    \b
    Example:
      sumsq report examples/gpa.csv "gpa ~ seat" -o gpa.html
    """
    fit = model.fit(formula, source)

    def write(draft: Path) -> None:
        fit.report(draft, **given(type=type))

    write_whole(output, write, inputs=source.paths)
    tell(f"Wrote {quoted(output)}.")
