"""The errors a user can fix. Each gives the place, the finding and the remedy."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import TypeVar

from sumsq.notes import Front, Option, Part, in_python, worded
from sumsq.words import listing, printable, quoted

T = TypeVar("T")


class SumsqError(ValueError):
    """Something in the call or the data that the user can fix.

    The message is kept in `parts`, so that each front can word what there is to type.
    """

    def __init__(self, *parts: Part) -> None:
        self.parts = parts
        super().__init__(self.worded())

    def worded(self, front: Front = in_python) -> str:
        """The message in the terms of `front`."""
        return "\n".join(printable(line) for line in worded(self.parts, front).split("\n"))


class FormulaError(SumsqError):
    """A formula or a hypothesis that cannot be read."""


class DataError(SumsqError):
    """A file, column or value that cannot be used."""


class ModelError(SumsqError):
    """A question that this model cannot answer on these data."""


class OptionError(SumsqError):
    """An option that is unknown, out of range or does not apply."""


class LimitError(SumsqError):
    """Input past one of the limits in `sumsq.limits`."""


def suggest(given: object, known: Iterable[object], noun: str) -> str:
    """A sentence offering the closest of `known`, or else listing them as `noun` (a plural)."""
    import difflib

    names = [str(name) for name in known]
    folded = {name.casefold(): name for name in names[:5000]}
    if close := difflib.get_close_matches(str(given).casefold()[:200], folded, n=1):
        return f"Did you mean {quoted(folded[close[0]])}?"
    return f"The {noun} are {listing(map(quoted, names), most=12)}." if names else ""


def choice(option: str, given: object, allowed: Iterable[T]) -> T:
    """The one of `allowed` that `given` spells, in any letter case."""
    allowed = tuple(allowed)
    for value in allowed:
        if str(value).casefold() == str(given).casefold():
            return value
    choices = listing(map(repr, allowed), most=20, last="or")
    raise must_be(option, choices, given)


def probability(option: str, given: object) -> float:
    """`given`, which must lie strictly between 0 and 1."""
    if not isinstance(given, Real) or not 0 < float(given) < 1:
        raise must_be(option, "a number between 0 and 1", given)
    return float(given)


def whole_number(option: str, given: object, least: int) -> int:
    """`given`, which must be a whole number no smaller than `least`."""
    if isinstance(given, bool) or not isinstance(given, Integral) or int(given) < least:
        raise must_be(option, f"a whole number of at least {least}", given)
    return int(given)


def mapping(option: str, given: Mapping[str, T] | None, example: object) -> Mapping[str, T]:
    """`given`, which must be a dict like the `example`, or None for an empty one."""
    if not isinstance(given, Mapping | None):
        raise OptionError(Option(option), f" takes a dict such as {example}, not {given!r}.")
    return given or {}


def as_list(given: object) -> list[object]:
    """One value or several. Text is one."""
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def refuse(reason: str, **options: object) -> None:
    """Refuse any of these options that was given. `reason` follows its name in the message."""
    for name, value in options.items():
        if value is not None and value is not False:
            raise OptionError(Option(name), f" {reason}")


def must_be(option: str, wanted: str, given: object) -> OptionError:
    """The error for an option whose value is not of the `wanted` sort."""
    return OptionError(Option(option, bare=True), f" must be {wanted}, not {given!r}.")
