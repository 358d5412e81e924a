from datetime import date, datetime

import pytest

from sumsq.data.dates import parse_dates
from sumsq.errors import DataError


@pytest.mark.parametrize(
    "label",
    [
        *("2024-03-01", "2024/3/1", "01.03.2024", "01.03.24", "1 Mar 2024", "01-MAR-24"),
        *("1st March 2024", "Mar 1, 2024", "Friday, March 1, 2024", "01MAR2024", "Mar-24"),
        *("March 2024", "2024-03", "03/2024"),
    ],
)
def test_spellings_of_one_day(label):
    assert parse_dates([label], "day") == [date(2024, 3, 1)]


def test_times():
    labels = ["2024-03-01", "3/13/2024 12:05 AM", "2024-03-01T10:00:30.5+02:00"]
    assert parse_dates(labels, "day") == [
        datetime(2024, 3, 1),
        datetime(2024, 3, 13, 0, 5),
        datetime(2024, 3, 1, 8, 0, 30, 500_000),
    ]


def test_one_label_settles_the_order_of_day_and_month():
    assert parse_dates(["3/1/2024", "13/1/2024"], "d") == [date(2024, 1, 3), date(2024, 1, 13)]
    assert parse_dates(["3/1/2024", "1/13/2024"], "d") == [date(2024, 3, 1), date(2024, 1, 13)]


def test_days_without_a_year():
    assert parse_dates(["Mar 24", "Apr 1"], "d") == [date(2000, 3, 24), date(2000, 4, 1)]


def test_an_ambiguous_order_is_refused():
    with pytest.raises(DataError, match=r"'2/1/2024' and '1/2/2024'.*levels="):
        parse_dates(["1/2/2024", "2/1/2024"], "day")
    first, second = parse_dates(["1/2/2024", "1/3/2024"], "day")
    assert first < second


@pytest.mark.parametrize(
    "labels",
    [[], [""], ["1.1"], ["1-2"], ["10/20"], ["1.2.3"], ["2024"], ["May"], ["31/2/2024"], ["10 mg"]],
)
def test_other_labels(labels):
    assert parse_dates(labels, "g") is None
    assert not labels or parse_dates(["2024-03-01", *labels], "g") is None
