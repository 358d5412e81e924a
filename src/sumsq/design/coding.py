"""The design as users see it: treatment, sum, Helmert, polynomial or indicator columns.

Each of its columns is an exact combination of the working design's, so a coefficient is just one
more linear function of the fit, and the coding touches nothing else.
"""

from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product
from math import prod
from typing import Literal

import numpy as np

from sumsq import limits
from sumsq.algebra import independent_columns, kronecker, left_null, norms, products
from sumsq.arrays import Bools, Floats, Ints
from sumsq.data.levels import Factor
from sumsq.design.layout import contrasts, helmert, subsets
from sumsq.design.working import Design
from sumsq.formula.evaluate import evaluate
from sumsq.formula.terms import holds, mask_of, members
from sumsq.summary.revisit import Rows
from sumsq.words import label

Coding = Literal["treatment", "sum", "helmert", "poly", "indicator"]

_TRENDS = ("linear", "quadratic", "cubic", "quartic", "quintic")
# A column that keeps less than this share of its length, beside the earlier ones, is aliased.
_ALIASED = 1e-8
# Columns are standardised, so a shorter one has no rows, and is judged as if it were this long.
_SHORTEST = 1e-4
# A column this small beside the longest is rounding, and must not be scaled up.
_EMPTY = 1e-12
# An estimable function is reproduced to this share of its length, with room for a solve's rounding.
_ESTIMABLE = 1e-7


def polynomials(scores: Floats, highest: int) -> tuple[Floats, list[str]]:
    """Orthonormal polynomials on `scores`, up to the degree `highest`, and their names."""
    scores = (scores - scores.mean()) / np.ptp(scores)
    basis = np.full((min(len(scores), highest + 1), len(scores)), len(scores) ** -0.5)
    for degree in range(1, len(basis)):
        column = scores * basis[degree - 1]
        for _ in range(2):
            column -= (basis[:degree] @ column) @ basis[:degree]
        basis[degree] = column / np.linalg.norm(column)
    names = [*_TRENDS, *(f"degree {degree}" for degree in range(6, len(basis)))]
    return basis[1:].T, names[: len(basis) - 1]


