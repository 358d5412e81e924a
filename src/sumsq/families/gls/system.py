"""The likelihood of subjects with a covariance over their visits, and its derivatives.

V is block diagonal, with one block for each subject: the rows and columns of Σ that the subject
has. For a pattern, A is that block's inverse, with zeros at the missed visits, and Dᵢ is Σ's
derivative. Then every quantity in `likelihood/profile.py` is a sum over patterns or stand-ins:
with U = A B for one subject, `forms` adds U'DᵢU and `double` adds U'Dᵢ A Dⱼ U.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sumsq.algebra import triangle
from sumsq.arrays import Bools, Floats
from sumsq.families.gls.patterns import PatternBatch
from sumsq.families.gls.structures import Structure
from sumsq.families.likelihood.profile import Derivatives, Profile, cholesky_factor
from sumsq.families.likelihood.stacks import between, combined, flat

# A variance below this share of the largest is only rounding, and the powers of its inverse that
# the derivatives need would soon overflow.
_VANISHED = 1e-32


@dataclass(frozen=True, eq=False)
class PanelData:
    """All `n` rows in `batches`, with one matrix of the `structure` for each of the `levels`."""

    structure: Structure
    levels: int
    batches: Sequence[PatternBatch]
    n: int

    @cached_property
    def rows(self) -> Floats:
        """How many rows each level has at each visit."""
        rows = np.zeros((self.levels, self.structure.visits))
        for batch in self.batches:
            rows[batch.level] += batch.counts @ batch.seen
        return rows

    @cached_property
    def squares(self) -> Floats:
        """For those rows, the sum of least squares' leverages, and of its squared residuals."""
        squares = np.zeros((*self.rows.shape, 2))
        for batch in self.batches:
            columns = np.einsum("stw,stw->tw", batch.values, batch.values)
            squares[batch.level] += np.column_stack([columns[:, :-1].sum(axis=1), columns[:, -1]])
        return squares

    @property
    def df(self) -> Floats:
        """The df that least squares leaves them."""
        return self.rows - self.squares[..., 0]

    def place(self, level: int) -> slice:
        """Where a level's parameters are among all of them."""
        return slice(level * self.structure.parameters, (level + 1) * self.structure.parameters)


@dataclass(frozen=True, eq=False)
class Whitened(Profile):
    """The panel at `theta`, which has a row for each level.

    For each batch and pattern, `whitenings` has a triangular C with C'C = A.
    """

    panel: PanelData
    theta: Floats
    whitenings: Sequence[Floats]

    @cached_property
    def slopes(self) -> list[Floats]:
        return [self.panel.structure.slopes(each) for each in self.theta]

    def weighted(self) -> Iterator[tuple[PatternBatch, Floats, Floats]]:
        """Each batch with its patterns' A and its subjects' U."""
        for batch, whitening in zip(self.panel.batches, self.whitenings, strict=True):
            inverse = whitening.swapaxes(1, 2) @ whitening
            shape = batch.values.shape
            orthonormal = (batch.values.reshape(-1, shape[2]) @ self.whitener).reshape(shape)
            yield batch, inverse, inverse[batch.pattern] @ orthonormal


def _whitenings(matrix: Floats, seen: Bools) -> tuple[Floats, Floats]:
    """For each row of `seen`, the whitening C of those visits, and their log determinant."""
    both = seen[:, :, None] * seen[:, None, :]
    lower = np.linalg.cholesky(np.where(both, matrix, np.eye(len(matrix))))
    return np.linalg.inv(lower) * both, 2 * np.log(lower.diagonal(0, 1, 2)).sum(axis=1)


@np.errstate(over="ignore", invalid="ignore")
def whiten(panel: PanelData, theta: Floats) -> Whitened | None:
    """Factorise, or give None unless every subject's block is positive definite."""
    matrices = [panel.structure.matrix(each) for each in theta]
    variances = np.diagonal(matrices, 0, 1, 2)
    if not np.isfinite(matrices).all() or np.abs(variances).min() < _VANISHED * variances.max():
        return None
    whitenings, log_det = [], 0.0
    parts: list[Floats] = []
    for batch in panel.batches:
        try:
            whitening, log_dets = _whitenings(matrices[batch.level], batch.seen)
        except np.linalg.LinAlgError:
            return None
        parts.append((whitening[batch.pattern] @ batch.values)[batch.seen[batch.pattern]])
        if sum(map(len, parts)) > 4 * batch.values.shape[2]:
            parts = [triangle(np.vstack(parts))]
        whitenings.append(whitening)
        log_det += float(batch.counts @ log_dets)
    if (factor := cholesky_factor(np.vstack(parts))) is None:
        return None
    return Whitened(panel.n, factor, log_det, panel, theta, whitenings)


