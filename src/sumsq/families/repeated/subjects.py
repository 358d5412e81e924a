"""From a long table's summary to complete subjects, with one mean for each within cell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations
from math import prod

import numpy as np

from sumsq import limits
from sumsq.algebra import norms
from sumsq.arrays import Bools, Floats, Ints
from sumsq.data.levels import cell_name
from sumsq.design.working import ROUNDING, require_levels
from sumsq.errors import ModelError
from sumsq.families.mixed.model import equivalent_formula
from sumsq.formula.terms import CovarianceTerm, Term, term_label
from sumsq.formula.variables import Variable, bare
from sumsq.notes import Note, Option
from sumsq.summary.cells import Cells
from sumsq.summary.dataset import Dataset
from sumsq.summary.recipe import Recipe
from sumsq.summary.reduce import pruned
from sumsq.summary.revisit import Rows, first_where, gather
from sumsq.words import counted, label, listing, quoted


@dataclass(frozen=True, eq=False)
class Subjects:
    """In `dataset` each cell is one observation; `cells[s, w]` is subject s in within cell w.

    `column` has the subjects, and `within` are the within factors' columns. The mixed model that
    would use all of `original` has the `covariance`, where subjects were dropped and enough remain
    for it, and otherwise random intercepts for the `groups`.
    """

    dataset: Dataset
    original: Dataset
    column: str
    within: Sequence[str]
    cells: Ints
    dropped: int
    groups: Sequence[Term]
    covariance: CovarianceTerm | None

    @property
    def formula(self) -> str:
        """That model, as it would be written."""
        if self.covariance:
            return f"{equivalent_formula(self.original, ())} + {self.covariance}"
        return equivalent_formula(self.original, self.groups)

    @property
    def replicated(self) -> bool:
        return bool(self.original.summary.counts.max() > 1)

    @property
    def averaging(self) -> str:
        """A sentence for the methods, if there were replicates."""
        return "Replicates within a subject and cell were averaged." if self.replicated else ""

    @property
    def kept(self) -> Bools:
        """Which cells of `original` belong to complete subjects."""
        people = self.original.cells_of([self.column])
        return np.asarray(people.counts[people.of] == self.cells.shape[1])

    def data_order(self) -> Ints:
        """The cells of `dataset`, in the order of their first rows."""
        _, firsts = np.unique(gather(self.original).cell, return_index=True)
        return firsts[self.kept].argsort()

    def everyone(self) -> Dataset:
        """The means of all the subjects' cells, complete or not."""
        return _averaged(self.original, np.arange(len(self.original.summary)))


def arrange(dataset: Dataset, subject: str, within: Sequence[str]) -> Subjects:
    """Average the replicates and drop the incomplete subjects, or refuse the design."""
    summary, who = dataset.summary, dataset.position(subject)
    inner = [dataset.position(column) for column in within]
    variables = _check_formula(dataset, who, inner)
    for place in inner:
        require_levels(dataset.factors[place], dataset)
    people, occasions = summary.cells_of([who]), summary.cells_of(inner)
    _check_groups(dataset, who, inner, people)
    _check_covariates(dataset, who, inner, people)
    _check_occasions(dataset, inner, occasions)
    complete = people.counts == len(occasions)
    replicated = bool(summary.counts.max() > 1)
    person = bare(subject, dataset.factors[who].name)
    sizes = range(len(variables) + replicated)
    groups = [(person, *part) for size in sizes for part in combinations(variables, size)]
    covariance = None
    if not complete.all() and _enough_for_unstructured(dataset, who, inner, people, occasions):
        covariance = CovarianceTerm("us", tuple(variables), (person,))
    dropped = int((~complete).sum())
    subjects = Subjects(dataset, dataset, subject, within, people.of, dropped, groups, covariance)
    if complete.sum() < 2:
        raise ModelError(
            f"Only {complete.sum()} of {counted(len(people), 'subject')} in "
            f"{quoted(person.label)} have a value in every within cell. If the factors do vary "
            f"within subjects, fit the mixed model {subjects.formula}, which needs no complete "
            "ones."
        )
    kept = np.flatnonzero(complete[people.of])
    averaged = _averaged(dataset, kept)
    if notes := list(_notes(dataset, averaged, who, complete)):
        notes[-1] = replace(notes[-1], remedy=(_advice(subjects),))
    cells = np.empty((complete.sum(), len(occasions)), np.intp)
    cells[averaged.summary.codes[who], occasions.of[kept]] = np.arange(len(kept))
    averaged = replace(averaged, notes=(*dataset.notes, *notes))
    return replace(subjects, dataset=averaged, cells=cells)


