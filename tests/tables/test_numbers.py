import math

import pytest

from sumsq.tables import numbers


@pytest.mark.parametrize(
    ("p", "clause"),
    [
        (0.2633, "p = .263"),
        (0.001, "p = .001"),
        (0.00099, "p < .001"),
        (0.0, "p < .001"),
        (0.9996, "p > .999"),
        (1.0, "p > .999"),
        (0.05, "p = .050"),
        (0.0496, "p = .0496"),
        (0.049996, "p = .049996"),
        (0.0504, "p = .0504"),
        (0.05 - 1e-12, "p < .050"),
    ],
)
def test_p_is_never_rounded_across_the_verdict_or_to_certainty(p, clause):
    assert numbers.p_clause(p) == clause


@pytest.mark.parametrize(
    ("values", "texts"),
    [
        ([168.18182, 29.28642, None], ["168.18", "29.29", ""]),
        ([12345.678, 0.5], ["12345.678", "0.500"]),
        ([1.0, -1.0, 0.0], ["1", "-1", "0"]),
        ([2.5, -1e-16, math.inf, math.nan], ["2.5000", "0.0000", "inf", ""]),
        ([2.5, 3e-9], ["2.500000", "3.000e-09"]),
        ([1.23456e150, -2e149], ["1.235e+150", "-2.000e+149"]),
        ([1.23456e-150, 5e-324], ["1.235e-150", "0.000000"]),
        ([5e-324], ["4.941e-324"]),
        ([], []),
    ],
)
def test_a_column_shares_its_decimals(values, texts):
    assert list(map(numbers.Scale.of(values), values)) == texts


def test_standard_errors_decide_the_decimals_of_large_estimates():
    assert numbers.Scale.of([1000000.4], errors=[0.0218])(1000000.4) == "1000000.4000"


def test_a_coefficient_in_tiny_units_is_not_taken_for_zero():
    assert numbers.Scale.of([3.5, 2e-150], errors=[0.5, 1e-151])(2e-150) == "2.000e-150"


def test_single_numbers():
    assert [numbers.degrees(df) for df in (100.0, 17.426, math.inf)] == ["100", "17.43", "inf"]
    assert [numbers.proportion(r) for r in (-0.0312, -1e-9, 1.0)] == ["-.031", ".000", "1.000"]
    assert [numbers.percent(level) for level in (0.95, 0.999)] == ["95%", "99.9%"]
    assert numbers.significant(0.563741) == "0.56374"
