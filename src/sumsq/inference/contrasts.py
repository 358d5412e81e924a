"""Comparisons among means. Each builds weights for one family; `contrast_tests` tests them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, product
from numbers import Real
from typing import Any

import numpy as np

from sumsq import limits
from sumsq.algebra import independent_rows
from sumsq.arrays import Floats, Ints
from sumsq.data.levels import Level, find_levels
from sumsq.design.coding import polynomials
from sumsq.design.pieces import ALWAYS_DENSE, Matrix, assemble
from sumsq.errors import OptionError, as_list
from sumsq.inference.adjust import NAMES, Adjustment
from sumsq.inference.margins import Margins
from sumsq.notes import Note, Option, Verb
from sumsq.tables.content import PlannedPair
from sumsq.words import Rounded, label, listing, quoted

# Typed weights and scores are decimals, so their sums and steps are exact only to this share.
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Family:
    """`weights` has a row for each comparison and a column for each mean of the family.

    It `gives_ratios` if, after a logarithm, each row is the logarithm of a ratio of means, and
    otherwise its table has the `title`.
    `control` is the position of the mean that all the others are compared with.
    """

    title: str
    labels: Mapping[str, Sequence[Level]]
    weights: Matrix
    rank: int
    notes: Sequence[Note] = ()
    gives_ratios: bool = True
    control: int | None = None
    pairs: Sequence[PlannedPair | None] = ()


Builder = Callable[[Margins, Ints], Family]


def adjustment_name(margins: Margins, method: Adjustment) -> str:
    """Tukey's method with each cell's own variance goes by another name."""
    return margins.model.wording.tukey if method == "tukey" else NAMES[method]


def pair_weights(
    first: Ints, second: Ints, means: int, weights: tuple[float, float] = (1.0, -1.0)
) -> Matrix:
    """A row for each pair among so many `means`, with these two `weights`."""
    every, places = np.arange(len(first)), np.array([first, second])
    shape = (len(first), means)
    return assemble(every, places, np.array(weights)[:, None], shape, sparse=means > ALWAYS_DENSE)


def _differences(margins: Margins, rows: Ints, first: Ints, second: Ints) -> Family:
    labels = np.empty(len(rows), object)
    labels[:] = [margins.labels[row] for row in rows]
    weights = pair_weights(first, second, len(rows))
    sides = {"first": labels[first].tolist(), "second": labels[second].tolist()}
    return Family("Pairwise differences", sides, weights, len(rows) - 1)


def all_pairs(margins: Margins, rows: Ints) -> Family:
    """Each mean less each later one."""
    limits.FAMILY.check(
        len(rows) * (len(rows) - 1) // 2 * len(margins.families), "All pairs would be"
    )
    return _differences(margins, rows, *np.triu_indices(len(rows), 1))


def chosen_pairs(pairs: Any) -> Builder:
    """The first of each of these `pairs` of levels less the second."""
    listed: list[Any] = as_list(pairs)
    if not listed or not all(isinstance(p, tuple | list) and len(p) == 2 for p in listed):
        raise OptionError(
            Option("only"),
            " takes a list of pairs of levels, as in ",
            Option("only", [("a", "b"), ("a", "c")]),
            ".",
        )

    def build(margins: Margins, rows: Ints) -> Family:
        places, seen = _positions(margins, rows, list(chain(*listed))).reshape(-1, 2), set()
        for first, second in places.tolist():
            if first == second or (second, first) in seen or (first, second) in seen:
                names = " and ".join(quoted(margins.labels[rows[at]]) for at in (first, second))
                fault = "are one level" if first == second else "are paired twice"
                raise OptionError("In ", Option("only"), f", {names} {fault}.")
            seen.add((first, second))
        return _differences(margins, rows, *places.T)

    return build


def against(control: object) -> Builder:
    """Each other mean less the control."""

    def build(margins: Margins, rows: Ints) -> Family:
        at = int(_positions(margins, rows, [control])[0])
        others = np.delete(np.arange(len(rows)), at)
        family = _differences(margins, rows, others, np.full(len(others), at))
        return replace(family, title="Differences from a control", control=at)

    return build


def planned(contrasts: Mapping[str, Mapping[object, float] | Sequence[float]]) -> Builder:
    """The user's own weights: by level, or a list with one for each level in order."""
    if not isinstance(contrasts, Mapping) or not contrasts:
        raise OptionError(
            Verb("contrast"), " takes names with weights, such as {'a vs b': {'a': 1, 'b': -1}}."
        )

    def build(margins: Margins, rows: Ints) -> Family:
        weights = np.array([_weights(margins, rows, *each) for each in contrasts.items()])
        unbalanced = np.abs(weights.sum(axis=1)) > _ROUNDING * np.abs(weights).sum(axis=1)
        notes = [
            Note(
                "method",
                f"The weights of {quoted(name)} sum to {total:.4g}, not to zero, so it is not a "
                "pure difference.",
            )
            for name, total, odd in zip(contrasts, weights.sum(axis=1), unbalanced, strict=True)
            if odd
        ]
        labels, rank = {"contrast": list(map(str, contrasts))}, len(independent_rows(weights))
        pairs = [_as_pair(margins, rows, each) for each in weights]
        return Family("Contrasts", labels, weights, rank, notes, not unbalanced.any(), pairs=pairs)

    return build


