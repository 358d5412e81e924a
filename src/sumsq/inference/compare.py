"""Comparisons of nested models: by F for linear ones, and by likelihood ratio for mixed ones."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import chdtrc

from sumsq.errors import ModelError, OptionError
from sumsq.inference.nesting import fixed_part_within, random_part_within, require_same_rows
from sumsq.inference.summaries import information, stats_table
from sumsq.inference.terms import no_error_df
from sumsq.inference.testing import f_columns, f_test
from sumsq.models.estimates import Model
from sumsq.models.least_squares import LeastSquares
from sumsq.models.linear import LinearModel
from sumsq.models.mixed.model import MixedModel
from sumsq.tables import Method, Table
from sumsq.words import quoted

Comparable = LinearModel | MixedModel


def comparison_table(models: Sequence[Model]) -> Table:
    """Each model against the one before it, smallest first."""
    if len(models) < 2:
        raise OptionError("compare() needs at least two fits.")
    fits = sorted(
        map(_comparable, models), key=lambda model: (_parameters(model), _plain(model).rank)
    )
    for small, large in pairwise(fits):
        require_same_rows(small.dataset, large.dataset)
        if not (
            fixed_part_within(_plain(small), _plain(large)) and random_part_within(small, large)
        ):
            raise ModelError(
                f"{quoted(_name(small))} is not nested in {quoted(_name(large))}: it can fit "
                "something that the other cannot. Compare each with a model that holds both, or "
                "use the AIC in stats()."
            )
    linear = [model for model in fits if isinstance(model, LinearModel)]
    return _by_f(linear) if len(linear) == len(fits) else _by_likelihood(fits)


def _comparable(model: Model) -> Comparable:
    if isinstance(model, MixedModel) or (isinstance(model, LinearModel) and model.classical):
        return model
    remedy = (
        "test() on the larger model"
        if isinstance(model, LinearModel)
        else "anova(), or mixed models"
    )
    raise ModelError(
        f"compare() rests on sums of squares or likelihoods, which do not test "
        f"{model.described}. Use {remedy}."
    )


def _plain(model: Comparable) -> LeastSquares:
    return model.fit if isinstance(model, LinearModel) else model.plain


def _parameters(model: Comparable) -> int:
    return model.fit.rank + 1 if isinstance(model, LinearModel) else model.parameters


def _name(model: Model) -> str:
    return model.dataset.formula.text.strip()


def _by_f(models: Sequence[LinearModel]) -> Table:
    largest = models[-1].fit
    if not largest.df_error:
        raise no_error_df(largest.dataset)
    estimates, tests, partial = largest.estimates, [], []
    for small, large in pairwise(model.fit for model in models):
        df, ss = large.rank - small.rank, small.ss_error - large.ss_error
        ss = ss if df and ss > 1e-14 * small.ss_error else 0.0
        tests.append(f_test(estimates, ss, df, estimates.rule.joint(estimates.root)))
        partial.append(ss / small.ss_error if small.ss_error else np.nan)
    tested = f_columns(tests)
    steps: dict[str, Any] = {
        "df": tested["df"],
        "ss": [test.ss for test in tests],
        "f": tested["f"],
        "p": tested["p"],
        "partial_r2": partial,
    }
    columns: dict[str, Any] = {
        "model": list(map(_name, models)),
        "df_error": [model.fit.df_error for model in models],
        "ss_error": [model.fit.ss_error for model in models],
        "r2": [stats_table(model)["r2"][0] for model in models],
        **{name: np.append(np.nan, values) for name, values in steps.items()},
    }
    notes = ["Each model is tested against the one above it."]
    if len(models) > 2:
        notes.append(f"Every F uses the error of the largest model, on {largest.df_error:,} df.")
    if any(model.constant is None for model in models):
        notes.append("R² is uncentred for a model with no constant.")
    # A sentence quotes each row's own df_error, which is F's only when there are two models.
    method = Method("anova", "comparison of nested models") if len(models) == 2 else None
    title = f"Comparison of nested models of {largest.dataset.response}"
    return Table(columns, title=title, notes=[*notes, *models[-1].notes], method=method)


def _by_likelihood(models: Sequence[Comparable]) -> Table:
    same_fixed = len({_plain(model).rank for model in models}) == 1
    reml = same_fixed and all(isinstance(model, MixedModel) and model.reml for model in models)
    refits = [
        model.refitted(reml=reml) if isinstance(model, MixedModel) else model for model in models
    ]
    loglik = np.array([model.loglik for model in refits])
    if reml:
        # The same fixed part in other columns shifts REML's value, so all take the first one's.
        shifts = np.array([model.coding_term for model in refits if isinstance(model, MixedModel)])
        loglik += shifts[0] - shifts
    parameters = np.array(list(map(_parameters, models)))
    df, chi2 = np.diff(parameters).astype(float), np.maximum(2 * np.diff(loglik), 0)
    criteria = [
        information(*pair, models[0].dataset.n) for pair in zip(loglik, parameters, strict=True)
    ]
    columns: dict[str, Any] = {"model": list(map(_name, models)), "parameters": parameters}
    columns |= {name: np.array([each[name] for each in criteria]) for name in criteria[0]}
    steps = {"df": df, "chi2": chi2, "p": chdtrc(np.where(df > 0, df, np.nan), chi2)}
    columns |= {name: np.append(np.nan, values) for name, values in steps.items()}
    notes = [
        f"Likelihood-ratio tests by {'REML' if reml else 'ML'}, each model against the one above "
        "it."
    ]
    if any(refit is not model for refit, model in zip(refits, models, strict=True)):
        notes.append(
            "Models were refitted by ML: REML likelihoods compare only mixed models with the "
            "same fixed part."
        )
    if np.ptp(parameters - [_plain(model).rank for model in models]):
        notes.append(
            "A variance of zero is on the boundary, so the p for a random effect is conservative."
        )
    title = f"Comparison of nested models of {models[0].dataset.response}"
    return Table(columns, title=title, notes=[*notes, *refits[-1].notes])
