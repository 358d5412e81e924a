"""A sheet with a row for each outcome and a column for each sample, beside a table of samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.frames import FrameSource
from sumsq.data.loaded import load_beside
from sumsq.data.names import folded
from sumsq.data.numbers import is_number
from sumsq.data.sources import Data, as_file, in_memory
from sumsq.errors import DataError
from sumsq.notes import Note, Option
from sumsq.words import counted, label, listing, quoted

_UNNAMED = "column_1"


@dataclass(frozen=True, eq=False)
class Sheet:
    """A row of `values` for each of the `names`, in the order of the table of samples.

    `key` is the column of that table which names the samples, unless an index does.
    """

    names: list[str]
    values: Floats
    key: str | None
    notes: list[Note]


def by_sample(data: Data, outcomes: Any) -> Sheet | None:
    """`outcomes` as such a sheet, or None if it is a frame whose columns are not the samples."""
    samples, from_file = in_memory(data, ()), as_file(outcomes) is not None
    candidates = _identifiers(data, samples)
    # These show which row is the header. Numbers would also match a row of measurements.
    named = [each for ids in candidates.values() for each in ids if not is_number(each)]
    sheet = in_memory(outcomes, [*named, _UNNAMED]) if from_file else None
    columns = list(sheet.names) if sheet else list(map(str, outcomes.columns))
    headers = {folded(name): name for name in columns} | {name: name for name in columns}

    def header(sample: str) -> str | None:
        return headers.get(sample, headers.get(folded(sample)))

    found = {key: sum(header(each) is not None for each in ids) for key, ids in candidates.items()}
    key = max(found, key=found.__getitem__, default=None)
    height = samples.frame.height
    if not found or 2 * found[key] <= height:
        if not from_file:
            return None
        raise DataError(
            "The file in ",
            Option("outcomes"),
            " needs a row for each outcome and a column for each sample, but no column of the data "
            f"has a different one of its headers ({listing(map(quoted, columns))}) in each row.",
        )
    ids = candidates[key]
    # A frame made from an array has numbers for headers, which match row numbers by chance.
    if not from_file and len(outcomes) == height and all(name.isdigit() for name in columns):
        return None
    if absent := [each for each in ids if header(each) is None]:
        raise DataError(
            f"The outcomes have no column for {counted(len(absent), 'sample')} of the data: "
            f"{listing(map(quoted, absent))}. Correct the names, or remove those rows."
        )
    sheet, used = sheet or in_memory(outcomes, []), [str(header(each)) for each in ids]
    taken = set(used)
    others = [name for name in sheet.names if name not in taken]
    names, source = _names(outcomes, sheet, others)
    values = load_beside(sheet, (), (), used)[1].T
    where = quoted(key) if key is not None else "the index"
    fact = f"Each row of the sheet is an outcome{source}. Its columns are the samples in {where}."
    notes = [Note("reading", fact), *sheet.notes]
    numeric = (name for name in others if sheet.is_numeric(name))
    if unused := [name for name in numeric if name != sheet.names[0] or _indexed(outcomes)]:
        fact = f"Not among the samples, and so left out: {listing(map(quoted, unused))}."
        notes.append(Note("reading", fact, severity="caution"))
    return Sheet(names, np.ascontiguousarray(values), key, notes)


def numbered(count: int) -> list[str]:
    """What outcomes with no names are called: y1, y2 and so on."""
    return ("y" + pl.Series(np.arange(1, count + 1)).cast(pl.String)).to_list()


def _indexed(frame: Any) -> bool:
    """Whether it is a pandas frame whose index is more than the rows' numbers."""
    if not hasattr(frame, "iloc"):
        return False
    return frame.index.name is not None or frame.index.dtype.kind not in "iu"


def _identifiers(data: Data, samples: FrameSource) -> dict[str | None, list[str]]:
    """The columns, and any index, that have a different label in every row."""
    columns: dict[str | None, Sequence[object]] = {
        each.name: each.to_list() for each in samples.frame if not each.has_nulls()
    }
    if _indexed(data):
        columns[None] = list(data.index)
    labels = {key: [label(each).strip() for each in values] for key, values in columns.items()}
    return {key: ids for key, ids in labels.items() if len(set(map(folded, ids))) == len(ids)}


def _names(outcomes: Any, sheet: FrameSource, others: Sequence[str]) -> tuple[list[str], str]:
    """What the outcomes are called: by an index, by the first other column, or by number."""
    if _indexed(outcomes):
        return list(map(label, outcomes.index)), ", named by the index"
    text = [name for name in others if not sheet.is_numeric(name)]
    first = [name for name in others if name == sheet.names[0]]
    if first == [_UNNAMED] and text and sheet.frame.get_column(_UNNAMED).is_sorted():
        first = []  # They are row numbers.
    values: list[object] = [None] * sheet.frame.height
    if column := (first or text)[:1]:
        values = sheet.frame.get_column(column[0]).to_list()
    names = [
        own if each is None else label(each)
        for own, each in zip(numbered(len(values)), values, strict=True)
    ]
    return names, f", named by {quoted(column[0])}" if column else ""
