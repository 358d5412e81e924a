"""Checks of a model's assumptions, and of each row's influence."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import chdtrc

from sumsq.arrays import Floats
from sumsq.design.working import make_design
from sumsq.distributions.central import f_tail
from sumsq.errors import ModelError
from sumsq.models.estimates import Model, Observations
from sumsq.models.least_squares import LeastSquares, least_squares
from sumsq.models.linear import LinearModel
from sumsq.summary.cells import Cells, find_cells
from sumsq.summary.revisit import with_response
from sumsq.tables import Table
from sumsq.words import listing

_SHAPIRO_ROWS = 5000
# In simulations, a shift beyond this makes a check reject a quarter or more of true nulls.
_MOST_SHIFT = 1.25

Check = tuple[str, float, float]

_MEANINGS = {
    "levene": "levene tests for equal spread across cells (Brown-Forsythe, on the residuals)",
    "shapiro": "shapiro tests for normal residuals",
    "breusch_pagan": "breusch_pagan tests for a variance unrelated to the predictors (Koenker)",
    "lack_of_fit": "lack_of_fit compares the model with the spread among replicates",
}


def check_table(model: Model) -> Table:
    """The checks that this design allows."""
    model = model.by_row
    seen = _with_residuals(model)
    residuals = seen.residuals / model.observation_sd * seen.rows.root_weights
    residuals /= model.dataset.mean_weight**0.5
    checks = [
        *_levene(model, seen, residuals),
        *_shapiro(residuals),
        *_breusch_pagan(model, seen, residuals),
        *(_lack_of_fit(model, seen) if isinstance(model, LinearModel) else ()),
    ]
    notes = [
        "A small p is evidence against an assumption; a large one does not show that it holds.",
        "; ".join(_MEANINGS[name] for name, _, _ in checks) + ".",
    ]
    if unsound := [name for name, _, p in checks if np.isnan(p)]:
        notes.append(
            f"No p is given for {listing(unsound)}: with so many small groups, it would often be "
            "small even for equal variances. Look at the residuals' plot."
        )
    if len(residuals) > _SHAPIRO_ROWS:
        notes.append(
            f"Shapiro-Wilk uses a fixed random sample of {_SHAPIRO_ROWS:,} residuals, the most it "
            "is made for."
        )
    if not isinstance(model, LinearModel):
        notes.append(
            "Residuals are taken about each group's own fitted values, so the tests are "
            "approximate."
        )
    statistic, p = np.array([check[1:] for check in checks], float).reshape(-1, 2).T
    return Table(
        {"test": [name for name, _, _ in checks], "statistic": statistic, "p": p},
        title=f"Assumption checks for {model.dataset.response}",
        notes=[*notes, *model.dataset.notes],
    )


def _with_residuals(model: Model) -> Observations:
    if not model.observation_sd > 0:
        raise ModelError("The model fits every row exactly, so there are no residuals to examine.")
    return model.observations()


def _one_way(groups: Cells, values: Floats, weights: Floats) -> tuple[float, float]:
    """The sums of squares between and within groups."""
    totals = groups.sum(weights)
    means = groups.sum(values * weights) / totals
    between = float(totals @ (means - totals @ means / totals.sum()) ** 2)
    return between, float(weights @ (values - groups.spread(means)) ** 2)


def _levene(model: Model, seen: Observations, residuals: Floats) -> Iterator[Check]:
    dataset = model.dataset
    columns = [each.column for each in dataset.formula.fixed.variables]
    cells = dataset.summary.cells_of(
        [at for at, f in enumerate(dataset.factors) if f.column in columns]
    )
    groups = find_cells([cells.of[seen.rows.cell]], [len(cells)], len(residuals))
    # Two rows are always equally far from their median, so smaller cells say nothing.
    if len(groups) < 2 or groups.counts.max() < 3:
        return
    order = residuals.argsort()
    ordered = residuals[
        order[groups.of[order].astype(np.min_scalar_type(len(groups))).argsort(kind="stable")]
    ]
    starts = groups.counts.cumsum() - groups.counts
    medians = (
        ordered[starts + (groups.counts - 1) // 2] + ordered[starts + groups.counts // 2]
    ) / 2
    between, within = _one_way(
        groups, np.abs(residuals - medians[groups.of]), np.ones(len(residuals))
    )
    df, df_error = len(groups) - 1, len(residuals) - len(groups)
    if within > 1e-20:
        f = between / df / (within / df_error)
        unsound = len(groups) >= 20 and np.mean(groups.counts < 3) > 0.75
        yield "levene", f, np.nan if unsound else float(f_tail(f, df, df_error))


def _shapiro(residuals: Floats) -> Iterator[Check]:
    from scipy.stats import shapiro

    if len(residuals) > _SHAPIRO_ROWS:
        residuals = np.random.default_rng(0).choice(
            np.sort(residuals), _SHAPIRO_ROWS, replace=False
        )
    if len(residuals) >= 3 and np.ptp(residuals) > 1e-10:
        result = shapiro(residuals)
        yield "shapiro", float(result.statistic), float(result.pvalue)


def _breusch_pagan(model: Model, seen: Observations, residuals: Floats) -> Iterator[Check]:
    dataset = with_response(model.dataset, seen.rows, residuals**2)
    design = make_design(dataset, replace(model.design.terms, intercept=True))
    absorbed = model.absorbed_factor
    fit = least_squares(design.compacted(), dataset.position(absorbed.column) if absorbed else None)
    total = float(dataset.variation[-1]) ** 2
    if fit.rank > 1 and total > 1e-20:
        statistic = dataset.n * max(0.0, 1 - fit.ss_error / total)
        p = float(chdtrc(fit.rank - 1, statistic))
        yield "breusch_pagan", statistic, np.nan if _shared_residuals(fit) > _MOST_SHIFT else p


def _shared_residuals(fit: LeastSquares) -> float:
    """By how many of its SDs the factors shift Breusch and Pagan's statistic under the null.

    Residuals about a small group's mean are alike in size: in a pair, they are equal.
    """
    layout = fit.design.layout
    slopes = layout.columns([effect for effect in layout.effects if effect & ~layout.factors])
    df = max(fit.rank - 1 - len(slopes), 0)
    return float(df * df / max(fit.df_error, 1) / (2 * (fit.rank - 1)) ** 0.5)


def _lack_of_fit(model: LinearModel, seen: Observations) -> Iterator[Check]:
    rows, fit = seen.rows, model.fit
    groups = find_cells([rows.cell], [len(model.dataset.summary)], len(rows))
    for predictor in rows.values[:-1]:
        if len(groups) == len(rows):
            return
        values, codes = np.unique(predictor, return_inverse=True)
        groups = find_cells([groups.of, codes], [len(groups), len(values)], len(rows))
    df, df_pure = len(groups) - fit.rank, len(rows) - len(groups)
    pure = _one_way(groups, seen.residuals / fit.estimates.variance**0.5, rows.root_weights**2)[1]
    if df > 0 and df_pure > 0 and pure > 1e-20:
        f = max(fit.df_error - pure, 0.0) / df / (pure / df_pure)
        yield "lack_of_fit", f, float(f_tail(f, df, df_pure))


def diagnostics_table(model: Model) -> Table:
    """Each row's fit and influence. For a mixed model the variance ratios are held fixed."""
    model = model.by_row
    seen = _with_residuals(model)
    leverage, estimates = model.leverage(seen.rows), model.estimates.classical or model.estimates
    rank = model.design.width - estimates.null.shape[1]
    rank += len(model.absorbed_factor) - 1 if model.absorbed_factor else 0
    df = model.dataset.n - rank
    room = np.where(leverage < 1 - 1e-10, 1 - leverage, np.nan)
    standard = seen.residuals * seen.rows.root_weights / np.sqrt(estimates.variance * room)
    with np.errstate(divide="ignore", invalid="ignore"):
        studentized = standard * np.sqrt((df - 1 or np.nan) / np.maximum(df - standard**2, 0))
    columns = {
        "row": seen.rows.index + 1,
        "fitted": seen.fitted,
        "residual": seen.residuals,
        "leverage": np.minimum(leverage, 1),
        "studentized": studentized,
        "cooks_d": standard**2 * leverage / room / rank,
    }
    notes = [
        "row counts the rows of the data from 1. Each studentized residual uses the variance "
        "estimated without its own row."
    ]
    if model.grouping and not model.absorbed_factor:
        notes.append(
            "Fitted values include the random effects, whose variance ratios are held fixed."
        )
    title = f"Diagnostics for {model.dataset.response}"
    return Table(columns, title=title, notes=[*notes, *model.dataset.notes])
