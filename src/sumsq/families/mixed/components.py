"""The tables of a mixed model's variances: their shares and intervals, and reliability."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import numpy as np

from sumsq.arrays import Floats
from sumsq.errors import OptionError, suggest
from sumsq.families.mixed.effects import spread_of_predictions
from sumsq.families.mixed.groups import Grouping
from sumsq.families.mixed.intervals import variance_limits
from sumsq.families.mixed.statistics import written_order
from sumsq.notes import Note, Option
from sumsq.tables import Table
from sumsq.tables.content import Method
from sumsq.words import listing, quoted

if TYPE_CHECKING:
    from sumsq.families.mixed.model import MixedModel

# A variance far from zero is a χ² mean square, whose 95% profile interval misses 8.0% of the time
# on 1 df, 6.7% on 2 and 6.2% on 3.
_ENOUGH_LEVELS = 3


def variance_table(mixed: "MixedModel", level: float) -> Table:
    """Each random effect's variance and correlations, and last the residual variance."""
    surface, rows = mixed.surface(), list[dict[str, Any]]()
    axes, directions = np.eye(surface.pattern.size), list[Floats]()
    for at, grouping in written_order(mixed):
        rows += _random_rows(grouping, mixed.roots[at])
        directions.append(grouping.transform @ axes[surface.pattern.places[at]])
    for (name, own), rows_with in zip(
        mixed.residual_sds.items(), mixed.residual_shares, strict=True
    ):
        rows.append({"group": "Residual", "term": name, "sd": own, "part": own**2 * rows_with})
    directions.append(axes[surface.pattern.places[-1]])
    limits = variance_limits(surface, np.vstack(directions), -NormalDist().inv_cdf((1 - level) / 2))
    low, high = limits.T * surface.scale * mixed.unit**2
    sd, parts = (np.array([row[name] for row in rows]) for name in ("sd", "part"))
    columns: dict[str, Any] = {name: [row[name] for row in rows] for name in ("group", "term")}
    columns |= {"variance": (sd * mixed.sigma) ** 2, "sd": sd * mixed.sigma}
    for name in dict.fromkeys(name for row in rows for name in row if name.startswith("corr_")):
        columns[name] = np.array([row.get(name, np.nan) for row in rows])
    columns |= {"share": parts / parts.sum(), "ci_low": low, "ci_high": high}
    return Table(
        columns,
        labels=mixed.dataset.labels,
        title=f"Variance components of {mixed.dataset.response}",
        notes=[*_notes(mixed, found=bool(np.isfinite(limits).all())), *mixed.notes],
        keys=2,
        method=Method("components", f"{mixed.criterion}, profile-likelihood intervals", level),
    )


def _random_rows(grouping: Grouping, own: Floats) -> Iterator[dict[str, Any]]:
    """The model's own columns are orthonormal, so each one's variance is its `part` of a row's."""
    root = grouping.transform @ own
    sds, parts = np.linalg.norm(root, axis=1), np.square(own).sum(axis=1)
    with np.errstate(invalid="ignore"):
        unit = root / sds[:, None]
    for each in grouping.pattern.blocks:
        for row in range(each.start, each.stop):
            found = {"term": grouping.names[row], "sd": sds[row], "part": parts[row]}
            for earlier in range(each.start, row):
                found[f"corr_{grouping.names[earlier]}"] = np.clip(unit[row] @ unit[earlier], -1, 1)
            yield {"group": grouping.label, **found}


def _notes(mixed: "MixedModel", *, found: bool) -> Iterator[Note]:
    yield Note(
        "size",
        f"Estimated by {mixed.criterion}. Intervals are for the variances, from the profile of "
        "that likelihood.",
    )
    if any(each.names != ["Intercept"] for each in mixed.groupings):
        yield Note(
            "method",
            "Shares are of the variance of an average row about the fixed terms. A slope's grows "
            "with the spread of its predictor, and a correlated intercept's is taken at that "
            "predictor's mean.",
        )
    elif mixed.dataset.recipe.weights:
        yield Note("method", "Shares are for a row of average weight.")
    if len(mixed.residual_sds) > 1:
        yield Note("method", "A residual variance's share counts in proportion to its rows.")
    if few := [
        mixed.dataset.labels(each.label) for each in mixed.groupings if len(each) < _ENOUGH_LEVELS
    ]:
        fact = (
            f"With only two levels of {listing(few)}, the interval can miss more often than its "
            "level says: up to 8% of the time at 95%."
        )
        yield Note("fit", fact)
    if not mixed.reml:
        fact = "With few groups, ML variances and their intervals are too low."
        yield Note("method", fact, ("Use ", Option("method", "reml"), "."))
    if not found:
        yield Note("empty", "An end is empty where the likelihood could not be followed that far.")


def reliability_table(mixed: "MixedModel", group: str | None) -> Table:
    """Cullis's generalised heritability, for each random effect of `group`, or of every one.

    That is 1 - (the mean error variance of the difference between two levels' predictions) /
    (twice the effect's variance), which is also the predictions' variance over the effect's.
    """
    keys: dict[str, list[Any]] = {"group": [], "term": [], "levels": []}
    values = []
    for at, grouping in _named(mixed, group):
        root = grouping.transform @ mixed.roots[at]
        for name, own in zip(grouping.names, root, strict=True):
            variance = float(own @ own)
            spread = spread_of_predictions(mixed.derivatives, at, mixed.roots[at] @ own)
            values.append(np.clip(spread / variance, 0, 1) if variance else 0.0)
            for column, value in zip(
                keys.values(), (grouping.label, name, len(grouping)), strict=True
            ):
                column.append(value)
    fact = (
        "Reliability is the share of the variance of a true difference between two levels that "
        "their predicted effects recover, on average (Cullis's generalised heritability). In a "
        "balanced design it is ICC(k) for consistency: that of a level's mean, not of one row."
    )
    return Table(
        {**keys, "reliability": np.array(values)},
        labels=mixed.dataset.labels,
        title=f"Reliability of the estimated effects on {mixed.dataset.response}",
        notes=[Note("method", fact), *mixed.notes],
        keys=2,
        method=Method("reliability", "Cullis's generalised heritability"),
    )


def _named(mixed: "MixedModel", group: str | None) -> list[tuple[int, Grouping]]:
    """A grouping of several factors may name them in any order."""
    known = written_order(mixed)
    if group is None:
        return known
    for key in (lambda name: name, lambda name: {p.strip(" `") for p in name.split(":")}):
        if found := [pair for pair in known if key(pair[1].label) == key(str(group))]:
            return found
    hint = suggest(str(group), [each.label for _, each in known], "grouping factors")
    raise OptionError(f"{quoted(group)} is not a grouping factor of this model. {hint}")
