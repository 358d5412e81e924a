"""What Types I, II and III test, as rows of weights on the working coefficients.

All three start from the estimable functions that involve only a term and some *outer* terms: the
later ones (Type I) or those that contain it (Types II and III). They keep the ones orthogonal to
all that involve the outer terms alone. Types I and II mean uncorrelated as least-squares estimates,
which is the comparison of nested models. Type III means orthogonal as weights on the
overparameterised model, which is SAS's definition and needs no cell counts.

Every family tests these same rows. Rows built on an estimated covariance would be chosen by the
residuals, and would mix a real interaction into the test of a main effect.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from sumsq.algebra import (
    independent_columns,
    invert_triangle,
    is_diagonal,
    left_null,
    orthonormal,
    solve_triangle,
    triangle,
)
from sumsq.arrays import Floats
from sumsq.design.layout import Scope
from sumsq.design.pieces import as_sparse
from sumsq.design.reference import recentring
from sumsq.inference.testing import ESTIMABLE
from sumsq.seam.estimates import Estimates


def term_hypotheses(estimates: Estimates, type: int, point: Mapping[str, float]) -> list[Floats]:
    """For each term, independent and estimable rows. Type III tests at the covariate `point`."""
    scopes, null = estimates.design.layout.scopes(type), estimates.null
    root = estimates.design_root
    if type != 3 and not null.size and is_diagonal(root):
        # The columns are orthogonal, so no term needs adjusting for another.
        return [_estimable(each, null) for each in scopes]
    if type == 1:
        return uncorrelated([_estimable(each, null) for each in scopes[::-1]], root)[::-1]
    if type == 2:
        return [
            uncorrelated([_outer_only(each, null), _estimable(each, null)], root)[1]
            if len(each.outer)
            else _estimable(each, null)
            for each in scopes
        ]
    moved = recentring(estimates.design, point)
    if moved is None:
        return [_estimable(each, null, weighted=True) for each in scopes]
    null = orthonormal(moved @ null)[0]
    return [_estimable(each, null, weighted=True) @ moved for each in scopes]


def adjusted_for(estimates: Estimates, type: int) -> list[Floats]:
    """For each term, the independent rows that its hypothesis is made uncorrelated with."""
    scopes, null = estimates.design.layout.scopes(type), estimates.null
    none = np.zeros((0, len(null)))
    if type == 1:
        blocks = [_estimable(each, null) for each in scopes]
        return [np.vstack([none, *blocks[at + 1 :]]) for at in range(len(blocks))]
    return [_outer_only(each, null) if type == 2 else none for each in scopes]


def _estimable(scope: Scope, null: Floats, *, weighted: bool = False) -> Floats:
    """The term's rows, each given the least weight on the outer columns that makes it estimable."""
    own = scope.rows
    outer = None
    if null.size:
        scale = scope.metric**-0.5 if weighted else np.ones(len(scope.outer))
        _, values, right = np.linalg.svd(null[scope.outer], full_matrices=False)
        reach = right[values > ESTIMABLE]
        # No outer weight can cancel the part of the null space that the outer columns miss.
        uncancelled = null[scope.own] - null[scope.own] @ reach.T @ reach
        feasible = left_null(uncancelled, ESTIMABLE)
        if len(feasible) < len(own):
            own = _echelon(np.asarray(np.linalg.solve(own.T, feasible.T).T)) @ own
        axes, factor = orthonormal(null[scope.outer] @ reach.T * scale[:, None])
        outer = -own @ null[scope.own] @ reach.T @ invert_triangle(factor) @ axes.T * scale
    rows = np.zeros((len(own), len(null)))
    rows[:, scope.own] = own
    if outer is not None:
        rows[:, scope.outer] = outer
    return rows


def _echelon(rows: Floats) -> Floats:
    """The basis with an identity in its first independent columns; Satterthwaite's df needs one."""
    rows = orthonormal(rows.T)[0].T
    pivots = independent_columns(rows, np.full(rows.shape[1], ESTIMABLE))[0]
    return np.asarray(np.linalg.solve(rows[:, pivots], rows))


def _outer_only(scope: Scope, null: Floats) -> Floats:
    basis = left_null(null[scope.outer], ESTIMABLE)
    rows = np.zeros((len(basis), len(null)))
    rows[:, scope.outer] = basis[::-1]
    return rows


def uncorrelated(blocks: Sequence[Floats], root: Floats) -> list[Floats]:
    """Each block of rows less its regression on those before it. The blocks may be stacks."""
    if not blocks:
        return []
    rows = np.concatenate(blocks, axis=-2)
    # Read backwards, the loadings of the last columns are triangular already, which saves their QR.
    factor = triangle((as_sparse(rows) @ root).mT[..., ::-1, :])
    adjusted, start = [blocks[0]], blocks[0].shape[-2]
    for block in blocks[1:]:
        own = slice(start, start + block.shape[-2])
        slopes = solve_triangle(factor[..., :start, :start], factor[..., :start, own])
        adjusted.append(block - slopes.mT @ rows[..., :start, :])
        start = own.stop
    return adjusted


def omnibus(estimates: Estimates, constant: Floats | None) -> Floats:
    """Every estimable function that adding a constant to the response leaves alone."""
    fixed = estimates.null
    if constant is not None:
        fixed = np.column_stack([fixed, constant / np.linalg.norm(constant)])
    return left_null(fixed, ESTIMABLE)
