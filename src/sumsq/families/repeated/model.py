"""The repeated-measures model.

Each subject's cell means are turned into orthonormal within contrasts, and the between design is
fitted to all of them at once. A column of the full design is a between column times a within
contrast, so its coefficient is one entry of that fit, with covariance S ⊗ (X'X)⁻¹.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod, sqrt
from typing import Literal

import numpy as np

from sumsq import limits
from sumsq.algebra import norms, triangle
from sumsq.arrays import Floats, Ints
from sumsq.design.notes import empty_cell_notes
from sumsq.design.solve import Solution, response_means, rounding_lengths, solve
from sumsq.design.working import Design, make_design
from sumsq.errors import ModelError
from sumsq.families.gls.model import fit_gls
from sumsq.families.linear.null_residuals import auxiliary
from sumsq.families.mixed.model import fit_intercepts
from sumsq.families.repeated.rules import Multivariate, Pooled
from sumsq.families.repeated.sphericity import sphericity_table
from sumsq.families.repeated.subjects import Subjects, arrange, raw_columns
from sumsq.families.repeated.wording import RepeatedWording
from sumsq.formula.terms import holds, mask_of
from sumsq.notes import Note, Option
from sumsq.seam.capabilities import Alternatives, SecondOpinion, Simulation, WithinSubjects
from sumsq.seam.estimates import Estimates, Stratum
from sumsq.seam.model import Model
from sumsq.seam.residuals import NullResiduals, Observations, Sampler
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows
from sumsq.tables import Table
from sumsq.words import counted

# Up to these within cells, and entries of the design, the unstructured model takes about a second
# at most, and so is tried for every table.
_QUICK_CELLS, _QUICK_ENTRIES = 16, 20_000_000


@dataclass(frozen=True, eq=False)
class RepeatedModel(WithinSubjects, Alternatives, Simulation):
    """Design column j is between column `between[j]` times within contrast `within[j]`.

    `contrasts` gives, for each set of within factors as a mask, its contrasts' positions.
    """

    dataset: Dataset
    design: Design
    subjects: Subjects
    solution: Solution
    between: Ints
    within: Ints
    contrasts: Mapping[int, slice]
    correction: str = "gg"

    @property
    def df_subjects(self) -> int:
        return len(self.subjects.cells) - self.solution.rank

    @property
    def within_factors(self) -> int:
        """The mask of the within factors among the design's variables."""
        return max(self.contrasts)

    @cached_property
    def _coefficients(self) -> Floats:
        return self.solution.coefficients[self.between, self.within] / sqrt(self._cells)

    @property
    def _cells(self) -> int:
        return int(self.subjects.cells.shape[1])

    @cached_property
    def _noise(self) -> float:
        return rounding_lengths(self.design, self._coefficients)[1]

    @cached_property
    def residual(self) -> Floats:
        """A factor of the residual cross-products of the within contrasts."""
        residual = self.solution.residual
        return residual * (norms(residual.T) > self._noise)

    def _spread(self, within: Floats, between: Floats) -> Floats:
        """The Kronecker product of two matrices, with its rows in the design's order."""
        both = within[self.within, :, None] * between[self.between, None, :]
        return both.reshape(self.design.width, -1)

    @cached_property
    def _pooled(self) -> Estimates:
        coefficients, identity = self._coefficients.copy(), np.eye(self._cells)
        coefficients[0] += response_means(self.dataset)[-1]
        variance = self.observation_sd**2
        rule = Pooled(self.residual, self.df_subjects, self.correction, variance, self._noise)
        root = self._spread(identity / sqrt(self._cells), self.solution.root)
        null = self._spread(identity, self.solution.null)
        return Estimates(self.design, coefficients, root, variance, null, rule, self._noise)

    @cached_property
    def estimates(self) -> Estimates:
        if not self.observation_sd:
            return self._pooled
        scale = self.observation_sd * (self._cells * self.df_subjects) ** 0.5
        root = self._spread(self.residual.T / scale, self.solution.root)
        rule = Multivariate(len(self.residual), self.df_subjects)
        return replace(
            self._pooled,
            root=root,
            rule=rule,
            classical=self._pooled,
            pairs_adjustment=self._pairs_adjustment,
        )

    @property
    def wording(self) -> RepeatedWording:
        return RepeatedWording(self, "repeated-measures")

    @cached_property
    def observation_sd(self) -> float:
        return float(np.linalg.norm(self.residual)) / sqrt(self._cells * self.df_subjects)

    @cached_property
    def notes(self) -> tuple[Note, ...]:
        empty = empty_cell_notes(self.design) if self.solution.null.size else ()
        size = (
            f"{counted(len(self.subjects.cells), 'subject')}, each in {self._cells} within cells."
        )
        return (Note("design", size), *self.dataset.notes, *empty)

    @property
    def error_sums(self) -> Sequence[tuple[float, float]]:
        squares = norms(self.residual.T) ** 2
        return [
            (self.df_subjects * len(squares[place]), float(squares[place].sum()))
            for place in self.contrasts.values()
        ]

    def subjects_for(self, term: str, stratum: Stratum) -> int | None:
        variables = self.design.layout.terms[list(self.design.labels).index(term)]
        return None if variables & self.within_factors else len(self.subjects.cells)

    @property
    def _pairs_adjustment(self) -> Literal["tukey", "sidak"]:
        """Tukey's method assumes one variance estimate, and each within pair has its own.

        That rejects about 7% of nulls at three error df for each within df, and more with fewer.
        """
        return "sidak" if self._cells > 2 and self.df_subjects < 3 * (self._cells - 1) else "tukey"

    def strata(self, type: int) -> Sequence[Stratum]:
        tested = self.estimates if self.correction == "multivariate" else self._pooled
        return [Stratum(tested)]

    @property
    def epsilon_name(self) -> str:
        return {"gg": "Greenhouse-Geisser", "hf": "Huynh-Feldt"}.get(self.correction, "")

    def corrected(self, correction: str) -> "RepeatedModel":
        return replace(self, correction=correction)

    def alternatives(self) -> Mapping[str, Callable[[], Model]]:
        others: dict[str, Callable[[], Model]] = {
            name: partial(self.corrected, name) for name in ("hf", "multivariate")
        }
        if self.subjects.dropped:
            others["mixed"] = lambda: self._with_everyone
        return others

    @cached_property
    def _with_everyone(self) -> Model:
        subjects = self.subjects
        if subjects.covariance:
            return fit_gls(subjects.everyone(), subjects.covariance)
        return fit_intercepts(subjects.original, subjects.groups)

    def second_opinion(self) -> SecondOpinion | None:
        subjects = self.subjects
        entries = len(subjects.original.summary) * self.design.width
        if not subjects.covariance or self._cells > _QUICK_CELLS or entries > _QUICK_ENTRIES:
            return None
        try:
            model = self._with_everyone
        except ModelError:
            return None
        means = " to the cell means" if subjects.replicated else ""
        return SecondOpinion(
            model,
            "the unstructured model, which keeps them all,",
            f"Dropping {counted(subjects.dropped, 'subject')} matters",
            (f"For its table, fit {subjects.formula}{means}, without ", Option("subject"), "."),
        )

    @property
    def subject_cells(self) -> Ints:
        return self.subjects.cells

    def sphericity(self) -> Table:
        return sphericity_table(self)

    @property
    def occasions(self) -> Sequence[str]:
        return self.subjects.within

    def rows(self) -> Rows:
        summary, recipe = self.dataset.summary, self.dataset.recipe
        values, every = summary.means + summary.origin[:, None], np.arange(len(summary))
        return Rows(every, every, values, raw_columns(recipe, values), None)

    def listed_rows(self) -> Rows:
        return self.rows()[self.subjects.data_order()]

    def fitted(self, rows: Rows) -> Floats:
        summary, cells = self.dataset.summary, self.subjects.cells
        fitted = self._pooled.coefficients @ _encoded(self.design, np.arange(len(summary)))
        residuals = summary.means[-1] + summary.origin[-1] - fitted
        fitted[cells] += residuals[cells].mean(axis=1, keepdims=True)
        return np.asarray(fitted[rows.cell])

    def null_residuals(self, seen: Observations) -> NullResiduals:
        return NullResiduals(
            self._residual_sampler,
            partial(auxiliary, self.dataset, seen.rows),
            description="Residuals are taken about each subject's own fitted values, and the "
            "checks take each error term to be spherical.",
        )

    def _residual_sampler(self) -> Sampler:
        cells, design, mask = self.subjects.cells, self.design, self.within_factors
        basis = _encoded(design, cells[:, 0])[_positions(design, ~mask)[2]].T @ self.solution.root
        transform = _encoded(design, cells[0])[_positions(design, mask)[2]]
        for (effect, place), (df, ss) in zip(self.contrasts.items(), self.error_sums, strict=True):
            # A subject's own mean is part of its fitted values.
            transform[place] *= sqrt(ss / df / self._cells) / self.observation_sd if effect else 0
        order = cells.ravel().argsort()

        def draw(draws: int, rng: np.random.Generator) -> Floats:
            errors = rng.standard_normal((draws, *cells.shape))
            errors -= basis @ (basis.T @ errors)
            return np.asarray((errors @ transform).reshape(draws, -1).take(order, axis=1))

        return draw


