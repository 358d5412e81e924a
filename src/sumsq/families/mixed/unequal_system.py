"""The likelihood of a mixed model with a residual variance for each level of a factor.

V = R + Z Ψ Z', where R has the variance vₖ for each row in level k. With every row divided by its
SD, V⁻¹ = I - Z H Z' for H = (Ψ⁻¹ + N)⁻¹ and N = Z'Z, which is the sum of each level's Nₖ. V is
linear in Ψ and in v, and with T = I - N H every trace is one of matrices as large as Ψ:

    Z'V⁻¹Z = T N        Z'V⁻¹ Eₖ V⁻¹Z = T Nₖ T'        tr(V⁻¹Eₖ) = nₖ - tr(H Nₖ)

where Eₖ picks out level k's rows. No grouping is eliminated first, since R couples them all.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints
from sumsq.design.pieces import Matrix, Pieces, assemble, dense, find_pieces
from sumsq.families.likelihood.covariance import Pattern
from sumsq.families.likelihood.newton import Chart, descend, lowest
from sumsq.families.likelihood.profile import IDENTIFIED, Profile, WholeDerivatives, cholesky_factor
from sumsq.families.likelihood.residuals import ResidualRows
from sumsq.families.likelihood.stacks import block_diagonal
from sumsq.families.likelihood.variances import Variances
from sumsq.families.mixed.crossproducts import random_columns
from sumsq.families.mixed.groups import Grouping, joint_pattern, resolutions
from sumsq.families.mixed.optimise import no_convergence
from sumsq.families.mixed.system import inverse_plus_identity, repeated_blocks
from sumsq.progress import Progress

# A level's variance is s² + a floor, so that zero is an ordinary minimum in s. The floor is this
# share of its start: far below any variance that matters, and far above rounding in its square.
_FLOOR = 1e-6
# A start leaves a level this share of the average variance, at least.
_LEAST_START = 1e-12
# A start's random effects have this share of the least residual SD added, to leave the boundary.
_LIFT = 0.1
# With fewer rows than this for each variance parameter, there can be several minima.
_ROWS_FOR_ONE_MINIMUM = 50
# Each df that has no error adds 1 to the deviance's slope in the log variance; others add nothing.
_UNBOUNDED = 0.5


@dataclass(frozen=True, eq=False)
class UnequalSystem:
    """The sufficient rows `w` and `z`, of which row i is in `level[i]`, with each level's Z'Z."""

    groupings: Sequence[Grouping]
    counts: Ints
    level: Ints
    w: Floats
    z: Matrix
    grams: Sequence[Matrix]
    pieces: Pieces

    @property
    def n(self) -> int:
        return int(self.counts.sum())

    def repeated(self, blocks: Sequence[Floats]) -> Matrix:
        return repeated_blocks(self.groupings, blocks, self.pieces)

    @cached_property
    def units(self) -> list[Matrix]:
        """The derivative of the whole of Ψ in each of its entries."""
        blank = [np.zeros((each.width, each.width)) for each in self.groupings]
        return [
            self.repeated([*blank[:index], unit, *blank[index + 1 :]])
            for index, each in enumerate(self.groupings)
            for unit in each.pattern.units
        ]


def make_unequal_system(
    groupings: Sequence[Grouping], rows: ResidualRows, variances: Variances
) -> UnequalSystem:
    cells, count = rows.cells, len(rows.cells)
    values, index, size = random_columns(groupings, cells, rows.basis)
    pieces = find_pieces(groupings[0].levels.cells.of[cells], index, size)
    parameters = len(joint_pattern(groupings)) + len(variances)
    limits.VARIANCE_PARAMETERS.check(parameters, "The model has")
    entries = 3 * pieces.entries + rows.width * (2 * count + parameters * rows.width)
    limits.MIXED_ENTRIES.check(parameters * entries, "The derivatives of this model need")
    z, level = assemble(np.arange(count), index, values, (count, size), pieces.large), variances.of
    own = (z[np.flatnonzero(level[cells] == each)] for each in range(len(variances)))
    grams = [each.T @ each if pieces.sparse else dense(each.T @ each) for each in own]
    w = rows.w(np.arange(count)).T
    return UnequalSystem(groupings, variances.counts, level[cells], w, z, grams, pieces)


@dataclass(frozen=True, eq=False)
class UnequalPoint(Profile):
    """The system at these `roots` and `variances`. `gain` is H, and `weighted` is V⁻¹W."""

    system: UnequalSystem
    roots: Sequence[Floats]
    variances: Floats
    floors: Floats
    gain: Matrix
    weighted: Floats

    @property
    def average(self) -> float:
        """The rows' average residual variance."""
        return float(self.system.counts @ self.variances / self.n)

    @property
    def on_floor(self) -> Ints:
        """The levels whose variance is estimated at zero."""
        return np.flatnonzero(self.variances < 2 * self.floors)

    def solved(self, values: Floats) -> Floats:
        """V⁻¹ times each column."""
        z, variances = self.system.z, self.variances[self.system.level, None]
        return np.asarray((values - z @ (self.gain @ (z.T @ (values / variances)))) / variances)


