"""The working design: a layout's columns, centred and scaled for one dataset.

Every column is a factor part times a linear function of the *basis* [1, values - origin]. So the
same code encodes real rows, new rows, and the summary's stand-ins for the rows. Columns have a
root mean square near 1, which lets rank and estimability be judged with fixed tolerances.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from math import prod, sqrt
from operator import or_

import numpy as np

from sumsq.algebra import EPSILON, kronecker, products
from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Factor
from sumsq.design.layout import Layout, contrasts, layout_of, subsets
from sumsq.design.powers import Monomial, expansions, leading
from sumsq.errors import ModelError
from sumsq.formula.evaluate import Values
from sumsq.formula.terms import Terms, holds, mask_of, members, term_label
from sumsq.formula.variables import Variable
from sumsq.notes import as_parts
from sumsq.summary.cells import Cells, find_cells
from sumsq.summary.dataset import Dataset
from sumsq.words import quoted

# The relative error of a stored value; it allows for text written with 15 digits.
ROUNDING = 16 * EPSILON


@dataclass(frozen=True, eq=False)
class Design:
    """`places` maps each factor, by its index among `variables`, to its index in the dataset.

    `recodes` renumber a nested factor's levels within their parents, to save columns.
    """

    dataset: Dataset
    terms: Terms
    variables: tuple[Variable, ...]
    places: Mapping[int, int]
    layout: Layout
    recodes: Mapping[int, Ints]

    @property
    def width(self) -> int:
        return self.layout.width

    @cached_property
    def labels(self) -> list[str]:
        return [term_label(term) for term in self.terms.terms]

    def name(self, term: int) -> str:
        """The label of any term of these variables, in the model or not."""
        return term_label(tuple(self.variables[at] for at in members(term)))

    @cached_property
    def blocks(self) -> int:
        """The mask of the variables that are blocks."""
        return mask_of(at for at, f in self.factors.items() if f.column in self.dataset.blocks)

    @cached_property
    def factors(self) -> dict[int, Factor]:
        return {at: self.dataset.factors[place] for at, place in self.places.items()}

    @cached_property
    def cell_codes(self) -> dict[int, Ints]:
        """Each factor's level in each of the dataset's cells."""
        return {at: self.dataset.level_codes(place) for at, place in self.places.items()}

    def grouped(self, factors: Iterable[int], codes: Mapping[int, Ints] | None = None) -> Cells:
        """The dataset's cells grouped by some of the factors, or other rows with these `codes`."""
        codes, chosen = self.cell_codes if codes is None else codes, list(factors)
        rows = len(next(iter(codes.values()), self.dataset.summary))
        sizes = [len(self.factors[at]) for at in chosen]
        return find_cells([codes[at] for at in chosen], sizes, rows)

    def encode(
        self,
        codes: Mapping[int, Ints],
        basis: Values,
        beside: Values | None = None,
        *,
        effects: Sequence[int] | None = None,
    ) -> Values:
        """The design's columns, as rows, for these levels and this basis; then rows `beside`.

        `effects` limits the columns to theirs.
        """
        places = self.layout.effects
        wanted = places if effects is None else effects
        widths = [places[effect].stop - places[effect].start for effect in wanted]
        extra = 0 if beside is None else len(beside)
        columns = np.empty((sum(widths) + extra, basis.shape[1]), basis.dtype)
        coded = {at: self.coded(at, code) for at, code in codes.items()}
        parts: dict[int, Values] = {}
        start = 0
        for effect, width in zip(wanted, widths, strict=True):
            self._part(effect, coded, basis, parts, columns[start : start + width])
            start += width
        columns[start:] = 0 if beside is None else beside
        return columns

    def encode_cells(
        self,
        cells: Ints,
        basis: Floats,
        beside: Floats | None = None,
        *,
        effects: Sequence[int] | None = None,
    ) -> Floats:
        """`encode` for rows that lie in these cells of the dataset."""
        used = -1 if effects is None else reduce(or_, effects, 0)
        codes = {at: self.cell_codes[at][cells] for at in self.places if holds(used, at)}
        return self.encode(codes, basis, beside, effects=effects)

    def _part(
        self,
        effect: int,
        coded: Mapping[int, Floats],
        basis: Values,
        parts: dict[int, Values],
        out: Values | None = None,
    ) -> Values:
        """An effect's columns: its first factor's times the rest's, which `parts` may hold."""
        if factors := members(effect & self.layout.factors):
            others = effect - mask_of(factors[:1])
            rest = parts[others] if others in parts else self._part(others, coded, basis, parts)
            parts[effect] = products(coded[factors[0]], rest, out)
        else:
            parts[effect] = self._numbers(effect, basis)
            if out is not None:
                out[:] = parts[effect]
        return parts[effect]

    def _numbers(self, numeric: int, basis: Values) -> Values:
        """A product of standardised variables. It draws on only a few rows of a long basis."""
        used = self._used[numeric]
        return np.asarray(np.dot(self.maps[numeric][:, used], basis[used]))

    @cached_property
    def _used(self) -> dict[int, Ints]:
        return {
            numeric: np.flatnonzero(weights.any(axis=0)) for numeric, weights in self.maps.items()
        }

    def coded(self, at: int, codes: Ints) -> Floats:
        """One factor's contrasts, as rows, at these levels."""
        codes = self.recodes[at][codes] if at in self.recodes else codes
        return contrasts(self.layout.sizes[at]).T.take(codes, axis=1)

    def basis(self, columns: Mapping[str, Values], rows: int) -> Values:
        """The basis for new values of the raw numeric columns."""
        recipe = self.dataset.recipe
        basis = np.ones((1 + recipe.predictors, rows), np.result_type(float, *columns.values()))
        for row, value in zip(basis[1:], recipe.values(columns, responses=False), strict=True):
            row[:] = value
        basis[1:] -= self.dataset.summary.origin[: recipe.predictors, None]
        return basis

    def standard(self, at: int, numeric: int) -> tuple[Floats, Floats]:
        """The centre and scale of a variable's columns within a product of numeric variables."""
        return self._standard(at, self.layout.centred[numeric])

    def _standard(self, at: int, centred: bool) -> tuple[Floats, Floats]:
        mean, sd, size = self._moments[at]
        return (mean, sd) if centred else (np.zeros_like(mean), size)

    @cached_property
    def _moments(self) -> dict[int, tuple[Floats, Floats, Floats]]:
        """Each numeric variable's mean, its SD unless that is only rounding, and its size."""
        dataset, moments = self.dataset, {}
        for at, variable in enumerate(self.variables):
            if at not in self.places:
                place = dataset.recipe.places[(variable,)]
                shift = dataset.recipe.pivots.get(variable, 0.0)
                mean = shift + dataset.summary.origin[place] + dataset.centre[place]
                sd = dataset.variation[place] / dataset.weight**0.5
                size = np.hypot(mean, sd)
                size[size == 0] = 1
                moments[at] = mean, np.where(sd > ROUNDING * size, sd, size), size
        return moments

    @cached_property
    def maps(self) -> dict[int, Floats]:
        """For each product of standardised variables, its weights on the basis."""
        recipe, origin = self.dataset.recipe, self.dataset.summary.origin
        needed = {(at, c) for numeric, c in self.layout.centred.items() for at in members(numeric)}
        scalings = {each: self._scaling(*each) for each in needed}
        maps = {}
        for numeric, centred in self.layout.centred.items():
            own = {at: scalings[at, centred] for at in members(numeric)}
            weights = np.zeros((prod(self.layout.sizes[at] for at in own), 1 + recipe.predictors))
            # A product that lacks a variable has no weight, unless that variable is shifted.
            shifted = mask_of(at for at, (_, shift) in own.items() if shift is not None)
            for part in (numeric - shifted + subset for subset in subsets(shifted)):
                block = kronecker(
                    *(
                        s if shift is None or holds(part, at) else shift
                        for at, (s, shift) in own.items()
                    )
                )
                if part:
                    place = recipe.places[tuple(self.variables[at] for at in members(part))]
                    weights[:, 1:][:, place] = block
                    block = block @ origin[place, None]
                weights[:, :1] += block
            maps[numeric] = weights
        return maps

    def _scaling(self, at: int, centred: bool) -> tuple[Floats, Floats | None]:
        """A standardised variable's weights on its stored columns, and on the constant if any."""
        centre, scale = self._standard(at, centred)
        shift = (self.dataset.recipe.pivots.get(self.variables[at], 0.0) - centre) / scale
        return np.diag(1 / scale), shift[:, None] if shift.any() else None

    @cached_property
    def noise(self) -> Floats:
        """How long each weighted column's rounding error may be."""
        noise, layout = np.ones(self.width), self.layout
        if self._moments:
            ratios = {at: float((size / sd).max()) for at, (_, sd, size) in self._moments.items()}
            for effect, place in layout.effects.items():
                numeric = effect & ~layout.factors
                centred = layout.centred[numeric]
                noise[place] += sum(ratios[at] if centred else 1 for at in members(numeric))
        return noise * (ROUNDING * sqrt(self.dataset.weight))

    def parents(self, at: int) -> list[int]:
        """The factors that this one is nested in, by the formula or in the data."""
        found = members(self.layout.companions(at))
        for other, factor in self.factors.items():
            coarser = (len(factor), other) < (len(self.factors[at]), at)
            if coarser and other not in found and self._parent_codes(at, [other]) is not None:
                found.append(other)
        return sorted(found)

    def _parent_codes(self, at: int, parents: list[int]) -> Ints | None:
        """The one combination of `parents` that each level lies in, if there is just one."""
        codes, combination = self.cell_codes[at], self.grouped(parents).of
        parent = np.empty(len(self.factors[at]), np.intp)
        parent[codes] = combination
        return parent if (parent[codes] == combination).all() else None

    def compacted(self) -> "Design":
        """The same model with each nested factor numbered within its parents."""
        recodes, sizes = {}, list(self.layout.sizes)
        for at in self.places:
            parents = members(self.layout.companions(at))
            if parents and (parent := self._parent_codes(at, parents)) is not None:
                order = parent.argsort(kind="stable")
                recodes[at] = np.empty_like(order)
                recodes[at][order] = np.arange(len(order)) - parent[order].searchsorted(
                    parent[order]
                )
                sizes[at] = int(recodes[at].max()) + 1
        layout = layout_of(
            self.layout.terms,
            tuple(sizes),
            self.layout.factors,
            self.terms.intercept,
            self.layout.degrees,
        )
        return Design(self.dataset, self.terms, self.variables, self.places, layout, recodes)


