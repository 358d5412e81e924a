"""From a dataset to its ranks, and to the test that suits the design."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints
from sumsq.data.levels import cell_name
from sumsq.design.working import make_design, require_levels
from sumsq.errors import ModelError, SumsqError
from sumsq.families.linear.model import fit_linear
from sumsq.families.ranks.factorial import Factorial
from sumsq.families.ranks.model import RankModel
from sumsq.families.ranks.one_way import OneWay
from sumsq.families.ranks.ranking import equal_weights, place_by_cell, pseudo_ranks, ranks_by_row
from sumsq.families.repeated.subjects import Subjects, arrange
from sumsq.formula.variables import bare
from sumsq.inference.terms import require_variation
from sumsq.notes import Option
from sumsq.summary.blocks import RowBlock
from sumsq.summary.dataset import Dataset
from sumsq.summary.revisit import Rows, gather, require_room, revisit, with_response
from sumsq.words import listing, quoted

# Means of replicates that agree to this share of the replicates' size differ only by rounding.
_TIED = 1e-14


def obstacle(dataset: Dataset) -> ModelError | None:
    """Why this formula has no test on ranks, if it has none."""
    formula, ranks = dataset.formula, Option("ranks", True)
    variables = formula.fixed.variables
    if covariates := [each for each in variables if each.column not in dataset.recipe.factors]:
        column = covariates[0].column
        groups = (
            f"If it holds groups, write {formula.written([(covariates[0],)], [column])}. "
            if column
            else ""
        )
        return ModelError(
            ranks,
            f" takes factors only, and {quoted(covariates[0].label)} is a covariate. {groups}"
            "To adjust for a covariate, fit the values themselves with ",
            *(Option("vcov", "robust"), "."),
        )
    if not variables:
        return ModelError(ranks, " needs a factor whose levels it can compare, as in y ~ g.")
    if len(formula.fixed.terms) < 2 ** len(variables) - 1 or not formula.fixed.intercept:
        crossed = " * ".join(formula.written([(each,)]) for each in variables)
        return ModelError(
            ranks,
            " needs the intercept and every interaction, since ranks are not additive. Write "
            f"{formula.left} {crossed}. For blocks, leave them out of the formula and use ",
            *(Option("subject"), " and ", Option("within"), "."),
        )
    return None


def fit_independent(dataset: Dataset) -> RankModel:
    """Kruskal and Wallis's test for one factor, and the ANOVA-type statistic for several."""
    _require_rankable(dataset)
    summary = dataset.summary
    if len(dataset.factors) == 1:
        if len(summary) == dataset.n:
            raise ModelError(
                f"Every level of {quoted(dataset.factors[0].name)} has one row, so the test on "
                "ranks is the same whatever the data. Check that it is the grouping column."
            )
        ranked = _ranked_by_cell(dataset, None)
        regression = fit_linear(ranked)
        return OneWay(ranked, regression.design, dataset, regression)
    _require_cells(dataset, range(len(dataset.factors)), np.arange(len(summary)), summary.counts)
    ranked = _ranked_by_cell(dataset, equal_weights(summary.counts))
    design, df = make_design(ranked, ranked.formula.fixed), summary.counts.astype(float) - 1
    roots = np.sqrt(ranked.summary.spread / df / summary.counts)[:, None, None]
    means = ranked.summary.origin[-1] + ranked.summary.means[-1]
    return Factorial(ranked, design, dataset, np.arange(len(summary)), means, roots, df)


def fit_within(dataset: Dataset, subject: str, within: Sequence[str]) -> RankModel:
    """Friedman's test for one within factor alone, and otherwise the ANOVA-type statistic."""
    _require_rankable(dataset)
    subjects = arrange(dataset, subject, within)
    cells, averaged = subjects.cells, subjects.dataset
    values, scores = _cell_values(subjects), np.empty(cells.size)
    observed: dict[str, Any] = {"subjects": subjects, "values": values, "scores": scores}
    if len(dataset.formula.fixed.variables) == 1:
        scores[cells] = ranks_by_row(values[cells])
        if not np.ptp(scores):
            raise ModelError(
                f"No subject's {quoted(dataset.response_name)} varies, so there is nothing to rank."
            )
        ranked = _scored(averaged, np.arange(cells.size), scores)
        regression = fit_linear(ranked)
        return OneWay(ranked, regression.design, averaged, regression, **observed)
    between = [at for at, f in enumerate(averaged.factors) if f.column not in (subject, *within)]
    groups = averaged.summary.cells_of(between)
    group, width = groups.of[cells[:, 0]], cells.shape[1]
    counts = np.bincount(group)
    members = np.split(cells[group.argsort(kind="stable")], counts.cumsum()[:-1])
    firsts = np.array([own[0] for own in members])
    _require_cells(averaged, between, firsts[:, 0], counts, "subject")
    place = group[:, None] * width + np.arange(width)
    scores[cells.ravel()] = pseudo_ranks(values[cells].ravel(), place.ravel())
    ranked = _scored(averaged, np.arange(cells.size), scores)
    means = np.concatenate([scores[own].mean(axis=0) for own in members])
    roots = np.array([_covariance_root(scores[own]) for own in members])
    design = make_design(ranked, ranked.formula.fixed)
    df = counts.astype(float) - 1
    return Factorial(ranked, design, averaged, firsts.ravel(), means, roots, df, **observed)


