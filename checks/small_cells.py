"""How often Welch and robust tests reject a true null on random designs with small cells.

    python -m checks.small_cells [DESIGNS]

A design has 2 to 12 cells of unequal size, or of one size in a quarter of them. Each is tried with
equal SDs, with SDs drawn from 1 to 4, and with 4 in the smallest cell and 1 elsewhere. The rates
are of each term's F test, and of all the first factor's pairs under Šidák's adjustment. They are
found with and without the guard of families/linear/small_cells.py.
"""

import sys
from collections import defaultdict
from itertools import product
from unittest.mock import patch

import numpy as np
import polars as pl

import sumsq as sq
from sumsq.families.linear import small_cells

RUNS = 4000
SHAPES = [(2, 1), (3, 1), (4, 1), (6, 1), (8, 1), (2, 2), (3, 2), (4, 2), (3, 3), (4, 3)]
FITS = [("welch", "a * b"), ("robust", "a * b"), ("robust", "a + b + x")]


def draw_counts(rng, cells):
    least = rng.integers(2, 7)
    if rng.random() < 0.25:
        return np.full(cells, least)
    counts = np.rint(least * rng.uniform(1, 20 / least, cells) ** rng.random()).astype(int)
    counts[rng.integers(cells)] = least
    return counts


def rates(rng, shape, counts, sds):
    """Each fit's rejection rates, without and with the guard."""
    cell = np.repeat(np.arange(len(counts)), counts)
    a, b = np.divmod(cell, shape[1])
    data = {"a": a.astype(str), "b": b.astype(str), "x": rng.normal(size=len(cell))}
    outcomes = rng.normal(size=(len(cell), RUNS)) * sds[cell, None]
    pairs = shape[0] * (shape[0] - 1) / 2
    for (vcov, terms), guarded in product(FITS, (False, True)):
        formula = "~ " + (terms if shape[1] > 1 else terms.replace(" * b", "").replace(" + b", ""))
        with patch.object(
            small_cells, "_MOST_REJECTED", small_cells._MOST_REJECTED + (not guarded)
        ):
            table, compared = (
                sq.anova_many(formula, data, outcomes=outcomes, vcov=vcov, **more).to_polars()
                for more in ({}, {"pairs": "a"})
            )
        rejected = table.group_by("term").agg((pl.col("p") < 0.05).sum() / RUNS)["p"].to_list()
        least = compared.group_by("outcome").agg(pl.col("p").min())["p"]
        yield (vcov, guarded), [*rejected, (least < 1 - 0.95 ** (1 / pairs)).sum() / RUNS]


def main(designs):
    rng, found = np.random.default_rng(0), defaultdict(list)
    for _ in range(designs):
        shape = SHAPES[rng.integers(len(SHAPES))]
        counts = draw_counts(rng, shape[0] * shape[1])
        spreads = {
            "equal": np.ones(len(counts)),
            "1 to 4": rng.uniform(1, 4, len(counts)),
            "4 in the smallest cell": np.where(np.arange(len(counts)) == counts.argmin(), 4.0, 1),
        }
        for name, sds in spreads.items():
            for (vcov, guarded), each in rates(rng, shape, counts, sds):
                found[vcov, name, guarded] += each
    print("| `vcov` | SDs | tests | median | highest | over 7.5% | the same, unguarded |")
    print("| --- | --- | --: | --: | --: | --: | --: |")
    for vcov, name in dict.fromkeys(key[:2] for key in sorted(found)):
        plain, guarded = (np.array(found[vcov, name, each]) for each in (False, True))
        own, before = (
            f"{np.median(each):.1%} | {each.max():.1%} | {(each > 0.075).sum()}"
            for each in (guarded, plain)
        )
        print(f"| {vcov} | {name} | {len(guarded)} | {own} | {before.replace(' |', ',')} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
