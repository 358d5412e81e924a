"""A source whose labels are merged, or scored as numbers, as `levels` says."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from sumsq.arrays import Floats
from sumsq.data.labels import Coded, relabelled
from sumsq.data.levels import find_levels
from sumsq.data.names import folded
from sumsq.data.numbers import is_missing, parse_numbers
from sumsq.data.source import Batch, Source
from sumsq.errors import OptionError
from sumsq.notes import Option
from sumsq.words import label, quoted


@dataclass(frozen=True, eq=False)
class Recoded(Source):
    """`changes` has the new name of each label, for some columns by their folded names."""

    origin: Source
    changes: Mapping[str, Mapping[str, str]]

    @classmethod
    def of(cls, origin: Source, changes: Mapping[str, Mapping[str, str]]) -> "Recoded":
        about, locate = origin.about, origin.place
        return cls(origin, changes, from_file=origin.from_file, about=about, locate=locate)

    @property
    def names(self) -> Sequence[str]:
        return self.origin.names

    def is_numeric(self, name: str) -> bool:
        return folded(name) not in self.changes and self.origin.is_numeric(name)

    def batches(self, numbers: Sequence[str], labels: Sequence[str]) -> Iterator[Batch]:
        changed = [name for name in (*numbers, *labels) if folded(name) in self.changes]
        plain = [name for name in numbers if name not in changed]
        for batch in self.origin.batches(plain, list(dict.fromkeys([*labels, *changed]))):
            coded = {name: self._renamed(name, batch) for name in changed}
            scores = {name: _scores(name, coded[name]) for name in numbers if name in coded}
            yield replace(
                batch, numbers={**batch.numbers, **scores}, labels={**batch.labels, **coded}
            )

    def _renamed(self, name: str, batch: Batch) -> Coded:
        coded, change = batch.coded(name, from_file=self.from_file), self.changes[folded(name)]
        old, new = coded.labels.to_list(), list(change.values())
        found = zip(find_levels(old, list(change), any_case=False), old, strict=True)
        names = [new[at] if at >= 0 else label(each) for at, each in found]
        return relabelled(replace(coded, declared=False), pl.Series(names, dtype=pl.String))


def _scores(name: str, coded: Coded) -> Floats:
    rows, answers = coded.take(0, len(coded.codes)), coded.labels.to_list()
    scores = np.full(len(answers) + 1, np.nan)
    for at in np.unique(rows[rows >= 0]).tolist():
        try:
            if not is_missing(answers[at]):
                scores[at] = parse_numbers(pl.Series([answers[at]]), name, str)[0]
        except ValueError:
            raise OptionError(
                *(Option("levels"), f" gives {quoted(name)} no number for {quoted(answers[at])}. "),
                "Give each answer a number, or NA if it is missing.",
            ) from None
    return scores[rows]
