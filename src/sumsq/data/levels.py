"""A factor's levels: their order, their values, and finding one that the user names."""

import datetime
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from sumsq.arrays import Floats, Ints
from sumsq.data.dates import parse_dates, seconds_of
from sumsq.data.labels import locate
from sumsq.data.numbered import amounts, natural_keys
from sumsq.errors import OptionError
from sumsq.words import label, listing, quoted

Level = Any

NUMBER = re.compile(r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")


@dataclass(frozen=True, eq=False)
class Factor:
    """The levels in use. `labels` are in the summary's order and `levels` in the user's.

    Putting them in order is left until it is needed: subjects and blocks rarely need it.
    """

    name: str
    column: str
    labels: pl.Series
    declared: bool = False
    from_file: bool = False
    given_order: Ints | None = None
    renamed: Mapping[Level, str] | None = None

    def __len__(self) -> int:
        return len(self.labels)

    @cached_property
    def typed(self) -> list[Level]:
        """`labels` as a list."""
        return self.labels.to_list()

    @cached_property
    def _values(self) -> list[Level]:
        return [self.renamed[each] for each in self.typed] if self.renamed else self._originals

    @cached_property
    def _originals(self) -> list[Level]:
        values = self.typed
        if self.from_file and self.labels.dtype == pl.String:
            return _numbers_if_exact(values)
        if self.labels.dtype == pl.Decimal:
            return _numbers_if_exact(
                [re.sub(r"\.0*$|(\.\d*?)0+$", r"\1", f"{v:f}") for v in values]
            )
        if self.labels.dtype == pl.Datetime and all(v.time() == datetime.time() for v in values):
            return [value.date() for value in values]
        return values

    @cached_property
    def order(self) -> Ints:
        """For each level, its position in `labels`."""
        if self.given_order is not None:
            return self.given_order
        if self.declared or self.labels.dtype != pl.String:
            return np.arange(len(self))
        text = self.typed
        keys: Sequence[Any] = (
            _parsed(text) or seconds_of(text) or parse_dates(text, self.name) or natural_keys(text)
        )
        return np.array(sorted(range(len(text)), key=keys.__getitem__))

    @cached_property
    def rank(self) -> Ints:
        """For each of `labels`, its position in `levels`."""
        return self.order.argsort()

    @cached_property
    def levels(self) -> list[Level]:
        return self.values_at(self.order)

    def values_at(self, codes: Ints) -> list[Level]:
        """The levels at these positions in `labels`."""
        values = self._values
        return [values[code] for code in codes.tolist()]

    def position(self, given: object) -> int:
        """Where `given` is in `levels`; an unknown level is an error that lists the real ones."""
        found = find_levels([given], self.levels)[0]
        if found < 0:
            raise OptionError(
                f"{quoted(given)} is not a level of {quoted(self.name)}. "
                f"Its levels are {listing(map(quoted, self.levels), most=20)}."
            )
        return found

    def codes_of(self, labels: pl.Series) -> Ints:
        """Where other data's labels are in `labels`, or -1. Text must match exactly."""
        if (
            labels.dtype == self.labels.dtype
            and (found := locate(labels, self.labels)).min(initial=0) >= 0
        ):
            return found
        given = labels.to_list()
        old, new = (
            find_levels(given, each, any_case=False) for each in (self._originals, self._values)
        )
        # Where a value is both a code and another code's name, all are read in one way.
        if any(0 <= a != b >= 0 for a, b in zip(old, new, strict=True)):
            return np.array(min(old, new, key=lambda found: found.count(-1)), np.intp)
        return np.array(list(map(max, old, new)), np.intp)

    def ordered_as(self, given: Iterable[object]) -> "Factor":
        """The factor with the order that the user declared. Unused levels are passed over.

        A mapping also renames the levels.
        """
        if isinstance(given, str) or not isinstance(given, Iterable):
            raise OptionError(f"The levels of {quoted(self.name)} must be a list.")
        names, given = (
            list(map(label, given.values())) if isinstance(given, Mapping) else None,
            list(given),
        )
        exact = set(map(label, self._values))
        found = find_levels(given, self._values)
        claimed = {at for at, level in zip(found, given, strict=True) if label(level) in exact}
        order: dict[int, int] = {}
        for entry, (at, level) in enumerate(zip(found, given, strict=True)):
            if at < 0 or (at in claimed and label(level) not in exact):
                continue
            if order.setdefault(at, entry) != entry:
                raise OptionError(
                    f"The levels given for {quoted(self.name)} list {quoted(level)} twice."
                )
        if absent := sorted(set(range(len(self))) - set(order)):
            raise OptionError(
                f"The levels given for {quoted(self.name)} leave out "
                f"{listing(quoted(self._values[at]) for at in absent)}, found in the data. "
                "List every level, or filter those rows out first."
            )
        renamed = names and {self.typed[at]: names[entry] for at, entry in order.items()}
        return replace(
            self, declared=True, given_order=np.array(list(order)), renamed=renamed or None
        )

    def with_only(self, labels: pl.Series) -> "Factor":
        """The factor with some of its labels, in the same order."""
        if len(labels) == len(self):
            return self
        order = (
            None if self.given_order is None else self.rank[locate(labels, self.labels)].argsort()
        )
        return replace(self, labels=labels, given_order=order)

    @property
    def scores(self) -> Floats | None:
        """Where the levels lie on a scale: their numbers or dates, or else their declared order.

        Declared labels such as `Week 2` lie at their numbers, if those run one way. Otherwise named
        numbers keep their spacing, unless it is even: those may be codes in any order.
        """
        text = list(map(label, self.levels))
        numbers = _parsed(text) or seconds_of(text)
        if numbers and len(set(numbers)) == len(numbers):
            return np.array(numbers)
        own = np.array((self.declared and amounts(text)) or [])
        steps = np.diff(own)
        # T1, T2 and T3 only count, and may name doses.
        counting = self.renamed and (steps == 1).all()
        if len(steps) and not counting and ((steps > 0).all() or (steps < 0).all()):
            return np.asarray(own * np.sign(steps[0]))
        if self.renamed and (numbers := _parsed([label(self._originals[at]) for at in self.order])):
            steps = np.diff(np.sort(numbers))
            if steps.all() and not np.allclose(steps, steps[:1], atol=0):
                return np.array(numbers)
        dated = isinstance(self.levels[0], datetime.date | datetime.timedelta)
        if dates := (
            self.levels if dated else None if self.declared else parse_dates(text, self.name)
        ):
            return np.array([(date - dates[0]).total_seconds() for date in dates])
        return np.arange(len(self), dtype=float) if self.declared else None


def cell_name(factors: Iterable[Factor], codes: Iterable[int]) -> str:
    """'a = a1, b = b2' for positions in each factor's `labels`."""
    pairs = zip(factors, codes, strict=True)
    return ", ".join(f"{f.name} = {label(f.values_at(np.array([at]))[0])}" for f, at in pairs)


def find_levels(
    given: Iterable[object], levels: Sequence[Level], *, any_case: bool = True
) -> list[int]:
    """Positions in `levels`, or -1. 1, 1.0 and '1' agree, where that points to one level."""

    def loosely(text: str) -> object:
        text = text.strip().removesuffix(" 00:00:00")
        if NUMBER.fullmatch(text):
            return float(text)
        return text.casefold() if any_case or text.casefold() in ("true", "false") else text

    exact = {label(level): at for at, level in enumerate(levels)}
    wanted = list(map(label, given))
    loose: dict[object, int] = {}
    if not exact.keys() >= set(wanted):
        for text, at in exact.items():
            key = loosely(text)
            loose[key] = -1 if key in loose else at
    return [exact[text] if text in exact else loose.get(loosely(text), -1) for text in wanted]


def _parsed(text: Sequence[str]) -> list[float] | None:
    return list(map(float, text)) if all(map(NUMBER.fullmatch, text)) else None


def _numbers_if_exact(text: list[str]) -> list[Level]:
    """A file's labels as numbers, unless that would change how one reads, as for 007 or 1.10."""
    numbers = _parsed(text)
    if not numbers or len(set(numbers)) < len(text):
        return text
    if any(
        each not in (label(number), repr(number))
        for each, number in zip(text, numbers, strict=True)
    ):
        return text
    return list(map(int, numbers)) if all(map(float.is_integer, numbers)) else list(numbers)
