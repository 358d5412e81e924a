"""The tables that depend on the coding: coefficients, hypotheses about them, and the design."""

from collections.abc import Sequence

import numpy as np

from sumsq import limits
from sumsq.algebra import independent_rows, invert_triangle, norms, orthonormal
from sumsq.arrays import Floats
from sumsq.design.coding import CodedDesign, Coding, contrasted_factors
from sumsq.distributions.central import t_tail
from sumsq.errors import ModelError, OptionError
from sumsq.formula.equations import read_equation, write_equation
from sumsq.inference.regression import relative_sds, standardising_note
from sumsq.inference.testing import NO_VARIANCE, box_notes, f_columns, functions_of, joint, singly
from sumsq.notes import Note, Option, Verb
from sumsq.seam.capabilities import Measured, Refinement
from sumsq.seam.model import Model, need
from sumsq.tables import Method, Table
from sumsq.words import counted, listing, quoted

# The square of a number beyond this size, or below its reciprocal, leaves the range of a float.
_LARGEST = 1e155
# Equations agree if they imply each other's right sides to this share of the largest.
_CONSISTENT = 1e-8


def coef_table(model: Model, coding: Coding, level: float, standardized: bool = False) -> Table:
    """Each coefficient with its t test and interval. Aliased ones are empty."""
    model = model.answering("coefficients")
    coded, estimates = CodedDesign(model.design, coding), model.estimates
    solved = coded.solved(estimates.null)
    tests = singly(functions_of(estimates, solved.functions))
    if isinstance(model, Refinement):
        tests = tests.with_estimate(model.refined(coded, solved, tests.estimate))
    found = {
        "estimate": tests.estimate,
        "se": tests.se,
        "df": tests.df,
        "t": tests.t,
        "p": t_tail(tests.t, tests.df),
        **tests.plain_interval(level),
    }
    if standardized:
        need(model, Measured, Verb("coef", (Option("standardized", True),)))
        found["beta"] = tests.estimate * relative_sds(coded)[solved.kept]
    values = np.full((len(found), len(solved.names)), np.nan)
    values[:, solved.kept] = list(found.values())
    notes = [*_coding_note(coded), *model.wording.follow_up_notes, *tests.notes]
    if standardized:
        notes.append(standardising_note(coded))
    if aliased := list(map(model.dataset.labels, solved.aliased)):
        fact = f"Aliased with earlier columns, and so left empty: {listing(aliased)}."
        notes.append(Note("design", fact, severity="caution"))
    return Table(
        {"term": solved.names, **dict(zip(found, values, strict=True))},
        title=f"Coefficients of {model.dataset.model_title}",
        notes=notes,
        method=Method("coef", model.wording.method or "least squares", level),
    )


def coef_covariance(model: Model, coding: Coding) -> Floats:
    """The covariance of the coefficients. It is NaN for those that have no standard error."""
    model = model.answering("coefficients")
    estimates = model.estimates
    solved = CodedDesign(model.design, coding).solved(estimates.null)
    functions = functions_of(estimates, solved.functions)
    loadings = np.full((len(solved.names), functions.loadings.shape[1]), np.nan)
    known = ~np.isnan(singly(functions).se)
    loadings[solved.kept[known]] = functions.loadings[known] * estimates.variance**0.5
    return np.asarray(loadings @ loadings.T)


def _coding_note(coded: CodedDesign) -> list[Note]:
    if not (contrasted := contrasted_factors(coded.design)):
        return []
    if coded.coding == "poly":
        fact = "Factors have poly coding, which ignores spacing: it takes levels as equally spaced."
        remedy = ("For numeric levels, ", Verb("trend"), " uses their values.")
        return [Note("method", fact, remedy)]
    if coded.coding != "treatment":
        return [Note("method", f"Factors have {coded.coding} coding.")]
    labels = coded.design.dataset.labels
    references = listing(
        f"{labels(factor.name)} = {quoted(factor.levels[0])}" for factor in contrasted
    )
    return [Note("method", f"Treatment coding: levels are compared with {references}.")]


@np.errstate(over="ignore")
def hypothesis_table(
    model: Model, coding: Coding, hypotheses: Sequence[object], rhs: object
) -> Table:
    """The F test of equations in words, or of a matrix C with Cβ = rhs."""
    model = model.answering("coefficients")
    estimates = model.estimates
    solved = CodedDesign(model.design, coding).solved(estimates.null)
    rows, targets, names = _equations(solved.names, hypotheses, rhs)
    sizes = np.abs(np.append(rows, targets))
    if ((sizes > _LARGEST) | ((sizes > 0) & (sizes < 1 / _LARGEST))).any():
        raise OptionError(
            "These numbers are too large or too small to test. Rescale the equations."
        )
    if not (estimable := solved.estimable(rows)).all():
        raise ModelError(
            f"{names[int(estimable.argmin())]} is not estimable: its value differs between "
            f"solutions that fit equally well, because of the aliased {listing(solved.aliased)}. "
            "Test differences between cells that have data, as ",
            Verb("means"),
            " does with ",
            Verb("pairs"),
            ".",
        )
    kept = _independent(rows, targets, names)
    weights = rows[kept][:, solved.kept] @ solved.functions
    test = joint(functions_of(estimates, weights), targets[kept])
    sums = (
        joint(functions_of(estimates.classical, weights), targets[kept])
        if estimates.classical
        else test
    )
    tested = f_columns([test])
    titles = [model.dataset.labels.crossed(name) for name in solved.names]
    stated = (write_equation(rows[at], targets[at], titles) for at in sorted(kept))
    claim = listing(stated, most=12, total=len(kept))
    subject = f"the test of the hypothesis that {claim}, in the model of {model.dataset.response},"
    notes = [Note("method", f"Tests {listing(names, most=12)}."), *model.wording.follow_up_notes]
    notes += [NO_VARIANCE] if np.isnan(test.df_error) else box_notes({"this test": test})
    return Table(
        {
            "df": tested["df"],
            "df_error": tested["df_error"],
            "ss": np.array([test.ss]),
            "f": tested["f"],
            "p": tested["p"],
            "partial_r2": np.array([sums.partial_eta2]),
        },
        title=f"Linear hypothesis on {model.dataset.response}",
        notes=notes,
        keys=0,
        method=Method(
            "anova", model.wording.method or "general linear hypothesis", subjects=(subject,)
        ),
    )


