import numpy as np
import pytest

import sumsq as sq

MEAN, SLOPE = "fitted mean of y", "slope (the change in fitted y per unit of x)"


def mean(m, a="pqr", b="uv", x=0):
    return np.mean([m(i, j, x) for i in a for j in b])


def slope(m, a="pqr", b="uv"):
    return mean(m, a, b, 1) - mean(m, a, b, 0)


# Each sentence stands beside the same statement made with the model's predictions.
CASES = [
    ("a * b", "treatment", "Intercept", f"The {MEAN}, at a = p and b = u.", lambda m: m("p", "u")),
    (
        "a * b",
        "treatment",
        "a[r]",
        f"A difference in the {MEAN}: a = r minus a = p, at b = u.",
        lambda m: m("r", "u") - m("p", "u"),
    ),
    (
        "a * b",
        "treatment",
        "a[q]:b[v]",
        f"A difference of differences in the {MEAN}: (a = q minus a = p) at b = v, minus the same "
        "at b = u.",
        lambda m: m("q", "v") - m("p", "v") - m("q", "u") + m("p", "u"),
    ),
    (
        "a + x",
        "treatment",
        "a[q]",
        f"A difference in the {MEAN}: a = q minus a = p, with the other predictors held fixed.",
        lambda m: m("q", "u", 3) - m("p", "u", 3),
    ),
    ("a * x", "treatment", "x", f"The {SLOPE}, at a = p.", lambda m: slope(m, "p")),
    ("a * x", "sum", "x", f"The {SLOPE}, averaged equally over the levels of a.", slope),
    ("a / x", "sum", "a[r]:x", f"The {SLOPE} for a = r.", lambda m: slope(m, "r")),
    ("0 + a + b", "treatment", "a[q]", f"The {MEAN} for a = q, at b = u.", lambda m: m("q", "u")),
    ("0 + a:b", "sum", "a[r]:b[v]", f"The {MEAN} for a = r and b = v.", lambda m: m("r", "v")),
    (
        "a / b",
        "treatment",
        "a[q]:b[v]",
        f"A difference in the {MEAN}: b = v minus b = u, for a = q.",
        lambda m: m("q", "v") - m("q", "u"),
    ),
    (
        "a * b",
        "sum",
        "a[q]",
        f"A difference in the {MEAN}: a = q minus the average over the levels of a, averaged "
        "equally over the levels of b.",
        lambda m: mean(m, "q") - mean(m),
    ),
    (
        "a",
        "helmert",
        "a[r]",
        f"A difference in the {MEAN}: a = r minus the average of the levels before it, all over 3.",
        lambda m: (mean(m, "r") - mean(m, "pq")) / 3,
    ),
    (
        "a",
        "poly",
        "a[linear]",
        f"A trend in the {MEAN}: the orthonormal polynomial contrast of degree 1 across the levels "
        "of a, taken as equally spaced.",
        lambda m: (mean(m, "r") - mean(m, "p")) / 2**0.5,
    ),
]


@pytest.fixture
def listed(blocks):
    def entries(fit):
        found = blocks(fit.explain(), "coefficients")[0]["entries"]
        return {
            e["name"].split(" = ")[0]: (e["name"].partition(" = ")[2], e["text"]) for e in found
        }

    return entries


@pytest.mark.parametrize(("right", "coding", "name", "sentence", "statement"), CASES)
def test_each_sentence_is_true(unbalanced, listed, right, coding, name, sentence, statement):
    fit = sq.fit(f"y ~ {right}", unbalanced(), coding=coding, weights="w")

    def predicted(a, b, x=0):
        return fit.predict({"a": [a], "b": [b], "x": [x], "w": [1]})["estimate"][0]

    value, said = listed(fit)[name]
    assert said == sentence
    assert float(value) == pytest.approx(statement(predicted), abs=6e-5)


def test_a_curve_has_no_single_slope(unbalanced, listed):
    found = listed(sq.fit("y ~ x + log(x)", unbalanced()))
    assert "not a slope on its own" in found["x"][1]
    assert found["Intercept"][1] == f"The {MEAN}, with the columns of x and log(x) set to 0."


def test_coefficients_that_depend_on_the_aliasing_get_no_meaning(unbalanced, listed):
    found = listed(sq.fit("y ~ a + x", unbalanced(), coding="indicator"))
    assert found["a[p]"][1].startswith("No meaning alone")
    assert found["a[r]"] == ("", found["a[r]"][1])
    assert found["a[r]"][1].startswith("Aliased")
    assert found["x"][1].startswith(f"The {SLOPE}")