def _enough_for_unstructured(
    dataset: Dataset, who: int, inner: Sequence[int], people: Cells, occasions: Cells
) -> bool:
    """Whether any two cells share more subjects than there are cells and between columns."""
    if len(occasions) > limits.UNSTRUCTURED_VISITS.most:
        return False
    seen = np.zeros((len(people), len(occasions)))
    seen[people.of, occasions.of] = 1
    outer = [place for place in range(len(dataset.factors)) if place not in (who, *inner)]
    between = len(dataset.summary.cells_of(outer)) + dataset.recipe.predictors
    return bool((seen.T @ seen).min() >= len(occasions) + between)


def _advice(subjects: Subjects) -> str:
    if not (subjects.covariance and subjects.replicated):
        return f"The mixed model {subjects.formula} would keep every row."
    return (
        f"On the cell means, {subjects.formula} would keep every subject. The mixed model "
        f"{equivalent_formula(subjects.original, subjects.groups)} would keep every row."
    )


def _check_formula(dataset: Dataset, who: int, inner: Sequence[int]) -> list[Variable]:
    """The within variables, which must be crossed with each other and with every other term."""
    formula, subject = dataset.formula, dataset.factors[who]
    named = {variable.column: variable for variable in formula.fixed.variables}
    if subject.column in named:
        raise ModelError(
            f"{quoted(subject.name)} names the subjects, so it cannot be a term. Take it out of "
            "the formula: ",
            Option("subject"),
            " accounts for it.",
        )
    factors = [dataset.factors[place] for place in inner]
    within = [named.get(factor.column) or bare(factor.column, factor.name) for factor in factors]
    outer = (tuple(each for each in term if each not in within) for term in formula.fixed.terms)
    between = [term for term in dict.fromkeys(outer) if term]
    if len(formula.fixed.terms) != (len(between) + 1) * 2 ** len(within) - 1:
        left = formula.written(between) if len(between) == 1 else f"({formula.written(between)})"
        parts = [*([left] if between else []), *(formula.written([(each,)]) for each in within)]
        raise ModelError(
            "A repeated-measures model crosses the within factors with each other and with every "
            f"between term, and this formula leaves some out. Write {formula.left} "
            f"{' * '.join(parts)}, or fit a mixed model to choose the terms yourself."
        )
    return within


def _check_groups(dataset: Dataset, who: int, inner: Sequence[int], people: Cells) -> None:
    summary, subject = dataset.summary, dataset.factors[who]
    first = people.members()[people.of]
    for place, factor in enumerate(dataset.factors):
        codes = summary.codes[place]
        if place not in inner and (moved := codes != codes[first]).any():
            cell = int(moved.argmax())
            name = subject.values_at(people.of[[cell]])[0]
            found = factor.values_at(np.unique(codes[people.of == people.of[cell]]))
            raise ModelError(
                f"Subject {quoted(name)} of {quoted(subject.name)} is in more than one group of "
                f"{quoted(factor.name)}: {listing(map(quoted, found))}. If the ids restart in "
                f"each group, make them unique; if {factor.name} varies within subjects, add it "
                "to ",
                Option("within"),
                ".",
            )


