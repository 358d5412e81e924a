"""A wide sheet, with one column for each condition, as a long one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from sumsq.data.frames import FileFrame, FrameSource, Origin, inert
from sumsq.data.names import find_columns, folded, matching
from sumsq.data.sources import Data, in_memory, origin_of
from sumsq.errors import OptionError
from sumsq.notes import Note, Option
from sumsq.words import counted, listing, quoted

_NAMES, _SEP = Option("names"), Option("sep")


def stack(
    data: Data,
    columns: Sequence[str],
    names: str | Sequence[str] = "name",
    values: str = "value",
    sep: str | None = None,
    *,
    row: str | None = None,
) -> pl.DataFrame:
    """The long form of a wide sheet: a row for each of `columns` in each row.

    Parameters
    ----------
    columns
        The columns of measurements, or patterns such as "pre*". Their order becomes the order of
        the levels. A name that a file has over several columns takes them all, as replicates.
    names
        The new column that says which one a value came from. With several names, each column's
        name is split at `sep`: `names=["phase", "hour"], sep="_"` reads `pre_1` as pre and 1.
    values
        The new column of measurements. The other columns are repeated.
    row
        A new column that numbers the sheet's rows: the subjects, in a sheet with no ids.

    Examples
    --------
    >>> stack({"id": [1, 2], "pre": [3, 4], "post": [5, 7]}, ["pre", "post"], "time", "y").rows()
    [(1, 'pre', 3.0), (1, 'post', 5.0), (2, 'pre', 4.0), (2, 'post', 7.0)]
    """
    names = list(names) if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    if not names or not all(
        isinstance(each, str) for each in (*names, values, sep or "", row or "")
    ):
        raise OptionError(
            _NAMES, " takes one or more names, ", Option("values"), " one, and ", _SEP, " text."
        )
    listed = isinstance(columns, Iterable) and not isinstance(columns, str)
    if not listed or not (columns := list(map(str, columns))):
        raise OptionError("The columns to stack must be a list of names.")
    source = in_memory(data, columns)
    frame, about = source.frame, source.about
    replicates = about.replicates if about else {}
    headings = _headings(columns, frame.columns, replicates)
    found = list(headings)
    kept = [name for name in frame.columns if name not in headings]
    added = [*names, values, *filter(None, [row])]
    taken = [folded(name) for name in (*kept, *added)]
    for name in added:
        if taken.count(folded(name)) > 1:
            raise OptionError(
                f"{quoted(name)} would name two columns. Choose another name for the new one."
            )
    position = pl.int_range(frame.height * len(found), eager=True)
    rows, column = position // len(found), position % len(found)
    parts = zip(*(_parts(*each, names, sep) for each in headings.items()), strict=True)
    long = {name: inert(frame.get_column(name)).gather(rows) for name in kept}
    long |= {row: rows + 1} if row else {}
    for name, part in zip(names, parts, strict=True):
        long[name] = pl.Series(part, dtype=pl.Enum(list(dict.fromkeys(part)))).gather(column)
    (batch,) = source.batches(found, [])
    measured = pl.concat([pl.Series(batch.numbers[name]).cast(pl.Float64) for name in found])
    long[values] = measured.gather(column * frame.height + rows)
    if about is None:
        return pl.DataFrame(long)
    about = replace(about, replicates={}, notes=dict(about.notes), keep=[*about.keep, values])
    if shared := [name for name in replicates if name in headings.values()]:
        counts = (f"{len(replicates[name])} under {quoted(name)}" for name in shared)
        fact = f"Columns under one name were taken as replicates: {listing(counts)}."
        about.notes["replicates"] = Note("reading", fact)
    other = {name: source.other[name].gather(rows) for name in source.other.keys() & set(kept)}
    locate = partial(_place, source.locate, found)
    # A spec cannot describe a second stacking.
    if origin := origin_of(data):
        stacking = {"stack": columns, "names": names, "values": values, "sep": sep, "row": row}
        origin = (
            None if "stack" in origin.options else Origin(origin.paths, origin.options | stacking)
        )
    return FileFrame.of(FrameSource(pl.DataFrame(long), other, locate=locate, about=about), origin)


def _headings(
    patterns: Sequence[str], columns: Sequence[str], replicates: Mapping[str, Sequence[str]]
) -> dict[str, str]:
    """The columns to stack, each with its label: its own name, or the one that it shares."""
    shared = {column: name for name, some in replicates.items() for column in some}
    known = [name for column in columns for name in (shared.get(column, column), column)]
    known = list(dict.fromkeys(known))
    typed = matching(patterns, known)
    found = find_columns(typed, known)
    if len(set(found)) < len(found):
        raise OptionError("The columns to stack list one column twice.")
    headings: dict[str, str] = {}
    for heading, name in zip(typed, found, strict=True):
        for column in replicates.get(name, [name]):
            headings.setdefault(column, name if name in replicates else heading)
    return headings


def _place(locate: Callable[[int], str], columns: Sequence[str], row: int) -> str:
    return f"{locate(row // len(columns))}, column {quoted(columns[row % len(columns)])}"


def _parts(column: str, heading: str, names: Sequence[str], sep: str | None) -> list[str]:
    if len(names) > 1 and not sep:
        raise OptionError(
            "With several ", _NAMES, ", give the ", _SEP, " that splits each name, such as '_'."
        )
    if len(names) == 1 and sep:
        raise OptionError(
            _SEP, " splits each column's name among several ", _NAMES, ". Give them, or remove it."
        )
    parts = heading.split(sep) if sep else [heading]
    # One name more takes a replicate's number.
    parts = column.split(sep) if len(parts) < len(names) else parts
    if len(parts) != len(names) or not all(map(str.strip, parts)):
        raise OptionError(
            f"Splitting {quoted(heading)} at {quoted(sep)} gives {counted(len(parts), 'part')}, ",
            *("but ", _NAMES, f" has {len(names)}. Rename the column, or change ", _SEP, "."),
        )
    return [part.strip() for part in parts]
