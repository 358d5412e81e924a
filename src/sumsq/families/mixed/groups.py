"""The random effects of each grouping factor, in columns that are easy to optimise over."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sumsq import limits
from sumsq.algebra import invert_triangle, norms, triangle
from sumsq.arrays import Floats, Ints
from sumsq.design.coding import CodedDesign, Coding, contrasted_factors
from sumsq.design.new_rows import NewRows
from sumsq.design.reference import covariates
from sumsq.design.working import Design, make_design
from sumsq.errors import ModelError
from sumsq.families.likelihood.covariance import Pattern, pattern_of
from sumsq.families.likelihood.level_sets import LevelSets, level_sets
from sumsq.families.likelihood.stacks import block_diagonal, spans
from sumsq.formula.terms import RandomTerm, term_label
from sumsq.notes import Note
from sumsq.summary.dataset import Dataset
from sumsq.words import listing, quoted

# A column that keeps less than this share of its length, beside the earlier ones, repeats them.
_REPEATED = 1e-9


@dataclass(frozen=True, eq=False)
class Grouping:
    """Every random term with one grouping factor.

    The model's columns are the coded ones, called `names`, times `transform`, which
    makes those within each correlated set orthogonal, with a weighted sum of squares of n
    whatever the weights' scale. The sets have these `sizes`. `weights` give the model's
    columns from the working columns of `designs`, one for each of the `terms`.

    Factors are treatment-coded, and sum-coded before `||`, so that two levels count alike.
    """

    levels: LevelSets
    terms: Sequence[RandomTerm]
    designs: tuple[Design, ...]
    names: list[str]
    sizes: tuple[int, ...]
    transform: Floats
    weights: Floats

    def __len__(self) -> int:
        return len(self.levels)

    @property
    def label(self) -> str:
        return self.levels.name

    @property
    def width(self) -> int:
        return len(self.names)

    @property
    def pattern(self) -> Pattern:
        return pattern_of(self.sizes)

    @property
    def contents(self) -> Iterator[frozenset[tuple[str, Coding]]]:
        """For each correlated set, the columns that it holds. It spans those of both codings."""
        for term, design in zip(self.terms, self.designs, strict=True):
            treatment, summed = (CodedDesign(design, each).names for each in ("treatment", "sum"))
            columns: list[set[tuple[str, Coding]]] = [
                {(a, "treatment"), (b, "sum")} if term.correlated or a == b else {(b, "sum")}
                for a, b in zip(treatment, summed, strict=True)
            ]
            yield from map(frozenset, [set().union(*columns)] if term.correlated else columns)

    def columns(self, cells: Ints, basis: Floats) -> Floats:
        """The model's columns, as rows, for rows in these cells."""
        return self.weights @ np.vstack([each.encode_cells(cells, basis) for each in self.designs])

    def new_columns(self, new: NewRows) -> Floats:
        return self.weights @ np.vstack([new.encoded(each) for each in self.designs])


def effect_places(level: Ints, width: int) -> Ints:
    """For each of a level's `width` effects, its column of Z in rows that have these levels."""
    return level * width + np.arange(width)[:, None]


def joint_pattern(groupings: Sequence[Grouping], variances: int = 0) -> Pattern:
    """That of one level's effects from each grouping, and then of so many residual `variances`."""
    residual = [(1,) * variances] if variances else []
    return pattern_of(*(each.sizes for each in groupings), *residual)


def spans_slopes(pattern: Pattern) -> bool:
    """Whether a test can span several random slopes, whose covariance is then estimated."""
    return any(each.stop - each.start > 2 for each in pattern.places)


def resolutions(groupings: Sequence[Grouping], precision: float) -> Floats:
    """For each effect, the variance at which it is as large as the error of a group's mean.

    `precision` is the total of the rows' residuals.
    """
    return np.array([len(each) / precision for each in groupings for _ in range(each.width)])


def make_groupings(
    dataset: Dataset, terms: Sequence[RandomTerm], cells: Ints, basis: Floats
) -> list[Grouping]:
    """The groupings, given the dataset's stand-in rows; the one with most effects comes first."""
    together: dict[frozenset[object], list[RandomTerm]] = {}
    for term in terms:
        together.setdefault(frozenset(term.group), []).append(term)
    limits.VARIANCE_PARAMETERS.check(len(together), "The model has at least")
    groupings = [_grouping(dataset, same, cells, basis) for same in together.values()]
    limits.VARIANCE_PARAMETERS.check(len(joint_pattern(groupings)), "The model has")
    return sorted(groupings, key=lambda each: -len(each) * each.width)


def _grouping(
    dataset: Dataset, terms: Sequence[RandomTerm], cells: Ints, basis: Floats
) -> Grouping:
    levels = level_sets(dataset, terms[0].group)
    name = levels.name
    if len(levels) == 1:
        raise ModelError(
            f"The grouping factor {quoted(name)} has only one level, so it has no variance to "
            "estimate. Take its random effects out of the formula."
        )
    if len(levels) == dataset.n:
        raise ModelError(
            f"The grouping factor {quoted(name)} has as many levels as there are rows "
            f"({dataset.n:,}), so it cannot be told from the residual. Take it out of the formula."
        )
    designs = tuple(make_design(dataset, term.effects) for term in terms)
    limits.RANDOM_COLUMNS.check(sum(each.width for each in designs), f"{quoted(name)} has")
    names: list[str] = []
    sizes, blocks = [], []
    for term, design in zip(terms, designs, strict=True):
        coded = CodedDesign(design, "treatment" if term.correlated else "sum")
        sizes += [len(coded.names)] if term.correlated else [1] * len(coded.names)
        names += coded.names
        blocks.append(coded.from_working())
    coding = block_diagonal(*blocks)
    columns = coding.T @ np.vstack([design.encode_cells(cells, basis) for design in designs])
    factor = triangle(columns.T, overwrite=True) / dataset.n**0.5
    if len(factor) < len(names) or (np.abs(factor.diagonal()) <= _REPEATED * norms(factor.T)).any():
        raise ModelError(
            f"The random effects of {quoted(name)} ({listing(names)}) repeat one another. Give "
            "each once, and write 0 + in a second term to leave its intercept out: (0 + x | "
            f"{name})."
        )
    own = (invert_triangle(triangle(factor[:, each])) for each in spans(sizes))
    transform = block_diagonal(*own)
    return Grouping(levels, terms, designs, names, tuple(sizes), transform, (coding @ transform).T)


def uncorrelated_notes(dataset: Dataset, terms: Sequence[RandomTerm]) -> Iterator[Note]:
    """What a `||` term's fit depends on, beyond the data."""
    for term in (each for each in terms if not each.correlated):
        design, name = make_design(dataset, term.effects), term_label(term.group)
        if factors := contrasted_factors(design):
            coded = listing(each.name for each in factors)
            yield Note("method", f"The random effects of {name} use sum coding for {coded}.")
        causes = [f"the order of the levels of {each.name}" for each in factors if len(each) > 2]
        if design.width > 1:
            causes += [f"where {each} is zero" for each in covariates(design).values()]
        if causes:
            yield Note(
                "method",
                f"The random effects of {name} are uncorrelated, so the fit depends on "
                f"{listing(causes)}.",
                ("With one bar, |, it does not.",),
            )
