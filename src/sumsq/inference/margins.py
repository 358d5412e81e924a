"""Model-based means and slopes, as linear functions with a label for each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from math import prod
from typing import Any, Literal

import numpy as np

from sumsq import limits
from sumsq.arrays import Bools, Floats, Ints
from sumsq.data.levels import Factor, Level
from sumsq.design.grid import ReferenceGrid, Weighting, make_grid
from sumsq.design.reference import require_finite
from sumsq.design.solve import response_means
from sumsq.design.working import Design
from sumsq.errors import OptionError
from sumsq.formula.inverse import Transform
from sumsq.inference.adjust import Adjustment
from sumsq.inference.covariates import rounded
from sumsq.inference.selection import select
from sumsq.inference.testing import Functions, Singles, functions_of, singly
from sumsq.notes import Note, Option
from sumsq.seam.model import Model
from sumsq.summary.cells import Cells, find_cells
from sumsq.summary.dataset import Dataset
from sumsq.tables import Method, Table
from sumsq.tables.comparison import USUAL, Comparison
from sumsq.tables.content import Column, keyed
from sumsq.words import counted, label, listing

# A complex step of this share of a value errs by its square, which is far below rounding.
_STEP = 1e-20
# Derivatives this small are both zero, however they differ.
_FLAT = 1e-30

MeansScale = Literal["model", "response"]


@dataclass(frozen=True, eq=False)
class Key:
    """A factor, or a covariate at chosen values, and its position in `levels` for each mean."""

    name: str
    title: str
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
    """Means, or slopes on `slope` (a title), for each combination of `keys` within each of `by`.

    They are `partial` when they average over only some of another factor's levels. The
    `functions` are on the model's scale, and are shown taken back through any `transform`.
    Sentences add the `setting`, such as ' at week = 12', to what is estimated.
    """

    model: Model
    functions: Functions
    keys: Sequence[Key]
    by: Sequence[Key]
    slope: str | None
    remarks: Sequence[Note]
    level: float
    partial: bool
    transform: Transform | None = None
    setting: str = ""
    weighting: Weighting = "equal"

    def taken_back(self) -> "Margins":
        """The same means on the response's own scale. Slopes have only the model's."""
        transform = self.model.dataset.transform
        return self if self.slope or not transform else replace(self, transform=transform)

    def for_readers(self) -> "Margins":
        """As figures and reports show them: taken back, unless the function is a change of unit."""
        back = self.taken_back()
        return back if back.transform and back.transform.curved else self

    @property
    def every_key(self) -> list[Key]:
        return [*self.keys, *self.by]

    @property
    def pairs_adjustment(self) -> Adjustment:
        return self.model.estimates.pairs_adjustment

    @property
    def response(self) -> str:
        model = self.model
        return (
            model.dataset.labels(self.transform.name) if self.transform else model.wording.response
        )

    @property
    def noun(self) -> str:
        """What each row is."""
        if self.transform is None or not self.transform.curved:
            return "slope" if self.slope else self.model.wording.estimand
        return "geometric mean" if self.transform.geometric else "back-transformed mean"

    @property
    def notes(self) -> list[Note]:
        """What was averaged over or held fixed, what the model has to say, and the scale."""
        modelled = self.model.dataset.response
        if self.transform:
            fact = f"Taken back from {modelled}, the scale of the model and its tests."
            return [*self.remarks, Note("grid", fact), *self._beyond_notes()]
        if self.model.dataset.recipe.responses[0].column:
            return list(self.remarks)
        fact = f"Results are on the scale of {modelled}."
        return [*self.remarks, Note("grid", fact)]

    def _beyond_notes(self) -> Iterator[Note]:
        if count := int(beyond_scale(self.model.dataset, self.tests.estimate).sum()):
            fact = (
                f"For {counted(count, 'mean')}, the model gives a value of "
                f"{self.model.dataset.response} that is off the scale of these data, so what is "
                "taken back from it means nothing."
            )
            yield Note("grid", fact, severity="caution")

    @cached_property
    def tests(self) -> Singles:
        return singly(self.functions)

    @cached_property
    def shown(self) -> Floats:
        """The estimates on the scale that they are shown on."""
        return self.transform.undo(self.tests.estimate) if self.transform else self.tests.estimate

    @cached_property
    def families(self) -> list[Ints]:
        """The rows of each `by` group."""
        groups = grouped(self.by, len(self.functions))
        limits.GROUPS.check(len(groups), "There are")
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

    def method(
        self, kind: Literal["means", "contrast"], name: str, comparison: Comparison = USUAL
    ) -> Method:
        """What sentences say of these estimates, or of their contrasts."""
        plain = not self.slope and self.model.wording.estimand == "mean"
        quantity = f"{self.noun} {self.response}" if plain else f"{self.noun} of {self._of}"
        factor = self.keys[0].title if len(self.keys) == 1 else ""
        phrase = ", ".join(filter(None, [comparison.name, name, self.model.wording.method]))
        level = comparison.interval_level(self.level)
        return Method(kind, phrase, level, quantity + self.setting, factor, comparison=comparison)

    @property
    def subject(self) -> str:
        """Such as 'means of y' or 'slopes of y on x'."""
        return f"{self.noun}s of {self._of}"

    @property
    def _of(self) -> str:
        return f"{self.response} on {self.slope}" if self.slope else self.response

    def table(
        self,
        keys: Sequence[Key],
        rows: Ints,
        values: Mapping[str, Column],
        title: str,
        notes: Iterable[Note],
        method: Method,
        more_keys: int = 0,
    ) -> Table:
        """The `keys` at these rows, then `values`, whose first `more_keys` are labels too."""
        return Table(
            keyed(((key.name, key.at(rows)) for key in keys), values),
            title=title,
            notes=notes,
            keys=len(keys) + more_keys,
            labels=self.model.dataset.labels,
            method=method,
        )


def beyond_scale(dataset: Dataset, values: Floats) -> Bools:
    """Which responses cannot be taken back: a root below 0, or 1 / y across its pole."""
    return (dataset.transform or Transform("")).beyond(values, response_means(dataset)[-1])


def grouped(keys: Sequence[Key], count: int) -> Cells:
    """The `count` means grouped by some of their keys."""
    return find_cells([key.codes for key in keys], [len(key.levels) for key in keys], count)


def titles(keys: Iterable[Key]) -> str:
    """Such as 'dose and sex'."""
    return listing(key.title for key in keys)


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
    chosen = select(model, factors, by, at, weighting, slope)
    model, index = chosen.model, chosen.factors
    allowed = {index[column]: levels for column, levels in chosen.levels.items()}
    grid = make_grid(
        model.design, [index[c] for c in chosen.keys if c in index], weighting, allowed
    )
    if not len(grid.rows):
        raise OptionError("No cell has all the levels chosen with ", Option("at"), ".")
    basis, point_codes = _basis(model.design, chosen.points, chosen.slope)
    codes = {column: each.repeat(len(grid.rows)) for column, each in point_codes.items()}
    codes |= {
        model.design.factors[i].column: np.tile(c, basis.shape[1])
        for i, c in grid.rows.codes.items()
    }
    order = np.lexsort([codes[c] for c in reversed(chosen.keys)]) if chosen.keys else np.arange(1)

    def key(column: str) -> Key:
        factor = model.design.factors[index[column]] if column in index else None
        name = chosen.names[column]
        levels = factor.levels if factor else rounded(chosen.points[column])
        return Key(name, model.dataset.labels(name), levels, codes[column][order], factor)

    return Margins(
        model,
        functions_of(model.estimates, grid.functions(basis)[order]),
        list(map(key, chosen.shown)),
        list(map(key, chosen.by)),
        chosen.slope and model.dataset.labels(chosen.names[chosen.slope]),
        [*chosen.notes(), *_uneven_notes(grid), *model.wording.follow_up_notes],
        level,
        partial=any(column in chosen.levels for column in chosen.averaged),
        setting=chosen.setting,
        weighting=weighting,
    )


def _uneven_notes(grid: ReferenceGrid) -> Iterator[Note]:
    """Say which averaged factors do not have the same levels in every row."""
    design = grid.design
    for part in grid.parts:
        shown = [at for at in grid.shown if at in part.codes]
        averaged = [at for at in part.codes if at not in shown]
        if not (shown and averaged):
            continue
        both, rows, others = (design.grouped(f, part.codes) for f in (part.codes, shown, averaged))
        if len(both) < len(rows) * len(others):
            names = listing(design.dataset.labels(design.factors[at].name) for at in averaged)
            yield Note(
                "grid",
                f"Different rows average over different levels of {names}, so a difference "
                "between rows includes any difference between those levels.",
                severity="caution",
            )


def _basis(
    design: Design, points: Mapping[str, list[float]], slope: str | None
) -> tuple[Floats, dict[str, Ints]]:
    """The basis at each combination of the chosen covariate values, or its derivative there."""
    limits.MEANS.check(prod(map(len, points.values())) * design.width, "These means need")
    combinations = np.array(list(product(*(range(len(each)) for each in points.values()))), np.intp)
    codes, count = dict(zip(points, combinations.T, strict=True)), len(combinations)
    columns: dict[str, Any] = {
        c: np.full(count, mean) for c, mean in design.dataset.raw_means().items()
    }
    columns.update((column, np.array(points[column])[codes[column]]) for column in points)
    basis = require_finite(design.basis(columns, count))
    if slope is None:
        return basis, codes
    # A complex step gives the derivative to rounding, with no difference to lose digits in. Two
    # steps disagree only where there is no derivative.
    size = np.where(columns[slope] != 0, np.abs(columns[slope]), _STEP)
    first, second = (
        design.basis(columns | {slope: columns[slope] + 1j * step}, count).imag / step
        for step in (size * _STEP, size * _STEP / 100)
    )
    return require_finite(np.where(np.isclose(first, second, atol=_FLAT), first, np.nan)), codes
