"""The order and the names of levels."""

import pandas as pd
import polars as pl
import pytest

import sumsq as sq
from sumsq.notes import Option


def fit_of(labels, formula="y ~ factor(g)", **options):
    """Each label twice, with a mean that is its position in `labels`."""
    y = [at + step for step in (-1, 1) for at in range(len(labels))]
    return sq.fit(formula, {"g": [*labels, *labels], "y": y}, **options)


@pytest.mark.parametrize(
    "ordered",
    [
        ["a", "B", "c"],
        ["b2", "b10", "B11"],
        [-10, -2, 3, 20],
        [0.25, 0.5, 10.0],
        ["-10", "-2", "0.25", "0.5", "1e1"],
        [False, True],
        ["AA", "Aa", "aa"],
        ["2023-12-31", "2024-02-01", "2024-10-02"],
    ],
    ids=str,
)
def test_levels_sort_whatever_the_row_order(ordered):
    assert fit_of(ordered).describe()["g"] == ordered
    table = fit_of(ordered[::-1]).means("g")
    assert table["g"] == ordered
    assert table["estimate"] == pytest.approx(list(range(len(ordered)))[::-1])


DOSES = ["high", "low", "mid"] * 2
ORDER = ["low", "unused", "mid", "high"]
Y = [9, 1, 2, 11, 3, 4]


@pytest.mark.parametrize(
    ("data", "levels"),
    [
        ({"g": DOSES, "y": Y}, {"g": ORDER}),
        (pl.DataFrame({"g": pl.Series(DOSES, dtype=pl.Enum(ORDER)), "y": Y}), None),
        (pd.DataFrame({"g": pd.Categorical(DOSES, ORDER), "y": Y}), None),
        ({"g": pd.Categorical(DOSES, ORDER), "y": Y}, None),
        (pd.DataFrame({"g": pd.Categorical(DOSES, ORDER[::-1]), "y": Y}), {"g": ORDER}),
    ],
    ids=["option", "enum", "categorical", "categorical in a dict", "option over categorical"],
)
def test_a_declared_order_is_kept_without_its_unused_levels(data, levels):
    fit = sq.fit("y ~ g", data, levels=levels)
    assert fit.coef()["term"] == ["Intercept", "g[mid]", "g[high]"]
    assert fit.coef()["estimate"] == pytest.approx([2, 1, 8])
    assert fit.means("g").trend()["estimate"][0] == pytest.approx(8 / 2**0.5)
    assert fit.predict({"g": ["high", "low"]})["estimate"] == pytest.approx([10, 2])


def test_a_trend_is_spaced_by_numeric_levels():
    data = {"dose": [0, 1, 10] * 2, "y": [-1, 1, 19, 1, 3, 21]}
    for levels in (None, {"dose": [10, 0, 1]}):
        trend = sq.fit("y ~ factor(dose)", data, levels=levels).means("dose").trend()
        assert trend["estimate"] == pytest.approx([2 * (182 / 3) ** 0.5, 0], abs=1e-12)


def test_a_whole_number_prints_without_a_point_and_is_found_in_any_spelling():
    fit = fit_of([0.5, 1.0, 2.0])
    assert fit.coef()["term"] == ["Intercept", "g[1]", "g[2]"]
    for control in (1, 1.0, "1", "1.0"):
        assert fit.means("g").versus(control)["estimate"] == pytest.approx([-1, 1])
    assert fit.predict({"g": [2, 1]})["estimate"] == pytest.approx([2, 1])


def test_zero_and_minus_zero_are_one_level():
    fit = sq.fit("y ~ factor(g)", {"g": [0.0, -0.0, 0.5, 0.5], "y": [1, 2, 3, 5]})
    assert fit.describe()["n"] == [2, 2]


def test_close_and_huge_numbers_stay_apart():
    for labels in ([0.3, 0.1 + 0.2], [2**60, 2**60 + 1]):
        fit = fit_of(labels)
        assert fit.predict({"g": labels})["estimate"] == pytest.approx([0, 1])
        assert fit.means("g").versus(labels[0])["estimate"] == pytest.approx([1])


