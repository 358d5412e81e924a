"""Repeated measures: one point for each subject, and within-subject intervals.

Cousineau takes each subject's own mean from their scores, and Morey restores the variance that
this costs, by M / (M - 1) for M within cells.
"""

from dataclasses import dataclass

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.distributions.central import t_quantile
from sumsq.inference.margins import Key
from sumsq.inference.testing import singly
from sumsq.models.estimates import Model
from sumsq.models.repeated.model import RepeatedModel
from sumsq.plots.layout import Layout, grouped
from sumsq.summary.cells import find_cells
from sumsq.tables.numbers import percent
from sumsq.words import listing

# With fewer subjects, a group's own interval is wide mainly because t has so few df.
_FEWEST_SUBJECTS = 5


@dataclass(frozen=True, eq=False)
class Scores:
    """Observed `values`, each with the position of the mean that it belongs to."""

    mean: Ints
    values: Floats


def within_columns(model: Model) -> list[str]:
    """The columns of the factors that a repeated-measures model has within subjects."""
    mask = model.within_factors if isinstance(model, RepeatedModel) else 0
    return [factor.column for at, factor in model.design.factors.items() if mask >> at & 1]


def within_keys(layout: Layout) -> list[Key]:
    """The within factors that are shown at more than one level."""
    columns = within_columns(layout.margins.model)
    return [k for k in layout.keys if k.factor and k.factor.column in columns and np.ptp(k.codes)]


def subject_scores(model: RepeatedModel, layout: Layout) -> Scores:
    """Each subject's average over the cells behind each mean, by mean and then by subject."""
    cells = model.subjects.cells
    means, values = layout.mean_of_cells()[cells], model.rows().values[-1][cells]
    shown = means >= 0
    pairs = find_cells([means[shown], shown.nonzero()[0]], [len(layout), len(cells)], shown.sum())
    return Scores(pairs.codes[0], pairs.sum(values[shown]) / pairs.counts)


def within_margins(layout: Layout, scores: Scores | None) -> tuple[Floats, str]:
    """The half-width of each mean's interval, and what the intervals are.

    The subjects' own spread describes only their plain average. For adjusted or reweighted means,
    or when some group is small, the same contrasts take their standard errors from the model.
    """
    margins, inner = layout.margins, within_keys(layout)
    groups = grouped([key for key in layout.keys if key not in inner], len(layout))
    usable = scores and _are_averages(layout, scores) and not (len(groups) > 1 and _few(scores))
    scores = scores if usable else None
    se, df = np.full((2, len(layout)), np.nan)
    for group in range(len(groups)):
        rows = np.flatnonzero(groups.of == group)
        centring = (np.eye(len(rows)) - 1 / len(rows)) * (len(rows) / (len(rows) - 1)) ** 0.5
        if scores is None:
            tests = singly(margins.functions[rows].combined(centring))
            se[rows], df[rows] = tests.se, tests.df
            continue
        own = centring @ scores.values[np.isin(scores.mean, rows)].reshape(len(rows), -1)
        if (subjects := own.shape[1]) > 1:
            se[rows], df[rows] = own.std(axis=1, ddof=1) / subjects**0.5, subjects - 1
    source = "Cousineau-Morey" if scores else "Cousineau-Morey, on the model's pooled covariance"
    scope = " within a group, not the groups" if len(groups) > 1 else ""
    return t_quantile(margins.level, df) * se, (
        f"{percent(margins.level)} within-subject intervals ({source}), for comparing levels of "
        f"{listing(key.name for key in inner)}{scope}"
    )


def _few(scores: Scores) -> bool:
    return bool(np.unique(scores.mean, return_counts=True)[1].min() < _FEWEST_SUBJECTS)


def _are_averages(layout: Layout, scores: Scores) -> bool:
    counts = np.bincount(scores.mean, minlength=len(layout))
    averages = np.bincount(scores.mean, scores.values, len(layout)) / np.where(
        counts, counts, np.nan
    )
    estimates, room = layout.margins.tests.estimate, 1e-9 * float(np.ptp(scores.values))
    return bool(np.allclose(averages, estimates, rtol=1e-13, atol=room, equal_nan=True))
