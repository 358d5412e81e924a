"""Peers that each serve one design: Tukey, permutations, blocks, many outcomes, a script."""

import json
import sys
from operator import attrgetter
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from benchmarks.contenders import Python, R, output_of
from benchmarks.peers.linear import r_terms, split

_STATSMODELS_SCRIPT = """
import sys
import pandas as pd
from statsmodels.formula.api import ols
from statsmodels.stats.anova import anova_lm

table = anova_lm(ols(sys.argv[2], pd.read_csv(sys.argv[1])).fit(), typ=2)
print(table["F"].dropna().to_json(double_precision=15))
"""


def statsmodels_script(formula: str) -> Python:
    """A whole process that reads the CSV file and prints the Type II tests."""
    return Python(
        name="statsmodels script",
        packages=("statsmodels",),
        given=attrgetter("csv"),
        call=lambda path: output_of(sys.executable, "-c", _STATSMODELS_SCRIPT, path, formula),
        answer=lambda text: {"f": json.loads(text)},
    )


def tukey_peers() -> list[R]:
    """The one-way fit, then every pair with its interval and p.

    scipy's `tukey_hsd` integrates afresh for each pair, hundreds of times slower, and is left out.
    """
    return [
        R(
            name="R TukeyHSD",
            code="TukeyHSD(aov(y ~ a, d))$a",
            answer="list(estimate = -result[, 1], ci_low = -result[, 3], p = result[, 4])",
        ),
        R(
            name="R emmeans",
            packages=("emmeans",),
            code="summary(pairs(emmeans(lm(y ~ a, d), 'a')), infer = TRUE)",
            answer="with(result, list(estimate = estimate, ci_low = lower.CL, p = p.value))",
            slow=True,
        ),
    ]


def scipy_permutations(count: int) -> Python:
    """Vectorised `permutation_test` of Σ n·mean², which orders the shuffles as F does."""

    def between(*groups: np.ndarray, axis: int) -> np.ndarray:
        return sum(group.sum(axis) ** 2 / group.shape[axis] for group in groups)

    def test(frame: pd.DataFrame) -> Any:
        return stats.permutation_test(
            split(frame), between, vectorized=True, n_resamples=count, alternative="greater", rng=0
        )

    return Python(name="scipy", call=test, answer=lambda result: {"p": result.pvalue})


def fixest_blocks() -> R:
    """One `feols` fit with the blocks absorbed; the two smaller models need only group means."""
    code = """
        fit <- feols(y ~ a | block, d, vcov = "iid", fixef.rm = "none", notes = FALSE)
        df <- c(nlevels(d$block), nlevels(d$a)) - 1
        df_error <- nrow(d) - 1 - sum(df)
        without <- c(sum(demean(d$y, d$a)^2), fit$ssr_fe_only)
        f_table(c("block", "a"), (without - fit$ssr) / df / (fit$ssr / df_error), df, df_error)
    """
    return R(name="R fixest", packages=("fixest",), code=code, answer=r_terms("f"))


def r_outcome_matrix() -> R:
    """One QR rotation of the whole matrix, then F, p and q for each term and outcome."""
    answer = "lapply(c(f = 'f', q = 'q'), function(name) c(t(sapply(result, `[[`, name))))"
    return R(name="R qr", code="many_table(d)", answer=answer)


def car_manova(formula: str) -> R:
    """`lm` on the matrix of responses, then Type II tests of Pillai's trace by `car::Manova`."""
    code = f"""
        tests <- Manova(lm({formula}, d))
        sapply(tests$terms, simplify = FALSE, function(term) {{
          roots <- Re(eigen(solve(tests$SSPE, tests$SSP[[term]]), only.values = TRUE)$values)
          car:::Pillai(roots, tests$df[[term]], tests$error.df)
        }})
    """
    answer = "list(f = lapply(result, `[`, 2), df_error = lapply(result, `[`, 4))"
    return R(name="R lm + car", packages=("car",), code=code, answer=answer)
