"""Taking a large factor out of least squares, with no column for any of its levels.

This is the intra-block analysis of a block design. The *treatments* are the combinations of some
of the other factors. Their information comes from the table of weights by treatment and level, so
they need no column for each cell either. Only the remaining columns are written out, and what
levels and treatments leave of those is factorised.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import iadd

import numpy as np

from sumsq.algebra import laplacian_triangle, norms, solve_triangle, triangle
from sumsq.arrays import Floats, Ints
from sumsq.design.layout import Layout
from sumsq.design.pieces import Matrix, assemble, dense
from sumsq.design.solve import chunks, factorise, sufficient_rows
from sumsq.design.working import Design
from sumsq.formula.terms import members
from sumsq.summary.bins import Bins
from sumsq.threads import in_order, together

# Factors are crossed into treatments while they have at most this many combinations.
_FEW_TREATMENTS = 128
# Sums drift, which matters only once the residuals are this small a share of their column.
_CANCELLED = 1e-3
# Where memory allows, a piece has this many rows for each level, to repay its own set of totals.
_HELD_PIECE_ROWS = 5


@dataclass(frozen=True, eq=False)
class Absorbed:
    """The dataset's factor at `place`, which has no columns. Cell c has the level `of[c]`.

    Summed over the absorbed factors, `effects` give what they fit of [X y] in a cell, and
    `loadings` the column of length 1 that estimates their average effect.
    """

    place: int
    of: Ints
    effects: Floats
    loadings: Floats


@dataclass(frozen=True, eq=False)
class Groups:
    """A lone absorbed factor: each cell's level, and each level's weight.

    Column j of [X y] is fitted by `by_level[j]` plus `by_treatment[j]`; the former has only the
    `written` columns. `shares` splits each level's weight among the treatments, and may be sparse.
    `within` is the triangular factor of [X y] about the levels' means, and `whole` about zero.
    """

    place: int
    of: Ints
    weights: Floats
    shares: Matrix
    by_treatment: Floats
    written: Ints
    by_level: Floats
    within: Floats
    whole: Floats

    @property
    def places(self) -> tuple[int, ...]:
        return (self.place,)

    @property
    def rank(self) -> int:
        return len(self.weights)

    @cached_property
    def factors(self) -> list[Absorbed]:
        means = np.ascontiguousarray(self.by_treatment @ self.shares)
        means[self.written] += self.by_level
        return [
            Absorbed(self.place, self.of, means, 1 / (self.rank * self.average_sd * self.weights))
        ]

    @property
    def average(self) -> Floats:
        """The plain average of the levels' means of [X y]."""
        average: Floats = self.by_treatment @ self.shares.sum(axis=1) / len(self.weights)
        average[self.written] += self.by_level.mean(axis=1)
        return average

    @cached_property
    def average_sd(self) -> float:
        """The SD of the plain average of the levels' mean responses, in units of sigma."""
        return float(np.sqrt((1 / self.weights).sum()) / len(self.weights))


def absorb(design: Design, place: int) -> Groups:
    """Absorb the dataset's factor at `place` from a design that has a constant."""
    dataset, layout = design.dataset, design.layout
    summary, crossed = dataset.summary, _treatment_factors(layout)
    of, treatments = _treatments(design, crossed)
    codes, sizes = (of, summary.codes[place]), (treatments.shape[1], len(dataset.factors[place]))
    others = [effect for effect in layout.effects if effect & ~crossed]
    written = np.append(layout.columns(others), design.width)

    def write_out() -> tuple[WeightedColumns, list[Floats]]:
        columns = written_columns(design, others)
        return columns, columns.totals(codes, sizes)

    made, table = together(write_out, lambda: _tabulate(codes, sizes, summary.weights))
    columns, totals = made
    (adjusted, by_level), left = columns.swept(codes, totals, table.fit_both)
    (unadjusted,), rest = columns.swept(codes[:1], totals[:1], table.fit_treatments)

    def completed(scale: Floats, effects: Floats, residual: Floats) -> tuple[Floats, Floats]:
        """Every column's treatment effects, and the factor of those above their residuals'."""
        every, below = treatments.copy(), np.zeros((len(residual), len(treatments)))
        every[written], below[:, written] = effects, residual
        return every, triangle(np.vstack([scale @ every.T, below]))

    _, whole = completed(np.diag(np.sqrt(table.treatment_weights)), unadjusted, rest)
    by_treatment, within = completed(table.root, adjusted, left)
    return Groups(
        place,
        codes[1],
        table.level_weights,
        table.shares,
        by_treatment,
        written,
        by_level,
        within,
        whole,
    )