def make_design(dataset: Dataset, terms: Terms) -> Design:
    """The working design of `terms`. A factor must have more than one level."""
    variables = terms.variables
    index = {variable: at for at, variable in enumerate(variables)}
    places, sizes = {}, []
    for at, variable in enumerate(variables):
        if variable.column in dataset.recipe.factors:
            places[at] = dataset.position(variable.columns[0])
            require_levels(dataset.factors[places[at]], dataset)
        sizes.append(len(dataset.factors[places[at]]) if at in places else variable.width)
    masks = tuple(mask_of(index[variable] for variable in term) for term in terms.terms)
    factors, degrees = mask_of(places), _degrees(dataset, variables)
    layout = layout_of(masks, tuple(sizes), factors, terms.intercept, degrees)
    return Design(dataset, terms, variables, places, layout, {})


def _degrees(dataset: Dataset, variables: Sequence[Variable]) -> tuple[Monomial, ...]:
    """Each variable's leading monomial, if any is more than a column."""
    if all(each.column for each in variables):
        return ()
    return tuple(map(leading, expansions([e.node for e in variables], dataset.recipe.scalings)))


def require_levels(factor: Factor, dataset: Dataset) -> None:
    """Refuse a factor with nothing to compare."""
    if len(factor) < 2:
        raise ModelError(
            f"{quoted(factor.name)} has only one level, {quoted(factor.levels[0])}, so there is "
            f"nothing to compare. Take it out of the formula.",
            *as_parts(dataset.notes),
        )
