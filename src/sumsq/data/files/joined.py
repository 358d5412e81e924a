"""Several files that a pattern matched, read one after another as one table."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from sumsq.data.files.file import File
from sumsq.data.names import find_column
from sumsq.data.source import Batch, Source
from sumsq.errors import DataError


@dataclass(frozen=True)
class JoinedSource:
    """Columns are matched by name. Only one file is open at a time, however many there are."""

    first: Source
    files: tuple[File, ...]
    stamps: tuple[tuple[int, int], ...]
    open_one: Callable[[File], Source]
    from_file = True

    @property
    def names(self) -> Sequence[str]:
        return self.first.names

    def is_numeric(self, name: str) -> bool:
        return self.first.is_numeric(name)

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        for file, part in self._parts():
            own = {name: _own_name(name, file, part) for name in (*numbers, *labels)}
            for batch in part.batches([own[n] for n in numbers], [own[n] for n in labels]):
                yield Batch(
                    {name: batch.numbers[own[name]] for name in numbers},
                    {name: batch.labels[own[name]] for name in labels},
                    batch.height,
                )

    def place(self, row: int) -> str:
        rest = row
        for _, part in self._parts():
            height = sum(batch.height for batch in part.batches([], []))
            if rest < height:
                return part.place(rest)
            rest -= height
        return f"row {row + 1}"

    def _parts(self) -> Iterator[tuple[File, Source]]:
        for file, stamp in zip(self.files, self.stamps, strict=True):
            file.check_unchanged(stamp)
            yield file, self.open_one(file)


def _own_name(name: str, file: File, part: Source) -> str:
    try:
        return find_column(name, part.names)
    except DataError as error:
        raise DataError(f"In {file.name}, {error}") from error
