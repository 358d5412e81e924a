"""Model-based means and slopes, as linear functions with a label for each."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor, Level
from sumsq.design.grid import Weighting, make_grid
from sumsq.design.reference import covariate_value, covariates, find_name, require_finite
from sumsq.design.working import Design
from sumsq.errors import LimitError, OptionError
from sumsq.inference.testing import Functions, Singles, functions_of, singly
from sumsq.models.estimates import Model
from sumsq.summary.cells import find_cells
from sumsq.tables import factor_column
from sumsq.words import label, listing, quoted

_WEIGHTINGS = {
    "equal": "equally",
    "proportional": "by their overall frequencies",
    "cells": "by cell size",
}


@dataclass(frozen=True, eq=False)
class Key:
    """A factor, or a covariate at chosen values, and its position in `levels` for each mean."""

    name: str
    levels: list[Level]
    codes: Ints
    factor: Factor | None

    def at(self, rows: Ints) -> list[Level]:
        return [self.levels[code] for code in self.codes[rows].tolist()]

    @property
    def scores(self) -> Floats | None:
        return self.factor.scores if self.factor else np.array(self.levels)


@dataclass(frozen=True, eq=False)
class Margins:
    """Means, or slopes of `slope`, for each combination of `keys` within each of `by`.

    They are `partial` when they average over only some of another factor's levels.
    """

    model: Model
    functions: Functions
    keys: Sequence[Key]
    by: Sequence[Key]
    slope: str | None
    notes: Sequence[str]
    level: float
    partial: bool

    @cached_property
    def tests(self) -> Singles:
        return singly(self.functions)

    @cached_property
    def families(self) -> list[Ints]:
        """The rows of each `by` group."""
        groups = find_cells(
            [k.codes for k in self.by], [len(k.levels) for k in self.by], len(self.functions)
        )
        return np.split(np.arange(len(self.functions)), groups.counts.cumsum()[:-1])

    @cached_property
    def labels(self) -> list[Level]:
        """What each row is called within its family: its level, or its levels joined by commas."""
        every = np.arange(len(self.functions))
        if len(self.keys) == 1:
            return self.keys[0].at(every)
        return [
            ", ".join(map(label, row))
            for row in zip(*(k.at(every) for k in self.keys), strict=True)
        ]

    @property
    def subject(self) -> str:
        """Such as 'means of y' or 'slopes of y on x'."""
        response = self.model.dataset.response
        return f"slopes of {response} on {self.slope}" if self.slope else f"means of {response}"


def keyed(keys: Sequence[Key], rows: Ints, values: Mapping[str, Any]) -> dict[str, Any]:
    """Table columns: the keys at these rows, renamed where they would clash, and then `values`."""
    columns: dict[str, Any] = {}
    for key in keys:
        columns[factor_column(key.name, [*values, *columns])] = key.at(rows)
    return columns | dict(values)


def names_of(given: str | Sequence[str] | None) -> list[str]:
    """One name or several, as a list."""
    if isinstance(given, str) or not isinstance(given, Iterable | None):
        return [str(given)]
    return [name for each in given or () for name in names_of(each)]


def make_margins(
    model: Model,
    factors: Sequence[str],
    by: Sequence[str],
    at: Mapping[str, object] | None,
    weighting: Weighting,
    level: float,
    slope: str | None = None,
) -> Margins:
    """The means, or the slopes in the covariate `slope`, over the reference grid."""
    if not isinstance(at, Mapping | None):
        raise OptionError(f"at= takes a dict such as {{'x': 10}}, not {at!r}.")
    fixed = model.dataset.formula.fixed.variables
    known = {v.columns[0]: v.label for v in fixed if v.column in model.dataset.recipe.factors}
    known = covariates(model.design) | known
    shown, split, chosen = (
        [find_name(n, known, "predictors") for n in names] for names in (factors, by, at or {})
    )
    if len({*shown, *split}) < len(shown) + len(split):
        raise OptionError("A factor is named twice. Give each once, as a factor or in by=.")
    model = _with_columns(model, [*shown, *split, *chosen], weighting)
    design = model.design
    index = {factor.column: position for position, factor in design.factors.items()}
    given = {
        column: _as_list(value) for column, value in zip(chosen, (at or {}).values(), strict=True)
    }
    allowed = {
        index[column]: np.array([design.factors[index[column]].position(each) for each in values])
        for column, values in given.items()
        if column in index
    }
    points = {
        column: list(dict.fromkeys(covariate_value(known[column], each) for each in values))
        for column, values in given.items()
        if column not in index
    }
    for column in (*shown, *split):
        if column not in index and column not in points:
            raise OptionError(
                f"{quoted(known[column])} is a covariate, so it has no levels. Choose values with "
                f"at={{{known[column]!r}: [...]}}, use slopes(), or write factor({known[column]}) "
                "in the formula."
            )
    split = [
        *(c for c, values in points.items() if len(values) > 1 and c not in (*shown, *split)),
        *split,
    ]
    shown = [*_missing_parents(design, index, [*shown, *split]), *shown]
    grid = make_grid(design, [index[c] for c in (*split, *shown) if c in index], weighting, allowed)
    if slope is not None:
        slope = find_name(slope, covariates(design), "covariates")
    basis, point_codes = _basis(design, points, slope)
    keys = {}
    for column in (*split, *shown):
        if column in index:
            factor = design.factors[index[column]]
            codes = np.tile(grid.rows.codes[index[column]], basis.shape[1])
            keys[column] = Key(known[column], factor.levels, codes, factor)
        else:
            keys[column] = Key(
                known[column], points[column], point_codes[column].repeat(len(grid.rows)), None
            )
    rows = grid.functions(basis)
    if not len(rows):
        raise OptionError("No cell has all the levels chosen with at=.")
    order = np.lexsort([key.codes for key in keys.values()][::-1]) if keys else np.arange(1)
    keys = {c: Key(k.name, k.levels, k.codes[order], k.factor) for c, k in keys.items()}
    notes = _notes(model, known, index, [*keys], given, weighting, slope)
    functions = functions_of(model.estimates, rows[order])
    partial = any(column in index and column not in keys for column in given)
    name = None if slope is None else known[slope]
    return Margins(
        model,
        functions,
        [keys[c] for c in shown],
        [keys[c] for c in split],
        name,
        notes,
        level,
        partial,
    )


def _as_list(value: object) -> list[object]:
    values = list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    if not values:
        raise OptionError("at= needs at least one value for each name.")
    return values


def _with_columns(model: Model, named: Sequence[str], weighting: Weighting) -> Model:
    """The model with columns for an absorbed factor, where these means cannot do without them."""
    factor = model.absorbed_factor
    if factor is None:
        return model
    if factor.column not in named and weighting == "equal":
        return model.in_full(if_small=True) if model.estimates.null.size else model
    try:
        return model.in_full()
    except LimitError:
        raise LimitError(
            f"{quoted(factor.name)} has {len(factor):,} levels; means for it, or weighted by it, "
            f"are limited to {limits.DESIGN_COLUMNS.most:,}. Use describe() for each level's own "
            "mean, and weights='equal' for the other factors."
        ) from None


def _missing_parents(design: Design, index: Mapping[str, int], named: Sequence[str]) -> list[str]:
    """A nested factor's levels mean nothing without the factors that they are nested in."""
    above = (at for column in named if column in index for at in design.parents(index[column]))
    return [c for c in dict.fromkeys(design.factors[at].column for at in above) if c not in named]


