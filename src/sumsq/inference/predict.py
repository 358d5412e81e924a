"""Predictions for new rows."""

from dataclasses import replace
from typing import Literal

import numpy as np

from sumsq.algebra import norms
from sumsq.data.source import Source
from sumsq.design.new_rows import NewRows, read_new
from sumsq.design.solve import chunks
from sumsq.inference.testing import Singles, functions_of, joined, not_estimable, singly
from sumsq.notes import Note, Option, Verb
from sumsq.seam.capabilities import GroupEffects, Measured, PredictionIntervals
from sumsq.seam.model import Model, need
from sumsq.tables import Table
from sumsq.tables.numbers import percent
from sumsq.words import counted, listing

Interval = Literal["confidence", "prediction"]


def prediction_table(
    model: Model, source: Source, interval: Interval, level: float, groups: bool
) -> Table:
    """A row for each row of `source`. With `groups`, each gets its own groups' random effects."""
    need(model, Measured, Verb("predict"))
    model = model.answering("predictions")
    grouping = model.grouping if groups and isinstance(model, GroupEffects) else ()
    known = None
    if interval == "prediction":
        known = need(model, PredictionIntervals, Option("interval", interval))
    varying = known.variance_factors if known else ()
    new = read_new(model.dataset, source, [model.design, *grouping, *varying])
    values = np.full((4, new.height), np.nan)
    notes: list[Note | str] = [f"{percent(level)} {interval} intervals."]
    notes += model.wording.follow_up_notes
    if len(new):
        pieces = [new[piece] for piece in chunks(len(new), model.design.width)]
        mean = joined([_predicted(model, piece, bool(grouping)) for piece in pieces])
        mean = replace(mean, estimate=mean.estimate + new.offset)
        spread = mean.se
        if known:
            spread = np.hypot(spread, np.sqrt(known.new_variance(new, in_groups=groups)))
        bounds = Singles(mean.estimate, spread, mean.df, mean.t).plain_interval(level)
        values[:, new.index] = [mean.estimate, mean.se, *bounds.values()]
        notes += not_estimable(mean.estimate, "row")
    if incomplete := new.height - len(new):
        beyond = " or beyond what was fitted" if source is model.dataset.source else ""
        fact = f"Missing a predictor{beyond}, and so empty: {counted(incomplete, 'row')}."
        notes.append(Note("empty", fact))
    if interval == "prediction" and (weights := model.dataset.recipe.weights) and not new.weighted:
        notes.append(f"The new rows have no {weights} column, so each is taken to have weight 1.")
    if unseen := listing(new.unseen):
        notes.append(f"New levels of {unseen} are predicted with no random effect of their own.")
    columns = dict(zip(("estimate", "se", "ci_low", "ci_high"), values, strict=True))
    offset = model.dataset.formula.offset
    response = model.dataset.labels(offset.response) if offset else model.dataset.response
    return Table(columns, title=f"Predicted {response}", notes=notes, keys=0)


def _predicted(model: Model, new: NewRows, groups: bool) -> Singles:
    rows = new.encoded(model.design).T
    if not (groups and isinstance(model, GroupEffects)):
        return singly(functions_of(model.estimates, rows))
    adjusted = model.for_groups(new, rows)
    # The adjustment may cancel a row down to rounding, so estimability goes by its own size.
    tests = singly(replace(functions_of(model.estimates, adjusted.functions), sizes=norms(rows)))
    df = model.estimates.rule.single(functions_of(model.estimates, rows).for_rule)
    return Singles(
        tests.estimate + adjusted.shift, np.hypot(tests.se, adjusted.variance**0.5), df, tests.t
    )
