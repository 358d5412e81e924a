"""Screens of outcomes with no effects, a tenth of whose values are missing."""

from functools import partial

import numpy as np

import sumsq as sq
from checks.calibration import Scenario

_SPREADS = {
    "variances on 4 df": lambda rng, count: rng.chisquare(4, count) ** -0.5,
    "equal variances": lambda rng, count: np.ones(count),
    "log-normal variances": lambda rng, count: rng.lognormal(0, 0.5, count),
}


def _draw(rng, replicates, count):
    data = {"a": list("abc") * replicates, "g": np.repeat(np.arange(replicates), 3).astype(str)}
    values = rng.normal(size=(3 * replicates, count))
    values[rng.random(values.shape) < 0.1] = np.nan
    return data, values


def _least(values):
    return min(each for each in values if each is not None)


def moderated(replicates, count, spread, rng):
    data, values = _draw(rng, replicates, count)
    options = {"outcomes": values * _SPREADS[spread](rng, count), "moderated": True}
    terms, pairs = (sq.anova_many("~ a", data, pairs=each, **options) for each in (None, "a"))
    return {"F": terms["p"], "t": pairs["p"], "any q": _least(terms["q"])}


def unmoderated(formula, vcov, rng):
    data, values = _draw(rng, 8, 50)
    if vcov == "classical":
        values += rng.normal(size=(8, 50)).repeat(3, axis=0)
    else:
        values *= np.tile([1, 2, 3], 8)[:, None]
    terms = sq.anova_many(formula, data, outcomes=values, vcov=vcov)
    return {"F": terms["p"], "any q": _least(terms["q"])}


def slopes(rng):
    time, subject = np.tile(np.arange(5.0), 12), np.arange(12).repeat(5)
    data = {"a": (subject % 2).astype(str), "time": time, "g": subject.astype(str)}
    levels, rises = rng.normal(size=(2, 12, 50))[:, subject]
    values = levels + 0.3 * rises * time[:, None] + rng.normal(size=(60, 50))
    values[rng.random(values.shape) < 0.1] = np.nan
    terms = sq.anova_many("~ a * time + (time | g)", data, outcomes=values)
    return {"F": terms["p"], "any q": _least(terms["q"][2::3])}


SCENARIOS = [
    *(
        Scenario(f"moderated: 500 outcomes, 3 x 3, {spread}", partial(moderated, 3, 500, spread))
        for spread in _SPREADS
    ),
    *(
        Scenario(
            f"moderated: {count} outcomes, 3 x 3", partial(moderated, 3, count, "variances on 4 df")
        )
        for count in (10, 25, 50)
    ),
    Scenario("moderated: 100 outcomes, 3 x 2", partial(moderated, 2, 100, "log-normal variances")),
    Scenario("Welch: 50 outcomes, 3 x 8, SDs 1 to 3", partial(unmoderated, "~ a", "welch")),
    Scenario("robust: the same", partial(unmoderated, "~ a", "robust")),
    Scenario("random blocks: the same size", partial(unmoderated, "~ a + (1 | g)", "classical")),
    Scenario("random slopes: 50 outcomes, 12 subjects x 5 times", slopes),
]