def written_columns(design: Design, effects: Sequence[int]) -> "WeightedColumns":
    """The columns of these effects, and then the centred response."""
    cells, basis, responses = sufficient_rows(design.dataset, centred=True)
    if not effects:
        return WeightedColumns(partial(_held_piece, responses), basis[0], 1, held=True)

    def piece(at: slice) -> Floats:
        return design.encode_cells(cells[at], basis[:, at], responses[:, at], effects=effects)

    width = len(design.layout.columns(effects)) + 1
    if width > len(basis) + 1:
        return WeightedColumns(piece, basis[0], width)
    # So few columns take no more room than the summary, so they are written only once.
    held = np.empty((width, len(cells)))
    for at in chunks(len(cells), width):
        held[:, at] = piece(at)
    return WeightedColumns(partial(_held_piece, held), basis[0].copy(), width, held=True)


def _held_piece(columns: Floats, at: slice) -> Floats:
    return columns[:, at]


def summed(effects: Sequence[Floats], levels: Sequence[Ints]) -> Floats:
    """The sum of some factors' effects, which have a column for each level, at these levels."""
    parts = zip(effects, levels, strict=True)
    return reduce(iadd, (each.take(level, axis=1) for each, level in parts))


def level_totals(codes: Sequence[Ints], sizes: Sequence[int], values: Floats) -> list[Floats]:
    """For each factor, the total at each level of each row of `values`."""
    return [np.array(list(map(bins.add, values))) for bins in map(Bins, codes, sizes)]


def _treatment_factors(layout: Layout) -> int:
    """The factors of the largest term that has no covariate, and others while they are few."""
    terms = [term for term in layout.terms if term & layout.factors == term]
    crossed = 0
    for term in sorted(terms, key=layout.cells, reverse=True):
        if not crossed or layout.cells(crossed | term) <= _FEW_TREATMENTS:
            crossed |= term
    return crossed


def _treatments(design: Design, crossed: int) -> tuple[Ints, Floats]:
    """Each cell's treatment, and [X y] at each, with zeros in the columns it does not settle."""
    summary, places = design.dataset.summary, [design.places[at] for at in members(crossed)]
    # All of a factor's levels occur, so only combinations need finding.
    if len(places) == 1:
        of, count = summary.codes[places[0]], len(summary.labels[places[0]])
        codes: Sequence[Ints] = [np.arange(count)]
    else:
        found = summary.cells_of(places)
        of, count, codes = found.of, len(found), found.codes
    effects = [effect for effect in design.layout.effects if not effect & ~crossed]
    levels = {
        at: design.factors[at].rank[code] for at, code in zip(members(crossed), codes, strict=True)
    }
    columns = np.zeros((design.width + 1, count))
    ones = np.ones((1, count))
    columns[design.layout.columns(effects)] = design.encode(levels, ones, effects=effects)
    return of, columns


@dataclass(frozen=True, eq=False)
class _WeightTable:
    """The weights by treatment and level. `root` factors the information within levels.

    The last treatment of each set that levels connect has a zero row there, and an effect of 0.
    """

    treatment_weights: Floats
    level_weights: Floats
    shares: Matrix
    root: Floats

    def fit_treatments(self, totals: Sequence[Floats], _: Floats | None) -> list[Floats]:
        return [totals[0] / self.treatment_weights]

    def fit_both(self, totals: Sequence[Floats], _: Floats | None) -> list[Floats]:
        """The effects of treatments and of levels, from the totals for each."""
        free = np.flatnonzero(self.root.diagonal())
        upper, adjusted = self.root[np.ix_(free, free)], totals[0].T - self.shares @ totals[1].T
        effects = np.zeros_like(totals[0])
        halfway = solve_triangle(upper, adjusted[free], transposed=True)
        effects[:, free] = solve_triangle(upper, halfway).T
        return [effects, totals[1] / self.level_weights - effects @ self.shares]


