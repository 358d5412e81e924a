"""The predicted random effects, and the error of predictions that include them."""

from collections.abc import Sequence

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.design.pieces import Matrix, assemble
from sumsq.families.likelihood.stacks import block_diagonal
from sumsq.families.mixed.derivatives import MixedDerivatives
from sumsq.families.mixed.groups import effect_places
from sumsq.families.mixed.system import Factored, factorise_at


def spherical_modes(at: Factored) -> list[Floats]:
    """For each grouping, Λ'Z'V⁻¹(y - Xβ) with a row for each level, where Ψ = ΛΛ'."""
    residual = at.whitener[:, -1] * at.factor[-1, -1]
    return [scores.T @ residual * sds for scores, sds in zip(at.scores, at.sds, strict=True)]


def conditional_covariance(root: Floats, sds: Floats, blocks: Floats) -> Floats:
    """Each level's, given the data and β: Ψ - Ψ B Ψ, for its block B of Z'V⁻¹Z on the axes."""
    return root @ (np.eye(len(sds)) - blocks * sds * sds[:, None]) @ root.T


def spread_of_predictions(derivatives: MixedDerivatives, index: int, weights: Floats) -> float:
    """The expected variance between one grouping's levels of `weights`' Z'V⁻¹(y - Xβ).

    Those values have the covariance Z'PZ, with P REML's projection. What is wanted is its trace,
    less the part that all the levels share.
    """
    at, count = derivatives.at, len(derivatives.diagonals[index])
    turned = weights @ at.axes[index]
    if index:
        place, alike = at.system.places[index - 1], np.zeros(at.system.pieces.size)
        alike[place] = np.tile(weights, count)
        reach = at.zz @ alike
        shared = alike @ reach
    else:
        along = (at.r.T @ turned).ravel()
        reach, shared = at.z.T @ along, along @ along
    shared -= reach @ (at.gain @ reach)
    fixed = (turned @ at.scores[index][:-1]).T @ at.whitener[:-1, :-1]
    own = turned @ derivatives.diagonals[index].sum(axis=0) @ turned
    return float(own - shared / count - np.square(fixed - fixed.mean(axis=0)).sum()) / (count - 1)


def with_cautious_variances(derivatives: MixedDerivatives) -> Factored:
    """The system with each variance v raised by s² / (v + s), for its standard error s.

    A variance that is too low, above all at zero, makes a group's predicted effect look exact, and
    intervals then miss 10-16% of the time. The rise fades as fast as the groups grow in number.
    """
    at, pattern = derivatives.at, derivatives.at.system.pattern
    back = np.linalg.inv(at.turn)
    inverse = back @ np.linalg.solve(derivatives.information(True), back.T)
    errors = np.sqrt(2 * np.abs(inverse.diagonal()))[pattern.rows == pattern.columns]
    covariance = block_diagonal(*(root @ root.T for root in at.roots))
    raised = covariance + np.diag(errors**2 / (covariance.diagonal() + errors))
    return factorise_at(at.system, pattern.split(pattern.root(raised))) or at


def prediction_error(
    at: Factored, columns: Sequence[Floats], levels: Sequence[Ints]
) -> tuple[Floats, Floats]:
    """How β reaches the rows' predicted random part, and that part's variance given β.

    For a row with random-effect columns z and u = Ψz, these are u'Z'V⁻¹X and z'u - u'Z'V⁻¹Z u.
    A level of -1 is new: nothing is known of it.
    """
    spherical = [root.T @ z for root, z in zip(at.roots, columns, strict=True)]
    variance = sum(np.einsum("ai,ai->i", each, each) for each in spherical)
    parts = zip(at.sds, spherical, levels, strict=True)
    known = [sds[:, None] * each * (level >= 0) for sds, each, level in parts]
    own = zip(at.scores, known, levels, strict=True)
    shrinkage = sum(np.einsum("cai,ai->ic", s[:-1].take(level, axis=2), u) for s, u, level in own)
    along = np.einsum("cai,ci->ai", at.r.take(levels[0], axis=2), known[0])
    variance -= np.einsum("ai,ai->i", along, along)
    if later := list(map(np.matmul, at.axes[1:], known[1:])):
        picks = _rows([slice(0, at.z.shape[0])], [along], levels[:1])
        beyond = _rows(at.system.places, later, levels[1:])
        reach, onward = picks @ at.z, beyond @ at.zz
        both = reach + onward
        variance -= (beyond * (both + reach)).sum(axis=1) - (both * (both @ at.gain)).sum(axis=1)
    return np.asarray(shrinkage), np.maximum(variance, 0)


def _rows(places: Sequence[slice], values: Sequence[Floats], levels: Sequence[Ints]) -> Matrix:
    """The sparse matrix that has each row's values in the columns of its own levels."""
    columns = [
        place.start + effect_places(np.maximum(level, 0), len(part))
        for place, part, level in zip(places, values, levels, strict=True)
    ]
    shape = len(levels[0]), places[-1].stop
    return assemble(np.arange(shape[0]), np.vstack(columns), np.vstack(values), shape, sparse=True)
