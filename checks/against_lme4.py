"""Fit random mixed models here and with lme4, and compare the criteria that they reach.

    python checks/against_lme4.py [DESIGNS] [SEED]

Needs `Rscript` with lme4. About half of the designs have a true variance of zero or a
correlation of one. The exit status is 1 if sumsq is ever worse by more than 1e-4.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

import sumsq as sq

RANDOM_PARTS = (
    "(1 | g)",
    "(x | g)",
    "(x || g)",
    "(f | g)",
    "(x + z | g)",
    "(1 | g / h)",
    "(1 | g) + (1 | h)",
    "(x | g) + (1 | h)",
    "(x | g) + (f | h)",
    "(x | g) + (1 | g:h)",
)

LME4 = """
suppressMessages(library(lme4)); folder <- commandArgs(TRUE)[1]
plan <- read.csv(file.path(folder, "plan.csv"))
for (i in seq_len(nrow(plan))) {
  d <- read.csv(file.path(folder, paste0(i, ".csv")))
  criterion <- function(optimizer) tryCatch(suppressMessages(suppressWarnings(-2 * c(logLik(
    lmer(as.formula(plan$formula[i]), d, REML = plan$method[i] == "reml", weights = w,
         control = lmerControl(optimizer = optimizer)))))), error = function(e) Inf)
  cat(format(min(criterion("nloptwrap"), criterion("bobyqa")), digits = 15), "\n")
}
"""


def random_design(rng: np.random.Generator) -> pl.DataFrame:
    """Unbalanced rows in two groupings, with SDs that are often zero and effects often parallel."""
    groups, others = rng.integers(4, 30), rng.integers(3, 12)
    n = int(groups * rng.uniform(4, 12))
    g, h, f = rng.integers(groups, size=n), rng.integers(others, size=n), rng.integers(2, size=n)
    x, z = rng.normal(rng.choice([0, 3]), 1, n), rng.normal(size=n)
    w = rng.uniform(0.3, 3, n) if rng.random() < 0.25 else np.ones(n)

    def effects(levels: int) -> np.ndarray:
        draws = rng.normal(size=(4, levels))
        draws[1:] += rng.choice([0, 0, 1, 100]) * draws[0]
        return draws / draws.std(axis=1)[:, None] * rng.choice([0, 0, 0.2, 1, 3], (4, 1))

    columns = np.array([np.ones(n), x, z, f])
    y = x + f + rng.normal(size=n) / np.sqrt(w) + effects(groups * others)[0, g * others + h] / 3
    y += (effects(groups)[:, g] * columns).sum(axis=0) + (effects(others)[:, h] * columns)[0]
    labels = {
        name: [f"{name}{code}" for code in codes]
        for name, codes in zip("ghf", (g, h, f), strict=True)
    }
    return pl.DataFrame({"y": y, "x": x, "z": z, "w": w, **labels})


def main(designs: int = 200, seed: int = 0) -> int:
    rng = np.random.default_rng(seed)
    plan, ours, singular = [], [], 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        while len(plan) < designs:
            data, method = random_design(rng), rng.choice(["reml", "reml", "ml"])
            formula = f"y ~ x + f + {RANDOM_PARTS[len(plan) % len(RANDOM_PARTS)]}"
            if data.n_unique(["g", "h"]) == len(data):
                continue
            fit = sq.fit(formula, data, weights="w", method=method)
            plan.append({"formula": formula, "method": method})
            ours.append(-2 * fit.stats()["loglik"][0])
            singular += any("singular" in note for note in fit.notes)
            data.write_csv(folder / f"{len(plan)}.csv")
        pl.DataFrame(plan).write_csv(folder / "plan.csv")
        (folder / "lme4.R").write_text(LME4)
        output = subprocess.check_output(["Rscript", folder / "lme4.R", folder], text=True)
    excess = np.array(ours) - np.array(output.split(), float)
    for at in np.flatnonzero(excess > 1e-4):
        print(
            f"design {at}: {plan[at]['formula']} by {plan[at]['method']} is worse by "
            f"{excess[at]:.3g}"
        )
    print(f"{designs} designs, {singular} singular, {np.isinf(excess).sum()} refused by lme4")
    print(f"worst excess over the better of lme4's two optimisers: {excess.max():.2g}")
    print(f"better by more than 1e-4 in {(np.isfinite(excess) & (excess < -1e-4)).sum()}")
    return int(excess.max() > 1e-4)


if __name__ == "__main__":
    sys.exit(main(*map(int, sys.argv[1:])))
