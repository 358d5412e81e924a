"""Labels that are dates, so that their levels can go in time order."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from functools import cache
from itertools import pairwise

from sumsq.errors import DataError
from sumsq.words import quoted

_MONTH_NAMES = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_MONTHS = {name[:end]: i for i, name in enumerate(_MONTH_NAMES, 1) for end in (3, 9)} | {"sept": 9}
_STARTS = frozenset(_MONTHS).union(("mon", "tue", "wed", "thu", "fri", "sat", "sun"))

# `a` and `b` are the day and the month in an order that the other labels must settle.
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_DAY, _NAME = r"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<name>[a-z]{3,9})\.?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]m)? ?(?P<zone>z|utc|[-+]\d\d(?::?\d\d)?)?)?"
)
_FORMS = (
    r"(?P<year>\d{4})(?P<mark>[-/.])(?P<month>\d\d?)(?P=mark)(?P<day>\d\d?)" + _TIME,
    r"(?P<a>\d\d?)(?P<mark>[-/]|\. ?)(?P<b>\d\d?)(?P=mark)(?P<year>\d{4})" + _TIME,
    r"(?P<a>\d\d?)/(?P<b>\d\d?)/(?P<year>\d\d)" + _TIME,
    r"(?P<a>\d\d)(?P<mark>[-.])(?P<b>\d\d)(?P=mark)(?P<year>\d\d)" + _TIME,
    rf"{_WEEKDAY}{_DAY}[-/ ]?{_NAME},?[-/ ]?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[- ]{_DAY}(?:,? |,|-){_YEAR}{_TIME}",
    rf"{_NAME},?[-/ ]'?{_YEAR}",
    rf"(?P<year>\d{{4}})[-/ ]{_NAME}(?:[-/ ]{_DAY})?",
    r"(?P<year>(?:19|20)\d\d)[-/](?P<month>\d\d)",
    r"(?P<month>\d\d?)[-/](?P<year>(?:19|20)\d\d)",
    rf"{_DAY}[- ]{_NAME}",
    rf"{_NAME} {_DAY}",
)
# A leap year stands in for a year left out, so that 29 February exists.
_ANY_YEAR = "2000"

Parts = dict[str, str]


def parse_dates(labels: Sequence[str], name: str) -> list[date | datetime] | None:
    """The date of each label, or None unless all are dates. `name` is their column.

    They are all datetimes if any has a time. Where day-first and month-first both fit and put
    the labels in different orders, neither is guessed.
    """
    if not labels or not (labels[0][:1].isdigit() or labels[0][:3].lower() in _STARTS):
        return None
    found = []
    for label in labels:
        if (parts := _parts(label)) is None:
            return None
        found.append(parts)
    # `Mar 24` is a day where `Mar 1` is beside it.
    if not all("year" in parts for parts in found):
        found = [_without_year(parts) for parts in found]
    day_first, month_first = _dates(found, "a", "b"), _dates(found, "b", "a")
    # Nobody writes the month first with points.
    if day_first and month_first and not any("." in p.get("mark", "") for p in found):
        _check_same_order(labels, day_first, month_first, name)
    moments = day_first or month_first
    if moments is None:
        return None
    timed = any("hour" in parts for parts in found)
    return [moment if timed else moment.date() for moment in moments]


@cache
def _forms() -> list[re.Pattern[str]]:
    return [re.compile(form, re.ASCII) for form in _FORMS]


def _parts(label: str) -> Parts | None:
    if len(label) < 5 or label.isdigit():
        return None
    for form in _forms():
        if found := form.fullmatch(label.lower()):
            return {key: part for key, part in found.groupdict().items() if part}
    return None


def _without_year(parts: Parts) -> Parts:
    if "year" in parts and "day" not in parts:
        return parts | {"day": parts["year"], "year": _ANY_YEAR}
    # A full date cannot be ordered among dates that have no year.
    return {} if "year" in parts else parts | {"year": _ANY_YEAR}


def _dates(found: Sequence[Parts], day: str, month: str) -> list[datetime] | None:
    try:
        return [_moment(parts, day, month) for parts in found]
    except (KeyError, ValueError, OverflowError):
        return None


def _moment(parts: Parts, day: str, month: str) -> datetime:
    year = int(parts["year"])
    if len(parts["year"]) == 2:
        year += 2000 if year < 69 else 1900
    hour = int(parts.get("hour", 0))
    if "half" in parts:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    moment = datetime(
        year,
        _MONTHS[parts["name"]] if "name" in parts else int(parts.get("month") or parts[month]),
        int(parts.get("day") or parts.get(day, "1")),
        hour,
        int(parts.get("minute", 0)),
    ) + timedelta(seconds=float(parts.get("second", 0)))
    if parts.get("zone", "z")[0] not in "+-":
        return moment
    zoned = datetime.fromisoformat(moment.isoformat() + parts["zone"])
    return zoned.astimezone(UTC).replace(tzinfo=None)


def _check_same_order(
    labels: Sequence[str], day_first: Sequence[datetime], month_first: Sequence[datetime], name: str
) -> None:
    order = sorted(range(len(labels)), key=day_first.__getitem__)
    for earlier, later in pairwise(order):
        if month_first[earlier] > month_first[later]:
            raise DataError(
                f"{quoted(name)} holds dates that could be day-first or month-first, so it is not "
                f"clear which of {quoted(labels[earlier])} and {quoted(labels[later])} comes "
                "first. Write them as year-month-day (2024-03-01), or give their order in levels=."
            )
