"""Several files that a pattern matched, read one after another as one table."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import polars as pl

from sumsq.data.files.file import File
from sumsq.data.labels import Coded
from sumsq.data.names import find_column, folded
from sumsq.data.source import Batch, Source
from sumsq.errors import DataError
from sumsq.words import quoted


class Part(Source, Protocol):
    """One of the files."""

    def has_values(self, name: str) -> bool:
        """Whether the column has anything in it that shows its type."""


@dataclass(frozen=True)
class JoinedSource:
    """Columns are matched by name. Only one file is open at a time, however many there are."""

    first: Part
    files: tuple[File, ...]
    stamps: tuple[tuple[int, int], ...]
    open_one: Callable[[File], Part]
    from_file = True

    @property
    def names(self) -> Sequence[str]:
        return self.first.names

    def is_numeric(self, name: str) -> bool:
        if self.first.has_values(name):
            return self.first.is_numeric(name)
        return self._numeric_later.get(name, False)

    @cached_property
    def _numeric_later(self) -> dict[str, bool]:
        """For the columns that are empty in the first file, what the next to fill each shows."""
        found: dict[str, bool] = {}
        single = [name for name, copies in Counter(self.names).items() if copies == 1]
        empty = {name for name in single if not self.first.has_values(name)}
        for _, part in self._parts():
            own = {folded(name): name for name in part.names}
            for name in empty - found.keys():
                if folded(name) in own and part.has_values(own[folded(name)]):
                    found[name] = part.is_numeric(own[folded(name)])
            if len(found) == len(empty):
                break
        return found

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        kinds: dict[str, str] = {}
        for file, part in self._parts():
            own = {name: _own_name(name, file, part) for name in (*numbers, *labels)}
            for batch in part.batches([own[n] for n in numbers], [own[n] for n in labels]):
                for name in labels:
                    kind = _kind(batch.labels[own[name]])
                    if kind and kinds.setdefault(name, kind) != kind:
                        raise DataError(
                            f"{quoted(name)} holds {kind} in {file.name}, but {kinds[name]} in an "
                            "earlier file, so its levels cannot be matched. Give it one type."
                        )
                yield Batch(
                    {name: batch.numbers[own[name]] for name in numbers},
                    {name: batch.labels[own[name]] for name in labels},
                    batch.height,
                    {name: batch.coders[own[name]] for name in labels if own[name] in batch.coders},
                )

    def place(self, row: int) -> str:
        rest = row
        for _, part in self._parts():
            height = sum(batch.height for batch in part.batches([], []))
            if rest < height:
                return part.place(rest)
            rest -= height
        return f"row {row + 1}"

    def _parts(self) -> Iterator[tuple[File, Part]]:
        for file, stamp in zip(self.files, self.stamps, strict=True):
            file.check_unchanged(stamp)
            yield file, self.open_one(file)


def _kind(labels: pl.Series | Coded) -> str:
    """What sort of labels these are, or nothing if they are all missing."""
    if isinstance(labels, Coded) or labels.null_count() == len(labels):
        return ""
    if isinstance(kind := labels.dtype, pl.String | pl.Categorical | pl.Enum):
        return "text"
    return "numbers" if kind.is_numeric() else f"{kind} values"


def _own_name(name: str, file: File, part: Source) -> str:
    try:
        return find_column(name, part.names)
    except DataError as error:
        raise DataError(f"In {file.name}, {error}") from error
