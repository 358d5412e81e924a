"""`Error()` strata: the data split into orthogonal layers, with a least-squares fit in each.

The stratum of an error term is what its groups add to the groups of the terms before it.
Projections use group means, so the work is linear in the number of groups.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sumsq import limits
from sumsq.algebra import norms, triangle
from sumsq.arrays import Floats
from sumsq.design.notes import empty_cell_notes
from sumsq.design.working import Design, make_design, require_levels
from sumsq.errors import ModelError
from sumsq.formula.terms import Term, term_label
from sumsq.models.estimates import Alternative, Estimates, FixedDf, Model, Stratum
from sumsq.models.mixed.model import MixedModel, equivalent_formula, fit_intercepts
from sumsq.models.projection import projector
from sumsq.models.solve import factorise, rounding_lengths, solve, stand_ins
from sumsq.progress import Progress
from sumsq.summary.cells import Cells
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows
from sumsq.threads import in_order

_ROUNDING = 1e-15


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
    terms = dataset.formula.strata
    limits.STRATA.check(len(terms), "The model has")
    if not design.layout.constant:
        raise ModelError("A model with Error() needs its intercept. Remove the 0 or -1.")
    for variable in terms[0]:
        require_levels(dataset.factors[dataset.position(variable.columns[0])], dataset)
    cells, basis, response = stand_ins(dataset, centred=True)
    limits.DESIGN_ENTRIES.check(len(cells) * design.width, "Error strata need")
    rest = design.encode_cells(cells, basis, response)
    roots, partitions = basis[0, :count], list[Cells]()
    layers, spanned = [], 0
    with Progress("Projecting on strata", len(terms) + 1) as progress:
        for term in ((), *terms):
            partitions.append(_partition(dataset, term))
            project, rank = projector(roots, partitions)
            if rank > spanned:
                factor = _peeled(rest[:, :count], project)
                layers += [_layer(design, term_label(term), factor, rank - spanned)] if term else []
            if (spanned := rank) == count:
                break
            progress.advance()
    if dataset.n > spanned:
        factor = factorise(lambda piece: rest[:, piece].copy(), len(cells), len(rest))
        layers.append(_layer(design, "Within", factor, dataset.n - spanned))
    crossed = dataset.summary.cells_of(list(design.places.values()))
    sizes = (each.sum(dataset.summary.weights) for each in (crossed, *partitions))
    return StrataModel(dataset, design, layers, all(np.ptp(size) == 0 for size in sizes))


def _partition(dataset: Dataset, term: Term) -> Cells:
    return dataset.summary.cells_of([dataset.position(each.columns[0]) for each in term])


def _layer(design: Design, name: str, factor: Floats, df: int) -> Stratum:
    solution = solve(factor, design.noise, design.dataset.weight)
    coefficients, df = solution.coefficients[:, 0], df - solution.rank
    arithmetic, noise = rounding_lengths(design, coefficients)
    length = float(norms(solution.residual.T)[0])
    ss = length * length if length > noise and df else 0.0
    variance, rule = ss / df if df else np.nan, FixedDf(df, ss)
    noise = arithmetic if ss else noise
    estimates = Estimates(design, coefficients, solution.root, variance, solution.null, rule, noise)
    return Stratum(estimates, (df, ss), name)


def _peeled(rows: Floats, project: Callable[[Floats], Floats]) -> Floats:
    """Take each row's projection off it, and give the triangular factor of those projections."""

    def peel(row: Floats) -> Floats | None:
        # Most columns of a tidy design lie in one stratum, and leave only rounding in the others.
        length = np.linalg.norm(row)
        if length == 0:
            return None
        part = project(row)
        row -= part
        if np.linalg.norm(row) <= _ROUNDING * length:
            row[:] = 0
        return part if np.linalg.norm(part) > _ROUNDING * length else None

    run = in_order if rows.size > 1 << 18 else map
    parts = {at: part for at, part in enumerate(run(peel, rows)) if part is not None}
    if not parts:
        return np.zeros((0, len(rows)))
    found = factorise(
        lambda piece: np.array([part[piece] for part in parts.values()]), rows.shape[1], len(parts)
    )
    factor = np.zeros((len(found), len(rows)))
    factor[:, list(parts)] = found
    return triangle(factor)
