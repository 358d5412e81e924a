"""The summarised data that a model is fitted to, with a way back to its rows."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from sumsq.algebra import norms
from sumsq.arrays import Floats, Ints
from sumsq.data.frames import FrameSource
from sumsq.data.levels import Factor
from sumsq.data.source import Source
from sumsq.errors import DataError
from sumsq.formula.evaluate import evaluate
from sumsq.formula.inverse import Transform, find_transform
from sumsq.formula.terms import Formula, term_label
from sumsq.notes import Note
from sumsq.summary.cells import Cells
from sumsq.summary.lookalikes import lookalike_notes
from sumsq.summary.notes import dropped_notes
from sumsq.summary.recipe import Recipe
from sumsq.summary.reduce import Summary, pruned
from sumsq.tables.labelling import NO_LABELS, Labels
from sumsq.threads import in_order
from sumsq.words import quoted

# Sums of squares of values beyond these leave the range of float64.
_LARGEST, _SMALLEST = 1.3e154, 1e-154
_LIGHTEST = 1e-305
_PIECE = 1 << 17


@dataclass(frozen=True, eq=False)
class Dataset:
    """`factors` follow the recipe's. A `source` that is `summarised` has cells, and no rows.

    `blocks` are the columns of the factors that are allowed for, but are of no interest.
    """

    formula: Formula
    source: Source
    recipe: Recipe
    summary: Summary
    factors: tuple[Factor, ...]
    notes: tuple[Note, ...]
    summarised: bool = False
    blocks: tuple[str, ...] = ()
    labels: Labels = NO_LABELS

    @cached_property
    def n(self) -> int:
        return self.summary.n

    @cached_property
    def weight(self) -> float:
        return float(self.summary.weights.sum())

    @property
    def mean_weight(self) -> float:
        return self.weight / self.n

    @cached_property
    def centre(self) -> Floats:
        """The weighted mean of each value, less the summary's origin."""
        return self.summary.means @ self.summary.weights / self.weight

    @cached_property
    def variation(self) -> Floats:
        """The root of each value's weighted sum of squares about its mean."""
        summary = self.summary

        @np.errstate(over="ignore", invalid="ignore")
        def squares(start: int) -> Floats:
            cells = slice(start, start + _PIECE)
            between = summary.means[:, cells] - centre
            return np.asarray(np.vecdot(between * summary.weights[cells], between))

        with np.errstate(over="ignore", invalid="ignore"):
            centre = self.centre[:, None]
            between = sum(in_order(squares, range(0, len(summary), _PIECE)))
            return np.asarray(np.hypot(np.sqrt(between), norms(summary.scatter)))

    @property
    def response(self) -> str:
        """The response's title, for readers."""
        return ", ".join(self.labels(response.label) for response in self.recipe.responses)

    @property
    def model_title(self) -> str:
        """The formula, unless its names are not the reader's."""
        return f"the model of {self.response}" if self.labels else self.formula.text.strip()

    @property
    def response_name(self) -> str:
        """The response as the formula has it."""
        return ", ".join(response.label for response in self.recipe.responses)

    @property
    def transform(self) -> Transform | None:
        """The function that gives the response, if it can be undone."""
        return find_transform(self.recipe.responses[0].node, self.recipe.scalings)

    @np.errstate(all="ignore")
    def offset(self, columns: Mapping[str, Floats], rows: int) -> Floats:
        """The formula's offset for some rows, or zeros."""
        offset = self.formula.offset
        values = evaluate(offset.node, columns, self.recipe.scalings) if offset else 0.0
        return np.broadcast_to(values, rows)

    def detached(self) -> "Dataset":
        """The dataset without its rows, for a task that may be sent to a worker."""
        return replace(self, source=FrameSource(pl.DataFrame()))

    def position(self, column: str) -> int:
        """Where a column is among the factors."""
        return self.recipe.factors.index(column)

    def factor(self, column: str) -> Factor:
        return self.factors[self.position(column)]

    @property
    def fixed_factors(self) -> list[Factor]:
        """Those of the fixed terms, in the formula's order."""
        columns = (each.column for each in self.formula.fixed.variables)
        return [self.factor(each) for each in columns if each in self.recipe.factors]

    @property
    def treatments(self) -> list[Factor]:
        """The fixed factors that are not blocks, which figures and follow-ups choose among."""
        return [factor for factor in self.fixed_factors if factor.column not in self.blocks]

    def cells_of(self, columns: Iterable[str]) -> Cells:
        """The summary's cells, grouped by the factors in these columns."""
        return self.summary.cells_of([self.position(column) for column in columns])

    def level_codes(self, at: int) -> Ints:
        """Each cell's position among the ordered levels of one factor."""
        return self.factors[at].rank[self.summary.codes[at]]

    def raw_means(self) -> dict[str, float]:
        """The unweighted mean of each numeric column."""
        return {name: total / self.n for name, total in self.summary.ledger.sums.items()}


def make_dataset(
    formula: Formula,
    source: Source,
    recipe: Recipe,
    summary: Summary,
    *,
    levels: Mapping[str, Iterable[object]],
    names: Mapping[str, str],
    notes: Sequence[Note] = (),
    labels: Labels = NO_LABELS,
) -> Dataset:
    """Settle the factors' levels, and refuse data that no model could use.

    `levels` are the declared orders, and `names` the user's spelling of columns, both by column.
    """
    summary = pruned(summary)
    factors = []
    for at, column in enumerate(recipe.factors):
        name = names.get(column, column)
        factor = Factor(name, column, summary.labels[at], summary.declared[at], source.from_file)
        factors.append(factor.ordered_as(levels[column]) if column in levels else factor)
    met = (*dropped_notes(summary, factors, names, labels), *lookalike_notes(factors, summary))
    if offset := formula.offset:
        fact = (
            f"The offset has a slope of 1, so tests, means and figures are of "
            f"{labels(formula.responses[0].label)}. Predictions and fitted values are of "
            f"{labels(offset.response)}."
        )
        notes = (*notes, Note("method", fact))
    notes = (*met, *source.notes, *notes)
    dataset = Dataset(formula, source, recipe, summary, tuple(factors), notes, labels=labels)
    _check_range(dataset)
    return dataset


def _check_range(dataset: Dataset) -> None:
    summary, recipe = dataset.summary, dataset.recipe
    if recipe.weights and not dataset.mean_weight > _LIGHTEST:
        raise DataError(
            f"The weights in {quoted(recipe.weights)} are too small for floating point. Multiply "
            "them all by a constant, which changes no test."
        )
    # A mean may be far larger than the spread about it, but it too must be safe to multiply.
    variation = np.where(np.abs(summary.origin) < _LARGEST**1.25, dataset.variation, np.inf)
    if variation.min() > _SMALLEST and variation.max() < _LARGEST:
        return
    names = [
        term_label(term) for term, at in recipe.places.items() for _ in range(at.start, at.stop)
    ]
    names += [response.label for response in recipe.responses]
    for at, name in enumerate(names):
        varies = np.ptp(summary.means[at]) > 0 or summary.scatter[at].any()
        if not variation[at] < _LARGEST or (varies and variation[at] < _SMALLEST):
            raise DataError(
                f"The values of {quoted(name)} are too {'small' if variation[at] < 1 else 'large'} "
                "for their sum of squares to be held in floating point. Change the unit."
            )
