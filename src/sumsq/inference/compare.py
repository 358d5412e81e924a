"""Comparisons of nested models: by F for fixed terms, and by likelihood ratio for random ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import chdtrc, chdtri

from sumsq.design.coding import CodedDesign
from sumsq.errors import ModelError, OptionError
from sumsq.inference.model_changes import distinction, improvements
from sumsq.inference.same_rows import formula_name, require_same_rows
from sumsq.inference.summaries import information, stats_table
from sumsq.inference.terms import require_error_df, term_tests
from sumsq.inference.testing import drop, f_columns, f_test, functions_of, joint
from sumsq.notes import Note, Verb
from sumsq.seam.capabilities import (
    IndependentRows,
    Likelihood,
    ResidualCovariance,
    RestrictedLikelihood,
)
from sumsq.seam.estimates import Estimates, Test
from sumsq.seam.model import Model, need
from sumsq.tables import Method, Table
from sumsq.tables.content import NO_METHOD

# Two statements of one hypothesis give the same F to this relative error.
_SAME_F = 1e-8


def comparison_table(models: Sequence[Model]) -> Table:
    """Each model against the one before it, smallest first."""
    if len(models) < 2:
        raise OptionError(Verb("compare"), " needs at least two fits.")
    fits = [need(model, Likelihood, Verb("compare")) for model in models]
    fits.sort(key=lambda model: (model.parameters, model.ordinary.rank))
    for small, large in pairwise(fits):
        require_same_rows(small.dataset, large.dataset)
        if not (_nested(small, large) or _ranked(small, large)):
            raise ModelError(
                f"{formula_name(small.dataset)} is not nested in {formula_name(large.dataset)}: it "
                "can fit something that the other cannot. Compare each with a model that holds "
                "both, or use the AIC in ",
                Verb("stats"),
                ".",
            )
    linear = [model for model in fits if isinstance(model, IndependentRows)]
    return _by_f(linear) if len(linear) == len(fits) else _by_likelihood(fits)


def _nested(small: Likelihood, large: Likelihood) -> bool:
    return large.ordinary.includes(small.ordinary) and large.covariance_includes(small)


def _ranked(small: Likelihood, large: Likelihood) -> bool:
    """Whether they are covariances for one fixed part, which AIC ranks even if not nested."""
    structured = any(isinstance(model, ResidualCovariance) for model in (small, large))
    same_rank = small.ordinary.rank == large.ordinary.rank
    return structured and same_rank and large.ordinary.includes(small.ordinary)


def _name(model: Model) -> str:
    factor = model.variance_factor if isinstance(model, ResidualCovariance) else None
    return model.dataset.formula.text.strip() + (f", variances by {factor.name}" if factor else "")


def _by_f(models: Sequence[IndependentRows]) -> Table:
    largest = models[-1]
    require_error_df(models[-1])
    estimates, tests, own, partial = largest.estimates, [], [], []
    for small, large in pairwise(models):
        df = large.rank - small.rank
        ss = drop(small.ss_error, large.ss_error) if df else 0.0
        tests.append(f_test(estimates, ss, df, estimates.rule.joint(estimates.root)))
        own.append(f_test(large.estimates, ss, df, large.estimates.rule.joint(estimates.root)))
        partial.append(ss / small.ss_error if small.ss_error else np.nan)
    tested, changes = f_columns(tests), f_columns(own)
    steps: dict[str, Any] = {
        "df": tested["df"],
        "ss": [test.ss for test in tests],
        "f": tested["f"],
        "p": tested["p"],
        "partial_r2": partial,
        "r2_change": [
            test.ss / large.total[1]
            if small.centred == large.centred and large.total[1]
            else np.nan
            for test, (small, large) in zip(tests, pairwise(models), strict=True)
        ],
        "f_change": changes["f"],
        "p_change": changes["p"],
    }
    columns: dict[str, Any] = {
        "model": list(map(_name, models)),
        "df_error": [model.df_error for model in models],
        "ss_error": [model.ss_error for model in models],
        "r2": [stats_table(model)["r2"][0] for model in models],
        **{name: np.append(np.nan, values) for name, values in steps.items()},
    }
    facts = ["Each model is tested against the one above it."]
    if len(models) > 2:
        facts.append(
            f"F uses the error of the largest model, on {largest.df_error:,} df. F change uses "
            "each step's own error, as in a hierarchical regression."
        )
    if any(not model.centred for model in models):
        facts.append("R² is uncentred for a model with no constant.")
    # A sentence quotes each row's own df_error, which is F's only when there are two models.
    method = Method("anova", "comparison of nested models") if len(models) == 2 else NO_METHOD
    method = replace(method, subjects=("", *improvements(models)))
    title = f"Comparison of nested models of {largest.dataset.response}"
    return Table(columns, title=title, notes=[*facts, *models[-1].notes], method=method)


def _by_likelihood(models: Sequence[Likelihood]) -> Table:
    same_fixed = len({model.ordinary.rank for model in models}) == 1
    reml = same_fixed and all(
        isinstance(model, RestrictedLikelihood) and model.reml for model in models
    )
    refits = [
        model.refitted(reml=reml) if isinstance(model, RestrictedLikelihood) else model
        for model in models
    ]
    loglik = np.array([model.loglik for model in refits])
    if reml:
        # The same fixed part in other columns shifts REML's value, so all take the first one's.
        shifts = np.array([coding_term(model.ordinary.estimates) for model in refits])
        loglik += shifts[0] - shifts
    parameters = np.array([model.parameters for model in models])
    nested = [large.covariance_includes(small) for small, large in pairwise(models)]
    df, chi2 = np.where(nested, [np.diff(parameters), np.maximum(2 * np.diff(loglik), 0)], np.nan)
    criteria = [
        information(*pair, models[0].dataset.n) for pair in zip(loglik, parameters, strict=True)
    ]
    names = list(map(_name, models))
    columns: dict[str, Any] = {"model": names, "parameters": parameters}
    columns |= {name: np.array([each[name] for each in criteria]) for name in criteria[0]}
    p_chi2 = chdtrc(np.where(df > 0, df, np.nan), chi2)
    tests = [_step(*pair, p) for pair, p in zip(pairwise(models), p_chi2, strict=True)]
    f, df_error, p = np.array(tests).T
    steps = {"df": df, "chi2": chi2, "p_chi2": p_chi2, "f": f, "df_error": df_error, "p": p}
    columns |= {name: np.append(np.nan, values) for name, values in steps.items()}
    notes: list[Note | str] = [*_likelihood_notes(models, reml=reml)]
    if not all(nested):
        fact = "A model has no test where the one above it is not a special case of it."
        notes.append(Note("empty", fact, ("Compare the two by AIC or BIC.",)))
    if any(isinstance(model, ResidualCovariance) for model in models):
        aic, bic = (distinction(models, columns[name].argmin()) for name in ("aic", "bic"))
        by_bic = "so is BIC" if aic == bic else f"BIC for {bic}"
        notes.append(f"AIC is lowest for {aic}, and {by_bic}.")
    method = NO_METHOD
    if len(models) == 2 and np.isfinite(f[0]) and isinstance(models[1], RestrictedLikelihood):
        ddf, family = models[1].ddf_name, models[1].wording.family
        method = Method("anova", f"comparison of nested {family} models by REML, with {ddf} df")
    method = replace(method, subjects=("", *improvements(models)))
    title = (
        f"Comparison of {'nested ' if all(nested) else ''}models of {models[0].dataset.response}"
    )
    return Table(columns, title=title, notes=[*notes, *models[-1].notes], method=method)


def _added(small: Likelihood, large: Likelihood) -> tuple[int, int]:
    """How many fixed coefficients and how many variance parameters `large` adds."""
    fixed = large.ordinary.rank - small.ordinary.rank
    return fixed, large.parameters - small.parameters - fixed


def _step(small: Likelihood, large: Likelihood, p_chi2: float) -> tuple[float, float, float]:
    """F, its error df, and the p that holds its level.

    With few groups the likelihood ratio for fixed terms is far from chi-square. So where both parts
    differ, its fixed share is replaced by the chi-square that has the F test's p.
    """
    fixed, random = _added(small, large)
    if not fixed and not (isinstance(large, ResidualCovariance) and np.isfinite(p_chi2)):
        return np.nan, np.nan, p_chi2
    if not isinstance(large, RestrictedLikelihood):
        tested = _by_f([model for model in (small, large) if isinstance(model, IndependentRows)])
        return tested["f"][1], tested["df_error"][1], tested["p"][1]
    large = large.refitted(reml=True)
    if not fixed:
        return np.nan, np.nan, float(chdtrc(random, large.covariance_ratio(small)))
    test = _fixed_test(small.ordinary, large)
    if not random:
        return test.f, test.df_error, test.p
    chi2 = chdtri(fixed, test.p) + large.covariance_ratio(small)
    return np.nan, np.nan, float(chdtrc(fixed + random, chi2))


def _fixed_test(small: IndependentRows, large: RestrictedLikelihood) -> Test:
    """The F test of what `large` adds. For one term it is that term's row of the table."""
    rows = large.ordinary.beyond(small)
    estimates = large.estimates
    test = joint(functions_of(estimates, rows))
    # Satterthwaite's df vary a little with the rows that state a hypothesis, so take the table's.
    for row in term_tests(large, 2, large.dataset.raw_means()):
        if row.test.df == test.df and np.isclose(row.test.f, test.f, _SAME_F, 0):
            return row.test
    return test


