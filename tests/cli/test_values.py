import pytest

from sumsq.cli.values import assignments, items
from sumsq.data.names import matching


def test_lists_take_commas_repeats_and_quotes():
    typed = ["a, b", '"c, d"', '5",6"']
    assert items("by", typed) == ["a", "b", "c, d", '5"', '6"']


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (["x=1,2", "g=a"], {"x": ["1", "2"], "g": ["a"]}),
        (["x=1,g=a,b"], {"x": ["1"], "g": ["a", "b"]}),
        (["age=<65,>=65"], {"age": ["<65", ">=65"]}),
        (['city="Paris, TX","n=5"'], {"city": ["Paris, TX", "n=5"]}),
    ],
)
def test_assignments(typed, expected):
    assert assignments("at", typed) == expected


def test_a_column_wins_over_a_pattern():
    columns = ["t2", "T1", "mass [g]", "mass g"]
    assert matching(["mass [g]", "t?"], columns) == ["mass [g]", "t2", "T1"]
