"""What ordinary least squares leaves, which is all that the variances are fitted to.

X is made orthonormal, and y is the residual over its SD. So no offset or unit of the data reaches
the optimiser.
"""

from dataclasses import dataclass

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.design.solve import sufficient_rows
from sumsq.design.working import Design, make_design
from sumsq.errors import ModelError
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.summary.dataset import Dataset


@dataclass(frozen=True, eq=False)
class ResidualRows:
    """The summary's sufficient rows: their `cells`, `basis` and `response`."""

    plain: LeastSquares
    cells: Ints
    basis: Floats
    response: Floats

    @property
    def width(self) -> int:
        return self.plain.rank + 1

    def w(self, rows: Ints | slice) -> Floats:
        """The columns of [X y], as rows, for some of the rows."""
        plain = self.plain
        columns = plain.design.encode_cells(self.cells[rows], self.basis[:, rows])
        w = np.empty((self.width, columns.shape[1]))
        np.matmul(plain.whitener.T, columns, out=w[:-1])
        w[-1] = (self.response[0, rows] - plain.slopes @ columns) / plain.estimates.variance**0.5
        return w


def fixed_design(dataset: Dataset) -> Design:
    """The formula's fixed terms, of which there must be some."""
    design = make_design(dataset, dataset.formula.fixed)
    if design.width == 0:
        raise ModelError("This model needs a fixed part. Keep the intercept, as in y ~ 1.")
    return design


def residual_rows(plain: LeastSquares) -> ResidualRows:
    """What this fit leaves, which must be something."""
    if not plain.ss_error:
        raise ModelError(
            f"{plain.dataset.response} is constant, or the fixed terms fit it exactly, so no "
            "variance is left to model."
        )
    centred = plain.design.layout.constant
    return ResidualRows(plain, *sufficient_rows(plain.dataset, centred=centred))
