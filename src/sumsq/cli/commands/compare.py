"""`sumsq compare`: nested models, tested against each other."""

from typing import Annotated

import sumsq as sq
from sumsq.cli.declaring import argument, option
from sumsq.cli.inputs import Input
from sumsq.cli.model import ModelOptions
from sumsq.cli.output import Output
from sumsq.errors import refuse


def compare(
    source: Input,
    formulas: Annotated[list[str], argument("FORMULAS", "Two or more, each in quotes.")],
    model: ModelOptions,
    destination: Output,
    common_rows: Annotated[
        bool, option(None, "Fit each model to the rows that have every model's values.")
    ] = False,
) -> None:
    """Test nested models against each other.

    Added fixed terms get an F test, and added random terms a likelihood-ratio test.

    \b
    Example:
      sumsq compare examples/heights.csv "student ~ 1" "student ~ mother"
    """
    refuse("keeps one model. Give it to `sumsq fit`.", save=model.save)
    fits = [model.fit(formula, source, formulas) for formula in formulas]
    destination.write([sq.compare(*fits, common_rows=common_rows)], source.paths)