def _as_pair(margins: Margins, rows: Ints, weights: Floats) -> PlannedPair | None:
    if np.count_nonzero(weights) != 2 or weights.sum():
        return None
    first, second = (margins.labels[rows[at]] for at in (weights.argmax(), weights.argmin()))
    return PlannedPair(first, second, float(weights.max()))


def _weights(margins: Margins, rows: Ints, name: str, given: Any) -> Floats:
    if isinstance(given, Mapping):
        pairs = list(zip(_positions(margins, rows, list(given)), given.values(), strict=True))
    else:
        listed = list(given) if isinstance(given, Sequence | np.ndarray) else []
        pairs = list(enumerate(listed)) if len(listed) == len(rows) else []
    weights = np.zeros(len(rows))
    for at, weight in pairs:
        weights[at] += float(weight) if isinstance(weight, Real) else np.nan
    if not weights.any() or not np.isfinite(weights).all():
        raise OptionError(
            f"The contrast {quoted(name)} needs numeric weights, not all zero: {{level: weight}}, "
            f"or a list of {len(rows)} for "
            f"{listing((quoted(margins.labels[row]) for row in rows), most=12)}."
        )
    return weights


def _positions(margins: Margins, rows: Ints, levels: Sequence[object]) -> Ints:
    labels = [margins.labels[row] for row in rows]
    spelled = [", ".join(map(label, e)) if isinstance(e, tuple | list) else e for e in levels]
    # A covariate's value is known by its rounded label, and also by the number itself.
    exact = {float(each): at for at, each in enumerate(labels) if isinstance(each, Rounded)}
    found = find_levels(spelled, labels)
    for index, level in enumerate(spelled):
        if isinstance(level, float):
            found[index] = exact.get(level, found[index])
        if found[index] < 0:
            raise OptionError(
                f"{quoted(level)} is not a level of "
                f"{listing(quoted(key.name) for key in margins.keys)}. The levels are "
                f"{listing(map(quoted, labels), most=20)}."
            )
    return np.array(found, np.intp)


def trends(margins: Margins, rows: Ints) -> Family:
    """Orthonormal polynomials in the levels' scores, up to the sixth degree."""
    if len(margins.keys) != 1 or len(rows) < 2:
        raise OptionError(
            Verb("trend"),
            " needs means for the levels of one factor. Put any other in ",
            Option("by"),
            ".",
        )
    key = margins.keys[0]
    if (scores := key.scores) is None:
        raise OptionError(
            f"The levels of {quoted(key.name)} are not numbers and have no declared order, so a "
            f"trend has no direction. Fit with ",
            Option("levels", {key.name: list(key.at(rows))}),
            ", with them in order from lowest to highest.",
        )
    scores = scores[key.codes[rows]]
    columns, names = polynomials(scores, 6)
    steps = np.diff(np.sort(scores))
    even = np.ptp(steps) <= _ROUNDING * steps.max()
    spacing = "equally spaced" if even else "spaced by their values"
    if not even and key.factor and key.factor.renamed:
        spacing = f"spaced as {listing(map(label, np.sort(scores).tolist()), most=12)}"
    ordered = listing(map(label, key.at(rows[scores.argsort()])), most=12)
    note = Note("method", f"Orthonormal polynomial weights over {ordered}, {spacing}.")
    return Family("Trends", {"contrast": names}, columns.T, len(names), [note], gives_ratios=False)


def differences_of_differences(margins: Margins, rows: Ints) -> Family:
    """How a difference in one factor changes between two levels of the other."""
    if len(margins.keys) != 2:
        raise OptionError(
            Verb("interaction"),
            " needs the means of two factors, as in ",
            Verb("means", ("a", "b")),
            ".",
        )
    a, b = margins.keys
    place = {
        cell: at
        for at, cell in enumerate(zip(a.codes[rows].tolist(), b.codes[rows].tolist(), strict=True))
    }
    first, second = (sorted({cell[side] for cell in place}) for side in (0, 1))
    if len(place) < len(first) * len(second):
        raise OptionError(
            Verb("interaction"), f" needs {a.name} and {b.name} to be crossed, and they are nested."
        )
    count = len(first) * (len(first) - 1) * len(second) * (len(second) - 1) // 4
    limits.FAMILY.check(count * len(margins.families), "All differences of differences would be")
    quads = list(product(combinations(first, 2), combinations(second, 2)))
    places = np.array(
        [[place[cell] for cell in product(*quad)] for quad in quads], np.intp
    ).reshape(-1, 4)
    every, signs = np.arange(count)[:, None], np.array([1.0, -1, -1, 1])
    ratios = margins.transform and margins.transform.of_ratios
    sign, noun, verb = ("/", "ratio", "over") if ratios else ("-", "difference", "less")
    names = [
        f"({label(a.levels[i])} {sign} {label(a.levels[j])}) × ({label(b.levels[k])} {sign} "
        f"{label(b.levels[m])})"
        for (i, j), (k, m) in quads
    ]
    weights = assemble(every, places, signs, (count, len(rows)), sparse=len(rows) > 16)
    note = Note(
        "method",
        f"Each estimate is the {a.title} {noun} at the first {b.title} level {verb} that at the "
        "second.",
    )
    rank = (len(first) - 1) * (len(second) - 1)
    return Family("Interaction contrasts", {"contrast": names}, weights, rank, [note])
