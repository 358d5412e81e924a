"""Drawing a mixed model's residuals about its fitted values, with the variance ratios held fixed.

In the terms of `system.py` the residuals of y are V⁻¹(y - Xβ), and y is Z Λ u plus noise.
"""

import numpy as np

from sumsq.arrays import Floats
from sumsq.families.likelihood.stacks import flat
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.families.linear.null_residuals import by_groups, design_basis, row_noise
from sumsq.families.mixed.crossproducts import random_columns
from sumsq.families.mixed.effects import conditional_covariance
from sumsq.families.mixed.system import Factored, by_group, inner
from sumsq.seam.residuals import Sampler
from sumsq.summary.revisit import Rows


def mixed_sampler(plain: LeastSquares, at: Factored, rows: Rows) -> Sampler:
    """For the system `at` its optimum. `plain` is the fit without random effects."""
    groupings, noise, fixed = at.system.groupings, row_noise(rows), design_basis(plain, rows)
    basis = rows.basis(plain.dataset) * rows.root_weights
    both = (random_columns(each, rows.cell, basis) for each in (groupings[:1], groupings[1:]))
    first, later = (by_groups(places, values, size) for values, places, size in both)
    first_gain = conditional_covariance(at.roots[0], at.sds[0], inner(at.r, at.r).T)
    whitener = at.whitener[:-1, :-1]

    def past_first(values: Floats) -> Floats:
        return np.asarray(values - (first @ by_group(first_gain, (values @ first).T)).T)

    def weighted(values: Floats) -> Floats:
        """V⁻¹ times each draw."""
        values = past_first(values)
        if at.system.places:
            values -= past_first(values @ later @ at.gain @ later.T)
        return values

    def draw(draws: int, rng: np.random.Generator) -> Floats:
        effects = [
            flat(rng.standard_normal((draws, len(grouping), grouping.width)) @ root.T)
            for grouping, root in zip(groupings, at.roots, strict=True)
        ]
        values = noise(draws, rng) + effects[0] @ first.T
        left = weighted(values + np.hstack(effects[1:]) @ later.T if effects[1:] else values)
        return left - weighted(fixed.combined(fixed.coordinates(left) @ whitener @ whitener.T))

    return draw
