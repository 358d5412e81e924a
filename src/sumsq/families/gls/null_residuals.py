"""Drawing the residuals of generalised least squares, with the covariance held at its estimate.

Every value is divided by its row's SD, so the errors have the fitted correlations.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from sumsq.arrays import Floats
from sumsq.design.pieces import Matrix
from sumsq.families.gls.patterns import Patterns
from sumsq.families.likelihood.stacks import scattered
from sumsq.families.linear.null_residuals import design_basis, row_noise
from sumsq.seam.residuals import Sampler
from sumsq.summary.revisit import Rows

if TYPE_CHECKING:
    from sumsq.families.gls.model import GlsModel


def gls_sampler(model: "GlsModel", rows: Rows) -> Sampler:
    """For all of the model's rows, whose weights include their relative precisions."""
    noise, fixed = row_noise(rows), design_basis(model.plain, rows)
    whitener, root, inverse = model.optimum.whitener[:-1, :-1], None, None
    if schedule := model.errors.schedule:
        sds = np.sqrt(model.matrices.diagonal(0, 1, 2))
        correlations = model.matrices / sds[:, None] / sds[:, :, None]
        root = _by_subject(schedule.patterns, rows, correlations, np.linalg.cholesky)
        inverse = _by_subject(schedule.patterns, rows, correlations, np.linalg.inv)

    def draw(draws: int, rng: np.random.Generator) -> Floats:
        errors = noise(draws, rng) if root is None else noise(draws, rng) @ root.T
        scores = fixed.coordinates(errors if inverse is None else errors @ inverse)
        return errors - fixed.combined(scores @ whitener @ whitener.T)

    return draw


def _by_subject(
    patterns: Patterns, rows: Rows, matrices: Floats, change: Callable[[Floats], Any]
) -> Matrix:
    """The matrix over the rows that has `change` of each subject's own block."""
    position, blocks = rows.cell.argsort(), []
    subjects = np.split(patterns.rows, patterns.counts.cumsum()[:-1])
    for level, seen, cells in zip(patterns.level, patterns.seen, subjects, strict=True):
        blocks.append((position[cells[:, seen]], change(matrices[level][np.ix_(seen, seen)])))
    return scattered(blocks, len(rows), sparse=True)
