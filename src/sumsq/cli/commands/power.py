"""`sumsq power`: power, sample size or the smallest detectable effect."""

from pathlib import Path
from typing import Annotated

import sumsq as sq
from sumsq.cli.declaring import Settings, argument, option
from sumsq.cli.drawing import Drawing
from sumsq.cli.inputs import Input
from sumsq.cli.output import Output
from sumsq.cli.values import given, items, parsed
from sumsq.errors import OptionError, refuse
from sumsq.seam.spec import SETTINGS
from sumsq.words import quoted

_MEANS, _COHEN = "Assumed means", "Cohen's f, with no file"


def power(
    destination: Output,
    drawing: Drawing,
    hints: Annotated[dict[str, object], Settings(("reading", "stacking"))],
    file: Annotated[str | None, argument("FILE", "One assumed mean for each cell.")] = None,
    formula: Annotated[str | None, argument("FORMULA", "Such as 'mean ~ a * b'.")] = None,
    n: Annotated[int | None, option("TOTAL", "The number of subjects.")] = None,
    power: Annotated[float | None, option("P", "The chance of a significant result.")] = None,
    alpha: Annotated[float | None, option("P", "The significance level. Default: 0.05.")] = None,
    sd: Annotated[
        str | None, option("LIST", "The SD in a cell, or one for each within cell.", section=_MEANS)
    ] = None,
    within: Annotated[
        list[str] | None, option("LIST", "The within-subject factors.", section=_MEANS)
    ] = None,
    correlation: Annotated[
        str | None,
        option("R", "Within subjects: a number, or rows such as '1,.5;.5,1'.", section=_MEANS),
    ] = None,
    correction: Annotated[
        str | None, option("NAME", "For sphericity: gg (default), hf or none.", section=_MEANS)
    ] = None,
    labels: Annotated[
        list[str] | None, option("NAME=TEXT", "What sentences call a factor.", section=_MEANS)
    ] = None,
    f: Annotated[float | None, option("SIZE", "The term's f.", section=_COHEN)] = None,
    df: Annotated[int | None, option("N", "The term's df.", section=_COHEN)] = None,
    cells: Annotated[int | None, option("N", "The cells in the design.", section=_COHEN)] = None,
) -> None:
    """Find the power, sample size or detectable effect.

    With a file of assumed means and --sd, give --n or --power, and get the other for each term.
    With --df and --cells, give two of --f, --n and --power, and get the third.

    \b
    Examples:
      sumsq power examples/visits_synthetic.csv "mean ~ arm * week" --sd 6 --power 0.8 \\
        --within week --correlation 0.6
      sumsq power --f 0.25 --df 2 --cells 3 --power 0.8
    """
    options = given(n=n, power=power, alpha=alpha, f=f, df=df, correction=correction)
    options |= given(sd=_numbers("sd", sd), correlation=_numbers("correlation", correlation))
    options |= given(within=items("within", within))
    options |= given(labels=labels and parsed(SETTINGS["labels"], labels))
    if file is None:
        refuse("goes with a file of assumed means.", **hints)
        table, inputs = sq.power(cells=cells, **options), tuple[Path, ...]()
    else:
        if formula is None:
            raise OptionError("A file of assumed means needs a formula, such as 'mean ~ a * b'.")
        refuse("does not go with a file, whose rows are the cells.", cells=cells)
        source = Input(file, hints)
        table, inputs = sq.power(formula, source.data, **options), source.paths
    if drawing.plot:
        drawing.save(table.plot(**drawing.look), inputs)
    destination.write([table], inputs)


def _numbers(name: str, text: str | None) -> object:
    """One number, a list parted by commas, or rows of those parted by semicolons."""
    if text is None:
        return None
    try:
        rows = [list(map(float, row.split(","))) for row in text.split(";")]
    except ValueError:
        raise OptionError(f"--{name} takes numbers, not {quoted(text)}.") from None
    return rows if len(rows) > 1 else rows[0] if len(rows[0]) > 1 else rows[0][0]
