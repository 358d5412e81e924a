"""The tests of one batch of outcomes, and which of them the shared design cannot serve."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from sumsq.algebra import norms
from sumsq.arrays import Bools, Floats, Ints
from sumsq.families.screens import wald
from sumsq.families.screens.answers import Answers
from sumsq.families.screens.fits import OutcomeFits
from sumsq.families.screens.hypotheses import SharedHypotheses
from sumsq.families.screens.questions import EachPair, EachTerm
from sumsq.inference.testing import ESTIMABLE

# From fits to their estimates, if there are any, and the outcomes that need a fit of their own.
Covariance = Callable[[OutcomeFits], tuple[wald.StackedEstimates | None, Bools]]

# Null vectors that agree to so many decimals are one.
_DECIMALS = 7


@dataclass(frozen=True, eq=False)
class Tested:
    """Outcomes in `regroup` need a design on fewer rows, and those in `alone` a fit of their own.

    `null_spaces` names the null space of those in `regroup` that have lost rank.
    """

    answers: Answers
    regroup: Ints
    null_spaces: dict[int, bytes]
    alone: Ints


@np.errstate(divide="ignore", invalid="ignore")
def tested_batch(
    fits: OutcomeFits, hypotheses: SharedHypotheses, covariance: Covariance | None
) -> Tested:
    """Test each outcome. No `covariance` is the classical one."""
    tests, alone = hypotheses.tests, np.zeros(len(fits), bool)
    doubtful, regroup = fits.doubtful(), np.zeros(len(fits), bool)
    if covariance is None and isinstance(tests, EachPair):
        found, _ = wald.one_by_one(fits, wald.classical(fits), hypotheses.loadings(fits))
        regroup[fits.lost] = _drop_inestimable(found, fits, hypotheses, tests)
    elif covariance is None and isinstance(tests, EachTerm) and not hypotheses.moving:
        found = wald.blank(fits, len(tests))
        ss, found.df[:], unsound = hypotheses.sums_of_squares(fits)
        wald.record(found, fits, np.sqrt(ss))
        found.spread[:], found.df_error[:] = np.sqrt(found.df), fits.df_error[:, None]
        regroup[fits.lost] = not tests.compares_models(fits.design.fit)
        regroup |= unsound
    else:
        found, regroup[fits.lost] = wald.blank(fits, len(tests)), True
        usable = ~(regroup | doubtful | np.isnan(fits.unit))
        places = np.flatnonzero(usable & (fits.df_error > 0) if covariance else usable)
        if len(places):
            alone[places] = _by_wald(fits, places, hypotheses, covariance, found)
    untestable = np.isnan(fits.unit)
    untestable[fits.lost] |= _one_level(fits)
    regroup = (regroup | doubtful) & ~untestable
    found.clear(np.flatnonzero(regroup | alone | untestable))
    found.sd[doubtful] = np.nan
    vectors = fits.null_vectors[regroup[fits.lost]].round(_DECIMALS) + 0.0  # So -0.0 is 0.0.
    spaces = zip(fits.lost[regroup[fits.lost]].tolist(), map(bytes, vectors), strict=True)
    return Tested(found, np.flatnonzero(regroup), dict(spaces), np.flatnonzero(alone))


def _by_wald(
    fits: OutcomeFits,
    places: Ints,
    hypotheses: SharedHypotheses,
    covariance: Covariance | None,
    found: Answers,
) -> Bools:
    """Put the tests of the outcomes at `places` in `found`. Gives those that need their own fit."""
    some = fits[places]
    estimates, alone = (
        covariance(some) if covariance else (wald.classical(some), np.zeros(len(some), bool))
    )
    if estimates and len(estimates.places):
        some = some[estimates.places]
        test = wald.jointly if isinstance(hypotheses.tests, EachTerm) else wald.one_by_one
        answers, alone[estimates.places] = test(some, estimates, hypotheses.loadings(some))
        found.put(places[estimates.places], answers)
    return alone


def _levels_present(fits: OutcomeFits, place: int) -> Bools:
    """Which levels of a factor each outcome that has lost rank still has."""
    levels = np.arange(len(fits.design.fit.dataset.factors[place]))
    return np.asarray(fits.mask[fits.lost] @ (fits.design.levels(place)[:, None] == levels) > 0)


def _one_level(fits: OutcomeFits) -> Bools:
    """Which of the outcomes that have lost rank are left with one level of some factor."""
    lacking = np.zeros(len(fits.lost), bool)
    for place in fits.design.fit.design.places.values() if len(fits.lost) else ():
        lacking |= _levels_present(fits, place).sum(axis=1) < 2
    return lacking


def _drop_inestimable(
    found: Answers, fits: OutcomeFits, hypotheses: SharedHypotheses, pairs: EachPair
) -> Bools:
    """Empty the pairs that lost rank has made inestimable.

    Gives the outcomes that have both levels of such a pair. Their own means may average over fewer
    levels of another factor, and so be estimable.
    """
    if not len(fits.lost):
        return np.zeros(0, bool)
    rows: Floats = hypotheses.at_own_means(fits[fits.lost])[0]
    inside = np.abs(rows @ fits.null_vectors[..., None])[..., 0]
    lost = ~(inside <= ESTIMABLE * norms(rows))
    for each in (found.value, found.spread, found.df_error):
        each[fits.lost] = np.where(lost, np.nan, each[fits.lost])
    dataset = fits.design.fit.dataset
    place = dataset.position(pairs.column)
    sides = pairs.places(dataset.factors[place].levels)
    both = (_levels_present(fits, place)[:, sides] | (sides < 0)).all(axis=1)
    return np.asarray((lost & both).any(axis=1))