def _likelihood_notes(models: Sequence[Likelihood], *, reml: bool) -> Iterator[str]:
    yield (
        f"Each model is tested against the one above it. The likelihood, AIC, BIC and chi2 are "
        f"{'REML' if reml else 'ML'}'s."
    )
    if not reml and any(isinstance(model, RestrictedLikelihood) and model.reml for model in models):
        yield (
            "Models were refitted by ML: REML likelihoods compare only REML fits with the same "
            "fixed part."
        )
    added = [_added(*pair) for pair in pairwise(models)]
    if any(fixed and not random for fixed, random in added):
        yield (
            "Where only fixed terms are added, p is the F test's on the larger model's REML fit. "
            "With few groups the likelihood ratio's p_chi2 is too small."
        )
    if any(fixed and random for fixed, random in added):
        yield (
            "Where fixed and random terms are added together, p combines the F test of the fixed "
            "ones with REML's likelihood ratio for the random ones."
        )
    pairs = [(a, b) for a, b in pairwise(models) if _added(a, b)[1] and b.covariance_includes(a)]
    if any(isinstance(large, ResidualCovariance) for _, large in pairs):
        yield (
            "Where the errors' covariance grows, p is from REML's likelihood ratio. Without random "
            "effects it has Bartlett's correction, since with few subjects p_chi2 is too small."
        )
    random_terms = [[model.dataset.formula.random for model in pair] for pair in pairs]
    if any(after and after != before for before, after in random_terms):
        yield (
            "A variance of zero is on the boundary, so the p for a random effect is conservative."
        )


def coding_term(ordinary: Estimates) -> float:
    """The part of a REML log likelihood that depends on X's columns: treatment-coded ones."""
    functions = CodedDesign(ordinary.design).solved(ordinary.null).functions
    return float(np.linalg.slogdet(functions @ ordinary.root)[1])
