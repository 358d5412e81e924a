"""Correlated and unequal errors. Every true mean and coefficient is zero."""

from functools import partial

import numpy as np
import polars as pl

import sumsq as sq
from checks.calibration import Scenario, familywise, misses
from checks.calibration.grouped import effects, frame, grid


def covariance(structure, visits):
    lags = np.abs(np.arange(visits) - np.arange(visits)[:, None])
    correlations = {"cs": 0.5 ** (lags > 0), "ar1": 0.7**lags}
    correlation = correlations.get(structure.removesuffix("h"), 0.3 + 0.7 * 0.5**lags)
    sds = np.linspace(1, 2.5 if structure == "us" or structure.endswith("h") else 1, visits)
    return correlation * sds * sds[:, None]


def trial(rng, subjects, visits, structure, ratio=1.0):
    """After a value below zero, one subject in five leaves. `ratio` scales the second arm."""
    codes = grid(id=subjects, visit=visits)
    codes["arm"] = codes["id"] % 2
    y = rng.multivariate_normal(np.zeros(visits), covariance(structure, visits), subjects)
    leaves = (y < 0) & (rng.random(y.shape) < 0.2)
    seen = leaves.cumsum(axis=1) - leaves == 0
    return frame(codes, y.ravel() * ratio ** codes["arm"]).filter(seen.ravel())


def printed(fit, factor):
    means = fit.means(factor)
    found = {f"anova {row['term']}": row["p"] for row in fit.anova()}
    return found | {"means": misses(means), "pairs": familywise(means.pairs())}


def refusable(draw):
    """A fit that is refused counts as a run with every result empty."""

    def attempt(rng):
        try:
            return draw(rng)
        except sq.ModelError:
            return {}

    return attempt


def dropout(rng, subjects, visits, structure, ratio=1.0, **options):
    data = trial(rng, subjects, visits, structure, ratio)
    fit = sq.fit(f"y ~ arm * visit + {structure}(visit | id)", data, **options)
    last = fit.means("arm", by="visit").pairs().to_dicts()[-1]
    new = {"arm": ["arm0"], "visit": [f"visit{visits - 1}"]}
    value = rng.normal() * covariance(structure, visits)[-1, -1] ** 0.5
    return printed(fit, "visit") | {
        "last visit": last["p"],
        "predict value": misses(fit.predict(new, interval="prediction"), value),
    }


def structures(rng, subjects, visits, small, large):
    data = trial(rng, subjects, visits, small)
    fits = [sq.fit(f"y ~ arm * visit + {each}(visit | id)", data) for each in (small, large)]
    fewer = sq.fit(f"y ~ arm + visit + {large}(visit | id)", data)
    return {"structure": sq.compare(*fits)["p"][1], "fixed": sq.compare(fewer, fits[1])["p"][1]}


def unequal(rng, counts, sds, **options):
    a = np.arange(len(counts)).repeat(counts)
    b = np.concatenate([np.arange(count) % 2 for count in counts])
    data = frame({"a": a, "b": b}, rng.normal(size=len(a)) * np.take(sds, a))
    data = data.with_columns(x=pl.Series(rng.normal(size=len(a))))
    fit = sq.fit("y ~ a + b + x", data, variances="a", **options)
    found = printed(fit, "a")
    if len(set(sds)) == 1:
        found["variances"] = sq.compare(sq.fit("y ~ a + b + x", data), fit)["p"][1]
    return found


def unequal_mixed(rng, sites, each, **options):
    codes = grid(site=sites, a=3, replicate=each)
    codes["g"] = codes["site"] % 2
    y = effects(rng, codes["site"]) + rng.normal(size=len(codes["a"])) * (1 + codes["a"])
    fit = sq.fit("y ~ a + g + (1 | site)", frame(codes, y), variances="a", **options)
    return printed(fit, "a")


def checks(rng, formula, variances):
    fit = sq.fit(formula, trial(rng, 30, 4, "cs", ratio=2), variances=variances)
    return {row["test"]: row["p"] for row in fit.check()}


DRAWS = {
    "us, 20 subjects x 4 visits": partial(dropout, subjects=20, visits=4, structure="us"),
    "us, 40 x 6": partial(dropout, subjects=40, visits=6, structure="us"),
    "us, 24 x 6": partial(dropout, subjects=24, visits=6, structure="us"),
    "us for each arm, 40 x 4": partial(
        dropout, subjects=40, visits=4, structure="us", ratio=3, variances="arm"
    ),
    **{
        f"{name}, 24 x 5": partial(dropout, subjects=24, visits=5, structure=name)
        for name in ("cs", "ar1h", "toeph")
    },
    "cs against us, 40 x 4": partial(structures, subjects=40, visits=4, small="cs", large="us"),
    "ar1 against us, 24 x 6": partial(structures, subjects=24, visits=6, small="ar1", large="us"),
    "variances, 6, 10 and 20 rows": partial(unequal, counts=[6, 10, 20], sds=[4, 2, 1]),
    "variances, 3 groups of 5": partial(unequal, counts=[5] * 3, sds=[1] * 3),
    "variances, 8 groups of 4": partial(unequal, counts=[4] * 8, sds=[1] * 8),
    "variances, 8 groups of 6": partial(unequal, counts=[6] * 8, sds=[1] * 8),
    "variances, 8 groups of 25": partial(unequal, counts=[25] * 8, sds=[1] * 8),
    "variances with 8 sites x 6 rows": partial(unequal_mixed, sites=8, each=2),
    "checks under csh for each arm": partial(
        checks, formula="y ~ arm * visit + csh(visit | id)", variances="arm"
    ),
    "variances with 12 sites x 3 rows": partial(unequal_mixed, sites=12, each=1),
}
SCENARIOS = [Scenario(design, refusable(draw)) for design, draw in DRAWS.items()]
