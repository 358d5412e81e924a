"""`sumsq power`: power, sample size or the smallest detectable effect."""

from typing import Annotated

import sumsq as sq
from sumsq.cli.declaring import option
from sumsq.cli.output import Output
from sumsq.cli.values import given


def power(
    destination: Output,
    df: Annotated[int, option("N", "The term's degrees of freedom.")],
    cells: Annotated[int, option("N", "The number of cells in the design.")],
    f: Annotated[float | None, option("SIZE", "Cohen's f for the term.", "--f")] = None,
    n: Annotated[int | None, option("TOTAL", "The number of observations.", "--n")] = None,
    power: Annotated[float | None, option("P", "The chance of a significant result.")] = None,
    alpha: Annotated[float | None, option("P", "The significance level. Default: 0.05.")] = None,
) -> None:
    """Find the power, sample size or detectable effect.

    Give two of --f, --n and --power for a term of a balanced design, and get the third.

    \b
    Example:
      sumsq power --f 0.25 --df 2 --cells 3 --power 0.8
    """
    destination.write([sq.power(df=df, cells=cells, **given(f=f, n=n, power=power, alpha=alpha))])
