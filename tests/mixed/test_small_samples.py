import re

import numpy as np
import polars as pl
import pytest
from grouped import crossed, noise, said, strata_reference
from numpy.testing import assert_allclose
from pytest import approx
from scipy import stats

import sumsq as sq

DATA, WANT = strata_reference("two_conditions")


def profiles(subjects, times, seed=0):
    data, rng = crossed(id=subjects, t=times, trial=3), np.random.default_rng(seed)
    return data.with_columns(y=noise(data, rng, "id", "t") + 0.01 * noise(data, rng))


def hotelling(data, subjects, times):
    steps = np.diff(data["y"].to_numpy().reshape(subjects, times, 3).mean(axis=2))
    mean, df = steps.mean(axis=0), subjects - times + 1
    t2 = subjects * mean @ np.linalg.solve(np.cov(steps.T), mean)
    return t2 * df / (subjects - 1) / (times - 1), df


def test_rounding_does_not_decide_the_scale_at_two_df():
    for seed in range(60):
        data = profiles(5, 4, seed)
        fit = sq.fit("y ~ t + (t | id)", data, ddf="kenward-roger")
        if not fit._model.singular:
            assert fit.anova()["f"][0] == approx(hotelling(data, 5, 4)[0], rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ddf", ["kenward-roger", "satterthwaite"])
@pytest.mark.parametrize(("subjects", "times"), [(4, 3), (5, 3), (6, 3), (5, 4), (7, 4), (9, 4)])
def test_a_balanced_random_factor_has_hotellings_test(subjects, times, ddf):
    data = profiles(subjects, times)
    row = sq.anova("y ~ t + (t | id)", data, ddf=ddf).row("t")
    assert (row["f"], row["df_error"]) == approx(hotelling(data, subjects, times), rel=1e-3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("lost", [1, 2])
def test_kenward_roger_stays_near_its_limit_when_rows_are_lost(lost):
    data = profiles(5, 4)
    row = sq.anova("y ~ t + (t | id)", data[lost:], ddf="kenward-roger").row("t")
    assert (row["f"], row["df_error"]) == approx(hotelling(data, 5, 4), rel=0.1)


def test_a_double_bar_is_sum_coded_whatever_the_order_of_two_levels():
    for order in (["p", "q"], ["q", "p"]):
        fit = sq.fit("y ~ f + (f || id)", DATA, levels={"f": order})
        assert fit.variance_components()["sd"] == approx(WANT["double_bar"], rel=1e-5)
        assert "depends on" not in said(fit.anova())


def test_a_double_bar_says_what_else_it_depends_on():
    assert "order of the levels of t" in said(sq.anova("y ~ t + (t || id)", profiles(8, 3)))
    data = DATA.with_columns(x=np.arange(len(DATA)) ** 0.5 % 1)
    assert "where x is zero" in said(sq.anova("y ~ x + (x || id)", data))


def test_a_double_bar_lies_between_an_intercept_and_a_single_bar():
    fits = (sq.fit(f"y ~ f + ({random} id)", DATA) for random in ("1 |", "f ||", "f |"))
    table = sq.compare(*fits)
    assert table["df"][1:] == [1, 1]
    assert table["p"] == table["p_chi2"]


def test_fixed_parts_are_compared_by_f():
    table = sq.compare(*(sq.fit(f"y ~ {x} + (1 | id)", DATA) for x in ("f", "f + g")))
    assert {name: table[name][1] for name in WANT["compare"]} == approx(WANT["compare"], rel=1e-4)
    assert "F(2, " in table.apa()


def test_the_f_of_a_comparison_needs_no_shared_terms_and_is_remls():
    data = DATA.with_columns(cell=pl.col("f") + pl.col("g"))
    small = sq.fit("y ~ f + g + (1 | id)", data, method="ml")
    table = sq.compare(small, sq.fit("y ~ cell + (1 | id)", data, method="ml"))
    assert table["f"][1] == approx(sq.anova("y ~ f * g + (1 | id)", data).row("f:g")["f"])


def test_a_step_in_both_parts_adds_the_evidence_of_each():
    formulas = ("f + (1 | id)", "f + g + (1 | id)", "f + g + (f | id)")
    small, middle, large = (sq.fit(f"y ~ {each}", DATA) for each in formulas)
    chi2 = stats.chi2.isf(large.anova().row("g")["p"], 2) + sq.compare(middle, large)["chi2"][1]
    assert sq.compare(small, large)["p"][1] == approx(stats.chi2.sf(chi2, 4), rel=1e-5)


def rats():
    data, rng = crossed(trt=3, rat=2, sample=3), np.random.default_rng(3)
    return data.with_columns(y=noise(data, rng) + 5 * noise(data, rng, "trt", "rat"))


@pytest.mark.parametrize("random", ["(1 | rat)", "Error(rat)"])
def test_reused_ids_are_said_to_be_crossed_and_the_remedy_runs(random):
    notes = said(sq.anova(f"y ~ trt + {random}", rats()))
    assert "taken as crossed" in notes
    nested = sq.anova("y ~ trt + " + re.search(r"nest them: (.*?\))", notes)[1], rats())
    assert nested.row("trt")["df_error"] == approx(3)
    assert "crossed" not in said(nested)


def test_a_plain_block_design_needs_no_such_note():
    data = rats().filter(sample="sample0")
    assert "crossed" not in said(sq.anova("y ~ trt + (1 | rat)", data))


def test_a_fixed_factor_is_refused_as_a_group_with_the_finer_one_named():
    with pytest.raises(sq.ModelError, match=r"\(1 \| trt:rat\)"):
        sq.fit("y ~ trt + (1 | trt / rat)", rats())


def test_a_zero_variance_does_not_lend_the_residuals_df_to_very_few_groups():
    for groups, df in ((6, 3), (12, 45)):
        data = crossed(id=groups, trial=4)
        y = np.random.default_rng(0).normal(size=(groups, 4))
        arms = np.repeat(list("abc") * (groups // 3), 4)
        data = data.with_columns(y=(y - 0.9 * y.mean(axis=1, keepdims=True)).ravel(), g=arms)
        assert sq.anova("y ~ g + (1 | id)", data).row("g")["df_error"] == approx(df)


def test_a_groups_own_mean_is_covered_when_its_variance_is_poorly_known():
    """With the variance taken as known, these intervals miss about 17% of the time."""
    data, rng, missed = crossed(id=30, trial=3), np.random.default_rng(0), []
    for _ in range(60):
        truth = 0.3 * noise(data, rng, "id")
        fit = sq.fit("y ~ 1 + (1 | id)", data.with_columns(y=truth + noise(data, rng)))
        found = fit.predict(data)
        missed.append(np.mean((truth < found["ci_low"]) | (truth > found["ci_high"])))
    assert np.mean(missed) < 0.07


def test_a_comparison_on_few_clusters_holds_its_level():
    data, rng = (
        crossed(id=6, trial=6).with_columns(g=pl.col("id") < "id3"),
        np.random.default_rng(0),
    )
    rejected = []
    for _ in range(100):
        data = data.with_columns(y=noise(data, rng, "id") + noise(data, rng))
        row = sq.compare(*(sq.fit(f"y ~ {x} + (1 | id)", data) for x in "1g")).to_dicts()[1]
        rejected.append((row["p"] < 0.05, row["p_chi2"] < 0.05))
    by_f, by_ratio = np.mean(rejected, axis=0)
    assert by_f < 0.1
    assert by_f < by_ratio


def test_a_residual_variance_with_no_df_gives_no_discoveries():
    """Six groups and three treatments fit these eight rows exactly."""
    data = {"a": list("abacabca"), "g": list("uuvvwxyz")}
    rng, found, refused = np.random.default_rng(0), 0, 0
    for _ in range(40):
        y = rng.normal(size=8) + 30 * rng.normal(size=6)[[0, 0, 1, 1, 2, 3, 4, 5]]
        try:
            found += sq.anova("y ~ a + (1 | g)", data | {"y": y}).row("a")["p"] < 0.05
        except sq.ModelError as error:
            refused += "no degrees of freedom for the residual" in str(error)
    assert refused and found <= 4


@pytest.mark.parametrize("sites", [6, 60])
def test_a_residual_variance_at_zero_keeps_the_digits_of_its_information(sites):
    rng = np.random.default_rng(0)
    site, a = np.divmod(np.arange(3 * sites), 3)
    errors = rng.normal(size=(sites, 3)) * [0, 3, 3]
    # The other two rows of a site stray further the same way, so the first has no variance left.
    y = rng.normal(size=(sites, 1)) * [2, 4, 4] + errors
    data = {"site": site, "a": a.astype(str), "x": rng.normal(size=len(a)), "y": y.ravel()}
    fit = sq.fit("y ~ a + x + (1 | site)", data, variances="a", ddf="kenward-roger")
    assert "estimated at zero" in said(fit.anova())
    joint = fit._model.joint
    slopes = np.array([site == site[:, None], *(np.diag(a == each) for each in range(3))], float)
    values = np.r_[joint.at.roots[0].item() ** 2, joint.at.variances]
    turned = np.linalg.solve(np.tensordot(values, slopes, 1), slopes)
    assert_allclose(joint.pairs, np.einsum("iab,jba->ij", turned, turned), 1e-5, 1e-5)
    # Rescaling every variance has no information, and rounding must not lend it a little.
    assert np.abs(fit._model._expected().root).max() < 10 * values.max()
