"""Parquet files: one, or the parts of a table, whose types polars reconciles."""

import base64
import io
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import polars as pl

from sumsq.data.about import About
from sumsq.data.files.file import File
from sumsq.data.frames import BATCH_ROWS, LazySource, inert
from sumsq.data.names import folded
from sumsq.data.numbers import TEXT, missing_as_null, mostly_numbers, trimmed
from sumsq.data.source import Batch, row_number
from sumsq.errors import DataError
from sumsq.notes import Note
from sumsq.words import quoted

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_LARGEST_EXACT = 2**53


@dataclass(frozen=True, eq=False)
class ParquetSource(LazySource):
    """The rows of the `parts`. `folders` has the values that their paths give."""

    file: File
    parts: Sequence[File]
    folders: Mapping[str, Sequence[str | None]]

    def is_numeric(self, name: str) -> bool:
        named = list(filter(None, self.folders.get(name, ())))
        return mostly_numbers(named) if named else super().is_numeric(name)

    def place(self, row: int) -> str:
        for part in self.parts if len(self.parts) > 1 else ():
            if row < (height := _scan([part]).select(pl.len()).collect().item()):
                return f"{row_number(row)} of {part.name}"
            row -= height
        return row_number(row)

    def read(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        """Codes of one byte are the quickest, until a column has more labels than those hold."""
        self._require_unchanged()
        done = 0
        try:
            for batch in super().read(numbers, labels):
                yield batch
                done += batch.height
        except DataError:
            # A file that is being rewritten looks damaged. Any other fault is met again.
            self._require_unchanged()
            rest = LazySource(self.frame.slice(done), locate=partial(self.place_after, done))
            yield from rest.read(numbers, labels)
        self._require_unchanged()

    def whole(self) -> pl.DataFrame:
        with self.file.parsing("Parquet"):
            columns = self.frame.collect().to_dict()
        text = {n: trimmed(inert(c), [""]) for n, c in columns.items() if c.dtype == pl.String}
        return pl.DataFrame(columns | text)

    def _require_unchanged(self) -> None:
        for part in self.parts:
            part.require_unchanged()


def open_parquet(file: File, parts: Sequence[File], wanted: Sequence[str]) -> ParquetSource:
    """The table in `parts`. Folders such as `site=north` give a wanted column that files lack."""
    about = About(file.keep)
    with file.parsing("Parquet"):
        may_be_ordered = _look_at_metadata(parts[0])
        scans = [_scan([part]) for part in parts]
        schemas = [scan.collect_schema() for scan in scans]
        lacking = set(map(folded, wanted)) - {folded(name) for each in schemas for name in each}
        paths = [_folders(part) for part in parts] if lacking and len(parts) > 1 else [{}]
        folders = {key: [p.get(key) for p in paths] for key in paths[0] if folded(key) in lacking}
        if folders or any(schema != schemas[0] for schema in schemas):
            for at, part in enumerate(parts):
                named = (pl.lit(each[at], pl.String).alias(key) for key, each in folders.items())
                columns = (_like_the_rest(part, name, schemas, at, about) for name in schemas[0])
                scans[at] = scans[at].select(*columns, *named)
            frame = pl.concat(scans, how="vertical_relaxed")
        else:
            frame = _scan(parts) if len(parts) > 1 else scans[0]
        categories = [name for name, kind in schemas[0].items() if kind == pl.Categorical]
        if may_be_ordered and categories:
            frame = frame.with_columns(_ordered(parts, categories, about))
    frame = missing_as_null(frame, file.missing)
    return ParquetSource(frame, file, parts, folders, code=pl.UInt8, from_file=True, about=about)


def _like_the_rest(
    part: File, name: str, schemas: Sequence[pl.Schema], at: int, about: About
) -> pl.Expr:
    """A part's column in a type that mixes with the other parts' and keeps its labels apart."""
    column, kind, finding = pl.col(name), schemas[at].get(name), ""
    other = next((each[name] for each in schemas if each.get(name, kind) != kind), None)
    if kind is None:
        column, finding = pl.lit(None).alias(name), "is not a column"
    elif other is not None and isinstance(kind, TEXT):
        column = column.cast(pl.String)
        if not _scan([part]).select(column.count()).collect().item():
            column = pl.lit(None).alias(name)
        elif not isinstance(other, TEXT | pl.Null):
            finding = f"holds text, but {other.base_type()} values in another file"
    elif other is not None and kind == pl.Float32:
        column = column.cast(pl.String).cast(pl.Float64)
    elif other is not None and kind.is_integer() and other.is_float():
        long = _scan([part]).select((column.abs() > _LARGEST_EXACT).any()).collect().item()
        finding = "holds long ids, and another's floats cannot tell them apart" if long else ""
    if finding:
        about.unusable[name] = (f"In {part.name}, {quoted(name)} {finding}. Make the files agree.",)
    return column


def _look_at_metadata(part: File) -> bool:
    """Whether pandas or Arrow may have saved ordered categories, whose order polars ignores."""
    metadata = pl.read_parquet_metadata(_readable(part))
    described = base64.b64decode(metadata.get("ARROW:schema", ""))
    if re.search(rb"[-+]\d\d:\d\d", described):
        # polars knows no zone such as +05:30, and would refuse the file for an unused column.
        os.environ.setdefault("POLARS_IGNORE_TIMEZONE_PARSE_ERROR", "1")
    by_pandas = metadata.get("pandas")
    return '"ordered": true' in by_pandas if by_pandas else b"_PL_" not in described


def _ordered(parts: Sequence[File], names: Sequence[str], about: About) -> list[pl.Expr]:
    if not find_spec("pyarrow"):
        fact = "Any order that the file gives its categories is not read."
        about.notes["order"] = Note("reading", fact, ("For that, pip install pyarrow.",))
        return []
    from pyarrow.parquet import ParquetFile

    orders: dict[str, dict[str, None]] = {}
    for part in parts:
        for batch in ParquetFile(_readable(part)).iter_batches(BATCH_ROWS, columns=names):
            for name, values in zip(batch.column_names, batch.columns, strict=True):
                if getattr(values.type, "ordered", False):
                    orders.setdefault(name, {}).update(dict.fromkeys(values.dictionary.to_pylist()))
    return [pl.col(name).cast(pl.String).cast(pl.Enum(list(each))) for name, each in orders.items()]


def _folders(part: File) -> dict[str, str | None]:
    """The values that the names of a file's folders give, as Hive, Spark and pandas write them."""
    pairs = (name.split("=", 1) for name in Path(_readable(part)).parent.parts if "=" in name)
    return {unquote(key): None if text == _NO_VALUE else unquote(text) for key, text in pairs}


def _scan(parts: Sequence[File]) -> pl.LazyFrame:
    return pl.scan_parquet(list(map(_readable, parts)), glob=False)


def _readable(part: File) -> Any:
    return io.BytesIO(part.path) if isinstance(part.path, bytes) else part.path
