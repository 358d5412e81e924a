"""Compact letter displays: two levels share a letter exactly when they do not differ.

A letter marks a group of levels that are all alike, and every alike pair needs a letter. The
fewest groups are NP-hard to find, so they are grown greedily. When the standard errors are equal
that gives the classical, minimal display of overlapping runs.
"""

from string import ascii_letters

import numpy as np

from sumsq.arrays import Bools, Floats, Ints


def letters(estimates: Floats, different: Bools) -> list[str]:
    """The letters of each level, with `a` for the largest estimate and none for NaN.

    After `z` come `A` to `Z`, then `a2`, `b2` and so on. A display that needs those numbers has
    spaces between its letters.
    """
    order = np.argsort(-estimates, kind="stable")[: np.count_nonzero(~np.isnan(estimates))]
    alike = ~(different | different.T)[np.ix_(order, order)]
    np.fill_diagonal(alike, True)
    groups = sorted(group.tolist() for group in _cover(alike))
    marks: list[list[str]] = [[] for _ in estimates]
    for number, group in enumerate(groups):
        lap, place = divmod(number, len(ascii_letters))
        symbol = ascii_letters[place] + (str(lap + 1) if lap else "")
        for level in order[group].tolist():
            marks[level].append(symbol)
    separator = " " if len(groups) > len(ascii_letters) else ""
    return [separator.join(symbols) for symbols in marks]


def _cover(alike: Bools) -> list[Ints]:
    """Groups that between them hold every alike pair and every level, with none to spare."""
    shared = np.zeros(alike.shape, dtype=np.int32)
    unmarked = alike.copy()
    groups = []
    for level in range(len(alike)):
        while unmarked[level].any():
            groups.append(_grow(level, alike, unmarked))
            pairs = np.ix_(groups[-1], groups[-1])
            shared[pairs] += 1
            unmarked[pairs] = False
    needed = []
    for group in groups:
        pairs = np.ix_(group, group)
        if shared[pairs].min() > 1:
            shared[pairs] -= 1
        else:
            needed.append(group)
    return needed


def _grow(level: int, alike: Bools, unmarked: Bools) -> Ints:
    """A group around `level` that no other can join, taking first who brings most new pairs."""
    members = []
    candidates = np.ones(len(alike), dtype=bool)
    gains = np.zeros(len(alike), dtype=np.int32)
    while candidates[level]:
        members.append(level)
        candidates &= alike[level]
        candidates[level] = False
        gains += unmarked[level]
        level = int(np.where(candidates, gains, -1).argmax())
    return np.sort(members)
