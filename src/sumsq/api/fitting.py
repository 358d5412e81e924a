"""The functions that make a `Fit`."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from sumsq.api.families import family_for
from sumsq.api.fit import Fit
from sumsq.api.reading import (
    FitRequest,
    open_request,
    require_fixed_only,
    require_one_response,
    stacked,
)
from sumsq.api.saving import kept
from sumsq.api.verbs import verb
from sumsq.data.sources import (
    Data,
    as_file,
    as_floats,
    open_source,
    origin_of,
    require_same_order,
)
from sumsq.design.coding import Coding
from sumsq.errors import DataError, OptionError
from sumsq.families.linear.model import fit_linear
from sumsq.formula.terms import columns_formula
from sumsq.seam.model import Model
from sumsq.seam.spec import Correction, Criterion, Ddf, Levels, Spec, Vcov
from sumsq.summary.published import from_cells
from sumsq.tables import Table


@verb
def fit(
    formula: str,
    data: Data,
    *,
    weights: str | None = None,
    blocks: str | Sequence[str] | None = None,
    levels: Levels | None = None,
    labels: Mapping[str, str] | None = None,
    coding: Coding = "treatment",
    vcov: Vcov = "classical",
    cluster: str | None = None,
    variances: str | None = None,
    subject: str | None = None,
    within: str | Sequence[str] | None = None,
    method: Criterion = "reml",
    ddf: Ddf = "auto",
    ranks: bool = False,
) -> Fit:
    """Fit a linear, repeated-measures, error-strata, mixed or generalised least-squares model.

    Parameters
    ----------
    formula
        R's notation, such as "y ~ a * b + x", "y ~ a * b + Error(block / a)", "y ~ x + (x | g)" or
        "y ~ arm * visit + us(visit | id)".
    data
        A path, a polars, pandas or Dask frame, an Arrow table or a dict of columns.
    weights
        A column of precision weights.
    blocks
        Columns of blocks. They are factors, put first in the model if the formula lacks them, and
        default figures, follow-ups and findings leave them alone.
    levels
        The order of a factor's levels, such as {"dose": ["low", "high"]}, or names for its
        codes in that order, such as {"dose": {0: "none", 1: "low"}}.
    labels
        What titles, axes and sentences call a column or an expression, such as
        {"wt": "Body weight (g)"}. The default is the variable labels of an SPSS, Stata or SAS file.
    coding
        How `coef`, `vcov`, `test`, `collinearity`, `design` and `pinv` code factors.
    vcov
        For unequal variances: "robust", or "welch" for a full factorial. "HC0" to "HC3", and "CR1"
        with `cluster`, are the textbook sandwiches, which reject too often in small samples.
    cluster
        A column of clusters, for CR2 standard errors with small-sample df.
    variances
        A factor whose levels each have their own residual variance, or matrix over the visits.
    subject, within
        The subject column and the within-subject factors of a repeated-measures design.
    method, ddf
        The criterion and the denominator df, with random effects, a structure or `variances`.
        "auto" is Satterthwaite's, or Kenward-Roger's when those last two rest on few rows.
    ranks
        Fit the response's ranks: Kruskal-Wallis for one factor, Friedman for one within factor,
        and the ANOVA-type statistic for a factorial.

    Examples
    --------
    >>> data = {"g": ["a", "a", "b", "b"], "y": [1, 2, 4, 5]}
    >>> round(fit("y ~ g", data).anova().row("g")["f"], 6)
    18.0
    """
    return fit_spec(Spec.of(locals()), data)


def fit_spec(spec: Spec, data: Data, typed: Collection[str] = ()) -> Fit:
    """Read `data` with the spec's hints, stack it if the spec says so, and fit it.

    The `typed` options must apply to the model even when they are at their defaults.
    """
    if file := as_file(data):
        data = file = replace(file, **spec.given("reading"))
    request = kept(open_request(spec, stacked(spec, data)), file)
    model = model_of(request, typed)
    if origin := origin_of(data):
        return Fit(model, replace(spec, **origin.options), origin.paths, request)
    return Fit(model, spec, (), request)


def model_of(request: FitRequest, typed: Collection[str] = ()) -> Model:
    """The fit of the request's rows, or of its published cells."""
    spec = request.spec
    require_one_response(request.formula)
    if spec.n and spec.sd:
        require_fixed_only(request.formula, "fit_summary")
        sd = request.columns[spec.sd]
        cells = from_cells(request.source, request.recipe(), sd, request.dataset)
        return fit_linear(cells, spec.vcov)
    return family_for(request.formula, spec, typed).fit(request.for_family)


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
    blocks: str | Sequence[str] | None = None,
    levels: Levels | None = None,
    labels: Mapping[str, str] | None = None,
    coding: Coding = "treatment",
    vcov: Vcov = "classical",
    cluster: str | None = None,
    variances: str | None = None,
    subject: str | None = None,
    within: str | Sequence[str] | None = None,
    method: Criterion = "reml",
    ddf: Ddf = "auto",
    ranks: bool = False,
) -> Table:
    """The ANOVA table in one call: `fit(formula, data, ...).anova(...)`."""
    fitted = fit_spec(Spec.of(locals()), data)
    return fitted.anova(type, correction=correction, at=at, permutations=permutations, seed=seed)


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
    request = FitRequest(Spec(formula.text, matrix=True), formula, source, {})
    return Fit(fit_linear(request.dataset()), request.spec, (), request)


@verb
def fit_summary(
    formula: str,
    data: Data,
    *,
    n: str = "n",
    sd: str = "sd",
    blocks: str | Sequence[str] | None = None,
    levels: Levels | None = None,
    labels: Mapping[str, str] | None = None,
    coding: Coding = "treatment",
    vcov: Vcov = "classical",
) -> Fit:
    """Fit a table with one row for each cell, such as a published one.

    The response is the column of means; `n` and `sd` name the columns of counts and standard
    deviations. `vcov` may be "classical" or "welch".
    """
    if n is None or sd is None:
        raise OptionError("fit_summary needs n= and sd=, the columns of counts and of SDs.")
    return fit_spec(Spec.of(locals()), data)