def _require_rankable(dataset: Dataset) -> None:
    if refusal := obstacle(dataset):
        raise refusal
    for factor in dataset.factors:
        require_levels(factor, dataset)
    require_variation(dataset)
    _require_room(dataset)


def _require_room(dataset: Dataset) -> None:
    limits.RANKED_ROWS.check(dataset.n, "The data have")
    try:
        require_room(dataset)
    except SumsqError as error:
        raise type(error)("A row's rank depends on every other row. ", *error.parts) from None


def _ranked_by_cell(dataset: Dataset, weights: Floats | None) -> Dataset:
    """The dataset of midranks, or of pseudo-ranks if each cell's rows have these `weights`."""
    counts = dataset.summary.counts
    narrow = np.min_scalar_type(len(counts))

    def by_cell(_: RowBlock, rows: Rows) -> list[tuple[Ints, Floats]]:
        order = rows.cell.astype(narrow).argsort(kind="stable")
        return [(np.bincount(rows.cell, minlength=len(counts)), rows.values[-1].take(order))]

    # Each block's values go to the next free places of their cells.
    scores, free = np.empty(dataset.n), counts.cumsum() - counts
    for sizes, values in revisit(dataset, by_cell, lambda parts: list(chain(*parts))):
        free += sizes
        scores[np.arange(len(values)) + (free - sizes.cumsum()).repeat(sizes)] = values
    place_by_cell(scores, counts, weights)
    scores += 0.5 if weights is None else 0
    return _scored(dataset, np.arange(len(counts)).repeat(counts), scores)


def _scored(dataset: Dataset, cell: Ints, scores: Floats) -> Dataset:
    """The dataset with `scores`, which lie in these cells, for its response."""
    responses = (bare(f"ranked {dataset.response}"),)
    return replace(
        with_response(dataset, Rows(cell, cell, scores[None], {}, None), scores),
        formula=replace(dataset.formula, responses=responses),
        recipe=replace(dataset.recipe, responses=responses),
    )


def _cell_values(subjects: Subjects) -> Floats:
    """The complete subjects' cell means, from the rows: the summary's rounding would part ties."""
    original = subjects.original
    rows, summary = gather(original), original.summary
    values = np.bincount(rows.cell, rows.values[-1]) / summary.counts
    if summary.counts.max() > 1:
        values = _tied(values, np.bincount(rows.cell, np.abs(rows.values[-1])) / summary.counts)
    return np.asarray(values[subjects.kept])


def _tied(means: Floats, sizes: Floats) -> Floats:
    """The means, made equal where they differ by the rounding of replicates of these `sizes`."""
    order = means.argsort()
    ordered, sizes = means[order], sizes[order]
    first = np.append(True, np.diff(ordered) > _TIED * (sizes[:-1] + sizes[1:]))
    tied = np.empty_like(means)
    tied[order] = ordered[first][first.cumsum() - 1]
    return tied


def _covariance_root(scores: Floats) -> Floats:
    """A square root of the covariance of the column means."""
    count, width = scores.shape
    factor = np.linalg.qr(scores - scores.mean(axis=0), "r")
    square = np.pad(factor, ((0, width - len(factor)), (0, 0)))
    return np.asarray(square.T / (count * (count - 1)) ** 0.5)


def _require_cells(
    dataset: Dataset, places: Sequence[int], cells: Ints, counts: Ints, unit: str = "row"
) -> None:
    """Each combination of these factors needs a variance. `cells` has one example of each."""
    factors = [dataset.factors[at] for at in places]
    needs = f" needs at least two {unit}s for every combination of levels"
    if missing := int(np.prod([float(len(each)) for each in factors])) - len(counts):
        raise ModelError(
            Option("ranks", True),
            f"{needs}, and those of {listing(each.name for each in factors)} include {missing:,} "
            "with none. Combine the factors into one whose levels are the cells that exist.",
        )
    if counts.min() < 2:
        codes = (dataset.summary.codes[at][cells[counts.argmin()]] for at in places)
        raise ModelError(
            Option("ranks", True),
            f"{needs}, and {cell_name(factors, codes)} has one. If a factor holds blocks or "
            "subjects, leave it out of the formula and use ",
            *(Option("subject"), " and ", Option("within"), "."),
        )
