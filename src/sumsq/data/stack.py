"""A wide sheet, with one column for each condition, as a long one."""

from collections.abc import Iterable, Sequence

import polars as pl

from sumsq.data.files import load as load_file
from sumsq.data.frames import FrameSource, LazySource, as_numbers
from sumsq.data.names import find_columns, folded, matching
from sumsq.data.pandas_frames import PandasSource
from sumsq.data.sources import Data, as_file, column_of, open_source
from sumsq.errors import OptionError
from sumsq.words import counted, quoted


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
        The columns of measurements, or patterns such as "pre*". Their order
        becomes the order of the levels.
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
        raise OptionError("names= takes one or more names, values= one name, and sep= text.")
    listed = isinstance(columns, Iterable) and not isinstance(columns, str)
    if not listed or not (columns := list(map(str, columns))):
        raise OptionError("columns must be a list of the columns to stack.")
    frame = _as_frame(data, columns)
    columns = matching(columns, frame.columns)
    found = find_columns(columns, frame.columns)
    if len(set(found)) < len(found):
        raise OptionError("columns lists a column twice.")
    kept = [name for name in frame.columns if name not in found]
    added = [*names, values, *filter(None, [row])]
    taken = [folded(name) for name in (*kept, *added)]
    for name in added:
        if taken.count(folded(name)) > 1:
            raise OptionError(
                f"{quoted(name)} would name two columns. Choose another name for the new one."
            )
    position = pl.int_range(frame.height * len(found), eager=True)
    source, column = position // len(found), position % len(found)
    parts = zip(
        names, zip(*(_parts(name, names, sep) for name in columns), strict=True), strict=True
    )
    keys = [
        pl.Series(name, part, pl.Enum(list(dict.fromkeys(part)))).gather(column)
        for name, part in parts
    ]
    measured = pl.concat([as_numbers(frame.get_column(name), 0).cast(pl.Float64) for name in found])
    stacked = measured.gather(column * frame.height + source).alias(values)
    keys = [(source + 1).alias(row), *keys] if row else keys
    return pl.DataFrame([*(frame.get_column(name).gather(source) for name in kept), *keys, stacked])


def _as_frame(data: Data, columns: Sequence[str]) -> pl.DataFrame:
    if file := as_file(data):
        return load_file(file, columns)
    if isinstance(data, dict):
        # Groups of different sizes are common here, so short columns are padded.
        frames = [column_of(str(name), values).to_frame() for name, values in data.items()]
        height = max((frame.height for frame in frames), default=0)
        return pl.DataFrame(
            [each.to_series().extend_constant(None, height - each.height) for each in frames]
        )
    source = open_source(data, columns)
    if isinstance(source, FrameSource | LazySource):
        return source.frame.lazy().collect()
    if not isinstance(source, PandasSource):
        source.batches((), ())
    find_columns(source.names, source.names)
    return pl.DataFrame([column_of(str(name), column) for name, column in data.items()])


def _parts(column: str, names: Sequence[str], sep: str | None) -> list[str]:
    if len(names) > 1 and not sep:
        raise OptionError(
            "With several names=, give the sep= that splits each column's name, such as '_'."
        )
    if len(names) == 1 and sep:
        raise OptionError(
            "sep= splits each column's name among several names=. Give them, or remove it."
        )
    parts = column.split(sep) if sep else [column]
    if len(parts) != len(names) or not all(map(str.strip, parts)):
        raise OptionError(
            f"Splitting {quoted(column)} at {quoted(sep)} gives {counted(len(parts), 'part')}, but "
            f"names= has {len(names)}. Rename the column, or change sep=."
        )
    return [part.strip() for part in parts]
