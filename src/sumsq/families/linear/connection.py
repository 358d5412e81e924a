"""The rank of a few large factors, and which sums of their effects can be estimated.

A null vector gives each level a value, such that the values add up to 0 in every cell. Two factors
have one for each connected set of levels: +1 on one factor's, and -1 on the other's.

More factors have no such rule. But levels that have equal values in random null vectors have them
in all, so merging those levels loses no null vector. That usually leaves one level of each factor
in each connected set, and what it leaves is small enough for eigenvalues.
"""

from dataclasses import dataclass

import numpy as np

from sumsq import limits
from sumsq.arrays import Bools, Floats, Ints
from sumsq.design.pieces import find_pieces
from sumsq.errors import LimitError
from sumsq.families.linear.absorb import level_totals, summed
from sumsq.families.linear.incidence import Incidence, incidence_of
from sumsq.summary.cells import find_cells

# One random null vector may nearly hide a difference by chance, but two will not.
_DRAWS = 2
# Their values are of order 1. They are found to the first error, and are equal within the second.
_ERROR, _EQUAL = 1e-13, 1e-9
# An eigenvalue of the information is rounding below the first of these, and real above the second.
_ZERO, _POSITIVE = 1e-12, 1e-9
# Merging has lost a null vector if the random ones are this far from those that are left.
_LOST = 1e-6
# Dropping lone cells only saves work, so a long chain of them is not followed to its end.
_MOST_ROUNDS = 50
# With more links than this for each level, a sample of them is followed first.
_FEW_LINKS = 4


@dataclass(frozen=True, eq=False)
class Connection:
    """`null[f]` has factor f's values in a few random null vectors, one to a row."""

    rank: int
    null: list[Floats]

    def estimable(self, levels: list[Ints]) -> Bools:
        """Whether the sum of the effects is, at each of these combinations of levels."""
        return _vanishes(summed(self.null, levels))

    @property
    def has_average(self) -> bool:
        """Whether the sum of each factor's average effect is estimable."""
        return bool(_vanishes(np.sum([each.mean(axis=1) for each in self.null], axis=0)))


def connection_of(incidence: Incidence) -> Connection:
    random, sizes = np.random.default_rng(0), incidence.sizes
    if len(sizes) == 1:
        return Connection(sizes[0], [np.zeros((_DRAWS, sizes[0]))])
    if len(sizes) == 2:
        count, first, second = _connected_sets(incidence)
        values = random.normal(size=(_DRAWS, count))
        return Connection(sum(sizes) - count, [values.take(first, 1), -values.take(second, 1)])
    # Weights have no part in the rank, and would only slow the iteration.
    plain = incidence_of(incidence.codes, sizes, np.ones(len(incidence.weights)))
    null = [random.normal(size=(_DRAWS, size)) for size in sizes]
    sums = summed(null, plain.codes)
    totals = level_totals(plain.codes, sizes, sums)
    fitted = plain.effects(totals, np.linalg.norm(sums, axis=1), _ERROR)
    null = list(map(np.subtract, null, fitted))
    return Connection(sum(sizes) - _nullity(plain, null), null)


def _vanishes(values: Floats) -> Bools:
    return np.asarray(np.abs(values).max(axis=0) <= _EQUAL)


def _connected_sets(incidence: Incidence) -> tuple[int, Ints, Ints]:
    """How many sets two factors' levels fall into, and the sets of each factor's levels.

    Each level of the first links the second's that it meets.
    """
    table = incidence.cosines
    heads = table.indices[table.indptr[:-1]]
    count, sets = joined(heads.repeat(np.diff(table.indptr)), table.indices, table.shape[1])
    return count, sets.take(heads), sets


def joined(one: Ints, other: Ints, size: int) -> tuple[int, Ints]:
    """The sets that these links make. A sample joins most levels, and leaves few to follow."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    if len(one) <= _FEW_LINKS * size:
        links = coo_array((np.ones(len(one)), (one, other)), shape=(size, size))
        return connected_components(links, directed=False)
    count, sampled = joined(one[::3], other[::3], size)
    if count == 1:
        return count, sampled
    one, other = sampled.take(one), sampled.take(other)
    apart = np.flatnonzero(one != other)
    count, merged = joined(one[apart], other[apart], count)
    return count, merged[sampled]


def _nullity(incidence: Incidence, null: list[Floats]) -> int:
    """How many independent null vectors there are, given some random ones."""
    codes, values = [], []
    for code, each in zip(incidence.codes, null, strict=True):
        steps = [np.unique(row, return_inverse=True)[1] for row in np.round(each / _EQUAL)]
        merged = find_cells(steps, [int(step.max()) + 1 for step in steps], each.shape[1])
        codes.append(merged.of.take(code))
        values.append(each[:, merged.members()])
    sizes = [each.shape[1] for each in values]
    cells = list(find_cells(codes, sizes, len(codes[0])).codes)
    nullity = sum(sizes)
    # A cell that has a level to itself is independent of all the others.
    for _ in range(_MOST_ROUNDS):
        lone = np.any([np.bincount(code)[code] == 1 for code in cells], axis=0)
        nullity -= int(lone.sum())
        cells = [code[~lone] for code in cells]
        if lone.all():
            return nullity
        if not lone.any():
            break
    left = [np.unique(code, return_inverse=True) for code in cells]
    order = sorted(range(len(left)), key=lambda at: -len(left[at][0]))
    core = incidence_of(
        [left[at][1] for at in order], [len(left[at][0]) for at in order], np.ones(len(cells[0]))
    )
    return nullity - _dense_rank(core, [values[at][:, left[at][0]] for at in order])


def _dense_rank(incidence: Incidence, null: list[Floats]) -> int:
    """The rank by eigenvalues. It is refused unless they are clear, and allow for all of `null`."""
    starts = incidence.starts[1:] - incidence.starts[1]
    later = np.array(incidence.codes[1:]) + starts[:-1, None]
    pieces = find_pieces(incidence.codes[0], later, int(starts[-1]), limits.ENTANGLED_LEVELS)

    def range_projector(blocks: Floats) -> tuple[Floats, float]:
        values, vectors = np.linalg.eigh(blocks)
        if ((values > _ZERO) & (values < _POSITIVE)).any():
            raise _uncertain()
        vectors *= (values >= _POSITIVE)[:, None, :]
        return vectors @ vectors.mT, float(np.count_nonzero(values >= _POSITIVE))

    projector, rank = pieces.transform(incidence.information, range_projector)
    roots = np.sqrt(np.concatenate(incidence.level_weights[1:]))
    if np.abs((np.hstack(null[1:]) * roots) @ projector / roots).max() > _LOST:
        raise _uncertain()
    return incidence.sizes[0] + int(rank)


def _uncertain() -> LimitError:
    return LimitError(
        "The factors with many levels so nearly determine one another that their degrees of "
        "freedom cannot be counted. Drop one of them, or make it a random effect, as in (1 | g)."
    )
