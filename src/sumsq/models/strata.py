"""`Error()` strata: the data split into orthogonal layers, with a least-squares fit in each.

The stratum of an error term is what its groups add to the groups of the terms before it.
Projections use group means, so the work is linear in the number of groups.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sumsq.algebra import norms, triangle
from sumsq.arrays import Floats
from sumsq.design.notes import empty_cell_notes
from sumsq.design.working import Design, make_design, require_levels
from sumsq.errors import ModelError
from sumsq.formula.terms import Term, term_label
from sumsq.models.estimates import Alternative, Estimates, FixedDf, Model, Stratum
from sumsq.models.mixed.model import MixedModel, equivalent_formula, fit_intercepts
from sumsq.models.pieces import assemble, find_pieces
from sumsq.models.solve import rounding, solve, stand_ins
from sumsq.summary.cells import Cells, find_cells
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows


@dataclass(frozen=True, eq=False)
class StrataModel(Model):
    """Tables come from the `layers`; everything else from the equivalent mixed model."""

    family = "error-strata"
    dataset: Dataset
    design: Design
    layers: Sequence[Stratum]
    balanced: bool

    @cached_property
    def _groups(self) -> list[Term]:
        """The error terms that are not the residual itself."""
        strata = self.dataset.formula.strata
        return [term for term in strata if len(_partition(self.dataset, term)) < self.dataset.n]

    @cached_property
    def mixed(self) -> MixedModel:
        return fit_intercepts(self.dataset, self._groups)

    @property
    def estimates(self) -> Estimates:
        return self.mixed.estimates

    @property
    def method(self) -> str:
        return (
            f"the mixed model {equivalent_formula(self.dataset, self._groups)}, with "
            "Satterthwaite df"
        )

    @property
    def described(self) -> str:
        return "an Error() fit"

    @property
    def table_method(self) -> str:
        return "the error of each term's own stratum"

    @property
    def notes(self) -> tuple[str, ...]:
        return (*self.dataset.notes, *empty_cell_notes(self.design))

    @property
    def follow_up_notes(self) -> tuple[str, ...]:
        return (*self.mixed.notes, f"Tests and intervals use {self.method}.")

    @property
    def observation_sd(self) -> float:
        return self.mixed.observation_sd

    @property
    def error_sums(self) -> Sequence[tuple[float, float]]:
        return [layer.residual for layer in self.layers if layer.residual and layer.residual[0]]

    def strata(self, type: int) -> Sequence[Stratum]:
        if type == 3 and not self.balanced:
            raise ModelError(
                "Type III tests are not defined on unbalanced error strata. Fit the mixed model "
                f"{equivalent_formula(self.dataset, self._groups)}, or use type=2."
            )
        return self.layers

    def alternatives(self) -> Mapping[str, Alternative]:
        return {"mixed": lambda: self.mixed}

    @property
    def by_row(self) -> Model:
        return self.mixed

    def fitted(self, rows: Rows) -> Floats:
        return self.mixed.fitted(rows)


def fit_strata(dataset: Dataset) -> StrataModel:
    """Fit the formula's terms in each of its error strata, and in what lies within them."""
    design, count = make_design(dataset, dataset.formula.fixed), len(dataset.summary)
    if not design.layout.constant:
        raise ModelError("A model with Error() needs its intercept. Remove the 0 or -1.")
    for variable in dataset.formula.strata[0]:
        require_levels(dataset.factors[dataset.position(variable.columns[0])], dataset)
    cells, basis, response = stand_ins(dataset, centred=True)
    rest = design.encode_cells(cells, basis, response)
    roots, partitions = basis[0, :count], [dataset.summary.cells_of([])]
    rest[:, :count] -= _project(rest[:, :count], roots, partitions)[0]
    layers, spanned = [], 1
    for term in dataset.formula.strata:
        partitions.append(_partition(dataset, term))
        projected, rank = _project(rest[:, :count], roots, partitions)
        rest[:, :count] -= projected
        if rank > spanned:
            layers.append(_layer(design, term_label(term), projected, rank - spanned))
        spanned = rank
    if dataset.n > spanned:
        layers.append(_layer(design, "Within", rest, dataset.n - spanned))
    crossed = dataset.summary.cells_of(list(design.places.values()))
    sizes = (each.sum(dataset.summary.weights) for each in (crossed, *partitions))
    return StrataModel(dataset, design, layers, all(np.ptp(size) == 0 for size in sizes))


def _partition(dataset: Dataset, term: Term) -> Cells:
    return dataset.summary.cells_of([dataset.position(each.columns[0]) for each in term])


def _layer(design: Design, name: str, rows: Floats, df: int) -> Stratum:
    solution = solve(triangle(rows.T), design.noise, design.dataset.weight)
    coefficients, df = solution.coefficients[:, 0], df - solution.rank
    arithmetic, noise = rounding(design, coefficients)
    length = float(norms(solution.residual.T)[0])
    ss = length * length if length > noise and df else 0.0
    variance, rule = ss / df if df else np.nan, FixedDf(df, ss)
    noise = arithmetic if ss else noise
    estimates = Estimates(design, coefficients, solution.root, variance, solution.null, rule, noise)
    return Stratum(estimates, (df, ss), name)


def _project(rows: Floats, roots: Floats, partitions: Sequence[Cells]) -> tuple[Floats, int]:
    """The part of each weighted row that the groups of all `partitions` span, and their rank."""
    finest: list[Cells] = []
    for each in sorted(partitions, key=len, reverse=True):
        joint = (
            find_cells([each.of, kept.of], [len(each), len(kept)], len(roots)) for kept in finest
        )
        if all(len(both) > len(kept) for both, kept in zip(joint, finest, strict=True)):
            finest.append(each)
    largest, *crossed = finest
    unit = roots / largest.spread(np.sqrt(largest.sum(roots * roots)))

    def by_means(values: Floats) -> Floats:
        return largest.spread(largest.sum(values * unit)) * unit

    projected = by_means(rows)
    if not crossed:
        return projected, len(largest)
    offsets = np.cumsum([0, *map(len, crossed)])
    columns = np.array([each.of + at for each, at in zip(crossed, offsets, strict=False)])
    size, cell = int(offsets[-1]), np.arange(len(roots))
    pieces = find_pieces(largest.of, columns, size)
    indicators = assemble(cell, columns, roots, (len(roots), size), sparse=True)
    overlap = assemble(largest.of[cell], columns, roots * unit, (len(largest), size), sparse=True)
    floor = 1e-11 * float((roots * roots).sum()) / len(largest)

    def pseudo_inverse(blocks: Floats) -> tuple[Floats, float]:
        values, vectors = np.linalg.eigh(blocks)
        real = values > np.maximum(floor, 1e-11 * values[:, -1:])
        inverse = np.divide(1, values, out=np.zeros_like(values), where=real)
        return vectors * inverse[:, None, :] @ vectors.swapaxes(1, 2), float(real.sum())

    inverse, rank = pieces.transform(
        indicators.T @ indicators - overlap.T @ overlap, pseudo_inverse
    )
    added = (indicators @ (inverse @ (indicators.T @ (rows - projected).T))).T
    return projected + added - by_means(added), len(largest) + round(rank)
