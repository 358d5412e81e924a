"""The search for one mixed model's variances: where it starts, and when it starts again."""

from functools import partial

import numpy as np

from sumsq.arrays import Floats
from sumsq.errors import ModelError
from sumsq.families.likelihood.newton import Chart, descend, lowest
from sumsq.families.likelihood.stacks import spans
from sumsq.families.mixed import steps
from sumsq.families.mixed.derivatives import MixedDerivatives, differentiate
from sumsq.families.mixed.system import Factored, System, factorise_at
from sumsq.progress import Progress
from sumsq.words import listing, quoted

# Past so many crossed effects, or groups in all, there is one start.
_FEW_CROSSED, _FEW_GROUPS = 200, 2000


def chart_at(derivatives: MixedDerivatives, reml: bool) -> Chart[Factored]:
    """The chart about a point, on its own axes."""
    return moves_at(derivatives).chart(reml, partial(_on_axes, derivatives.at))


def moves_at(derivatives: MixedDerivatives) -> steps.OnAxes:
    """The moves from one fit's point."""
    system = derivatives.at.system
    sds = np.concatenate(derivatives.at.sds)
    return steps.OnAxes(derivatives, system.pattern, sds, system.resolution)


def _on_axes(at: Factored, root: Floats) -> Factored | None:
    """The point whose Ψ has this root on the axes of another."""
    return factorise_at(at.system, list(map(np.matmul, at.axes, at.system.pattern.split(root))))


def optimise(system: System, reml: bool) -> tuple[MixedDerivatives, Chart[Factored]]:
    """The minimum of the deviance, with its derivatives. Failing to reach one is an error."""
    small = system.pieces.size <= _FEW_CROSSED and sum(map(len, system.groupings)) <= _FEW_GROUPS
    with Progress("Fitting the mixed model") as progress:
        ends = [descend(_moment_estimates(system, reml), differentiate, chart_at, reml, progress)]
        if small and not (ends[0] and steps.well_curved(ends[0][0], reml)):
            points = filter(None, map(partial(_spherical, system), steps.OTHER_SDS))
            starts = map(differentiate, points)
            ends += [descend(each, differentiate, chart_at, reml, progress) for each in starts]
    if (found := lowest(ends, reml)) is None:
        raise no_convergence()
    return found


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
    for done in range(steps.SCORING_STEPS):
        root, promise = moves_at(derivatives).scored(reml)
        if done and promise < steps.NEAR_MINIMUM:
            break
        at = _on_axes(derivatives.at, root)
        if at is None or at.deviance(reml) >= derivatives.at.deviance(reml):
            break
        derivatives = differentiate(at)
    return derivatives


def _require_identifiable(derivatives: MixedDerivatives) -> None:
    flat, direction = steps.flat_ridge(derivatives)
    if flat:
        groupings = derivatives.at.system.groupings
        places = zip(groupings, spans(len(each.pattern) for each in groupings), strict=True)
        names = [quoted(each.label) for each, at in places if np.abs(direction[at]).max() > 0.01]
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
