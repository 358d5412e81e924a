import pytest

from sumsq.errors import SumsqError
from sumsq.tables import Method, Table

F_TEST = {"df": 2, "df_error": 17.426, "f": 4.567, "p": 0.025}
INTERVAL = {"estimate": -1.234, "se": 0.5, "df": 25, "ci_low": -2.264, "ci_high": -0.204}
T_TEST = {**INTERVAL, "t": -2.468, "p": 0.021}


def sentence(kind, keys, values):
    columns = {name: [value] for name, value in {**keys, **values}.items()}
    return Table(columns, title="", keys=len(keys), method=Method(kind, "method", 0.95)).apa()


def test_anova(gpa):
    assert gpa.apa() == (
        "The effect of seat was not statistically significant, F(2, 25) = 1.41, p = .263, "
        "η²p = .10 (Type II sums of squares)."
    )


def test_strata_and_interactions(split_plot):
    water, _, interaction = split_plot.apa().splitlines()
    assert "water was statistically significant, F(1, 4) = 7.90, p = .0496" in water
    assert interaction.startswith("In the Within stratum, the water × seed interaction was")


@pytest.mark.parametrize(
    ("keys", "values", "start"),
    [
        ({}, {}, "The test of the hypothesis was statistically"),
        ({}, {"r2": 0.3}, "The overall model was statistically"),
        ({"serum": 1.0}, {}, "For serum = 1, the effect was statistically"),
        ({"model": "y ~ a"}, {"ss_error": 2.0}, "The improvement of y ~ a on the model before it"),
        ({"outcome": "g1", "term": "a"}, {"q": 0.3}, "For outcome = g1, the effect of a was not"),
        (
            {"term": "a"},
            {"p_permutation": 0.06},
            "The effect of a was statistically significant by the F test but was not by",
        ),
    ],
)
def test_any_table_of_f_tests(keys, values, start):
    text = sentence("anova", keys, {**F_TEST, **values})
    assert text.startswith(start)
    assert "F(2, 17.43) = 4.57, p = .025" in text


def test_pairs():
    keys = {"serum": "low", "first": 0.5, "second": 1.0}
    assert sentence("contrast", keys, {**T_TEST, "cohens_d": -0.812}) == (
        "For serum = low, the difference between 0.5 and 1 was statistically significant, "
        "difference = -1.23, SE = 0.50, 95% CI [-2.26, -0.20], t(25) = -2.47, p = .021, "
        "d = -0.81 (method)."
    )


def test_named_contrasts_and_coefficients():
    assert sentence("contrast", {"contrast": "linear"}, T_TEST).startswith("The linear contrast")
    small = {**T_TEST, "estimate": 0.001234, "se": 0.0005}
    assert sentence("coef", {"term": "x"}, small).startswith(
        "The coefficient of x was statistically significant, b = 0.00123, SE = 0.00050, 95% CI"
    )


def test_means():
    assert sentence("means", {"a": "a1", "b": "b2"}, INTERVAL) == (
        "For a = a1 and b = b2, the estimated mean was -1.23, SE = 0.50, "
        "95% CI [-2.26, -0.20] (method)."
    )


def test_tables_without_sentences_say_so():
    with pytest.raises(SumsqError, match=r"F tests .* coefficients, means and contrasts"):
        sentence("other", {}, F_TEST)
    with pytest.raises(SumsqError, match="No row"):
        sentence("means", {"a": "a1"}, dict.fromkeys(INTERVAL))
