"""Freedman-Lane permutation tests: the residuals of the model under a term's null are permuted.

With Q an orthonormal basis of the design and e those residuals, a permutation's F needs only
Q'e, so thousands of permutations are one matrix product.
"""

from collections.abc import Callable, Mapping
from math import comb

import numpy as np

from sumsq import limits
from sumsq.algebra import orthonormal
from sumsq.arrays import Floats, Ints
from sumsq.errors import OptionError, whole_number
from sumsq.inference.hypotheses import term_hypotheses
from sumsq.models.estimates import Model
from sumsq.models.linear import LinearModel
from sumsq.progress import Progress
from sumsq.summary.revisit import gather
from sumsq.threads import in_order

_ENTRIES = 1 << 17


def permutation_tests(
    model: Model, type: int, point: Mapping[str, float], count: int, seed: int
) -> tuple[Floats, str]:
    """Each term's p, and a sentence on how it was found."""
    limits.PERMUTATIONS.check(whole_number("permutations", count, 1), "This asks for")
    whole_number("seed", seed, 0)
    if not isinstance(model, LinearModel) or not model.classical:
        raise OptionError(
            "permutations= treats the rows as exchangeable, which a fit with "
            f"{model.table_method} does not. It applies to classical linear fits."
        )
    model = model.in_full()
    basis, residuals, classes = _exchangeable(model)
    estimates = model.estimates
    effects = model.fit.solution.effects[:, -1]
    directions = [
        orthonormal((rows @ estimates.root).T)[0]
        for rows in term_hypotheses(estimates, type, point)
    ]
    scale = float(model.dataset.variation[-1])
    reduced = [(residuals + basis @ (each @ (each.T @ effects))) / scale for each in directions]
    arrangements = _arrangements(classes, count)
    total = arrangements or count
    size = max(1, _ENTRIES // len(residuals))

    def shares(order: Ints) -> Floats:
        """For each term and permutation, SS of the term over itself plus the residual SS."""
        results = np.full((len(directions), len(order)), np.nan)
        for result, direction, values in zip(results, directions, reduced, strict=True):
            if direction.size and values @ values > 1e-26:
                projected = values.take(order) @ basis
                ss = np.square(projected @ direction).sum(axis=1)
                error = values @ values - np.einsum("ij,ij->i", projected, projected)
                result[:] = ss / np.maximum(ss + error, 1e-13 * (values @ values))
        return results

    observed = shares(np.arange(len(residuals))[None])
    draw = _listed(classes, total) if arrangements else _random(len(residuals), seed)

    def exceeding(start: int) -> Ints:
        drawn = shares(draw(start, min(size, total - start)))
        return np.asarray(np.sum(drawn >= observed * (1 - 1e-10) - 1e-24, axis=1))

    hits = np.zeros(len(directions))
    with Progress("Permuting", total) as progress:
        for found in in_order(exceeding, range(0, total, size)):
            hits += found
            progress.advance(size)
    hits[np.isnan(observed[:, 0])] = np.nan
    if arrangements:
        return (
            hits / total,
            f"Permutation p-values (Freedman-Lane) are exact, over all {total:,} arrangements.",
        )
    note = (
        f"Permutation p-values (Freedman-Lane) use {count:,} random permutations, with seed {seed}."
    )
    return (hits + 1) / (count + 1), note


def _exchangeable(model: LinearModel) -> tuple[Floats, Floats, Ints]:
    """Q, the weighted residuals, and the sizes of the runs of identical design rows.

    Rows are sorted first, so that their order in the data cannot change a seeded result.
    """
    limits.DESIGN_ENTRIES.check(model.dataset.n * model.design.width, "Permutations need")
    rows, fit = gather(model.dataset), model.fit
    keys = np.vstack([rows.values[::-1], rows.root_weights, rows.cell])
    order = np.lexsort(keys)
    steps = np.flatnonzero(np.diff(keys[1:, order]).any(axis=0)) + 1
    basis = fit.orthonormal(rows)[order]
    residuals = ((rows.values[-1] - model.fitted(rows)) * rows.root_weights)[order]
    return basis, residuals * bool(fit.ss_error), np.diff([0, *steps, len(rows)])


def _arrangements(classes: Ints, most: int) -> int | None:
    """How many distinct ways the rows can be dealt to the classes, if that is at most `most`."""
    total, dealt = 1, 0
    for size in classes.tolist():
        dealt += size
        if min(size, dealt - size) > 40 or (total := total * comb(dealt, size)) > most:
            return None
    return total


def _listed(classes: Ints, total: int) -> Callable[[int, int], Ints]:
    """Arrangements by their rank in lexicographic order."""

    def draw(start: int, count: int) -> Ints:
        rank, ways = np.arange(start, start + count), np.full(count, total)
        left, every = np.tile(classes, (count, 1)), np.arange(count)
        dealt = np.empty((count, classes.sum()), np.intp)
        for row in range(dealt.shape[1]):
            following = ways[:, None] * left // (dealt.shape[1] - row)
            passed = following.cumsum(axis=1)
            dealt[:, row] = chosen = (passed <= rank[:, None]).sum(axis=1)
            ways = following[every, chosen]
            rank -= passed[every, chosen] - ways
            left[every, chosen] -= 1
        return dealt.argsort(axis=1, kind="stable")

    return draw


def _random(rows: int, seed: int) -> Callable[[int, int], Ints]:
    """Permutations by sorting random keys that carry the row in their low bits."""
    mask = (1 << rows.bit_length()) - 1

    def draw(start: int, count: int) -> Ints:
        keys = np.random.SFC64([seed, start]).random_raw((count, rows)).view(np.int64)
        keys &= ~mask
        keys |= np.arange(rows)
        keys.sort(axis=1)
        keys &= mask
        return keys

    return draw
