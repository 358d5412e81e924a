"""One-glance tables of a fit: its overall statistics, and the data cell by cell."""

from collections.abc import Collection
from typing import Any

import numpy as np

from sumsq.arrays import Floats, Ints
from sumsq.design.solve import response_means
from sumsq.inference.hypotheses import omnibus
from sumsq.inference.testing import functions_of, joint
from sumsq.notes import Note
from sumsq.seam.capabilities import FitStatistics, Measured, Medians, SumsOfSquares
from sumsq.seam.model import Model
from sumsq.summary.reduce import regroup
from sumsq.tables import Method, Table
from sumsq.tables.content import keyed

_COLUMNS = (
    *("n", "rank", "df_model", "df_error", "ss_model", "ss_error", "ss_total"),
    *("sigma", "r", "r2", "adj_r2", "f", "p", "loglik", "aic", "bic"),
)
# A mean below this share of the SD is what rounding leaves of a centred response.
_ZERO_MEAN = 1e-9


def stats_table(model: Model) -> Table:
    """The decomposition of the sum of squares, R², the overall F and the likelihood."""
    model = model.answering("rows")
    if isinstance(model, FitStatistics):
        found, notes = model.statistics()
    elif isinstance(model, SumsOfSquares):
        found, notes = _pooled(model)
    else:
        found, notes = wald_statistics(model) | {"sigma": model.observation_sd}, []
    values = dict.fromkeys(_COLUMNS, np.nan) | {"n": model.dataset.n} | found
    mean = float(response_means(model.dataset)[-1]) if isinstance(model, Measured) else np.nan
    cv, about_cv = _cv(model, mean)
    values |= {"mean": mean, "cv": 100 * cv}
    return Table(
        {name: np.array([value], float) for name, value in values.items()},
        title=f"Fit of {model.dataset.model_title}",
        notes=[*notes, *about_cv, *model.wording.follow_up_notes],
        keys=0,
        method=Method("anova", model.wording.method or "least squares"),
    )


def _cv(model: Model, mean: float) -> tuple[float, list[Note]]:
    """The coefficient of variation. The mean of logarithms moves with the unit, so is not used."""
    transform, sd = model.dataset.transform, model.observation_sd
    if np.isnan(mean) or not (transform and transform.geometric and transform.of_ratios):
        spread = model.dataset.variation[-1] / model.dataset.weight**0.5
        return sd / mean if mean > _ZERO_MEAN * spread else np.nan, []
    with np.errstate(all="ignore"):
        cv = float(np.sqrt(np.expm1(np.log(transform.of_ratios.undo(np.array(sd))) ** 2)))
    fact = (
        f"The CV is the geometric one, of {model.dataset.labels(transform.name)}: the root of "
        "exp(s²) - 1, for the SD s of its natural logarithm."
    )
    return (cv, [Note("size", fact)]) if np.isfinite(cv) else (np.nan, [])


def information(loglik: float, parameters: int, n: int) -> dict[str, float]:
    """The columns `loglik`, `aic` and `bic`."""
    return {
        "loglik": loglik,
        "aic": 2 * (parameters - loglik),
        "bic": parameters * np.log(n) - 2 * loglik,
    }


def wald_statistics(model: Model) -> dict[str, float]:
    """The rank, and the Wald test of all the terms together."""
    design, estimates = model.design, model.estimates
    constant = np.eye(1, design.width).ravel() if design.layout.constant else None
    test = joint(functions_of(estimates, omnibus(estimates, constant)))
    rank = design.width - estimates.null.shape[1]
    return {"rank": rank, "df_model": test.df, "df_error": test.df_error, "f": test.f, "p": test.p}


def decomposition(
    ss_model: float, ss_error: float, df_error: float, total: tuple[int, float]
) -> dict[str, float]:
    """The columns of the sums of squares and of R²."""
    df_total, ss_total = total
    found = {"ss_model": ss_model, "ss_error": ss_error, "ss_total": ss_total}
    if ss_model + ss_error == 0:
        return found
    r2 = ss_model / (ss_model + ss_error)
    adjusted = 1 - ss_error / (ss_model + ss_error) * df_total / df_error if df_error else np.nan
    return found | {"r": r2**0.5, "r2": r2, "adj_r2": adjusted}


def _pooled(model: SumsOfSquares) -> tuple[dict[str, float], list[Note]]:
    df_error, ss_error = np.sum(model.error_sums, axis=0).tolist()
    n, total = model.dataset.n, float(model.dataset.variation[-1]) ** 2
    found = decomposition(max(total - ss_error, 0.0), ss_error, df_error, (n - 1, total))
    found |= {"rank": n - df_error, "df_model": n - df_error - 1, "df_error": df_error}
    note = "The error pools all the error terms, subjects included, so there is no overall F."
    return found | {"sigma": model.observation_sd}, [Note("method", note)]


def describe_table(model: Model, *, pooled: Collection[str] = ()) -> Table:
    """The response's count, mean, SD and SEM in each cell of the fixed factors but the `pooled`."""
    dataset = model.measured if isinstance(model, Medians) else model.dataset
    places = [dataset.position(f.column) for f in dataset.fixed_factors if f.column not in pooled]
    whole = places == list(range(len(dataset.factors)))
    summary = dataset.summary if whole else regroup(dataset.summary, places)
    factors = list(zip((dataset.factors[at] for at in places), summary.codes, strict=True))
    ranks = [factor.rank[codes] for factor, codes in factors]
    order = np.lexsort(ranks[::-1]) if factors else np.arange(1)
    counts, weights = summary.counts[order], summary.weights[order]
    sd = np.sqrt(
        summary.spread[order] / np.where(counts > 1, counts - 1, np.nan) * counts / weights
    )
    mean = summary.origin[-1] + summary.means[-1, order]
    numbers: dict[str, Any] = {"n": counts, "mean": mean, "sd": sd, "sem": sd / np.sqrt(counts)}
    if isinstance(model, Medians):
        rows = model.measured_rows()
        found = quartiles(dataset.summary.cells_of(places).of[rows.cell], rows.values[-1])
        numbers |= dict(zip(("median", "q1", "q3"), found[:, order], strict=True))
    keys = [(factor.name, factor.values_at(codes[order])) for factor, codes in factors]
    notes = list(dataset.notes)
    if weighted_by := dataset.labels(dataset.recipe.weights or ""):
        scaled = "scaled to average 1 in each cell"
        notes.append(Note("method", f"Means and SDs are weighted by {weighted_by}, {scaled}."))
    quantity = f"observed mean of {dataset.response}"
    return Table(
        keyed(keys, numbers),
        title=f"Description of {dataset.response}",
        notes=notes,
        keys=len(keys),
        method=Method("describe", "weighted" if weighted_by else "", quantity=quantity),
    )


def quartiles(group: Ints, values: Floats) -> Floats:
    """Rows for the median, lower and upper quartile of each group. No group may be empty."""
    parts = np.split(values[group.argsort()], np.bincount(group).cumsum()[:-1])
    return np.transpose([np.quantile(part, [0.5, 0.25, 0.75]) for part in parts])
