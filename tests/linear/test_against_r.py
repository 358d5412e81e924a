"""Tables of the fit itself against lm, car and sandwich; reference/linear.R made the numbers."""

import numpy as np
import polars as pl
import pytest
from designs import (
    EXPECTED,
    assert_columns,
    assert_same,
    case_id,
    numbers,
    reference_data,
    reference_fit,
)
from numpy.testing import assert_allclose

import sumsq as sq

NEW = {
    "soil": ["sand", "clay", "loam"],
    "stock": ["m2", "m4", "m1"],
    "pruned": ["no", "yes", "yes"],
    "age": [3, 9.5, 21],
    "rain": [50, 71, 90],
    "w": [0.5, 1, 3],
}


def cases(topic):
    return pytest.mark.parametrize("case", EXPECTED[topic], ids=case_id)


@cases("anova")
def test_anova(case):
    at_zero = {name: 0 for name in ("age", "rain") if name in case["formula"]}
    table = reference_fit(case).anova(case["type"], at=at_zero if case["type"] == 3 else None)
    assert_columns(table, case["want"], head=True)


@cases("coef")
def test_coefficients(case):
    assert_columns(reference_fit(case).coef(level=0.9), case["want"])


@cases("stats")
def test_overall_statistics(case):
    assert_columns(reference_fit(case).stats(), case["want"])


@cases("predict")
def test_predictions_reuse_what_the_formula_learned(case):
    assert_columns(reference_fit(case).predict(NEW, case["interval"]), case["want"])


@cases("diagnostics")
def test_diagnostics(case):
    assert_columns(reference_fit(case).diagnostics(), case["want"], head=True)


@cases("test")
def test_linear_hypothesis_in_words_and_as_a_matrix(case):
    fit = reference_fit(case)
    words = fit.test("soil[loam] = 2 * soil[sand]", "age + soil[sand]:age / 2 = 0.4")
    matrix = fit.test([[0, 1, -2, 0, 0, 0, 0], [0, 0, 0, 1, 0, 0, 0.5]], rhs=[0, 0.4])
    assert_columns(words, case["want"])
    assert_columns(matrix, case["want"])


@cases("check")
def test_assumption_checks(case):
    assert_columns(reference_fit(case).check(), case["want"], rtol=1e-6)


@cases("compare")
def test_compare_sorts_the_models(case):
    formulas = ["yield ~ age + soil", case["formula"], "yield ~ age"]
    fits = [reference_fit(case | {"formula": formula}) for formula in formulas]
    assert_columns(sq.compare(*fits), case["want"])


@cases("manova")
def test_manova(case):
    options = {name: case.get(name) for name in ("type", "statistic", "weights")}
    assert_columns(sq.manova(case["formula"], reference_data(), **options), case["want"])


@cases("many")
def test_many_outcomes(case):
    options = {"outcomes": ["yield", "sugar", "acid"], "weights": case.get("weights")}
    table = sq.anova_many("~ soil * pruned + age", reference_data(), **options)
    assert_columns(table, case["want"])


def test_type_three_tests_at_the_covariate_mean_by_default():
    data = reference_data()
    table = sq.anova("yield ~ soil * age", data, type=3)
    centred = data.with_columns(pl.col("age") - pl.col("age").mean())
    assert_same(table, sq.anova("yield ~ soil * age", centred, type=3, at={"age": 0}))
    assert any(f"age = {data['age'].mean():.6g}" in note for note in table.notes)


def test_center_is_learned_from_the_rows_used():
    data = reference_data()
    fit = sq.fit("acid ~ center(age)", data)
    used = data.drop_nulls("acid")
    assert fit.coef()["estimate"][0] == pytest.approx(used["acid"].mean())
    assert fit.predict({"age": [used["age"].mean()]})["estimate"] == [
        pytest.approx(used["acid"].mean())
    ]


def test_describe():
    data = reference_data()
    y = pl.col("yield")
    want = (
        data.group_by("soil", "stock")
        .agg(n=pl.len(), mean=y.mean(), sd=y.std(), sem=y.std() / pl.len().sqrt())
        .sort("soil", "stock")
    )
    table = sq.fit("yield ~ soil * stock + age", data).describe()
    assert_columns(table, want.to_dict(as_series=False))


@pytest.mark.parametrize("coding", ["treatment", "sum", "helmert", "poly", "indicator"])
@pytest.mark.parametrize("name", ["orchard", "gaps"])
def test_design_pinv_and_coefficients_agree(name, coding):
    data = reference_data(name)
    fit = sq.fit("yield ~ soil * stock + pruned * age", data, coding=coding)
    design, coef = fit.design().to_polars(), fit.coef()
    assert design.columns == coef["term"]
    assert_allclose(fit.pinv(), np.linalg.pinv(design.to_numpy(), 1e-10), atol=1e-10)
    fitted = design.to_numpy() @ np.nan_to_num(numbers(coef, "estimate"))
    assert_allclose(fitted, fit.predict()["estimate"], rtol=1e-10)


@pytest.mark.parametrize("shape", [(20, 4), (5, 5), (4, 7)])
def test_fit_matrix_is_least_squares_of_any_shape(shape):
    rng = np.random.default_rng(0)
    design, y = rng.normal(size=shape), rng.normal(size=shape[0])
    fit = sq.fit_matrix(design, y)
    assert_allclose(fit.pinv(), np.linalg.pinv(design), atol=1e-10)
    want = np.linalg.lstsq(design[:, : shape[0]], y)[0]
    assert_allclose(fit.coef()["estimate"][: len(want)], want)
    assert fit.coef()["estimate"][len(want) :] == [None] * (shape[1] - len(want))
