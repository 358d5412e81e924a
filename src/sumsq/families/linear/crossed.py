"""Taking several large factors out of least squares at once, by iteration."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sumsq.algebra import norms
from sumsq.arrays import Floats
from sumsq.design.working import Design
from sumsq.families.linear.absorb import Absorbed, WeightedColumns, written_columns
from sumsq.families.linear.connection import Connection, connection_of
from sumsq.families.linear.incidence import Incidence, incidence_of
from sumsq.threads import together


@dataclass(frozen=True, eq=False)
class CrossedGroups:
    """The absorbed factors, which are at `places` in the dataset.

    The columns of [X y] after the constant have `totals` at each factor's levels, and are fitted by
    the sum of the factors' `effects`. `within` is the triangular factor of what is left of [X y].
    The `columns` themselves are kept if they are few.
    """

    places: tuple[int, ...]
    incidence: Incidence
    connection: Connection
    totals: list[Floats]
    effects: list[Floats]
    within: Floats
    columns: WeightedColumns | None

    @property
    def rank(self) -> int:
        return self.connection.rank

    @cached_property
    def factors(self) -> list[Absorbed]:
        parts = zip(self.places, self.incidence.codes, self.effects, self._loadings, strict=True)
        scale = 1 / self.average_sd if self.average_sd else 0.0
        return [
            Absorbed(place, of, np.insert(effects, 0, at == 0, axis=0), loadings * scale)
            for at, (place, of, effects, loadings) in enumerate(parts)
        ]

    @property
    def average(self) -> Floats:
        """The sum of each factor's plain average effect on [X y]."""
        return np.append(1, sum(each.mean(axis=1) for each in self.effects))

    @cached_property
    def average_sd(self) -> float:
        """The SD of that average of the response, in units of sigma; 0 if it is not estimable."""
        return float(sum(each.mean() for each in self._loadings) ** 0.5)

    @cached_property
    def _loadings(self) -> list[Floats]:
        """A row's weighted response enters that average by the sum of these over its levels."""
        incidence = self.incidence
        if not self.connection.has_average:
            return list(map(np.zeros, incidence.sizes))
        shares = [np.full((1, size), 1 / size) for size in incidence.sizes]
        variance = sum((1 / each).mean() / len(each) for each in incidence.level_weights)
        return [each[0] for each in incidence.effects(shares, np.sqrt([variance]))]

    def only(self, design: Design, places: Collection[int]) -> "CrossedGroups":
        """What absorbing just some of the factors gives."""
        kept = [at for at, place in enumerate(self.places) if place in places]
        chosen = tuple(self.places[at] for at in kept)
        totals = [self.totals[at] for at in kept]
        columns = self.columns or _columns(design)
        return _absorbed(design, columns, chosen, self.incidence.only(kept), totals)


def absorb_crossed(design: Design, places: Sequence[int]) -> CrossedGroups:
    """Absorb the dataset's factors at `places`, largest first, from a design with a constant."""
    summary = design.dataset.summary
    codes = [summary.codes[at] for at in places]
    sizes = [len(summary.labels[at]) for at in places]

    def write_out() -> tuple[WeightedColumns, list[Floats]]:
        columns = _columns(design)
        return columns, columns.totals(codes, sizes)

    def tabulate() -> tuple[Incidence, Connection]:
        incidence = incidence_of(codes, sizes, summary.weights)
        return incidence, connection_of(incidence)

    written, tabulated = together(write_out, tabulate)
    return _absorbed(design, written[0], tuple(places), tabulated[0], written[1], tabulated[1])


def _columns(design: Design) -> WeightedColumns:
    return written_columns(design, [effect for effect in design.layout.effects if effect])


def _absorbed(
    design: Design,
    columns: WeightedColumns,
    places: tuple[int, ...],
    incidence: Incidence,
    totals: list[Floats],
    connection: Connection | None = None,
) -> CrossedGroups:
    dataset = design.dataset
    # Working columns have a root mean square near 1.
    lengths = np.append(np.full(design.width - 1, dataset.weight**0.5), dataset.variation[-1])

    def fit(totals: Sequence[Floats], left: Floats | None) -> list[Floats]:
        return incidence.effects(totals, lengths if left is None else norms(left.T))

    effects, left = columns.swept(incidence.codes, totals, fit)
    connection, within = connection or connection_of(incidence), np.insert(left, 0, 0, axis=1)
    kept = columns if columns.held else None
    return CrossedGroups(places, incidence, connection, totals, effects, within, kept)