def fit_repeated(dataset: Dataset, subject: str, within: Sequence[str]) -> RepeatedModel:
    """Fit a between model crossed with all the `within` factors."""
    subjects = arrange(dataset, subject, within)
    dataset, cells = subjects.dataset, subjects.cells
    design, means = make_design(dataset, dataset.formula.fixed), dataset.summary.means
    limits.DESIGN_ENTRIES.check(len(cells) * design.width, "This design needs")
    mask = mask_of(at for at, factor in design.factors.items() if factor.column in within)
    between, _, between_columns = _positions(design, ~mask)
    inner, contrasts, within_columns = _positions(design, mask)

    # Contrasts are taken before the fit, so that one with no variance has exactly none.
    transform = _encoded(design, cells[0])[within_columns] / cells.shape[1] ** 0.5
    responses = transform @ (means[-1] - dataset.centre[-1])[cells].T
    factor = triangle(np.vstack([_encoded(design, cells[:, 0])[between_columns], responses]).T)
    solution = solve(factor, design.noise[between_columns], len(cells))
    if solution.rank == len(cells):
        raise ModelError(
            f"The between-subject terms use up all {len(cells)} complete subjects, which leaves no "
            "degrees of freedom for error. Drop a between term."
        )
    return RepeatedModel(dataset, design, subjects, solution, between, inner, contrasts)


def _encoded(design: Design, cells: Ints) -> Floats:
    """The design's columns, as rows, at the means of these cells."""
    means = design.dataset.summary.means[:-1, cells]
    return design.encode_cells(cells, np.vstack([np.ones(len(cells)), means]))


def _positions(design: Design, mask: int) -> tuple[Ints, dict[int, slice], Ints]:
    """Factor the design's columns by the variables in `mask`.

    Gives each column's position in the design of those variables alone, where each of that
    design's effects lies, and which of the full design's columns make it up.
    """
    layout, own, stop = design.layout, {}, 0
    for effect in layout.effects:
        if effect & mask == effect:
            own[effect] = slice(stop, stop := stop + prod(layout.shape(effect)))
    positions = np.empty(design.width, np.intp)
    for effect, place in layout.effects.items():
        shape = layout.shape(effect)
        part = [
            size if holds(mask, at) else 1
            for at, size in zip(layout.ordered(effect), shape, strict=True)
        ]
        inner = own[effect & mask]
        index = np.arange(inner.start, inner.stop).reshape(part, order="F")
        positions[place] = np.broadcast_to(index, shape).ravel(order="F")
    return positions, own, np.r_[*(layout.effects[effect] for effect in own)]
