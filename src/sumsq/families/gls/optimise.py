"""Where the search for the covariance starts, and the coordinates that it moves in.

The parameters may take any values that leave each subject's own block positive definite, and a
search that ends on that edge has failed. So there are no bounds, and every structure uses one
chart: its parameters, less the direction that only rescales V, whitened by their information.
"""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from sumsq.arrays import Floats
from sumsq.families.gls.system import PanelData, PanelDerivatives, Whitened, differentiate, whiten
from sumsq.families.likelihood.newton import FLAT, Chart, descend, lowest
from sumsq.families.likelihood.profile import IDENTIFIED
from sumsq.families.likelihood.stacks import combined, eigen
from sumsq.progress import Progress

# With fewer rows than this for each parameter, the deviance can have several minima.
_ROWS_FOR_ONE_MINIMUM = 10
# A start's variances are at least this share of the largest, so that it can be factorised.
_LEAST_VARIANCE = 1e-24


def optimise(panel: PanelData, reml: bool) -> tuple[PanelDerivatives, Chart[Whitened]] | None:
    """A strict minimum of the deviance, with its derivatives, or None."""
    starts = map(differentiate, _starts(panel))
    few = panel.n < _ROWS_FOR_ONE_MINIMUM * panel.levels * panel.structure.parameters
    with Progress("Fitting the covariance") as progress:
        ends = (descend(start, differentiate, _chart_at, reml, progress) for start in starts)
        proper = (end for end in ends if end and _is_proper(*end))
        return lowest(proper, reml) if few else next(proper, None)


def _is_proper(derivatives: PanelDerivatives, chart: Chart[Whitened]) -> bool:
    """On the edge, the deviance levels off once the fixed terms fit some combination exactly."""
    curved = bool((eigen(chart.hessian)[0] > FLAT).all())
    return curved and derivatives.least_informed()[0] > IDENTIFIED


def _chart_at(derivatives: PanelDerivatives, reml: bool) -> Chart[Whitened]:
    at = derivatives.at
    jacobian = derivatives.whitening(derivatives.information(reml))[:, 1:]
    # A step of 1 then changes a variance by about its own size.
    jacobian = jacobian * np.sqrt(at.n / at.theta.size)
    hessian = derivatives.hessian(reml) + derivatives.curvature(reml)
    gradient = jacobian.T @ derivatives.gradient(reml)
    return Chart(jacobian, gradient, jacobian.T @ hessian @ jacobian, partial(_moved, at, jacobian))


def _moved(at: Whitened, jacobian: Floats, step: Floats) -> Whitened | None:
    return whiten(at.panel, at.theta + (jacobian @ step).reshape(at.theta.shape))


def _moments(panel: PanelData) -> Iterator[tuple[Floats, Floats, Floats]]:
    """For each level, the least-squares residuals' SDs and correlations, and their counts."""
    visits = panel.structure.visits
    sums = np.zeros((panel.levels, 3, visits, visits))
    for batch in panel.batches:
        residuals, seen = batch.values[:, :, -1], batch.seen.astype(float)
        squares = (residuals**2).T @ seen[batch.pattern]
        sums[batch.level] += [residuals.T @ residuals, squares, seen.T * batch.counts @ seen]
    for products, squares, counts in sums:
        variances = products.diagonal() / np.maximum(counts.diagonal(), 1)
        lengths = np.sqrt(squares * squares.T)
        correlations = np.divide(products, lengths, out=np.eye(visits), where=lengths > 0)
        yield np.sqrt(np.maximum(variances, _LEAST_VARIANCE)), correlations, counts


def _point(panel: PanelData, moments: Sequence[tuple[Floats, Floats, Floats]]) -> Whitened | None:
    return whiten(panel, np.array([panel.structure.near(*each) for each in moments]))


def _constant(visits: int, correlation: float) -> Floats:
    return correlation + (1 - correlation) * np.eye(visits)


def _starts(panel: PanelData) -> Iterator[Whitened]:
    """The residuals' moments, shrunk until they are a covariance; then plainer matrices."""
    moments, visits = list(_moments(panel)), panel.structure.visits
    for kept in (1.0, 0.9, 0.7, 0.4, 0.0):
        shrunk = [(sds, r * _constant(visits, kept), counts) for sds, r, counts in moments]
        if start := _point(panel, shrunk):
            yield start
            break
    for correlation in (0.1, 0.7):
        plain = [(np.ones(visits), _constant(visits, correlation), each[2]) for each in moments]
        if start := _point(panel, plain):
            yield start


def unidentified(panel: PanelData) -> Floats | None:
    """A change in each level's matrix that the data could never show, if there is one."""
    visits = panel.structure.visits
    generic = [
        (np.ones(visits), _constant(visits, 0.3), counts) for _, _, counts in _moments(panel)
    ]
    if (at := _point(panel, generic)) is None:
        return None
    share, direction = differentiate(at).least_informed()
    if share > IDENTIFIED:
        return None
    direction = direction.reshape(at.theta.shape)
    return np.array([combined(*pair) for pair in zip(direction, at.slopes, strict=True)])