def _basis(
    design: Design, points: Mapping[str, list[float]], slope: str | None
) -> tuple[Floats, dict[str, Ints]]:
    """The basis at each combination of the chosen covariate values, or its derivative there."""
    limits.MEANS.check(
        int(np.prod([float(len(each)) for each in points.values()])), "These means need"
    )
    combinations = np.array(list(product(*(range(len(each)) for each in points.values()))), np.intp)
    codes = dict(zip(points, combinations.T, strict=True))
    columns: dict[str, Any] = {
        c: np.full(len(combinations), m) for c, m in design.dataset.raw_means().items()
    }
    columns.update((column, np.array(points[column])[codes[column]]) for column in points)
    basis = require_finite(design.basis(columns, len(combinations)))
    if slope is None:
        return basis, codes
    # A complex step gives the derivative to rounding, with no difference to lose digits in.
    size = np.abs(columns[slope])
    step = 1e-20 * np.where(size > 0, size, 1e-20)
    columns[slope] = columns[slope] + 1j * step
    return require_finite(design.basis(columns, len(combinations)).imag / step), codes


def _notes(
    model: Model,
    names: Mapping[str, str],
    index: Mapping[str, int],
    keys: Sequence[str],
    given: Mapping[str, list[object]],
    weighting: Weighting,
    slope: str | None,
) -> list[str]:
    design, dataset, notes = model.design, model.dataset, []
    numeric = covariates(design)
    averaged = [
        column
        for column in names
        if column not in keys and (column in index or column not in numeric)
    ]
    if averaged:
        parts = (
            names[c] + (f" (only {listing(map(label, given[c]))})" if c in given else "")
            for c in averaged
        )
        notes.append(
            f"Averaged over the levels of {listing(parts)}, weighted {_WEIGHTINGS[weighting]}."
        )
    means = dataset.raw_means()
    if held := [
        column
        for column in numeric
        if column not in keys and (column != slope or _curved(design, column))
    ]:
        values = (
            f"{numeric[c]} = {label(given[c][0])}"
            if c in given and c not in index
            else f"{numeric[c]} = {means[c]:.6g} (its mean)"
            for c in held
        )
        notes.append(f"Taken at {listing(values)}.")
    shown = sum(1 << index[c] for c in keys if c in index)
    hidden = sum(
        1 << index[c] for c in averaged if c in index and not design.layout.companions(index[c])
    )
    terms = zip(design.layout.terms, design.labels, strict=True)
    if crossed := [name for term, name in terms if term & shown and term & hidden]:
        notes.append(
            f"These averages can hide the interaction {listing(crossed)}; use by= to see it."
        )
    if dataset.recipe.responses[0].column is None:
        notes.append(f"Results are on the scale of {dataset.response}.")
    return [*notes, *model.follow_up_notes]


def _curved(design: Design, column: str) -> bool:
    """Whether the slope in `column` may depend on its own value."""
    return any(each.column is None and column in each.columns for each in design.variables)
