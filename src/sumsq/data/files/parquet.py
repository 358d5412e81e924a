"""Parquet files: one, or the parts of a table."""

import io
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from sumsq.data.files.columns import mostly_numbers
from sumsq.data.files.file import File
from sumsq.data.files.joined import JoinedSource
from sumsq.data.frames import LazySource, stream
from sumsq.data.names import folded
from sumsq.data.numbers import missing_as_null
from sumsq.data.source import Batch
from sumsq.errors import DataError

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True, eq=False)
class ParquetSource(LazySource):
    """Files with one schema, and their stamps when they were opened. `where` names a part."""

    stamps: Sequence[tuple[File, tuple[int, int]]] = ()
    where: str = ""
    from_folders: Mapping[str, str | None] = field(default_factory=dict)

    def is_numeric(self, name: str) -> bool:
        text = self.from_folders.get(name)
        return mostly_numbers([text]) if text else super().is_numeric(name)

    def place(self, row: int) -> str:
        return super().place(row) + self.where

    def has_values(self, name: str) -> bool:
        if self.is_numeric(name):
            return True
        first = self.frame.select(pl.nth(self.names.index(name))).drop_nulls().head(1)
        return any(frame.height for frame in stream(first))

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        self._check_unchanged()
        try:
            yield from self._narrow_batches(numbers, labels)
        except (DataError, pl.exceptions.PanicException):
            # A file that is being rewritten looks damaged.
            self._check_unchanged()
            raise
        self._check_unchanged()

    def _narrow_batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        """Codes of one byte are the quickest, until a column has more labels than those hold."""
        done = 0
        try:
            for batch in self._batches(numbers, labels, 0, pl.UInt8):
                yield batch
                done += batch.height
        except DataError:
            # Any other fault is met again.
            yield from self._batches(numbers, labels, done, pl.UInt32)

    def _check_unchanged(self) -> None:
        for file, stamp in self.stamps:
            file.check_unchanged(stamp)


def open_parquet(
    file: File, parts: Sequence[File], wanted: Sequence[str]
) -> ParquetSource | JoinedSource:
    """The table in `parts`. Folders such as `site=north` give a wanted column that files lack."""
    file.allow_hints("Parquet")
    if len(parts) == 1:
        return _open(file, parts)
    schemas = set(map(_schema, parts))
    lacking = set(map(folded, wanted)) - {folded(name) for each in schemas for name, _ in each}
    keys = tuple(key for key in _folders(parts[0]) if folded(key) in lacking)
    if len(schemas) == 1 and not keys:
        return _open(file, parts)
    open_one = partial(_open_one, keys=keys)
    return JoinedSource(open_one(parts[0]), tuple(parts), tuple(map(File.stamp, parts)), open_one)


def _folders(part: File) -> dict[str, str | None]:
    """The values that the names of a file's folders give, as Hive, Spark and pandas write them."""
    names = () if isinstance(part.path, bytes) else Path(part.path).parent.parts
    pairs = (name.split("=", 1) for name in names if "=" in name)
    return {unquote(key): None if text == _NO_VALUE else unquote(text) for key, text in pairs}


def _schema(part: File) -> tuple[tuple[str, object], ...]:
    """What must agree for one scan to read several files. It reconciles times by itself."""
    with part.parsing("Parquet"):
        kinds = _scan([part]).collect_schema().items()
    return tuple((name, kind.base_type() if kind.is_temporal() else kind) for name, kind in kinds)


def _open_one(part: File, keys: Sequence[str]) -> ParquetSource:
    named = {key: value for key, value in _folders(part).items() if key in keys}
    return replace(_open(part, [part], **named), where=f" of {part.name}")


def _open(file: File, parts: Sequence[File], /, **constants: str | None) -> ParquetSource:
    stamps = [(part, part.stamp()) for part in parts]
    with file.parsing("Parquet"):
        frame = _scan(parts)
        frame.collect_schema()
    if constants:
        frame = frame.with_columns(
            pl.lit(text, pl.String).alias(k) for k, text in constants.items()
        )
    return ParquetSource(
        missing_as_null(frame, file.missing_spellings), True, stamps, "", constants
    )


def _scan(parts: Sequence[File]) -> pl.LazyFrame:
    if isinstance(content := parts[0].path, bytes):
        return pl.scan_parquet(io.BytesIO(content))
    # An absolute path cannot be mistaken for a URL.
    paths = [Path(part.path).absolute() for part in parts if not isinstance(part.path, bytes)]
    return pl.scan_parquet(paths, glob=False)
