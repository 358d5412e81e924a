"""Parquet files: one, or the parts of a table."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import polars as pl

from sumsq.data.files.file import File
from sumsq.data.files.joined import JoinedSource
from sumsq.data.frames import LazySource
from sumsq.data.names import folded
from sumsq.data.numbers import missing_as_null
from sumsq.data.source import Batch
from sumsq.errors import DataError


@dataclass(frozen=True, eq=False)
class ParquetSource(LazySource):
    """Files with one schema, and their stamps when they were opened. `where` names a part."""

    stamps: Sequence[tuple[File, tuple[int, int]]] = ()
    where: str = ""

    def place(self, row: int) -> str:
        return super().place(row) + self.where

    def has_values(self, name: str) -> bool:
        return self._schema[name] != pl.Null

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
    """The table in `parts`. Folders named as in `year=2024` are a column, if that is wanted."""
    file.allow_hints("Parquet")
    # Only what the pattern leaves open can differ between the parts.
    folders = [set(Path(part.path).parent.parts) for part in parts if isinstance(part.path, Path)]
    varying = set().union(*folders) - set.intersection(*folders) if folders else set()
    keys = {folded(folder.partition("=")[0]) for folder in varying if "=" in folder}
    hive = bool(keys.intersection(map(folded, wanted)) if wanted else keys)
    if len(parts) == 1 or len({tuple(_schema(part).items()) for part in parts}) == 1:
        return _open(file, parts, hive)
    open_one = partial(_open_one, hive=hive)
    return JoinedSource(open_one(parts[0]), tuple(parts), tuple(map(File.stamp, parts)), open_one)


def _schema(part: File) -> pl.Schema:
    with part.parsing("Parquet"):
        return _scan([part], False).collect_schema()


def _open_one(part: File, hive: bool) -> ParquetSource:
    return replace(_open(part, [part], hive), where=f" of {part.name}")


def _open(file: File, parts: Sequence[File], hive: bool) -> ParquetSource:
    stamps = [(part, part.stamp()) for part in parts]
    with file.parsing("Parquet"):
        frame = _scan(parts, hive)
        frame.collect_schema()
    return ParquetSource(missing_as_null(frame, file.missing_spellings), True, stamps)


def _scan(parts: Sequence[File], hive: bool) -> pl.LazyFrame:
    # An absolute path cannot be mistaken for a URL.
    paths = [Path(part.path).absolute() for part in parts if not isinstance(part.path, bytes)]
    if isinstance(content := parts[0].path, bytes):
        return pl.scan_parquet(io.BytesIO(content))
    return pl.scan_parquet(paths, glob=False, hive_partitioning=hive)