@pytest.mark.parametrize("slip", ["drug", "Drug.", "Dr ug", "Ｄrug"])
def test_a_mistyped_label_is_refused_with_both_ways_out(slip):
    data = {"g": ["Drug", "Drug", slip, slip, "Drug", "None", "None"], "y": [1, 2, 3, 4, 5, 6, 9]}
    with pytest.raises(sq.DataError, match="levels=") as refusal:
        sq.fit("y ~ g", data)
    merge, apart = (part.value for part in refusal.value.parts if isinstance(part, Option))
    merged = sq.fit("y ~ g", data, levels=merge)
    assert (merged.describe()["g"], merged.describe()["mean"]) == (["Drug", "None"], [3, 7.5])
    assert merged.predict({"g": [slip]})["estimate"] == pytest.approx([3])
    assert len(merged.diagnostics()) == 7
    assert len(sq.fit("y ~ g", data, levels=apart).describe()) == 3


@pytest.mark.parametrize(
    "labels", [["AA", "Aa", "aa"], ["AaBb", "aabb"], ["ab", "Ab", *(f"s{i}" for i in range(200))]]
)
def test_genotypes_and_ids_stay_apart_with_a_note(labels):
    fit = fit_of(labels)
    assert len(fit.describe()) == len(labels)
    assert any("differ only by case" in note for note in fit.notes)


def test_levels_score_the_answers_of_a_response():
    data = {"g": list("aaabbb"), "y": ["no", "maybe", "skip", "yes", "maybe", "yes"]}
    scores = {"no": 0, "maybe": 1, "yes": 4, "skip": None}
    assert sq.fit("y ~ g", data, levels={"y": scores}).describe()["mean"] == [0.5, 3]
    with pytest.raises(sq.OptionError, match="no number for 'skip'"):
        sq.fit("y ~ g", data, levels={"y": {"no": 0, "maybe": 1, "yes": 4}})


def test_times_sort_and_are_spaced_by_their_length():
    fit = fit_of(["0:30", "6:00", "30:00", "100:00"])
    assert fit.describe()["g"] == ["0:30", "6:00", "30:00", "100:00"]
    hours = fit_of([0.5, 6, 30, 100]).means("g").trend()["estimate"]
    assert fit.means("g").trend()["estimate"] == pytest.approx(hours)


def test_a_factor_named_like_a_result_column_gets_an_underscore():
    fit = sq.fit("y ~ df", {"df": list("aabb"), "y": [1, 2, 4, 6]})
    assert (fit.means("df")["df_"], fit.means("df")["df"]) == (["a", "b"], [2, 2])


@pytest.mark.parametrize(
    ("levels", "words"),
    [
        ({"g": ["a", "b"]}, "leave out 'c'"),
        ({"g": ["a", "b", "c", "a"]}, "'a' twice"),
        ({"g": "abc"}, "must be a list"),
        ({"y": [1]}, "used as a number, so its answers need scores"),
        (["a", "b", "c"], "takes a dict"),
    ],
)
def test_refusals(levels, words):
    with pytest.raises(sq.OptionError, match=words):
        fit_of(list("abc"), levels=levels)


@pytest.mark.parametrize("blank", ["", " ", "\t", "\u00a0", "\u3000 "])
@pytest.mark.parametrize("count", [3, 1500])
def test_a_blank_label_in_a_frame_is_missing(blank, count):
    labels = [f"s{at}" for at in range(count)]
    assert sorted(fit_of([*labels, blank]).describe()["g"]) == sorted(labels)


@pytest.mark.parametrize("odd", ["S7", "s7.", "s 7"])
def test_one_lookalike_among_plain_ids_is_named(odd):
    fit = fit_of([odd, *(f"s{at}" for at in range(1500))])
    assert any("differ only by case" in note and odd in note for note in fit.notes)