@dataclass(frozen=True, eq=False)
class CodedDesign:
    """The user's columns, term by term, with the first variable varying fastest as in R."""

    design: Design
    coding: Coding = "treatment"

    @cached_property
    def _terms(self) -> list[dict[int, tuple[Floats, list[str]]]]:
        """For each term and variable, its coding matrix and the suffixes of its column names."""
        layout = self.design.layout
        limits.DESIGN_COLUMNS.check(
            layout.width if self.coding != "indicator" else sum(map(layout.cells, layout.terms)),
            "The coded design has",
        )
        terms: list[dict[int, tuple[Floats, list[str]]]] = [{}] if layout.intercept else []
        for term, contrasted in zip(layout.terms, layout.contrasted, strict=True):
            terms.append({at: self._code(at, holds(contrasted, at)) for at in members(term)})
        return terms

    def _code(self, at: int, contrasted: bool) -> tuple[Floats, list[str]]:
        size = self.design.layout.sizes[at]
        if at not in self.design.factors:
            degrees = [f"[{degree + 1}]" for degree in range(size)]
            return np.eye(size), degrees if size > 1 else [""]
        names = [label(level) for level in self.design.factors[at].levels]
        match self.coding if contrasted else "indicator":
            case "treatment":
                matrix, names = np.eye(size)[:, 1:], names[1:]
            case "sum":
                matrix, names = np.vstack([np.eye(size - 1), -np.ones(size - 1)]), names[:-1]
            case "helmert":
                matrix, names = helmert(size), names[1:]
            case "poly":
                matrix, names = polynomials(np.arange(size, dtype=float), size)
            case _:
                matrix = np.eye(size)
        return matrix, [f"[{name}]" for name in names]

    @cached_property
    def names(self) -> list[str]:
        names = []
        for term in self._terms:
            parts = [
                [self.design.variables[at].label + suffix for suffix in suffixes]
                for at, (_, suffixes) in reversed(term.items())
            ]
            names += [":".join(reversed(each)) or "Intercept" for each in product(*parts)]
        return names

    @property
    def widths(self) -> list[int]:
        """How many columns the intercept, if there is one, and each term have."""
        return [prod(matrix.shape[1] for matrix, _ in term.values()) for term in self._terms]

    @np.errstate(all="ignore")
    def encode(self, rows: Rows) -> Floats:
        """The columns, as rows, for some of the fitted rows."""
        design = self.design
        codes = {at: code[rows.cell] for at, code in design.cell_codes.items()}
        numbers = {
            at: np.atleast_2d(evaluate(variable.node, rows.raw, design.dataset.recipe.scalings))
            for at, variable in enumerate(design.variables)
            if at not in codes
        }
        blocks = [np.zeros((0, len(rows)))]
        for term in self._terms:
            parts = (
                m.T[:, codes[at]] if at in codes else numbers[at] for at, (m, _) in term.items()
            )
            blocks.append(reduce(products, parts, np.ones((1, len(rows)))))
        return np.vstack(blocks) + 0.0

    def from_working(self, *, standardised: bool = False) -> Floats:
        """The matrix M with coded columns = working columns @ M.

        When `standardised`, the coded columns are made of the working design's numeric variables
        in place of the raw ones. Aliasing is the same, and is safely judged there.
        """
        blocks = [self._block(term, standardised) for term in self._terms]
        return np.hstack([np.zeros((self.design.width, 0)), *blocks])

    def _block(self, term: dict[int, tuple[Floats, list[str]]], standardised: bool) -> Floats:
        design, layout = self.design, self.design.layout
        mask = mask_of(term)
        numeric, order = mask & ~layout.factors, layout.ordered(mask)
        # Each variable's columns are a constant plus a multiple of its working columns.
        parts = {}
        for at in order:
            matrix = term[at][0]
            if at in design.factors:
                varying = contrasts(len(matrix)).T @ matrix / len(matrix)
                parts[at] = matrix.sum(axis=0, keepdims=True) / len(matrix), varying
            else:
                centre, scale = design.standard(at, numeric)
                parts[at] = centre[None], matrix if standardised else np.diag(scale)
        shape = [term[at][0].shape[1] for at in order]
        block = np.zeros((design.width, prod(shape)))
        free = mask if layout.centred[numeric] and not standardised else mask & layout.factors
        for effect in (subset | mask & ~free for subset in subsets(free)):
            block[layout.effects[effect]] = kronecker(
                *(parts[at][holds(effect, at)] for at in order)
            )
        written = np.arange(block.shape[1]).reshape(shape, order="F")
        written = written.transpose([order.index(at) for at in term])
        return block[:, written.ravel(order="F")]

    def solved(self, null: Floats) -> "Coefficients":
        """The coefficients of a fit whose working design has this null basis."""
        raw, space = self.from_working(), left_null(null, 0.5) if null.size else None
        raw = raw if space is None else space @ raw
        kept: Ints = np.arange(len(raw))
        if raw.shape[1] > len(raw):
            standard = self.from_working(standardised=True)
            standard = standard if space is None else space @ standard
            lengths = np.maximum(norms(standard.T), _SHORTEST)
            kept = independent_columns(standard, _ALIASED * lengths)[0]
        inverse = np.asarray(np.linalg.inv(raw[:, kept]), float)
        functions = inverse if space is None else inverse @ space
        return Coefficients(self.names, kept, functions, raw)


@dataclass(frozen=True, eq=False)
class Coefficients:
    """The `kept` coefficients as `functions` of the working ones; the others are aliased.

    `columns` are all the coded columns, in coordinates of the design's row space.
    """

    names: list[str]
    kept: Ints
    functions: Floats
    columns: Floats

    @property
    def aliased(self) -> list[str]:
        kept = set(self.kept.tolist())
        return [name for at, name in enumerate(self.names) if at not in kept]

    def estimable(self, rows: Floats) -> Bools:
        """Whether each combination of the coded coefficients is the same for every solution."""
        lengths = norms(self.columns.T)
        lengths[lengths < _EMPTY * lengths.max()] = 1
        implied = np.linalg.solve((self.columns / lengths)[:, self.kept], self.columns / lengths)
        scaled = rows / lengths
        return norms(scaled - scaled[:, self.kept] @ implied) <= _ESTIMABLE * norms(scaled)


def contrasted_factors(design: Design) -> list[Factor]:
    """The factors that some term codes by contrasts, and not by indicators."""
    places = {at for mask in design.layout.contrasted for at in members(mask)}
    return [factor for at, factor in design.factors.items() if at in places]
