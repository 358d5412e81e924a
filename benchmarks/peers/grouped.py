"""Repeated-measures, error-strata and mixed models."""

import warnings
from collections.abc import Sequence
from typing import Any

import pandas as pd

from benchmarks.agreement import Tolerance
from benchmarks.contenders import Python, R

# The peers stop their optimisers early, and lmerTest differentiates numerically.
MIXED_TOLERANCE = Tolerance(relative=5e-3, absolute=1e-4)


def afex_fit(between: str | None, within: Sequence[str], correction: str = "GG") -> str:
    """R code for `aov_ez` on the subjects `id`, without the slow `aov` fit or effect sizes."""
    return (
        f"aov_ez('id', 'y', d, between = {(between and repr(between)) or 'NULL'}, "
        f"within = c({', '.join(map(repr, within))}), include_aov = FALSE, "
        f"anova_table = list(correction = '{correction}', es = 'none'))"
    )


def afex(between: str | None, within: Sequence[str], correction: str = "GG") -> R:
    """afex's Type III table. Uncorrected and on balanced data, it is that of `Error()` strata."""
    return R(
        name="R afex",
        packages=("afex",),
        code=afex_fit(between, within, correction) + "$anova_table",
        answer="list(f = by_term(result, 'F'), df_error = by_term(result, 'den Df'))",
    )


def aov(formula: str) -> R:
    """`aov` with `Error()`. It has a column for each unit of a stratum, so it suits small data."""
    tables = "do.call(rbind, unname(lapply(result, `[[`, 1)))"
    answer = f"list(f = by_term({tables}, 'F value'))"
    return R(name="R aov", code=f"summary(aov({formula}, d))", answer=answer)


def lmer_fit(formula: str) -> str:
    """R code for a REML fit, without lme4's own check of the derivatives at the optimum."""
    return f"lmerTest::lmer({formula}, d, control = lmerControl(calc.derivs = FALSE))"


def lmer_test(formula: str) -> R:
    """The fit, and its Type III table with Satterthwaite's df."""
    return R(
        name="R lmerTest",
        packages=("lmerTest",),
        code=f"anova({lmer_fit(formula)})",
        answer="list(f = by_term(result, 'F value'), df_error = by_term(result, 'DenDF'))",
    )


def mixedlm(fixed: str, groups: str, random: str, slow: bool = False) -> Python:
    """statsmodels' REML fit and Wald tests. It has no F table, so the estimates are compared."""

    def fitted(frame: pd.DataFrame) -> Any:
        from statsmodels.formula.api import mixedlm

        with warnings.catch_warnings(action="ignore"):
            fit = mixedlm(fixed, frame, groups=frame[groups].cat.codes, re_formula=random).fit()
        return fit.fe_params, fit.pvalues

    return Python(
        name="statsmodels",
        packages=("statsmodels.api",),
        call=fitted,
        answer=lambda result: {"estimate": result[0]},
        slow=slow,
    )
