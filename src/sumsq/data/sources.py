"""Whatever the user passes as `data`, as a `Source`."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.files import File, open_file
from sumsq.data.frames import FileFrame, FrameSource, LazySource, Origin, collected, reading
from sumsq.data.names import find_columns, folded
from sumsq.data.pandas_frames import DaskSource, PandasSource, column_of
from sumsq.data.source import Source
from sumsq.errors import DataError
from sumsq.notes import Verb
from sumsq.words import listing, quoted

# A path, a polars, pandas or Dask frame, an Arrow table or a dict of columns.
Data = Any


def open_source(data: Data, wanted: Sequence[str], *, every_column: bool = False) -> Source:
    """The source for `data`, of which the `wanted` columns, or `every_column`, will be used."""
    source = _opened(data, wanted, every_column)
    for name, columns in source.about.replicates.items() if source.about else ():
        if folded(name) in map(folded, wanted) and not set(wanted) <= set(source.names):
            raise DataError(
                f"{len(columns)} columns are called {quoted(name)}. If they are replicates, use ",
                Verb("stack", ([name],)),
                f". To use one alone, call it {listing(map(quoted, columns), last='or')}.",
            )
    return source


def in_memory(data: Data, wanted: Sequence[str]) -> FrameSource:
    """Every column of `data`. In a dict, which may have one for each group, some may be short."""
    if isinstance(data, dict):
        columns = {str(name): column_of(str(name), values) for name, values in data.items()}
        height = max(map(len, columns.values()), default=0)
        data = {name: c.extend_constant(None, height - len(c)) for name, c in columns.items()}
    index = getattr(getattr(data, "index", None), "names", None)
    return collected(_opened(data, wanted if index is None else index, True))


def _opened(data: Data, wanted: Sequence[str], every_column: bool) -> Source:
    if isinstance(data, FileFrame) and data.source and data.equals(data.source.frame):
        return data.source
    if isinstance(data, pl.DataFrame):
        return FrameSource(data.clone())
    if isinstance(data, pl.LazyFrame):
        return LazySource(data)
    if file := as_file(data):
        return open_file(file, wanted)
    kinds = {(kind.__module__.partition(".")[0], kind.__name__) for kind in type(data).__mro__}
    if ("pandas", "DataFrame") in kinds:
        return PandasSource(_with_index(data, data.index.names, wanted).copy(deep=False))
    if ("dask", "DataFrame") in kinds:
        return DaskSource(_with_index(data, [data.index.name], wanted))
    if ("pyarrow", "_Tabular") in kinds:
        find_columns(data.column_names, data.column_names)
        data = dict(zip(data.column_names, data.columns, strict=True))
    with reading():
        if isinstance(data, Mapping):
            return FrameSource(_from_columns(data, () if every_column else wanted))
        if hasattr(type(data), "__arrow_c_stream__") and not hasattr(data, "dtype"):
            return FrameSource(pl.DataFrame(data))
    raise DataError(
        "The data must be a path, a polars, pandas or Dask frame, an Arrow table or a dict of "
        f"columns, not {type(data).__name__}."
    )


def _with_index(frame: Any, levels: Sequence[Any], wanted: Sequence[str]) -> Any:
    """A pandas or Dask frame with the `wanted` levels of its index as columns."""
    named = [level for level in levels if level is not None and level not in frame.columns]
    if not (named := [n for n in named if folded(str(n)) in (folded(str(w)) for w in wanted)]):
        return frame
    return frame.reset_index(named) if len(levels) > 1 else frame.reset_index()


def as_file(data: Data) -> File | None:
    """`data` as a file, if it names one."""
    if isinstance(data, str | os.PathLike):
        return File(data)
    return data if isinstance(data, File) else None


def origin_of(data: Data) -> Origin | None:
    """The file that `data` names, or that it was read from if it has not changed since."""
    if isinstance(data, FileFrame) and data.origin and data.source:
        return data.origin if data.equals(data.source.frame) else None
    return file.origin if (file := as_file(data)) else None


def input_paths(data: Data) -> tuple[Path, ...]:
    """The files behind `data`, which no output may overwrite."""
    return origin.paths if (origin := origin_of(data)) else ()


def as_floats(values: Any) -> Floats:
    """An array of any shape as floats, with NaN where it is masked."""
    masked = hasattr(values, "filled")
    return np.asarray(values.astype(float).filled(np.nan) if masked else values, float)


def require_same_order(first: Any, second: Any, names: str) -> None:
    """Refuse pandas objects whose indexes show the same rows in different orders."""
    if hasattr(first, "iloc") and hasattr(second, "iloc") and not hasattr(first, "npartitions"):
        ours, theirs = first.index, second.index
        alike = (len(ours), ours.nlevels) == (len(theirs), theirs.nlevels) and ours.is_unique
        if alike and not ours.equals(theirs) and ours.isin(theirs).all():
            raise DataError(
                f"The indexes of {names} are in different orders, so it is unclear which rows "
                "belong together. Align them with .loc, or pass .to_numpy() to go by position."
            )


def _from_columns(columns: Mapping[Any, Any], wanted: Sequence[str]) -> pl.DataFrame:
    named = {str(name): values for name, values in columns.items()}
    if wanted and (used := set(map(folded, wanted))) <= set(map(folded, named)):
        named = {name: values for name, values in named.items() if folded(name) in used}
    indexes = [values.index for values in named.values() if hasattr(values, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes):
        raise DataError(
            "These pandas Series have different indexes, so it is unclear which values share a "
            "row. Put them in one DataFrame, or pass their .to_numpy()."
        )
    series = [column_of(name, values) for name, values in named.items()]
    for column in series:
        if len(column) != len(series[0]):
            raise DataError(
                f"Column {quoted(column.name)} has {len(column)} values and "
                f"{quoted(series[0].name)} has {len(series[0])}. Columns must be equally long; "
                "for one column for each group, use ",
                *(Verb("stack"), "."),
            )
    return pl.DataFrame(dict(zip(named, series, strict=True)))