@dataclass(frozen=True, eq=False)
class PanelDerivatives(Derivatives[Whitened]):
    """For each level, `sums` has the sum of A over its subjects, and of UU' over X and over y."""

    sums: Floats

    def weighted_double(self, weights: Floats) -> Floats:
        total = np.zeros((self.at.rank, self.at.rank))
        for batch, inverse, u in self.at.weighted():
            slopes, place = self.at.slopes[batch.level], self.at.panel.place(batch.level)
            middle = _sandwiched(slopes, combined(weights[place, place], slopes), inverse)
            fixed = u[:, :, :-1]
            total += _summed(fixed, middle[batch.pattern] @ fixed)
        return total

    def curvature(self, reml: bool) -> Floats:
        """What Σ's own second derivatives add to the Hessian."""
        panel, curvature = self.at.panel, np.zeros_like(self.pairs)
        for level, (inverse, fixed, residual) in enumerate(self.sums):
            slope = inverse - reml * fixed - self.at.df(reml) * residual
            place = panel.place(level)
            curvature[place, place] = panel.structure.curvature(self.at.theta[level], slope)
        return curvature


def differentiate(at: Whitened) -> PanelDerivatives:
    """The derivatives at one point."""
    panel, count, width = at.panel, at.theta.size, len(at.factor)
    visits = panel.structure.visits
    traces, squares = np.zeros(count), np.zeros((3, count, count))
    forms, sums = np.zeros((count, width, width)), np.zeros((panel.levels, 3, visits, visits))
    for batch, inverse, u in at.weighted():
        slopes, place = at.slopes[batch.level], panel.place(batch.level)
        counted = inverse * batch.counts[:, None, None]
        partners = np.array([counted, batch.sums(u[:, :, :-1]), batch.sums(u[:, :, -1:])])
        sums[batch.level] += partners.sum(axis=1)
        traces[place] += flat(slopes) @ flat(counted.sum(axis=0))
        squares[:, place, place] += _paired(slopes, inverse, partners)
        forms[place] += _forms(slopes, u)
    return PanelDerivatives(at, traces, squares[0], forms, squares[1], squares[2], sums)


def _summed(left: Floats, right: Floats) -> Floats:
    """The sum over subjects of left'right."""
    return left.reshape(-1, left.shape[2]).T @ right.reshape(-1, right.shape[2])


# Each of these sums is taken in the cheaper of two orders: one parameter at a time while they are
# no more than the visits, and otherwise over the subjects first.


def _forms(slopes: Floats, u: Floats) -> Floats:
    """The sum over subjects of U'DᵢU."""
    if len(slopes) <= len(slopes[0]):
        return np.array([_summed(u, each @ u) for each in slopes])
    _, visits, width = u.shape
    total = np.zeros((len(slopes), width * width))
    for visit in range(visits):
        total += slopes[:, visit] @ (flat(u).T @ u[:, visit]).reshape(visits, -1)
    return total.reshape(-1, width, width)


def _paired(slopes: Floats, left: Floats, rights: Floats) -> Floats:
    """For each of the `rights`, the sum over patterns of tr(Dᵢ `left` Dⱼ right)."""
    if len(slopes) <= len(slopes[0]):
        turned = [(left @ each @ rights).sum(axis=1) for each in slopes]
        return flat(slopes) @ flat(np.array(turned)).transpose(1, 2, 0)
    return np.array([flat(slopes) @ between(left, each) @ flat(slopes).T for each in rights])


def _sandwiched(first: Floats, second: Floats, middle: Floats) -> Floats:
    """For each pattern, the sum over i of first[i] `middle` second[i]."""
    if len(first) <= len(first[0]):
        return np.asarray(sum(a @ middle @ b for a, b in zip(first, second, strict=True)))
    return (flat(middle) @ between(first, second)).reshape(middle.shape)
