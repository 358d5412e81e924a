"""Random terms, by REML, for a batch of outcomes that keep the design's rank.

The search makes the moves of one fit, for all the outcomes at once. One whose search does not end,
or ends at an extreme, is left to a fit of its own.
"""

from functools import partial

import numpy as np

from sumsq.arrays import Bools, Floats, Ints, PerFit
from sumsq.families.likelihood import rules
from sumsq.families.likelihood.newton import SAME_MINIMUM, Chart, descend_each
from sumsq.families.mixed import steps
from sumsq.families.mixed.groups import spans_slopes
from sumsq.families.mixed.model import LEAST_RESIDUAL_DF
from sumsq.families.screens.blocks import Blocks, Systems
from sumsq.families.screens.fits import OutcomeFits
from sumsq.families.screens.wald import StackedEstimates

# A search stops past this SD, in units of the residual's. Its variance is then near zero.
_EXTREME_SD = 1e3


def random_effects(blocks: Blocks, fits: OutcomeFits) -> tuple[StackedEstimates | None, Bools]:
    """The estimates, if there are any, and the outcomes that need a fit of their own."""
    levels, alone = blocks.levels_present(fits), ~blocks.keep_columns(fits)
    grouped = ((levels > 1) & (levels < fits.counts[:, None])).all(axis=1)
    places = np.flatnonzero(grouped & (fits.sd > 0) & ~alone)
    if not len(places):
        return None, alone
    systems = blocks.systems(fits[places])
    start = systems.at(_spherical(systems, np.ones(len(systems))))
    identified = ~steps.flat_ridge(start[0].derivatives)[0]
    roots, least = _moment_estimates(systems, *start), np.full(len(systems), np.nan)
    wanted = np.flatnonzero(identified)
    roots[wanted], least[wanted] = _descend(systems, wanted, roots[wanted])
    moves = systems.at(roots)[0]
    again = np.flatnonzero(identified & ~steps.well_curved(moves.derivatives, True))
    if _restart(systems, again, roots, least):
        moves = systems.at(roots)[0]
    left = fits.sd[places] * np.sqrt(moves.derivatives.at.rss) > fits.noise[places]
    saturated = (fits.rank + levels.sum(axis=1) >= fits.counts)[places]
    refused = ~identified | (saturated & (moves.residual_df() < LEAST_RESIDUAL_DF))
    sound = np.isfinite(least) & left & (np.abs(roots).max(axis=(1, 2)) <= _EXTREME_SD)
    alone[places] = ~(sound | refused)
    found = np.flatnonzero(sound & ~refused)
    if not len(found):
        return None, alone
    if len(found) < len(places):
        moves = systems[found].at(roots[found])[0]
    return _estimates(fits[places[found]], places[found], moves), alone


def _estimates(fits: OutcomeFits, places: Ints, moves: steps.OnAxes) -> StackedEstimates:
    derivatives, at = moves.derivatives, moves.derivatives.at
    singular = np.asarray(~moves.resolved().all(axis=1))
    observed = rules.observed(derivatives, moves.chart(True, np.asarray), True).changes
    expected = rules.expected(derivatives).changes
    rule = rules.Satterthwaite(
        observed,
        to_plain=at.factor[:, :-1, :-1] if len(fits.design.fit.design.labels) == 1 else None,
        expected=np.where(singular[:, None, None, None], expected, observed),
        scaling=expected if spans_slopes(moves.pattern) else None,
    )
    root = at.whitener[:, :-1, :-1]
    coefficients = fits.effects.T + (root @ at.factor[:, :-1, -1:])[..., 0] * fits.sd[:, None]
    sd = fits.sd * np.sqrt(at.rss / at.df(True))
    return StackedEstimates(places, coefficients, sd, root, rule, singular=singular)


def _spherical(systems: Systems, sds: Floats) -> Floats:
    """Roots at which every random effect has one SD."""
    return np.multiply.outer(sds, np.eye(systems.blocks.pattern.size))


def _moment_estimates(systems: Systems, moves: steps.OnAxes, axes: Floats) -> Floats:
    """Fisher scoring from a start, for as long as it lowers each deviance."""
    roots, going = axes * moves.sds[:, None], np.ones(len(systems), bool)
    for done in range(steps.SCORING_STEPS):
        scored, promise = moves.scored(True)
        trial, before = axes @ scored, moves.derivatives.at.deviance(True)
        if done and not (going := going & (promise >= steps.NEAR_MINIMUM)).any():
            break
        moves, axes = systems.at(trial)
        going &= moves.derivatives.at.deviance(True) < before
        roots[going] = trial[going]
    return roots


def _restart(systems: Systems, again: Ints, roots: Floats, least: Floats) -> bool:
    """Search from other starts, and put any lower minimum in place. Gives whether there was one.

    A deviance becomes NaN if any of its searches does not end.
    """
    starts = _spherical(systems, np.repeat(steps.OTHER_SDS, len(again)))
    ends, deviances = _descend(systems, np.tile(again, len(steps.OTHER_SDS)), starts)
    moved = False
    for at in np.split(np.arange(len(ends)), len(steps.OTHER_SDS)):
        lower = deviances[at] < least[again] - SAME_MINIMUM
        roots[again[lower]] = ends[at[lower]]
        least[again] = np.minimum(least[again], deviances[at])
        moved |= bool(lower.any())
    return moved


def _descend(systems: Systems, outcomes: Ints, starts: Floats) -> tuple[Floats, Floats]:
    def survey(chosen: Ints, roots: Floats) -> tuple[PerFit, Chart[Floats]]:
        moves, axes = systems[outcomes[chosen]].at(roots)
        return moves.derivatives.at.deviance(True), moves.chart(True, partial(np.matmul, axes))

    return descend_each(starts, survey, _EXTREME_SD)
