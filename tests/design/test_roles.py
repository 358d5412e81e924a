"""Codes or slope: a table of terms refuses to guess, and only when the guess would matter."""

import numpy as np
import polars as pl
import pytest
from designs import assert_same, unbalanced

import sumsq as sq

DATA = unbalanced(0).with_columns(dose=pl.col("b").rank("dense"), flag=pl.col("c").rank("dense"))


@pytest.mark.parametrize(
    "call",
    [
        lambda: sq.anova("y ~ dose", DATA),
        lambda: sq.fit("y ~ dose", DATA).effect_sizes(),
        lambda: sq.fit("y ~ dose", DATA).sensitivity(),
        lambda: sq.manova("cbind(y, x) ~ dose", DATA),
        lambda: sq.anova_many("~ dose", DATA, outcomes=["y"]),
    ],
)
def test_tables_of_terms_name_both_fixes(call):
    with pytest.raises(sq.ModelError, match=r"factor\(dose\).*numeric\(dose\)"):
        call()


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        ([0.5] * 7 + [1, 2, 3, 4, 5], True),
        ([0.5] * 6 + [1, 2, 3, 4, 5], False),
        ([*np.arange(12) / 4] * 2 + [0], True),
        ([*np.arange(13) / 4] * 2, False),
        ([*range(1000)] * 2, True),
        ([*range(1001)] * 2, False),
        ([*range(13)] * 2 + [0], False),
        ([*range(101, 123)] * 2 + [123, 124], True),
        ([*range(1, 11)] * 2 + [11], True),
        ([*range(0, 66, 3)] * 2 + [70], False),
        ([1000 + at * at for at in range(20)] * 2 + [9999], True),
        ([*range(8)] * 2 + [*range(8, 30)], False),
    ],
)
def test_what_looks_like_codes(values, codes):
    fit = sq.fit("y ~ x", {"x": values, "y": np.sin(np.arange(len(values)))})
    assert fit.coef()["term"] == ["Intercept", "x"]
    if codes:
        with pytest.raises(sq.ModelError, match="group codes"):
            fit.anova()
    else:
        assert fit.anova()["df"][0] == 1


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        *((name, True) for name in ("ID", "worker id", "MouseNo", "subject", "patient_ID", "firm")),
        *((name, True) for name in ("USUBJID", "subjectid", "ptid", "id_subject", "Subjects")),
        *((name, True) for name in ("Rater", "studentid")),
        *((name, False) for name in ("student", "students")),
        *((name, False) for name in ("lipid", "cost per patient", "school", "id length")),
    ],
)
def test_a_name_may_show_many_uneven_numbers_to_be_ids(name, ids):
    values = np.random.default_rng(0).integers(3000, size=6000)
    data = {name: values, "y": np.sin(values)}
    assert sq.anova(f"y ~ numeric(`{name}`)", data)["df"][0] == 1
    if ids:
        with pytest.raises(sq.ModelError, match="its name is that of ids"):
            sq.anova(f"y ~ `{name}`", data)
    else:
        assert sq.anova(f"y ~ `{name}`", data)["df"][0] == 1


def test_the_fixes_and_a_function_settle_it():
    assert_same(sq.anova("y ~ factor(dose)", DATA), sq.anova("y ~ b", DATA), skip=["term"])
    assert sq.anova("y ~ dose", DATA, levels={"dose": [4, 3, 2, 1]})["df"][0] == 3
    assert sq.anova("y ~ numeric(dose)", DATA)["df"][0] == 1
    assert sq.anova("y ~ dose + I(dose^2)", DATA)["df"][:2] == [1, 1]


@pytest.mark.parametrize("type", [1, 2, 3])
@pytest.mark.parametrize(
    "right", ["{}", "a + {}", "a * {}", "x * {}", "a / {}", "{} / a", "0 + {}"]
)
def test_two_values_pass_only_when_both_readings_agree(right, type):
    want = sq.anova(f"y ~ {right.format('factor(flag)')}", DATA, type=type)
    try:
        table = sq.anova(f"y ~ {right.format('flag')}", DATA, type=type)
    except sq.ModelError:
        slope = sq.anova(f"y ~ {right.format('numeric(flag)')}", DATA, type=type)
        assert slope["ss"] != pytest.approx(want["ss"])
    else:
        assert_same(table, want)


def test_stray_text_among_numbers_is_never_a_factor():
    data = {"x": ["1.5", "2", "oops", "4", "5"], "y": [1, 3, 2, 5, 4]}
    for formula in ("y ~ x", "x ~ y", "y ~ log(x)"):
        with pytest.raises(sq.DataError) as caught:
            sq.fit(formula, data)
        assert "'oops'" in str(caught.value) and "row 3" in str(caught.value)
    assert len(sq.fit("y ~ factor(x)", data).coef()) == 5


def test_means_say_when_they_hold_codes_at_their_mean():
    def notes(formula, **options):
        return " ".join(sq.fit(formula, DATA).means("a", **options).notes)

    assert "dose was fitted as one slope, although its 4 values" in notes("y ~ a + dose")
    assert "factor(dose)" in notes("y ~ a + dose")
    for settled in ("numeric(dose)", "factor(dose)", "flag", "x"):
        assert "codes" not in notes(f"y ~ a + {settled}")
    assert "codes" not in notes("y ~ a + dose", at={"dose": 2})
    assert "codes" not in " ".join(sq.fit("y ~ a + dose", DATA).slopes("dose").notes)
