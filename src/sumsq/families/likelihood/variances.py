"""A factor whose levels each have their own residual variance."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sumsq import limits
from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor
from sumsq.errors import ModelError
from sumsq.families.linear.box import welch_is_liberal
from sumsq.notes import Note, Option
from sumsq.seam.capabilities import ResidualCovariance
from sumsq.seam.model import Model
from sumsq.summary.dataset import Dataset
from sumsq.tables import Table, factor_column
from sumsq.words import counted, quoted

# Levels of about eight rows have this bias. Larger ones hold the level without `usual_bias`.
_SMALL_LEVELS = 0.1


@dataclass(frozen=True, eq=False)
class Variances:
    """The dataset's cell c is in level `of[c]` of the `factor`, which has `counts[of[c]]` rows."""

    factor: Factor
    of: Ints
    counts: Ints

    def __len__(self) -> int:
        return len(self.counts)

    def named(self, level: int) -> str:
        return f"level {quoted(self.factor.levels[level])} of {quoted(self.factor.name)}"

    def too_few(self, level: int, why: str = "") -> ModelError:
        """The refusal of a level that cannot have a variance of its own."""
        return ModelError(
            "In ",
            Option("variances"),
            f", {self.named(level)} has {counted(int(self.counts[level]), 'row')}, too few for a "
            f"variance of its own{why}. Merge it with another level, or leave it out.",
        )

    def no_spread(self, level: int) -> ModelError:
        """The refusal of a level whose variance is exactly zero."""
        return no_spread(f"in {self.named(level)}")


def no_spread(where: str) -> ModelError:
    """The refusal of rows that cannot have the variance which the model gives them."""
    return ModelError(
        f"The response is constant, or the model fits it exactly, {where}. So it has no variance "
        "there. Leave those rows out: a baseline visit belongs among the covariates."
    )


def many_small(df: Floats) -> bool:
    """Whether variances on these df are so many that Welch's test, and Tukey's, is liberal."""
    return bool(welch_is_liberal(len(df) - 1, np.mean(1 / np.maximum(df, 1) ** 2)))


def variance_column(model: Model) -> str | None:
    """The column whose levels have their own variances in this model, if one does."""
    factor = model.variance_factor if isinstance(model, ResidualCovariance) else None
    return factor.column if factor else None


def usual_bias(model: Model) -> float:
    """Kenward and Roger's b for an estimate that pools the levels evenly, if they are small."""
    if (column := variance_column(model)) is None:
        return 0.0
    counts = model.dataset.cells_of([column]).sum(model.dataset.summary.counts.astype(float))
    bias = float(np.mean(1 / (counts - 1)) * (1 - 1 / len(counts)))
    return bias if bias > _SMALL_LEVELS else 0.0


def variances_of(dataset: Dataset, column: str) -> Variances:
    """The levels of `column`, which the recipe has kept apart."""
    place = dataset.position(column)
    factor = dataset.factors[place]
    if len(factor) < 2:
        raise ModelError(
            "In ",
            Option("variances"),
            f", {quoted(factor.name)} has only one level, {quoted(factor.levels[0])}. Remove it.",
        )
    limits.COVARIANCE_PARAMETERS.check(len(factor), f"{quoted(factor.name)} gives")
    of = dataset.level_codes(place)
    variances = Variances(factor, of, np.bincount(of, dataset.summary.counts).astype(np.intp))
    if variances.counts.min() < 2:
        raise variances.too_few(int(variances.counts.argmin()))
    return variances


def covariance_table(
    model: ResidualCovariance, rows: Floats, visits: tuple[str, Sequence[str]] | None = None
) -> Table:
    """A line for each level and visit, which has so many `rows`, with its earlier correlations."""
    matrices, factor = model.residual_covariance(), model.variance_factor
    name, labels = visits or ("", [""])
    variances = matrices.diagonal(0, 1, 2)
    sds = np.sqrt(variances)
    numbers = {"n": rows.ravel().astype(int), "variance": variances.ravel(), "sd": sds.ravel()}
    with np.errstate(divide="ignore", invalid="ignore"):
        correlations = matrices / sds[:, None] / sds[:, :, None]
    for at, visit in enumerate(labels[:-1]):
        later = np.arange(len(labels)) > at
        numbers[f"corr_{visit}"] = np.where(later, correlations[:, at], np.nan).ravel()
    keys: dict[str, Any] = {}
    if factor:
        keys[factor_column(factor.name, [*numbers])] = [v for v in factor.levels for _ in labels]
    if visits:
        keys[factor_column(name, [*numbers, *keys])] = [*labels] * len(matrices)
    return Table(
        keys | numbers,
        title=f"Residual {'covariance' if visits else 'variances'} of {model.dataset.response}",
        notes=[Note("method", f"The estimates are from {model.wording.method}."), *model.notes],
        keys=len(keys),
    )