@pytest.mark.parametrize(
    ("formula", "change", "want"),
    [
        ("y ~ numeric(x)", {1: 3, 2: 2, 3: 1}, [1.5, 11.5, 21.5]),
        ("y ~ factor(x)", {1: 2, 2: 2, 3: 1}, [6.5, 6.5, 21.5]),
    ],
)
def test_the_fitted_rows_are_recoded_once_for_their_predictions(formula, change, want):
    data = {"x": [1, 1, 2, 2, 3, 3], "y": [1, 2, 11, 12, 21, 22]}
    fit = sq.fit(formula, data, levels={"x": change})
    for table in (fit.predict(), fit.predict(data)):
        assert table["estimate"][::2] == pytest.approx(want)


@pytest.mark.parametrize(
    "labels",
    [
        ["0.125 mg", "0.25 mg", "0.5 mg", "1 mg", "10 mg", "control"],
        ["0,125 mg", "0,25 mg", "0,5 mg", "2 mg"],
        ["50 mg", "500 mg", "1,000 mg", "10,000 mg"],
        ["Day -14", "Day -7", "Day -1.5", "Day -1", "Day 0", "Day 7"],
        ["T-1", "T-2", "T-10"],
        ["Q1.2", "Q1.9", "Q1.11"],
        ["T0.25", "T0.5", "T1.5"],
        [".25 mg", ".5 mg", "1 mg"],
        ["1.1 Sleep", "1.2 Diet", "1.10 Mood"],
        ["v1.2.3", "v1.2.10", "v1.10.1"],
    ],
)
def test_numbers_in_labels_sort_by_value(labels):
    assert fit_of(labels[::-1]).describe()["g"] == labels


@pytest.mark.parametrize(
    ("labels", "scores"),
    [
        (["Week 2", "Week 4", "Week 12"], [2, 4, 12]),
        (["1 day", "2 days", "7 days"], [1, 2, 7]),
        (["10 mg", "1 mg", "0,5 mg"], [-10, -1, -0.5]),
        (["arm 5", "arm 1", "arm 2"], [0, 1, 2]),
        (["6 hours", "12 days", "40 weeks"], [0, 1, 2]),
    ],
)
def test_a_trend_follows_the_numbers_in_declared_labels(labels, scores):
    data = {"g": labels * 2, "y": [score + error for error in (-1, 1) for score in scores]}
    linear, quadratic = sq.fit("y ~ g", data, levels={"g": labels}).means("g").trend()["estimate"]
    assert linear > 0
    assert quadratic == pytest.approx(0, abs=1e-12)


@pytest.mark.parametrize(
    ("names", "scores"),
    [
        (["0 mg", "5 mg", "10 mg", "100 mg"], [0, 5, 10, 100]),
        (["none", "low", "mid", "high"], [1, 2, 3, 5]),
        (["T1", "T2", "T3", "T4"], [1, 2, 3, 5]),
    ],
)
def test_a_trend_over_named_codes_says_which_numbers_space_it(names, scores):
    data = {"g": [1, 2, 3, 5] * 2, "y": [score + error for error in (-1, 1) for score in scores]}
    fit = sq.fit("y ~ g", data, levels={"g": dict(zip([1, 2, 3, 5], names, strict=True))})
    table = fit.means("g").trend()
    assert table["estimate"][1:] == pytest.approx([0, 0], abs=1e-12)
    assert any("spaced as {}, {}, {} and {}.".format(*scores) in note for note in table.notes)


def test_new_rows_are_all_codes_or_all_names():
    data = {"g": [1, 1, 2, 2, 3, 3], "y": [10, 11, 20, 21, 30, 31]}
    fit = sq.fit("y ~ g", data, levels={"g": {1: 0, 2: 1, 3: 2}})
    for given in ([0, 1, 2], [1, 2, 3]):
        assert fit.predict({"g": given})["estimate"] == pytest.approx([10.5, 20.5, 30.5])


def test_a_level_named_none_is_missing(tmp_path):
    data = {"g": [1, 1, 2, 2, 9, 9], "y": [1, 2, 11, 12, 21, 22]}
    fit = sq.fit("y ~ g", data, levels={"g": {2: "None", 1: "drug", 9: None}})
    for each in (fit, sq.load(fit.save(tmp_path / "a.sumsq"))):
        assert (each.describe()["g"], each.describe()["mean"]) == (["None", "drug"], [11.5, 1.5])
