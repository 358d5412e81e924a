"""`Error()` strata: the data split into orthogonal layers, with a least-squares fit in each.

The stratum of an error term is what its groups add to the groups of the terms before it.
Projections use group means, so the work is linear in the number of groups.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sumsq import limits
from sumsq.algebra import norms, triangle
from sumsq.arrays import Floats
from sumsq.design.notes import empty_cell_notes
from sumsq.design.solve import factorise, rounding_lengths, solve, sufficient_rows
from sumsq.design.working import Design, make_design, require_levels
from sumsq.errors import ModelError
from sumsq.families.likelihood.level_sets import level_sets
from sumsq.families.linear.least_squares import LeastSquares
from sumsq.families.mixed.crossing import crossing_notes
from sumsq.families.mixed.model import MixedModel, equivalent_formula, fit_intercepts, intercepts
from sumsq.families.strata.orthogonal import Layer, equal_and_orthogonal, stratum_estimates
from sumsq.families.strata.projection import projector
from sumsq.families.strata.wording import StrataWording
from sumsq.formula.terms import Term, term_label
from sumsq.notes import Note, Option
from sumsq.progress import Progress
from sumsq.seam.capabilities import Alternatives, SumsOfSquares, VarianceComponents
from sumsq.seam.estimates import Estimates, FixedDf, Stratum
from sumsq.seam.model import Model, Question
from sumsq.summary.cells import Cells
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows
from sumsq.tables import Table
from sumsq.tables.table import content_of
from sumsq.threads import in_order

# A projection leaves this share of a column's length where it should leave nothing.
_ROUNDING = 1e-15

# Threads repay their start on a design of this many entries.
_THREADED = 1 << 18


@dataclass(frozen=True, eq=False)
class StrataModel(SumsOfSquares, Alternatives, VarianceComponents):
    """The table of terms comes from `tested`, which has a stratum for each of `layers`.

    Follow-ups use their mean squares if they are orthogonal, and else the equivalent mixed model.
    The rows of `factors` have the cross-products of [X y] in all the strata together.
    """

    dataset: Dataset
    design: Design
    tested: Sequence[Stratum]
    layers: Sequence[Layer]
    factors: Floats
    partitions: Sequence[Cells]

    @cached_property
    def _groups(self) -> list[Term]:
        """The error terms that are not the residual itself."""
        strata = self.dataset.formula.strata
        return [term for term in strata if len(level_sets(self.dataset, term)) < self.dataset.n]

    @cached_property
    def mixed(self) -> MixedModel:
        model = fit_intercepts(self.dataset, self._groups)
        # At a variance of zero Satterthwaite's df are those of the pooled errors; these are not.
        return replace(model, asked_ddf="kenward-roger") if model.singular else model

    @cached_property
    def _plain(self) -> LeastSquares:
        solution = solve(triangle(self.factors), self.design.noise, self.dataset.weight)
        return LeastSquares(self.design, solution, None)

    @property
    def balanced(self) -> bool:
        crossed = self.dataset.summary.cells_of(list(self.design.places.values()))
        sizes = (each.sum(self.dataset.summary.weights) for each in (crossed, *self.partitions))
        return all(np.ptp(size) == 0 for size in sizes)

    @property
    def _roots(self) -> Floats:
        return np.sqrt(self.dataset.summary.weights)

    @cached_property
    def orthogonal(self) -> bool:
        """Whether the groups are equal and evenly crossed, with each fixed df in one stratum."""
        spanned = 1 + sum(each.treatments.shape[1] for each in self.layers)
        return spanned == self._plain.rank and equal_and_orthogonal(self._roots, self.layers)

    @cached_property
    def from_mean_squares(self) -> tuple[Estimates, float] | None:
        """The estimates and one row's SD from the mean squares, where those can give them."""
        if not (self._groups and self.orthogonal and any(e.has_error for e in self.layers)):
            return None
        return stratum_estimates(self._plain.estimates, self._roots, self.layers)

    @property
    def estimates(self) -> Estimates:
        return self.from_mean_squares[0] if self.from_mean_squares else self.mixed.estimates

    @property
    def mixed_formula(self) -> str:
        return equivalent_formula(self.dataset, self._groups)

    @property
    def wording(self) -> StrataWording:
        return StrataWording(self, "error-strata")

    def answering(self, question: Question, factors: Collection[str] = ()) -> Model:
        if question in ("rows", "predictions"):
            return self.mixed
        if question == "findings" and self._groups and not self.orthogonal:
            # Where the mixed model cannot be fitted, the strata's tests are the only ones.
            with suppress(ModelError):
                return self.mixed
        return self

    @cached_property
    def design_notes(self) -> tuple[Note, ...]:
        return tuple(crossing_notes(self.dataset, intercepts(self._groups), "Error({})"))

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        notes = [*self.dataset.notes, *empty_cell_notes(self.design), *self.design_notes]
        if self._groups and not self.orthogonal:
            fact = (
                "The strata are not orthogonal: groups differ in size, or a term lies in more than "
                "one. Each stratum's tests use only part of the data, and are approximate."
            )
            remedy = (f"For one test of each term, fit {self.mixed_formula}.",)
            notes.append(Note("design", fact, remedy, "caution"))
        return tuple(notes)

    @property
    def observation_sd(self) -> float:
        return self.from_mean_squares[1] if self.from_mean_squares else self.mixed.observation_sd

    @property
    def error_sums(self) -> Sequence[tuple[float, float]]:
        return [(each.df, each.ss) for each in self.layers if each.df]

    def subjects_for(self, term: str, stratum: Stratum) -> int | None:
        size = 1
        for tested, layer in zip(self.tested, self.layers, strict=True):
            size += layer.size
            if layer.df:
                return size if tested is stratum else None
        return None

    def strata(self, type: int) -> Sequence[Stratum]:
        if type == 3 and not self.balanced:
            raise ModelError(
                "Type III tests are not defined on unbalanced error strata. Fit the mixed model "
                f"{self.mixed_formula}, or use ",
                Option("type", 2),
                ".",
            )
        return self.tested

    def alternatives(self) -> Mapping[str, Callable[[], Model]]:
        return {"mixed": lambda: self.mixed}

    def variance_components(self, level: float) -> Table:
        return self._from_mixed(self.mixed.variance_components(level))

    def reliability(self, group: str | None) -> Table:
        return self._from_mixed(self.mixed.reliability(group))

    def _from_mixed(self, table: Table) -> Table:
        fact = "These come from the mixed model with an intercept for each error term."
        return table.with_notes([Note("method", fact), *content_of(table).notes])

    def random_effects(self) -> Table:
        return self.mixed.random_effects()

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
        require_levels(dataset.factor(variable.columns[0]), dataset)
    cells, basis, response = sufficient_rows(dataset, centred=True)
    limits.DESIGN_ENTRIES.check(len(cells) * design.width, "Error strata need")
    rest = design.encode_cells(cells, basis, response)
    roots, partitions = basis[0, :count], list[Cells]()
    found, factors, spanned = [], [], 0
    probe = np.random.default_rng(0).normal(size=count)
    with Progress("Projecting on strata", len(terms) + 1) as progress:
        for term in ((), *terms):
            partitions.append(level_sets(dataset, term).cells)
            project, rank = projector(roots, partitions)
            if rank > spanned:
                factors.append(factor := _swept_out(rest[:, :count], project))
                probe -= (part := project(probe))
                if term:
                    stratum, layer = _layer(design, term_label(term), factor, rank - spanned)
                    found.append((stratum, replace(layer, probe=part, groups=partitions[-1])))
            if (spanned := rank) == count:
                break
            progress.advance()
    if dataset.n > spanned:
        factors.append(_factor_of([row if row.any() else None for row in rest]))
        found.append(_layer(design, "Within", factors[-1], dataset.n - spanned))
    tested, layers = zip(*found, strict=True)
    return StrataModel(dataset, design, tested, layers, np.vstack(factors), partitions)


