"""Where Newton's method starts, and the chart that it draws afresh on Ψ's axes at each step."""

from functools import partial

import numpy as np

from sumsq.arrays import Floats
from sumsq.errors import ModelError
from sumsq.families.likelihood.newton import Chart, descend, lowest
from sumsq.families.likelihood.stacks import eigen, spans
from sumsq.families.mixed.derivatives import MixedDerivatives, differentiate
from sumsq.families.mixed.system import Factored, System, factorise_at
from sumsq.progress import Progress
from sumsq.words import listing, quoted

# A scoring step may take a variance below zero. The residual's keeps at least the first share of
# itself, and a random effect's the second share of what the data can resolve.
_LEAST_RESIDUAL, _LEAST_RANDOM = 1e-4, 0.01
# An eigenvalue of the scaled information below this is rounding: the likelihood has a flat ridge.
UNIDENTIFIED = 1e-9

# Scoring stops after so many steps, or when twice the fall in deviance that it promises is this.
_SCORING_STEPS, _NEAR_MINIMUM = 2, 0.1
# The search starts again from these SDs, unless the deviance has this share of its expected
# curvature in every direction. No false minimum has had so much: checks/local_minima.py.
_OTHER_SDS, _LEAST_CURVATURE = (0.02, 0.5, 4), 0.75
# Past so many crossed effects, or groups in all, there is one start.
_FEW_CROSSED, _FEW_GROUPS = 200, 2000


def chart_at(derivatives: MixedDerivatives, reml: bool) -> Chart[Factored]:
    """A step of 1 changes an SD by about its own size, or by what the data can resolve."""
    at, gradient, hessian = derivatives.at, derivatives.gradient(reml), derivatives.hessian(reml)
    pattern, sds = at.system.pattern, np.concatenate(at.sds)
    axes = np.eye(len(sds))
    moves = (axes * np.sqrt(sds * sds + at.system.resolution)).take(pattern.rows, axis=1)
    return pattern.chart(axes * sds, moves, gradient, hessian, partial(_on_axes, at))


def _on_axes(at: Factored, root: Floats) -> Factored | None:
    """The point whose Ψ has this root on the axes of another."""
    return factorise_at(at.system, list(map(np.matmul, at.axes, at.system.pattern.split(root))))


def optimise(system: System, reml: bool) -> tuple[MixedDerivatives, Chart[Factored]]:
    """The minimum of the deviance, with its derivatives. Failing to reach one is an error."""
    small = system.pieces.size <= _FEW_CROSSED and sum(map(len, system.groupings)) <= _FEW_GROUPS
    with Progress("Fitting the mixed model") as progress:
        ends = [descend(_moment_estimates(system, reml), differentiate, chart_at, reml, progress)]
        if small and not (ends[0] and _well_curved(ends[0][0], reml)):
            starts = map(differentiate, filter(None, map(partial(_spherical, system), _OTHER_SDS)))
            ends += [descend(each, differentiate, chart_at, reml, progress) for each in starts]
    if (found := lowest(ends, reml)) is None:
        raise no_convergence()
    return found


def _well_curved(derivatives: MixedDerivatives, reml: bool) -> bool:
    """Whether the groups agree on this minimum. Those that favour another one flatten it."""
    whitening = derivatives.whitening(derivatives.information(reml))
    curvatures = eigen(whitening.T @ derivatives.hessian(reml) @ whitening)[0]
    return bool(curvatures[0] > _LEAST_CURVATURE)


def _spherical(system: System, sd: float) -> Factored | None:
    """The point at which every random effect has this SD."""
    return factorise_at(system, [sd * np.eye(each.width) for each in system.groupings])


def _moment_estimates(system: System, reml: bool) -> MixedDerivatives:
    """Fisher scoring from Ψ = I. Far from the minimum it gains more than a Newton step does."""
    at = _spherical(system, 1)
    if at is None:
        raise no_convergence()
    derivatives = differentiate(at)
    _require_identifiable(derivatives)
    for done in range(_SCORING_STEPS):
        gradient = derivatives.gradient(reml)
        step = np.asarray(np.linalg.lstsq(derivatives.information(reml), -gradient)[0], float)
        if done and -gradient @ step < _NEAR_MINIMUM:
            break
        at = _scored(derivatives, step, reml)
        if at is None or at.deviance(reml) >= derivatives.at.deviance(reml):
            break
        derivatives = differentiate(at)
    return derivatives


def _scored(derivatives: MixedDerivatives, step: Floats, reml: bool) -> Factored | None:
    """The point after a `step` of Fisher scoring in Ψ, which is exact for balanced data."""
    at, system = derivatives.at, derivatives.at.system
    # The step is in units of the residual variance, which moves with it.
    traces = derivatives.traces_and_pairs(reml)[0]
    residual = max(1 - float(traces @ step) / at.df(reml), _LEAST_RESIDUAL)
    pattern, covariance = system.pattern, np.diag(np.concatenate(at.sds) ** 2)
    covariance[pattern.rows, pattern.columns] += step / residual
    return _on_axes(at, pattern.root(covariance, _LEAST_RANDOM * system.resolution))


def _require_identifiable(derivatives: MixedDerivatives) -> None:
    scale = np.sqrt(derivatives.pairs.diagonal())
    scale[scale == 0] = 1
    values, vectors = eigen(derivatives.information(True) / scale / scale[:, None])
    if values[0] < UNIDENTIFIED:
        groupings = derivatives.at.system.groupings
        places = zip(groupings, spans(len(each.pattern) for each in groupings), strict=True)
        names = [quoted(each.label) for each, at in places if np.abs(vectors[at, 0]).max() > 0.01]
        raise ModelError(
            f"The random effects of {listing(names)} cannot be told apart from the fixed terms, "
            "the residual or each other: the data fit equally well with many variances. A factor "
            "should not be both fixed and a grouping factor, and a random slope needs more rows "
            "in a group than it has effects. Simplify the random part."
        )


def no_convergence() -> ModelError:
    """The refusal of a model whose criterion has no minimum that could be found."""
    return ModelError(
        "The mixed model did not converge. This happens when the random effects fit the rows "
        "exactly, leaving no residual variance, as with duplicated rows or a response that is "
        "constant within groups. Remove duplicates, analyse group means, or simplify the random "
        "part."
    )
