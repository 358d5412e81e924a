"""The numbers inside labels such as `Week 12`, `0.25 mg` and `Day -7`."""

import re
from collections.abc import Sequence

_DIGITS = re.compile(r"[0-9]+")
# A dash is a minus sign only at the start of a word. Two marks, as in 1.2.3, make no decimal.
_MINUS = re.compile(r"[-−](?<![^\s(=].)")
_DECIMAL = re.compile(r"(?:(?<![0-9])(?<![0-9][.,])[0-9]+[.,]|(?<!\S)\.)[0-9]+(?![.,]?[0-9])")
_ITEM = re.compile(r"[^\W0-9][1-9][0-9]*\.[0-9]")
_AMOUNT = re.compile(f"({_MINUS.pattern})?({_DECIMAL.pattern}|[0-9]+)")
_COMMAS, _THOUSANDS = re.compile(r"[0-9]+,[0-9]+"), re.compile(r"[1-9][0-9]{0,2},[0-9]{3}")
_PLACES = 24
_COMPLEMENT = str.maketrans("0123456789", "9876543210")


def natural_keys(labels: Sequence[str]) -> list[str]:
    """Keys that sort by the numbers' values, and otherwise by the text, ignoring case.

    A point parts two whole numbers in items such as Q1.2, and where 1.1 and 1.10 both occur.
    """
    text = _plain(labels)
    signed, decimals = (each.findall("\n".join(text)) for each in (_MINUS, _DECIMAL))
    distinct = len({each.rstrip("0") for each in decimals}) == len(set(decimals))
    if signed or (distinct and len(_ITEM.findall("\n".join(text))) < len(decimals)):
        return [_AMOUNT.sub(_sortable, each) for each in text]
    return [_DIGITS.sub(lambda digits: digits[0].zfill(_PLACES), each) for each in text]


def amounts(labels: Sequence[str]) -> list[float] | None:
    """The one number in each label, if the words around it are the same but for a plural."""
    parts = [_AMOUNT.split(each) for each in _plain(labels)]
    if any(len(each) != 4 for each in parts):
        return None
    if len({(a.strip(), b.strip().removesuffix("s")) for a, _, _, b in parts}) > 1:
        return None
    return [float(digits.replace(",", ".")) * (-1 if sign else 1) for _, sign, digits, _ in parts]


def _plain(labels: Sequence[str]) -> list[str]:
    """In one case, and without commas if they could all set off thousands."""
    text = [each.casefold() for each in labels]
    commas = _COMMAS.findall(" ".join(text))
    if commas and all(map(_THOUSANDS.fullmatch, commas)):
        return [_COMMAS.sub(lambda found: found[0].replace(",", ""), each) for each in text]
    return text


def _sortable(number: re.Match[str]) -> str:
    whole, _, fraction = number[2].replace(",", ".").partition(".")
    digits = whole.zfill(_PLACES) + fraction.ljust(_PLACES, "0")
    return "-" + digits.translate(_COMPLEMENT) if number[1] else digits
