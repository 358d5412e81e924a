"""What a reader must be told about a design: its empty cells."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from sumsq.data.levels import Factor
from sumsq.design.working import Design
from sumsq.formula.terms import members
from sumsq.notes import Note
from sumsq.words import counted, label, listing


def empty_cell_notes(design: Design) -> Iterator[Note]:
    """The combinations of crossed factors that have no rows."""
    layout = design.layout
    crossed = {term & layout.factors for term in layout.terms}
    crossed = {m for m in crossed if not any(layout.companions(at) for at in members(m))}
    for mask in sorted(m for m in crossed if not any(m & other == m != other for other in crossed)):
        factors = [design.factors[at] for at in members(mask)]
        cells, sizes = design.grouped(members(mask)), list(map(len, factors))
        if empty := int(np.prod(sizes)) - len(cells):
            names = (cell_levels(factors, cell) for cell in cells.absent(sizes))
            yield Note(
                "design",
                f"{' × '.join(design.dataset.labels(factor.name) for factor in factors)} has "
                f"{counted(empty, 'empty cell')}: {listing(names, total=empty)}.",
                severity="caution",
            )


def cell_levels(factors: Sequence[Factor], cell: Iterable[int]) -> str:
    """Such as '(low, week 1)', from each level's position."""
    return f"({', '.join(label(f.levels[at]) for f, at in zip(factors, cell, strict=True))})"