def _equations(
    names: list[str], given: Sequence[object], rhs: object
) -> tuple[Floats, Floats, list[str]]:
    if (
        len(given) == 1
        and isinstance(given[0], list | tuple)
        and all(isinstance(g, str) for g in given[0])
    ):
        given = given[0]
    if not given:
        raise OptionError(Verb("test"), " needs equations such as 'a = b', or a matrix of weights.")
    if len(words := [each for each in given if isinstance(each, str)]) == len(given):
        if rhs is not None:
            raise OptionError(
                Option("rhs"), " goes with a matrix. In words, write the value after '='."
            )
        found = [(row, quoted(text)) for text in words for row in read_equation(text, names)]
        both = np.array([row for row, _ in found])
        return both[:, :-1], -both[:, -1], [text for _, text in found]
    try:
        rows = np.atleast_2d(np.asarray(given[0] if len(given) == 1 else given, float))
        targets = np.broadcast_to(np.asarray(0 if rhs is None else rhs, float).ravel(), len(rows))
    except (TypeError, ValueError):
        raise OptionError(
            Verb("test"),
            " takes equations in words, or a matrix of numbers with one ",
            Option("rhs"),
            " for each row.",
        ) from None
    if rows.shape[1:] != (len(names),) or not np.isfinite(np.column_stack([rows, targets])).all():
        raise OptionError(
            f"The matrix needs {counted(len(names), 'column')} of finite numbers, for "
            f"{listing(names, most=12)}. It has shape {rows.shape}."
        )
    return rows, targets, [f"row {at + 1} of the matrix" for at in range(len(rows))]


def _independent(rows: Floats, targets: Floats, names: list[str]) -> list[int]:
    """The equations that add something. One that contradicts the others is an error."""
    # Rank must not depend on the covariates' units, nor on how each equation was scaled.
    units = np.abs(rows).max(axis=0)
    rows = rows / np.where(units > 0, units, 1)
    scale = np.abs(rows).max(axis=1, keepdims=True)
    scale[scale == 0] = 1
    rows, targets = rows / scale, targets / scale[:, 0]
    kept = independent_rows(rows)
    if not len(kept):
        raise OptionError(f"{names[0]} says nothing about any coefficient.")
    implied = np.linalg.lstsq(rows[kept].T, rows.T)[0].T @ targets[kept]
    wrong = np.abs(implied - targets) > _CONSISTENT * np.abs(targets).max()
    if len(kept) < len(rows) and wrong.any():
        raise OptionError(f"{names[int(wrong.argmax())]} contradicts the other equations.")
    return list(kept)


def design_matrix(model: Model, coding: Coding) -> tuple[list[str], Floats, Model]:
    """The names and the columns, as rows, of the coded design, and the model that has them all."""
    model = model.answering("columns")
    coded = CodedDesign(model.design, coding)
    limits.DESIGN_ENTRIES.check(model.dataset.n * len(coded.names), "This needs")
    return coded.names, coded.encode(model.listed_rows()), model


def design_table(model: Model, coding: Coding) -> Table:
    """The design matrix, with a row for each row used."""
    names, columns, model = design_matrix(model, coding)
    notes = [*_coding_note(CodedDesign(model.design, coding)), *model.dataset.notes]
    title = f"Design matrix of {model.dataset.formula.text.strip()}"
    return Table(
        dict(zip(names, columns, strict=True)),
        title=title,
        notes=notes,
        keys=0,
        method=Method("matrix", ""),
    )


def pseudoinverse(model: Model, coding: Coding) -> Floats:
    """The Moore-Penrose inverse of the design matrix, at the rank that the fit found."""
    _, columns, model = design_matrix(model, coding)
    kept = CodedDesign(model.design, coding).solved(model.estimates.null).kept
    # With X = B C for the kept columns B, X⁺ = C⁺ B⁺. Both factors have full rank, so neither
    # needs a threshold, which columns in very different units would defeat.
    lengths = norms(columns[kept])
    axes, factor = orthonormal((columns[kept] / lengths[:, None]).T)
    left = invert_triangle(factor) / lengths[:, None] @ axes.T
    if len(kept) == len(columns):
        return np.asarray(left)
    axes, factor = orthonormal(columns @ left.T)
    return np.asarray(axes @ invert_triangle(factor).T @ left)
