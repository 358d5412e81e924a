"""Joining the batches of a stream whose labels are ids.

Each batch's labels are coded, sorted, and later matched to the others'. That costs more than the
rows themselves unless a batch has several rows for each label.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from sumsq.data.numbers import TEXT
from sumsq.data.source import Batch

# A joined batch ends once it has so many values.
JOINED_VALUES = 1 << 22
# Labels are ids if this share of so many rows are distinct, which takes some 10,000 of them.
_DISTINCT, _SAMPLE = 0.9, 2000


def joined_for_ids(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The same rows, in fewer batches if a column of labels holds ids in no order."""
    run: list[Batch] = []
    for batch in batches:
        if run and _kinds(batch) != _kinds(run[0]):
            yield _joined(run)
        run.append(batch)
        values = sum(each.height for each in run) * (len(batch.numbers) + len(batch.labels))
        if values >= JOINED_VALUES or (len(run) == 1 and not _has_ids(batch)):
            yield _joined(run)
    if run:
        yield _joined(run)


def _kinds(batch: Batch) -> list[pl.DataType | None]:
    return [each.dtype if isinstance(each, pl.Series) else None for each in batch.labels.values()]


def _has_ids(batch: Batch) -> bool:
    if batch.height < _SAMPLE or None in _kinds(batch):
        return False
    return any(
        each.head(_SAMPLE).n_unique() > _DISTINCT * _SAMPLE
        for each in cast("Iterable[pl.Series]", batch.labels.values())
        if isinstance(each.dtype, TEXT) or each.dtype.is_integer()
    )


def _joined(run: list[Batch]) -> Batch:
    """One batch in place of the `run`, which is emptied so that its parts can be freed."""
    parts, run[:] = run[:], []
    if len(parts) == 1:
        return parts[0]
    numbers = {
        name: np.concatenate([part.floats(name, 0, part.height) for part in parts])
        for name in parts[0].numbers
    }
    labels = {
        name: pl.concat(cast("Sequence[pl.Series]", [part.labels[name] for part in parts]))
        for name in parts[0].labels
    }
    return replace(parts[0], numbers=numbers, labels=labels, height=sum(p.height for p in parts))
