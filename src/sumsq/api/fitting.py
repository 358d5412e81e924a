"""The functions that make a `Fit`."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np

from sumsq.api.fit import Fit
from sumsq.api.reading import (
    Levels,
    Request,
    open_request,
    require_fixed_only,
    require_one_response,
)
from sumsq.api.verbs import verb
from sumsq.data.files import File
from sumsq.data.sources import Data, as_floats, input_paths, open_source, require_same_order
from sumsq.design.coding import Coding
from sumsq.errors import DataError, OptionError, choice
from sumsq.formula.terms import Formula, columns_formula
from sumsq.inference.selection import names_of
from sumsq.models.estimates import Model
from sumsq.models.linear import Vcov, fit_linear
from sumsq.models.mixed.model import Criterion, Ddf, fit_mixed
from sumsq.models.repeated.model import Correction, fit_repeated
from sumsq.models.strata import fit_strata
from sumsq.summary.published import from_cells
from sumsq.tables import Table

_DEFAULTS: dict[str, object] = {
    "coding": "treatment",
    "vcov": "classical",
    "method": "reml",
    "ddf": "satterthwaite",
}


@verb
def fit(
    formula: str,
    data: Data,
    *,
    weights: str | None = None,
    levels: Levels | None = None,
    coding: Coding = "treatment",
    vcov: Vcov = "classical",
    cluster: str | None = None,
    subject: str | None = None,
    within: str | Sequence[str] | None = None,
    method: Criterion = "reml",
    ddf: Ddf = "satterthwaite",
) -> Fit:
    """Fit a linear, repeated-measures, error-strata or mixed model.

    Parameters
    ----------
    formula
        R's notation, such as "y ~ a * b + x", "y ~ a * b + Error(block / a)" or "y ~ x + (x | g)".
    data
        A path, a polars, pandas or Dask frame, an Arrow table or a dict of columns.
    weights
        A column of precision weights.
    levels
        The order of a factor's levels, such as {"dose": ["low", "high"]}, or names for its
        codes in that order, such as {"dose": {0: "none", 1: "low"}}.
    coding
        How `coef`, `design`, `pinv` and `test` code factors. It changes nothing else.
    vcov
        "HC0" to "HC3", or "welch" for a full factorial, where variances are unequal.
    cluster
        A column of clusters, for CR1 standard errors.
    subject, within
        The subject column and the within-subject factors of a repeated-measures design.
    method, ddf
        The criterion and the denominator df of a mixed model.

    Examples
    --------
    >>> data = {"g": ["a", "a", "b", "b"], "y": [1, 2, 4, 5]}
    >>> round(fit("y ~ g", data).anova().row("g")["f"], 6)
    18.0
    """
    coding, vcov = choice("coding", coding, get_args(Coding)), choice("vcov", vcov, get_args(Vcov))
    method, ddf = choice("method", method, get_args(Criterion)), choice("ddf", ddf, get_args(Ddf))
    request = open_request(
        formula, data, levels, weights=weights, cluster=cluster, subject=subject, within=within
    )
    within = list(dict.fromkeys(names_of(within)))
    given = {
        "weights": weights,
        "levels": levels,
        "coding": coding,
        "vcov": vcov,
        "cluster": cluster,
    }
    given |= {"subject": subject, "within": within, "method": method, "ddf": ddf}
    options = _changed(given)
    require_one_response(request.formula)
    _require_applicable(request.formula, options)
    dataset = request.dataset(
        request.recipe(weights=weights, cluster=cluster, subject=subject, within=within)
    )
    model: Model
    if subject:
        model = fit_repeated(
            dataset, request.columns[subject], [request.columns[name] for name in within]
        )
    elif request.formula.strata:
        model = fit_strata(dataset)
    elif request.formula.random:
        model = fit_mixed(dataset, request.formula.random, reml=method == "reml", ddf=ddf)
    else:
        model = fit_linear(dataset, vcov, cluster)
    return _finished(model, coding, options, data)


def _changed(options: Mapping[str, object]) -> dict[str, object]:
    return {
        name: value for name, value in options.items() if value and value != _DEFAULTS.get(name)
    }


def _finished(model: Model, coding: Coding, options: Mapping[str, object], data: Data) -> Fit:
    hints = {"data": data} if isinstance(data, File) else {}
    return Fit(model, coding, {**options, **hints}, input_paths(data))


def _require_applicable(formula: Formula, options: Mapping[str, Any]) -> None:
    """Refuse options that mean nothing for this kind of model, or that contradict each other."""
    if formula.random:
        kind, allowed = "a mixed model", {"weights", "method", "ddf"}
    elif formula.strata:
        kind, allowed = "a model with Error()", set()
    elif "subject" in options or "within" in options:
        kind, allowed = "repeated measures", {"subject", "within"}
    else:
        kind, allowed = "a linear model", {"weights", "vcov", "cluster"}
    remedies = {
        "weights": "Fit a mixed model, such as y ~ a + (1 | subject), which takes weights.",
        "vcov": (
            "It is for linear models; for grouped rows with unequal variances, fit one with "
            "cluster=."
        ),
        "cluster": "The grouping in this model already allows for correlated rows. Remove it.",
        "method": "It is for mixed models, with a term such as (1 | g).",
        "ddf": "It is for mixed models, with a term such as (1 | g).",
    }
    for name in options:
        if name not in {*allowed, "levels", "coding"}:
            remedy = remedies.get(
                name, "Use either subject= and within=, or the grouping in the formula."
            )
            raise OptionError(f"{name}= does not apply to {kind}. {remedy}")
    if ("subject" in options) != ("within" in options):
        raise OptionError(
            "Repeated measures need both subject= and within=, as in subject='id', "
            "within=['time']. For a wide sheet with no ids, stack it with row='id'."
        )
    if "vcov" in options and "cluster" in options:
        raise OptionError(
            "cluster= already chooses the covariance (CR1), so it cannot go with vcov=. Keep one."
        )
    if "method" in options and "ddf" in options:
        raise OptionError("Kenward-Roger df are defined for REML. Remove method='ml', or ddf=.")


@verb
def anova(
    formula: str,
    data: Data,
    *,
    type: int = 2,
    correction: Correction = "gg",
    at: Mapping[str, float] | None = None,
    permutations: int | None = None,
    seed: int = 0,
    weights: str | None = None,
    levels: Levels | None = None,
    coding: Coding = "treatment",
    vcov: Vcov = "classical",
    cluster: str | None = None,
    subject: str | None = None,
    within: str | Sequence[str] | None = None,
    method: Criterion = "reml",
    ddf: Ddf = "satterthwaite",
) -> Table:
    """The ANOVA table in one call: `fit(formula, data, ...).anova(...)`."""
    return fit(
        formula,
        data,
        weights=weights,
        levels=levels,
        coding=coding,
        vcov=vcov,
        cluster=cluster,
        subject=subject,
        within=within,
        method=method,
        ddf=ddf,
    ).anova(type=type, correction=correction, at=at, permutations=permutations, seed=seed)


@verb
def fit_matrix(X: Any, y: Any) -> Fit:
    """Fit `y` to the columns of `X` as they are, called x1, x2, ...; no intercept is added."""
    require_same_order(X, y, "X and y")
    try:
        matrix, response = np.array(as_floats(X), order="F"), as_floats(y).copy()
    except (TypeError, ValueError) as error:
        raise DataError(
            f"X must be a matrix of numbers and y a vector of numbers: {error}"
        ) from None
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if (
        matrix.ndim != 2
        or not matrix.shape[1]
        or response.shape not in ((len(matrix),), (len(matrix), 1))
    ):
        raise DataError(
            f"X has shape {matrix.shape} and y has shape {response.shape}. y needs one value for "
            "each row of X."
        )
    names = [f"x{at + 1}" for at in range(matrix.shape[1])]
    formula = columns_formula(names, "y")
    source = open_source({"y": response.ravel(), **dict(zip(names, matrix.T, strict=True))}, ())
    request = Request(formula, source, {}, {})
    return Fit(fit_linear(request.dataset(request.recipe())), "treatment", {}, ())


@verb
def fit_summary(
    formula: str,
    data: Data,
    *,
    n: str = "n",
    sd: str = "sd",
    levels: Levels | None = None,
    coding: Coding = "treatment",
    vcov: Vcov = "classical",
) -> Fit:
    """Fit a table with one row for each cell, such as a published one.

    The response is the column of means; `n` and `sd` name the columns of counts and standard
    deviations. `vcov` may be "classical" or "welch".
    """
    coding, vcov = choice("coding", coding, get_args(Coding)), choice("vcov", vcov, get_args(Vcov))
    if n is None or sd is None:
        raise OptionError("fit_summary needs n= and sd=, the columns of counts and of SDs.")
    request = open_request(formula, data, levels, n=n, sd=sd)
    require_one_response(request.formula)
    require_fixed_only(request.formula, "fit_summary")
    dataset = from_cells(
        request.source, request.recipe(weights=n, counts=True), request.columns[sd], request.dataset
    )
    given = {"n": n, "sd": sd, "levels": levels, "coding": coding, "vcov": vcov}
    return _finished(fit_linear(dataset, vcov), coding, _changed(given), data)
