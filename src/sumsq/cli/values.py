"""The text of options, as the lists and dicts that the library takes."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from sumsq.data.names import folded
from sumsq.errors import OptionError
from sumsq.seam.spec import Setting
from sumsq.words import quoted

# Commas part the items, except inside double quotes, where two quotes stand for one.
_QUOTED = r'(?:"[^"]*")+'
_ITEM = re.compile(rf"(?:(?<![^,=\s]){_QUOTED}|[^,])+")
# A later item starts a new name, unless it is a level such as >=65.
_NAMED = re.compile(r'\w[^=<>"]*=')
# Text between commas, and the name that may open it. Quotes and parentheses keep theirs.
_WHOLE = r'"[^"]*"|\([^()]*\)'
_PIECE = re.compile(rf"(?:{_WHOLE}|[^,])+")
_NAME = re.compile(rf"((?:{_WHOLE}|[^=])++)=")

Weights = dict[str, float] | list[float]


def given(**options: object) -> dict[str, Any]:
    """The options that were typed, so that the rest take the library's defaults."""
    return {name: value for name, value in options.items() if value is not None}


def parsed(setting: Setting, typed: Any) -> object:
    """What was typed for an option of a `Spec`, as its value."""
    if setting.shape in ("list", "columns"):
        return items(setting.name, typed)
    if setting.shape == "levels":
        lists = _typed_lists(setting.name, typed)
        return {name: _with_names(each) for name, each in lists.items()}
    if setting.shape == "mapping":
        return dict(pair for text in typed for pair in _texts(setting.name, text))
    return typed


def _texts(option: str, text: str) -> Iterator[tuple[str, str]]:
    """`a=Dose, in mg,b=Sex` as names and texts. A comma parts them only before another NAME=."""
    pairs: list[list[str]] = []
    for piece in _PIECE.findall(text) or [""]:
        if found := _NAME.match(piece):
            pairs.append([found[1], piece[found.end() :]])
        elif pairs:
            pairs[-1][1] += f",{piece}"
        else:
            raise OptionError(f"--{option} takes NAME=TEXT, not {quoted(text)}.")
    return ((_unquoted(name), _unquoted(value)) for name, value in pairs)


def items(option: str, texts: Iterable[str] | None) -> list[str] | None:
    """The items of an option that takes repeats and commas, or None if it was left out."""
    if texts is None:
        return None
    return [_unquoted(item) for text in texts for item in _split(option, text)]


def assignments(option: str, texts: Iterable[str] | None) -> dict[str, list[str]] | None:
    """`x=1,2` and `x=1,g=a` as lists by name."""
    if texts is None:
        return None
    return {name: list(map(_unquoted, each)) for name, each in _typed_lists(option, texts).items()}


def _typed_lists(option: str, texts: Iterable[str]) -> dict[str, list[str]]:
    """The same, with the items still in their quotes."""
    lists: dict[str, list[str]] = {}
    for text in texts:
        name = ""
        for item in _split(option, text):
            if not name or _NAMED.match(item):
                name, item = _parted(item, "=")
            if not name or not item:
                raise OptionError(
                    f"--{option} takes NAME=VALUE or NAME=VALUE,VALUE, not {quoted(text)}."
                )
            lists.setdefault(_unquoted(name), []).append(item)
    return lists


def points(texts: Iterable[str] | None, factors: Iterable[str] = ()) -> dict[str, object] | None:
    """What `--at` gives each name. Levels of `factors` stay text, as 007 and 7 may differ."""
    if (lists := assignments("at", texts)) is None:
        return None
    labelled = set(map(folded, factors))
    chosen: dict[str, object] = {}
    for name, typed in lists.items():
        values = [text if folded(name) in labelled else _number(text) for text in typed]
        chosen[name] = values[0] if len(values) == 1 else values
    return chosen


def numbers(option: str, text: str) -> tuple[float | str, ...]:
    """`0.8,1.25` as numbers. What is not one stays text, for the library to refuse."""
    return tuple(map(_number, _split(option, text)))


def contrasts(texts: Iterable[str]) -> dict[str, Weights]:
    """`name: a=1,b=-1` and `name: 1,-1,0` as weights by name."""
    named: dict[str, Weights] = {}
    for text in texts:
        name, _, rest = map(str.strip, text.partition(":"))
        if name in named:
            raise OptionError(f"Two contrasts are called {quoted(name)}. Rename one.")
        try:
            named[name] = _weights(rest)
        except (ValueError, ArithmeticError):
            raise OptionError(
                "--contrast takes a name and a weight for each level, as in "
                f"'drug: placebo=-1,low=1/2,high=1/2' or 'drug: -2,1,1', not {quoted(text)}."
            ) from None
    return named


def _with_names(levels: list[str]) -> list[str] | dict[str, str]:
    """The levels, or a name for each code when they are all written as `0 as control`.

    A level needs no name of its own if others are merged into it, as in `Male,male as Male`.
    """
    parts = [_parted(_unquoted(each) if _is_quoted(each) else each, " as ") for each in levels]
    names, plain = {name for _, name in parts} - {""}, {code for code, name in parts if not name}
    if not plain or (names and names <= plain):
        return {_unquoted(code): _unquoted(name or code) for code, name in parts}
    return list(map(_unquoted, levels))


def _parted(item: str, mark: str) -> tuple[str, str]:
    """What is before and after the first `mark` that is not inside opening quotes."""
    found = re.fullmatch(rf"({_QUOTED}\s*?|.*?){mark}(.*)", item, re.DOTALL)
    return (found[1].strip(), found[2].strip()) if found else (item, "")


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:
        return text


def _weights(text: str) -> Weights:
    from fractions import Fraction

    parts = [item.rpartition("=") for item in _split("contrast", text)]
    levels = [_unquoted(level) for level, _, _ in parts]
    weights = [float(Fraction(weight)) for _, _, weight in parts]
    if not any(levels):
        return weights
    if not all(levels) or len(set(levels)) < len(levels):
        raise ValueError(text)
    return dict(zip(levels, weights, strict=True))


def _split(option: str, text: str) -> list[str]:
    if found := [item for item in map(str.strip, _ITEM.findall(text)) if item]:
        return found
    raise OptionError(f"--{option} is empty. Give it a value, or remove it.")


def _is_quoted(item: str) -> bool:
    return bool(re.fullmatch(_QUOTED, item))


def _unquoted(item: str) -> str:
    item = item.strip()
    return item[1:-1].replace('""', '"') if _is_quoted(item) else item
