"""One pass over any source: a task on each block, and a merge of the results in a fixed tree.

The tree depends only on where the source cuts its rows, so threads and workers change no bits.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from sumsq.data.frames import reading
from sumsq.data.joining import joined_for_ids
from sumsq.data.pandas_frames import DaskSource, PandasSource
from sumsq.data.source import Source, row_number
from sumsq.progress import Progress
from sumsq.summary.blocks import Cutter, RowBlock
from sumsq.summary.recipe import Recipe
from sumsq.threads import in_order

T = TypeVar("T")
Task = Callable[[RowBlock], T]
Combine = Callable[[Sequence[T]], T]

_FAN_IN = 16


def scan(source: Source, recipe: Recipe, task: Task[T], merge: Combine[T]) -> T | None:
    """The merged results of `task`, or None if the source has no rows."""
    with Progress("Reading rows") as progress:
        if isinstance(source, DaskSource):
            return _scan_partitions(source, recipe, task, merge)
        return _fold(_results(source, recipe, task, progress), merge)


def _results(
    source: Source, recipe: Recipe, task: Task[T], progress: Progress | None
) -> Iterator[T]:
    def pieces() -> Iterator[tuple[Cutter, int]]:
        offset = 0
        batches = source.batches(recipe.numbers, [*recipe.factors, *recipe.tags])
        for batch in joined_for_ids(batches):
            cutter = Cutter(recipe, source, batch, offset)
            for start in range(0, batch.height, cutter.size):
                yield cutter, start
                if progress:
                    progress.advance(min(cutter.size, batch.height - start))
            offset += batch.height

    return in_order(lambda piece: task(piece[0].block(piece[1])), pieces())


def _fold(results: Iterable[T], merge: Combine[T]) -> T | None:
    """Merge as results arrive, like carrying in a counter, so few are held at once."""
    tiers: list[list[T]] = [[]]
    for result in results:
        tiers[0].append(result)
        for at, tier in enumerate(tiers):
            if len(tier) == _FAN_IN:
                tiers.extend([[]] if at + 1 == len(tiers) else [])
                tiers[at + 1].append(merge(tier))
                tier.clear()
    return _merge_present([result for tier in reversed(tiers) for result in tier], merge)


def _merge_present(results: Sequence[T | None], merge: Combine[T]) -> T | None:
    present = [result for result in results if result is not None]
    return merge(present) if present else None


def _scan_partition(frame: Any, number: int, job: tuple[Recipe, Task[T], Combine[T]]) -> T | None:
    recipe, task, merge = job
    source = PandasSource(frame, locate=lambda row: f"{row_number(row)} of partition {number}")
    return _fold(_results(source, recipe, task, None), merge)


def _scan_partitions(
    source: DaskSource, recipe: Recipe, task: Task[T], merge: Combine[T]
) -> T | None:
    """Workers reduce their partitions and merge in a tree; only the root reaches the client."""
    from dask.delayed import delayed

    job = delayed((recipe, task, merge), traverse=False)
    partitions = source.partitions([*recipe.numbers, *recipe.factors, *recipe.tags])
    nodes = [delayed(_scan_partition)(part, at, job) for at, part in enumerate(partitions)]
    while len(nodes) > 1:
        starts = range(0, len(nodes), _FAN_IN)
        nodes = [delayed(_merge_present)(nodes[at : at + _FAN_IN], merge) for at in starts]
    with reading(ValueError):
        result: T | None = nodes[0].compute()
    return result