UnequalDerivatives = WholeDerivatives[UnequalPoint]


def factorise(
    system: UnequalSystem, roots: Sequence[Floats], variances: Floats, floors: Floats
) -> UnequalPoint | None:
    """W'V⁻¹W is the penalised residuals' cross-product, in which nothing cancels."""
    root, by_row = system.repeated(roots), variances[system.level, None]
    gram = sum(each / variance for each, variance in zip(system.grams, variances, strict=True))
    try:
        inverse, log_det = system.pieces.transform(root.T @ gram @ root, inverse_plus_identity)
    except np.linalg.LinAlgError:
        return None
    effects = inverse @ (root.T @ (system.z.T @ (system.w / by_row)))
    residuals = system.w - system.z @ (root @ effects)
    if (factor := cholesky_factor(np.vstack([residuals / np.sqrt(by_row), effects]))) is None:
        return None
    log_det += float(system.counts @ np.log(variances))
    gain, weighted = root @ inverse @ root.T, residuals / by_row
    return UnequalPoint(system.n, factor, log_det, system, roots, variances, floors, gain, weighted)


def differentiate(at: UnequalPoint) -> UnequalDerivatives:
    """In the entries of Ψ, and then in each level's variance."""
    system, z, width = at.system, at.system.z, len(at.factor)
    scores = at.weighted @ at.whitener
    moved = [z @ (unit @ (z.T @ scores)) for unit in system.units]
    moved += [scores * (system.level == each)[:, None] for each in range(len(at.variances))]
    flat, count = np.hstack(moved), len(moved)
    forms = (flat.T @ scores).reshape(count, width, width)
    double = (flat.T @ at.solved(flat)).reshape(count, width, count, width).swapaxes(1, 2)
    return WholeDerivatives.of(at, *_traces(at), forms, double)


def _traces(at: UnequalPoint) -> tuple[Floats, Floats]:
    system, gain, v = at.system, at.gain, at.variances
    grams = [each / variance for each, variance in zip(system.grams, v, strict=True)]
    gram = sum(grams)
    onward = gain @ gram
    through = [each - each @ onward for each in grams]
    rest = sum(through)
    through = [each - onward.T @ each for each in through]
    turned, fitted = [unit @ rest for unit in system.units], [gain @ each for each in grams]
    leverage = np.array([each.trace() for each in fitted])
    crossed = _trace_products(system.units, through) / v
    own = _trace_products(fitted, fitted) + np.diag(system.counts - 2 * leverage)
    # A level with more rows than there are effects keeps some df, so its terms cannot cancel.
    if len(zero := at.on_floor[system.counts[at.on_floor] <= system.pieces.size]):
        own[np.ix_(zero, zero)] = _squared_blocks(at, zero)
    own /= v * v[:, None]
    pairs = np.block([[_trace_products(turned, turned), crossed], [crossed.T, own]])
    return np.r_[[each.trace() for each in turned], (system.counts - leverage) / v], pairs


