"""Drawing a mixed model's residuals about its fitted values, with the variance ratios held fixed.

In the terms of `system.py` the residuals of y are V⁻¹(y - Xβ), and y is Z Λ u plus noise.
"""

from collections.abc import Sequence

import numpy as np

from sumsq.arrays import Floats
from sumsq.design.pieces import Matrix
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.families.linear.null_residuals import by_groups, design_basis, row_noise
from sumsq.families.mixed.effects import conditional_covariance
from sumsq.families.mixed.groups import Grouping, effect_places
from sumsq.families.mixed.system import Factored, by_group, inner
from sumsq.seam.residuals import Sampler
from sumsq.summary.revisit import Rows


def mixed_sampler(plain: LeastSquares, at: Factored, rows: Rows) -> Sampler:
    """For the system `at` its optimum. `plain` is the fit without random effects."""
    groupings, noise, fixed = at.system.groupings, row_noise(rows), design_basis(plain, rows)
    basis = rows.basis(plain.dataset) * rows.root_weights
    first, *later = z = [_random_columns(each, rows, basis) for each in groupings]
    first_gain = conditional_covariance(at.roots[0], at.sds[0], inner(at.r, at.r).T)
    whitener = at.whitener[:-1, :-1]

    def past_first(values: Floats) -> Floats:
        return np.asarray(values - (first @ by_group(first_gain, (values @ first).T)).T)

    def weighted(values: Floats) -> Floats:
        """V⁻¹ times each draw."""
        values = past_first(values)
        if not later:
            return values
        effects = np.hstack([values @ each for each in later]) @ at.gain
        parts = zip(at.system.places, later, strict=True)
        return values - past_first(_total([effects[:, place] @ each.T for place, each in parts]))

    def draw(draws: int, rng: np.random.Generator) -> Floats:
        effects = [
            rng.standard_normal((draws, len(grouping), grouping.width)) @ root.T
            for grouping, root in zip(groupings, at.roots, strict=True)
        ]
        random = [u.reshape(draws, -1) @ each.T for u, each in zip(effects, z, strict=True)]
        left = weighted(noise(draws, rng) + _total(random))
        return left - weighted(fixed.combined(fixed.coordinates(left) @ whitener @ whitener.T))

    return draw


def _random_columns(grouping: Grouping, rows: Rows, basis: Floats) -> Matrix:
    """The grouping's part of Z."""
    width = grouping.width
    places = effect_places(grouping.levels.of[rows.cell], width)
    return by_groups(places, grouping.columns(rows.cell, basis), len(grouping) * width)


def _total(parts: Sequence[Floats]) -> Floats:
    return np.asarray(sum(parts))
