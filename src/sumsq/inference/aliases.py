"""Terms that the design cannot tell from an interaction which the model leaves out."""

from collections.abc import Iterator
from itertools import combinations
from math import comb, prod

import numpy as np

from sumsq import limits
from sumsq.design.two_level import likely_runs
from sumsq.design.working import Design
from sumsq.formula.terms import mask_of
from sumsq.notes import Note
from sumsq.words import listing

_MOST_TERMS, _MOST_ALIASES = 8, 3


def hidden_aliases(design: Design) -> dict[str, list[str]]:
    """By term, the interactions outside the model that it is wholly confounded with."""
    complete = prod(map(len, design.factors.values())) == len(design.dataset.summary)
    if len(design.variables) < 3 or (complete and len(design.factors) == len(design.variables)):
        return {}
    layout, found = design.layout, dict[int, list[int]]()
    if len(layout.terms) + 1 == 2 ** len(design.variables):
        return {}
    if runs := likely_runs(design, 3):
        found = {term: list(others) for term, others in runs.aliases.items()}
    for term, interaction in () if complete else _squares(design):
        found.setdefault(term, []).append(interaction)
    labels = dict(zip(layout.terms, design.labels, strict=True))
    hidden = {
        labels[term]: [
            design.name(other)
            for other in others
            if other not in layout.effects and not other & design.blocks
        ]
        for term, others in found.items()
    }
    return {term: others for term, others in hidden.items() if others}


def alias_notes(design: Design) -> Iterator[Note]:
    """One note that names each such term with its simplest aliases."""
    if hidden := hidden_aliases(design):
        title = design.dataset.labels
        hidden = {title(term): list(map(title, others)) for term, others in hidden.items()}
        chains = [
            " = ".join([term, *others[:_MOST_ALIASES], *["…"] * (len(others) > _MOST_ALIASES)])
            for term, others in sorted(hidden.items(), key=lambda each: each[1][0].count(":"))
        ]
        fact = (
            "Some terms are wholly confounded with interactions that are not in the model, so "
            f"their tests cannot tell which is at work: {listing(chains, most=_MOST_TERMS)}."
        )
        yield Note("design", fact, severity="caution")


def _squares(design: Design) -> Iterator[tuple[int, int]]:
    """Each factor that lies in the interaction of two others, as in a Latin square."""
    factors, cells = design.factors, len(design.dataset.summary)
    several = [at for at, factor in factors.items() if len(factor) > 2]
    if cells > limits.SCREENED_RUNS or comb(len(several), 3) > limits.ALIAS_SEARCH:
        return

    def orthogonal(first: int, second: int) -> bool:
        pairs = design.cell_codes[first] * len(factors[second]) + design.cell_codes[second]
        size = len(factors[first]) * len(factors[second])
        return size <= cells and not np.ptp(np.bincount(pairs, minlength=size))

    crossed = {pair for pair in combinations(several, 2) if orthogonal(*pair)}
    for three in combinations(several, 3):
        if crossed.issuperset(combinations(three, 2)):
            for at in three:
                others = [each for each in three if each != at]
                decided = len(design.grouped(three)) == len(design.grouped(others))
                if decided and mask_of([at]) in design.layout.terms:
                    yield mask_of([at]), mask_of(others)