def _tabulate(codes: tuple[Ints, Ints], sizes: tuple[int, int], weights: Floats) -> _WeightTable:
    # Below an eighth full, the sparse product is the quicker as well as the smaller.
    sparse = sizes[0] * sizes[1] > 8 * len(weights)
    table = assemble(*codes, weights, sizes, sparse)
    level_weights = table.sum(axis=0)
    shares = table / level_weights
    links = _sparse_links(shares.tocsc(), table.tocsc()) if sparse else shares @ table.T
    return _WeightTable(table.sum(axis=1), level_weights, shares, laplacian_triangle(links))


def _sparse_links(shares: Matrix, table: Matrix) -> Floats:
    """`shares @ table.T`, over few enough levels at a time for them to stay in cache."""
    treatments, levels = table.shape
    size = max(1, max(1 << 18, treatments**2 // 2) * levels // table.nnz)

    def some(start: int) -> Floats:
        at = slice(start, start + size)
        return dense(shares[:, at].tocsr() @ table[:, at].T)

    return reduce(iadd, in_order(some, range(0, levels, size)))


@dataclass(frozen=True, eq=False)
class WeightedColumns:
    """Weighted columns, made a `piece` at a time. The cells' rows come first, then the scatter.

    Columns that are `held` have been written out, and keep no hold on the dataset.
    """

    piece: Callable[[slice], Floats]
    roots: Floats
    width: int
    held: bool = False

    def totals(self, codes: Sequence[Ints], sizes: Sequence[int]) -> list[Floats]:
        """Each column's weighted total at each level of some classifications of the cells."""

        def some(at: slice) -> list[Floats]:
            parts = [code[at] for code in codes]
            rows = self.piece(at)[:, : len(parts[0])] * self.roots[at][: len(parts[0])]
            return level_totals(parts, sizes, rows)

        # Each piece's totals are as large as the final ones, so only small ones are made at once.
        share = in_order if max(sizes) * self.width <= 1 << 21 else map
        least = max(sizes) * (_HELD_PIECE_ROWS if self.held else 1)
        found = share(some, chunks(len(codes[0]), self.width, least))
        return reduce(lambda first, second: list(map(iadd, first, second)), found)

    def swept(
        self,
        codes: Sequence[Ints],
        totals: Sequence[Floats],
        fit: Callable[[Sequence[Floats], Floats | None], list[Floats]],
    ) -> tuple[list[Floats], Floats]:
        """The effects that `fit` finds from `totals`, and the factor of what they leave.

        If `fit` is called again, on the totals of what it left, it is also given that factor.
        """
        effects = fit(totals, None)
        left = self._less(codes, effects)
        factor = factorise(left.piece, len(self.roots), self.width)
        explained = sum(np.einsum("ij,ij->i", *pair) for pair in zip(effects, totals, strict=True))
        if (norms(factor.T) ** 2 < _CANCELLED**2 * explained).any():
            missed = fit(left.totals(codes, [total.shape[1] for total in totals]), factor)
            factor = factorise(left._less(codes, missed).piece, len(self.roots), self.width)
            effects = list(map(np.add, effects, missed))
        return effects, factor

    def _less(self, codes: Sequence[Ints], effects: Sequence[Floats]) -> "WeightedColumns":
        def piece(at: slice) -> Floats:
            rows, left = self.piece(at), summed(effects, [code[at] for code in codes])
            cells = left.shape[1]
            left *= self.roots[at][:cells]
            np.subtract(rows[:, :cells], left, out=left)
            return left if cells == rows.shape[1] else np.hstack([left, rows[:, cells:]])

        return WeightedColumns(piece, self.roots, self.width)
