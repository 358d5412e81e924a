"""A hypothesis as equations among the cell means, with the weights that the test really uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sumsq.algebra import independent_columns
from sumsq.arrays import Floats, Ints
from sumsq.design.working import Design
from sumsq.explain.wording import short
from sumsq.formula.terms import members
from sumsq.summary.cells import Cells
from sumsq.words import label

_MOST_CELLS = 100
# A weight this far below the largest is rounding.
_ZERO = 1e-9
# Cells whose rows are dependent to this relative singular value have tied means.
_TIED = 1e-11
# A level whose total weight is below this share of the largest would be a poor pivot.
_PIVOT = 1e-6


@dataclass(frozen=True, eq=False)
class DesignCells:
    """The observed combinations of a design's factors, in level order, over the summary's cells."""

    design: Design
    groups: Cells

    @classmethod
    def of(cls, design: Design) -> "DesignCells":
        return cls(design, design.grouped(design.factors))

    def __len__(self) -> int:
        return len(self.groups)

    @property
    def weights(self) -> Floats:
        return self.groups.sum(self.design.dataset.summary.weights)

    @property
    def means(self) -> Floats:
        """Each cell's weighted means of the summary's values, less its origin."""
        summary = self.design.dataset.summary
        return self.groups.sum(summary.means * summary.weights) / self.weights

    def rows(self, cells: Ints) -> Floats:
        """The average row of the working design in each of these cells."""
        predictors = self.means[: self.design.dataset.recipe.predictors, cells]
        basis = np.vstack([np.ones(len(cells)), predictors])
        return self.design.encode_cells(self.groups.members()[cells], basis).T

    def levels(self, cells: Ints) -> list[list[str]]:
        """For each factor, its level in each of these cells."""
        pairs = zip(self.design.factors.values(), self.groups.codes, strict=True)
        return [[label(factor.levels[at]) for at in codes[cells]] for factor, codes in pairs]


def cell_weights(cells: DesignCells, term: int, hypothesis: Floats) -> Floats | None:
    """The hypothesis as rows of weights on the cell means, if the model has only a few of those."""
    design = cells.design
    if len(design.factors) < len(design.variables) or len(cells) > _MOST_CELLS:
        return None
    rows, found = cells.rows(np.arange(len(cells))), []
    # Unless the model is saturated its means are tied, and several sets of weights say the same.
    for scale in (np.sqrt(cells.weights / cells.weights.max()), np.ones(len(cells))):
        weights = np.linalg.lstsq(rows.T * scale, hypothesis.T, rcond=_TIED)[0].T * scale
        if np.abs(weights @ rows - hypothesis).max() <= _ZERO * np.abs(hypothesis).max():
            found.append(_by_level(cells, term, weights))
    return min((each for each in found if each is not None), key=_complexity, default=None)


def _complexity(weights: Floats) -> tuple[int, bool]:
    sizes = np.abs(weights[weights != 0])
    return len(sizes), bool(np.ptp(sizes) > _ZERO)


def _by_level(cells: DesignCells, term: int, weights: Floats) -> Floats | None:
    """Equivalent rows, each of which sets one later level of the term against the first ones."""
    design, weights = cells.design, weights / np.abs(weights).max(axis=1, keepdims=True)
    codes = dict(zip(design.factors, cells.groups.codes, strict=True))
    totals = design.grouped(members(term), codes).sum(weights)
    backwards = totals[:, ::-1]
    pivots = independent_columns(backwards, np.full(totals.shape[1], _PIVOT))[0][::-1]
    if len(pivots) < len(weights):
        return None
    weights = np.linalg.solve(backwards[:, pivots], weights)
    return np.where(np.abs(weights) > _ZERO, weights, 0.0)


def equal_sides(cells: DesignCells, weights: Floats) -> list[list[str]]:
    """Each row as the two sides of an equation, or one chain if they all share a side."""
    levels = cells.levels(np.arange(len(cells)))
    names = [f"μ[{', '.join(each)}]" for each in zip(*levels, strict=True)]
    pairs = [_sides(row, names) for row in weights]
    if len({first for first, _ in pairs}) == 1:
        return [[pairs[0][0], *(second for _, second in pairs)]]
    return [list(pair) for pair in pairs]


def _sides(row: Floats, names: Sequence[str]) -> tuple[str, str]:
    used = np.flatnonzero(row).tolist()
    if len(used) == 4 and np.allclose(row[used], [1, -1, -1, 1], rtol=0, atol=_ZERO):
        a, b, c, d = (names[at] for at in used)
        return f"{b} − {a}", f"{d} − {c}"
    return _total(-row, names), _total(row, names)


def _total(row: Floats, names: Sequence[str]) -> str:
    """The sum over the positive weights."""
    used = np.flatnonzero(row > 0).tolist()
    if not used:
        return "0"
    plain, divisor = " + ".join(names[at] for at in used), round(1 / row[used[0]])
    if np.allclose(row[used] * divisor, 1, rtol=0, atol=_ZERO):
        return plain if divisor == 1 else f"({plain}) / {divisor}"
    return " + ".join(f"{short(row[at])}·{names[at]}".removeprefix("1·") for at in used)