def _check_covariates(dataset: Dataset, who: int, inner: Sequence[int], people: Cells) -> None:
    summary = dataset.summary
    for term, place in dataset.recipe.places.items():
        means, origin = summary.means[place], summary.origin[place, None]
        own = means[:, people.members()[people.of]]
        rounding = ROUNDING * np.abs(means + origin).max(axis=1, keepdims=True)
        steady = norms(summary.scatter[place]) <= rounding[:, 0] * dataset.n**0.5
        if steady.all() and (np.abs(means - own) <= rounding).all():
            continue
        cell = first_where(dataset, partial(_varies_within, place, own + origin, rounding / 2))[1]
        where = cell_name(
            (dataset.factors[at] for at in inner), (summary.codes[at][cell] for at in inner)
        )
        name = dataset.factors[who].values_at(people.of[[cell]])[0]
        raise ModelError(
            f"The covariate {quoted(term_label(term))} varies within subject {quoted(name)} (see "
            f"{where}). Here a covariate has one value for each subject. If it is a within "
            "factor, add it to ",
            Option("within"),
            f"; otherwise fit a mixed model with (1 | {dataset.factors[who].name}).",
        )


def _varies_within(place: slice, own: Floats, rounding: Floats, rows: Rows) -> Bools:
    return np.asarray((np.abs(rows.values[place] - own[:, rows.cell]) > rounding).any(axis=0))


def _check_occasions(dataset: Dataset, inner: Sequence[int], occasions: Cells) -> None:
    factors = [dataset.factors[place] for place in inner]
    if len(occasions) < prod(map(len, factors)):
        absent = next(occasions.absent(map(len, factors)))
        raise ModelError(
            f"No subject has the within cell {cell_name(factors, absent)}. Combine the within "
            "factors into one whose levels are the cells that exist, or fit a mixed model."
        )


def _averaged(dataset: Dataset, kept: Ints) -> Dataset:
    """The dataset whose rows are the means of these cells."""
    summary, recipe = dataset.summary, dataset.recipe
    means = summary.means[:, kept]
    raw = raw_columns(recipe, summary.origin + means.mean(axis=1))
    sums = {column: float(mean) * len(kept) for column, mean in raw.items()}
    averaged = pruned(
        replace(
            summary,
            codes=tuple(code[kept] for code in summary.codes),
            counts=np.ones(len(kept), np.intp),
            weights=np.ones(len(kept)),
            means=means,
            spread=np.zeros(len(kept)),
            scatter=np.zeros((len(means), 0)),
            scatter_cell=np.zeros(0, np.intp),
            ledger=replace(summary.ledger, sums=sums),
        )
    )
    factors = tuple(
        f.with_only(labels) for f, labels in zip(dataset.factors, averaged.labels, strict=True)
    )
    return replace(dataset, summary=averaged, factors=factors)


def raw_columns(recipe: Recipe, values: Floats) -> dict[str, Floats]:
    """The columns of the data that are among these `values` of the recipe as they stand."""
    return {
        term[0].columns[0]: values[place][0] + recipe.pivots.get(term[0], 0.0)
        for term, place in recipe.places.items()
        if len(term) == 1 and term[0].column
    }


def _notes(dataset: Dataset, averaged: Dataset, who: int, complete: Bools) -> Iterator[Note]:
    summary, subject = dataset.summary, dataset.factors[who]
    if replicated := int((summary.counts > 1).sum()):
        yield Note(
            "rows",
            f"Averaged the replicates in {replicated:,} of {counted(len(summary), 'subject cell')} "
            f"(up to {summary.counts.max():,} rows in one), of "
            f"{_first(dataset, who, np.unique(summary.codes[who][summary.counts > 1]))}.",
        )
    if not complete.all():
        yield Note(
            "rows",
            f"Dropped {(~complete).sum():,} of {counted(len(subject), 'subject')} for "
            f"missing a within cell: {_first(dataset, who, np.flatnonzero(~complete))}.",
            severity="caution",
        )
    for before, after in zip(dataset.factors, averaged.factors, strict=True):
        if before is not subject and len(after) < len(before):
            lost = listing(quoted(level) for level in before.levels if level not in after.levels)
            fact = f"No subjects are left for {lost} of {dataset.labels(before.name)}."
            yield Note("rows", fact, severity="caution")


def _first(dataset: Dataset, who: int, codes: Ints) -> str:
    subject = dataset.factors[who]
    return f"{dataset.labels(subject.name)} " + listing(
        map(label, subject.values_at(codes[:8])), most=8, total=len(codes)
    )
