"""Finding a row by its labels."""

from collections.abc import Callable, Hashable, Sequence

from sumsq.errors import SumsqError, suggest
from sumsq.tables.content import Content
from sumsq.words import counted, label, listing, quoted

Spelling = Callable[[object], Hashable]


def find_row(content: Content, wanted: Sequence[object]) -> int:
    """The position of the one row labelled `wanted`.

    Fewer labels than keys stand for the last keys or else the first. Exact spellings come before
    loose ones, because '1.1' and '1.10' may be two levels.
    """
    if not wanted and len(content) == 1:
        return 0
    _check_count(content, wanted)
    keys = [content.values(name) for name in content.key_names]
    ends = [keys] if len(wanted) == len(keys) else [keys[-len(wanted) :], keys[: len(wanted)]]
    for spelling in (label, _loosely):
        for columns in ends:
            found = _matches(columns, wanted, spelling)
            if len(found) == 1:
                return found[0]
            if found:
                raise _ambiguous(keys, wanted, found)
    known = dict.fromkeys(", ".join(map(label, row)) for row in zip(*ends[0], strict=True))
    hint = suggest(", ".join(map(label, wanted)), known, "rows") or "The table is empty."
    raise SumsqError(f"{_written(wanted)} is not a row of this table. {hint}")


def _check_count(content: Content, wanted: Sequence[object]) -> None:
    names = content.key_names
    if not names:
        remedy = "row() with no label" if len(content) == 1 else "to_dicts()[position]"
        raise SumsqError(f"The rows of this table have no labels. Use {remedy}.")
    if not 0 < len(wanted) <= len(names):
        raise SumsqError(
            f"A row of this table is named by its {listing(map(quoted, names))}: "
            f"give {counted(len(names), 'label')}, not {len(wanted)}."
        )


def _matches(
    columns: Sequence[Sequence[object]], wanted: Sequence[object], spelling: Spelling
) -> Sequence[int]:
    found: Sequence[int] = range(len(columns[0]))
    for column, value in zip(columns, map(spelling, wanted), strict=True):
        found = [position for position in found if spelling(column[position]) == value]
    return found


def _loosely(value: object) -> Hashable:
    """A number by its value, and a term by its variables in any order."""
    text = label(value)
    try:
        return float(text)
    except ValueError:
        return tuple(sorted(part.strip() for part in text.split(":")))


def _ambiguous(
    keys: Sequence[Sequence[object]], wanted: Sequence[object], found: Sequence[int]
) -> SumsqError:
    calls = (f"row({_written([column[position] for column in keys])})" for position in found)
    return SumsqError(
        f"{_written(wanted)} matches {counted(len(found), 'row')}. "
        f"Choose from {listing(calls, last='or', total=len(found))}."
    )


def _written(labels: Sequence[object]) -> str:
    return ", ".join(map(quoted, labels))
