"""Matching a name that the user typed to a column."""

import re
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from sumsq.errors import DataError, suggest
from sumsq.words import listing, quoted

_NUMBER_WORDS = ("no", "nr", "num", "number", "code")


def folded(name: str) -> str:
    """`name` without the differences that matching overlooks: case, and the kind of spacing."""
    return " ".join(name.split()).casefold()


def words_of(name: str) -> list[str]:
    """The words of a name such as `SubjectNo` or `mouse_id`, but for those that mean a number."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()
    return [each for each in re.findall(r"[^\W\d_]+", parted) if each not in _NUMBER_WORDS]


def find_column(name: str, columns: Sequence[str]) -> str:
    """The column called `name`, or else the one that differs only in case or spacing."""
    copies = columns.count(name)
    if copies == 1:
        return name
    if copies > 1:
        raise DataError(f"{copies} columns are called {quoted(name)}. Rename all but one of them.")
    close = [column for column in columns if folded(column) == folded(name)]
    if len(close) == 1:
        return close[0]
    if close:
        raise DataError(
            f"{quoted(name)} could mean {listing(map(quoted, close), last='or')}. "
            "Spell it exactly, or rename all but one of them."
        )
    raise DataError(f"{quoted(name)} is not a column. {suggest(name, columns, 'columns')}")


def find_columns(names: Sequence[str], columns: Sequence[str]) -> list[str]:
    """`find_column` for each of many names."""
    copies = Counter(columns)
    return [name if copies[name] == 1 else find_column(name, columns) for name in names]


def count_found(wanted: Sequence[str], columns: Sequence[str]) -> int:
    """How many of the `wanted` names or patterns are among `columns`."""
    known, names = set(map(folded, columns)), set(map(folded, wanted))
    patterns = [name for name in names - known if "*" in name or "?" in name]
    return len(names & known) + sum(any(fnmatchcase(n, p) for n in known if n) for p in patterns)


def matching(patterns: Sequence[str], columns: Sequence[str]) -> list[str]:
    """Names, with each pattern such as `gene*` replaced by its matches, in the columns' order."""
    exact, found = set(map(folded, columns)), []
    for pattern in patterns:
        if folded(pattern) in exact or not set("*?[") & set(pattern):
            found.append(pattern)
            continue
        matches = [name for name in columns if fnmatchcase(folded(name), folded(pattern))]
        if not matches:
            hint = suggest(pattern, columns, "columns")
            raise DataError(f"{quoted(pattern)} matches no column. {hint}")
        found += [name for name in matches if name not in found]
    return found
