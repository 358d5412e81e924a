"""Some columns of any source, read whole into memory."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.labels import Coded, unite
from sumsq.data.source import Batch, Source


@dataclass(frozen=True, eq=False)
class Loaded(Source):
    """Columns that are already cast, as a source that still knows where its rows came from."""

    numbers: Mapping[str, Floats]
    labels: Mapping[str, Coded]
    height: int

    @property
    def names(self) -> Sequence[str]:
        return list({**self.numbers, **self.labels})

    def is_numeric(self, name: str) -> bool:
        return name not in self.labels

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        yield Batch(self.numbers, self.labels, self.height)


def load(source: Source, numbers: Sequence[str], labels: Sequence[str]) -> Loaded:
    """Read these columns."""
    batches = list(source.batches(numbers, labels or ([] if numbers else source.names[:1])))
    return Loaded(
        {
            name: _joined([batch.floats(name, 0, batch.height) for batch in batches])
            for name in numbers
        },
        {
            name: _recoded([b.coded(name, from_file=source.from_file) for b in batches])
            for name in labels
        },
        sum(batch.height for batch in batches),
        from_file=source.from_file,
        about=source.about,
        locate=source.place,
    )


def load_beside(
    source: Source, numbers: Sequence[str], labels: Sequence[str], many: Sequence[str]
) -> tuple[Loaded, Floats]:
    """`load`, and in the same pass a matrix with a row for each of `many` numeric columns."""
    if len(set(many)) == len(many) and (matrix := source.matrix(many)) is not None:
        return load(source, numbers, labels), matrix
    loaded = load(source, list(dict.fromkeys([*numbers, *many])), labels)
    few = {name: loaded.numbers[name] for name in numbers}
    return replace(loaded, numbers=few), np.array([loaded.numbers[name] for name in many])


def _joined(parts: list[Floats]) -> Floats:
    return parts[0] if len(parts) == 1 else np.concatenate([np.zeros(0), *parts])


def _recoded(parts: list[Coded]) -> Coded:
    if not parts:
        return Coded(np.zeros(0, np.intp), pl.Series(dtype=pl.String))
    codes = [part.take(0, len(part.codes)) for part in parts]
    labels, same = parts[0].labels, all(part.labels.equals(parts[0].labels) for part in parts)
    if not same:
        labels, positions = unite([part.labels for part in parts])
        codes = [np.append(at, -1)[code] for at, code in zip(positions, codes, strict=True)]
    gaps = any(part.gaps for part in parts)
    return Coded(np.concatenate(codes), labels, declared=same and parts[0].declared, gaps=gaps)
