"""Which subject, visit and variance each row has, and the designs that cannot be fitted."""

from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints
from sumsq.design.new_rows import NewRows
from sumsq.errors import DataError, ModelError
from sumsq.families.gls.patterns import Patterns, find_patterns
from sumsq.families.gls.structures import Structure, structure_of
from sumsq.families.likelihood.level_sets import LevelSets, level_sets
from sumsq.families.likelihood.variances import Variances
from sumsq.formula.terms import CovarianceTerm
from sumsq.notes import Option
from sumsq.summary.blocks import RowBlock
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows, revisit, source_of
from sumsq.words import counted, listing, quoted


@dataclass(frozen=True, eq=False)
class Schedule:
    """The subjects and visits of a covariance `term`. Each of the dataset's cells is one row."""

    term: CovarianceTerm
    subjects: LevelSets
    visits: LevelSets
    patterns: Patterns

    @cached_property
    def structure(self) -> Structure:
        return structure_of(self.term.structure, len(self.visits))

    @cached_property
    def visit_names(self) -> list[str]:
        return self.visits.names(np.arange(len(self.visits)))

    def new_visits(self, new: NewRows) -> Ints:
        if ((found := self.visits.of_new(new)) < 0).any():
            name = quoted(self.visits.name)
            raise DataError(f"The new rows have a cell of {name} that was not fitted.")
        return found

    @property
    def complete(self) -> int:
        """How many subjects have every visit."""
        return int(self.patterns.counts[self.patterns.seen.all(axis=1)].sum())


def arrange(dataset: Dataset, term: CovarianceTerm, variances: Variances | None) -> Schedule:
    """Sort the rows by subject and visit, or refuse them."""
    subjects = level_sets(dataset, term.subject)
    visits = level_sets(dataset, term.visit, ordered=True)
    _check_size(term, subjects, visits, variances)
    subject, visit, cells = subjects.cells.of, visits.cells.of, np.arange(len(dataset.summary))
    rows = np.full((len(subjects), len(visits)), -1)
    rows[subject, visit] = cells
    if (repeated := (rows[subject, visit] != cells) | (dataset.summary.counts > 1)).any():
        raise _repeated_visit(dataset, subjects, visits, int(repeated.argmax()))
    level = np.zeros(len(subjects), np.intp)
    if variances:
        level[subject] = variances.of
        if (moved := level[subject] != variances.of).any():
            raise _changing_level(subjects, int(subject[moved.argmax()]), variances)
    patterns = find_patterns(rows, level, np.ones(len(rows), np.intp))
    schedule = Schedule(term, subjects, visits, patterns)
    for each in range(len(variances) if variances else 1):
        where = f" in {variances.named(each)}" if variances else ""
        _check_overlap(schedule, patterns.together(each), where)
    return schedule


def _check_size(
    term: CovarianceTerm, subjects: LevelSets, visits: LevelSets, variances: Variances | None
) -> None:
    if len(visits) < 2:
        raise ModelError(
            f"{quoted(visits.name)} has only one level, so {term} has nothing to correlate. Take "
            "it out of the formula."
        )
    limit = {"us": limits.UNSTRUCTURED_VISITS, "cs": limits.VISITS, "ar1": limits.VISITS}
    limit.get(term.structure, limits.BANDED_VISITS).check(len(visits), f"{quoted(visits.name)} has")
    parameters = structure_of(term.structure, len(visits)).parameters
    limits.COVARIANCE_PARAMETERS.check(parameters * len(variances or [0]), "The model has")
    limits.VISIT_ENTRIES.check(len(subjects) * len(visits), "The subjects and visits need")


def _repeated_visit(
    dataset: Dataset, subjects: LevelSets, visits: LevelSets, cell: int
) -> DataError:
    subject, visit = int(subjects.cells.of[cell]), int(visits.cells.of[cell])
    cells = np.flatnonzero((subjects.cells.of == subject) & (visits.cells.of == visit))
    found = revisit(dataset, partial(_first_two, cells), np.concatenate)[:2].tolist()
    return DataError(
        f"Subject {subjects.quoted(subject)} of {quoted(subjects.name)} has more than one row for "
        f"visit {visits.quoted(visit)} of {quoted(visits.name)}: see "
        f"{listing(map(source_of(dataset).place, found))}. A covariance structure takes one. "
        "Remove or average the repeats; if the ids restart in each group, write group:id."
    )


def _first_two(cells: Ints, _: RowBlock, rows: Rows) -> Ints:
    return rows.index[np.isin(rows.cell, cells)][:2]


def _changing_level(subjects: LevelSets, subject: int, variances: Variances) -> ModelError:
    return ModelError(
        f"Subject {subjects.quoted(subject)} of {quoted(subjects.name)} is in more than one level "
        f"of {quoted(variances.factor.name)}. With a covariance structure, ",
        Option("variances"),
        " gives each group of subjects its own matrix. For a variance at each visit, use us, csh, "
        "ar1h or toeph.",
    )


def _check_overlap(schedule: Schedule, together: Floats, where: str) -> None:
    """Refuse a variance or a correlation that no subject bears on."""
    term, visits, name = schedule.term, schedule.visits, schedule.term.structure
    if not np.triu(together, 1).any():
        raise ModelError(
            f"No subject of {quoted(schedule.subjects.name)}{where} has two visits, so {term} has "
            "no correlation to estimate. Check that the ids are the same at every visit."
        )
    rows = together.diagonal()
    if term.heterogeneous and rows.min() < 2:
        raise ModelError(
            f"Visit {visits.quoted(int(rows.argmin()))} of {quoted(visits.name)} has "
            f"{counted(int(rows.min()), 'row')}{where}, too few for the variance that {term} "
            "gives it. Use cs, ar1 or toep, which have one variance, or leave that visit out."
        )
    if name == "us" and not together.all():
        first, second = map(visits.quoted, np.argwhere(together == 0)[0].tolist())
        raise ModelError(
            f"No subject{where} has both the visits {first} and {second} of "
            f"{quoted(visits.name)}, so {term} cannot estimate their covariance. Use a simpler "
            "structure, such as csh or ar1h."
        )
    if name.startswith("toep"):
        for lag in (lag for lag in range(len(visits)) if not together.diagonal(lag).any()):
            raise ModelError(
                f"No subject{where} has two visits of {quoted(visits.name)} that are {lag} apart, "
                f"so {term} cannot estimate that correlation. Use a simpler structure, such as "
                "ar1h or csh."
            )