def _squared_blocks(at: UnequalPoint, levels: Ints) -> Floats:
    """The sum of squares of I - Z H Z' for each pair of levels, from its entries.

    At a variance of zero the effects fit a level's rows, and the traces would cancel to rounding.
    """
    system = at.system
    rows = np.flatnonzero(np.isin(system.level, levels))
    level, each = system.level[rows], np.arange(len(rows))
    z = system.z[rows] * at.variances[level, None] ** -0.5
    identity = assemble(each, each, np.ones(1), (len(rows), len(rows)), system.pieces.sparse)
    left, member = identity - z @ at.gain @ z.T, (level[:, None] == levels).astype(float)
    without_effects = system.counts[levels] - member.sum(axis=0)
    return np.asarray(member.T @ ((left * left) @ member) + np.diag(without_effects))


def _trace_products(left: Sequence[Matrix], right: Sequence[Matrix]) -> Floats:
    return np.array([[(first * second.T).sum() for second in right] for first in left])


def _chart_at(derivatives: UnequalDerivatives, reml: bool) -> Chart[UnequalPoint]:
    """In the roots and each level's s. The largest s stays put, which fixes the scale."""
    at, gradient, hessian = derivatives.at, derivatives.gradient(reml), derivatives.hessian(reml)
    groupings, own = at.system.groupings, np.sqrt(np.maximum(at.variances - at.floors, 0))
    pattern = joint_pattern(groupings, len(own))
    axes, sds = pattern.principal_axes(block_diagonal(*at.roots, np.diag(own)))
    # A step of 1 changes a variance by about its own size, or lifts it well clear of its floor.
    least = np.r_[resolutions(groupings, at.n / at.average), at.floors / _FLOOR**0.5]
    sizes = np.sqrt(sds**2 + least)
    sizes[-len(own) :] /= 2
    moves, point = (axes * sizes)[:, pattern.rows], partial(_at_root, at, pattern)
    chart = pattern.chart(axes * sds, moves, gradient, hessian, point)
    return chart.holding(len(at.system.units) + int(own.argmax()))


def _at_root(at: UnequalPoint, pattern: Pattern, root: Floats) -> UnequalPoint | None:
    *roots, residual = pattern.split(root)
    return factorise(at.system, roots, at.floors + residual.diagonal() ** 2, at.floors)


def optimise_unequal(
    system: UnequalSystem, variances: Variances, roots: Sequence[Floats], reml: bool
) -> tuple[UnequalDerivatives, Chart[UnequalPoint]]:
    """The minimum of the deviance, from the `roots` that one residual variance gives."""
    ones = np.ones(len(system.counts))
    equal = factorise(system, roots, ones, ones * _FLOOR)
    if equal is None:
        raise no_convergence()
    first = differentiate(equal)
    _require_identifiable(first, variances)
    residuals = equal.weighted @ equal.whitener[:, -1]
    spread = np.bincount(system.level, residuals**2) / system.counts
    spread = np.maximum(spread / (spread @ system.counts) * system.n, _LEAST_START)
    floors = np.minimum(spread, 1) * _FLOOR
    lifted = [root + _LIFT * np.eye(len(root)) * spread.min() ** 0.5 for root in roots]
    points = [factorise(system, lifted, spread, floors)]
    if system.n < _ROWS_FOR_ONE_MINIMUM * len(first.traces):
        points.append(replace(equal, floors=floors))
    with Progress("Fitting the residual variances") as progress:
        starts = map(differentiate, filter(None, points))
        found = lowest((descend(s, differentiate, _chart_at, reml, progress) for s in starts), reml)
    if found is None:
        raise no_convergence()
    for level in found[0].at.on_floor.tolist():
        if _fitted_exactly(found[0], level):
            raise variances.no_spread(level)
    return found


def _fitted_exactly(derivatives: UnequalDerivatives, level: int) -> bool:
    """Whether only its floor keeps the likelihood finite, since the level's rows have no error."""
    at = derivatives.at
    slope = derivatives.gradient(True)[len(at.system.units) + level]
    return bool(slope * at.variances[level] > _UNBOUNDED)


def _require_identifiable(derivatives: UnequalDerivatives, variances: Variances) -> None:
    share, direction = derivatives.least_informed()
    if share < IDENTIFIED:
        level = int(np.abs(direction[-len(variances) :]).argmax())
        raise variances.too_few(level, " beside the fixed and random terms")