def _layer(design: Design, name: str, factor: Floats, size: int) -> tuple[Stratum, Layer]:
    """Most columns of a tidy design are zero in a stratum, and are left out of its solution."""
    present = np.asarray(factor[:, :-1].any(axis=0))
    used = factor[:, np.append(present, True)]
    solution = solve(triangle(used), design.noise[present], design.dataset.weight)
    placed = np.zeros((design.width, len(solution.root)))
    placed[present] = np.hstack([solution.root, solution.null])
    root, absent = placed[:, : solution.rank], np.eye(design.width)[:, ~present]
    null = np.hstack([placed[:, solution.rank :], absent])
    coefficients, df = root @ solution.effects[:, 0], size - solution.rank
    arithmetic, noise = rounding_lengths(design, coefficients)
    length = float(norms(solution.residual.T)[0])
    ss = length * length if length > noise and df else 0.0
    variance, rule = ss / df if df else np.nan, FixedDf(df, ss)
    noise = arithmetic if ss else noise
    estimates = Estimates(design, coefficients, root, variance, null, rule, noise)
    columns = factor[:, : design.width]
    treatments = columns.T @ (columns @ root)
    return Stratum(estimates, (df, ss), name), Layer(size, df, ss, treatments)


def _swept_out(rows: Floats, project: Callable[[Floats], Floats]) -> Floats:
    """Take each row's projection off it, and give a factor of those projections."""

    def sweep(row: Floats) -> Floats | None:
        # Most columns of a tidy design lie in one stratum, and leave only rounding in the others.
        squares = row @ row
        if squares == 0:
            return None
        part = project(row)
        row -= part
        if row @ row <= _ROUNDING**2 * squares:
            row[:] = 0
        return part if part @ part > _ROUNDING**2 * squares else None

    run = in_order if rows.size > _THREADED else map
    return _factor_of(list(run(sweep, rows)))


def _factor_of(columns: Sequence[Floats | None]) -> Floats:
    """A few rows with the cross-products of these columns. None stands for a column of zeros."""
    present = {at: column for at, column in enumerate(columns) if column is not None}
    if not present:
        return np.zeros((0, len(columns)))
    kept = list(present.values())
    found = factorise(lambda at: np.array([each[at] for each in kept]), len(kept[0]), len(kept))
    factor = np.zeros((len(found), len(columns)))
    factor[:, list(present)] = found
    return factor
