"""Running independent pieces of work on a few threads, with results in their given order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import chain, islice, repeat
from operator import call
from typing import Any, TypeVar, cast

import numpy as np
from threadpoolctl import OpenBLASController, ThreadpoolController

T = TypeVar("T")
R = TypeVar("R")

# The pieces are short NumPy calls, so beyond a few threads they only queue for the interpreter.
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(8, _CORES)

_lock = threading.Lock()
_holders: list[list[int]] = []

# Freeing one large block, which is never touched, teaches glibc to keep the pieces' temporaries.
# It would otherwise hand them back to the system and fault them in again, at twice the cost.
np.empty(31 << 20, np.uint8)


def in_order(work: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
    """`map(work, pieces)`, only a few pieces ahead of the consumer, so Ctrl-C stops it promptly."""
    rest = iter(pieces)
    head = list(islice(rest, 2))
    if len(head) < 2:
        yield from map(work, head)
        return
    pool, pending = _pool(os.getpid()), deque[tuple[Future[R], T]]()
    with one_blas_thread():
        try:
            for piece in chain((head.pop(0) for _ in range(2)), rest):
                pending.append((_offered(pool, work, piece), piece))
                if len(pending) > 2 * WORKERS:
                    yield _next_result(work, pending)
            while pending:
                yield _next_result(work, pending)
        finally:
            for future, _ in pending:
                future.cancel()


def together(first: Callable[[], T], second: Callable[[], R]) -> tuple[T, R]:
    """The results of two independent jobs."""
    one, other = in_order(call, [first, second])
    return cast("T", one), cast("R", other)


def _offered(pool: ThreadPoolExecutor, work: Callable[[T], R], piece: T) -> Future[R]:
    try:
        return pool.submit(work, piece)
    except RuntimeError:  # Python is shutting down, so the piece is left to the caller.
        return Future()


def _next_result(work: Callable[[T], R], pending: deque[tuple[Future[R], T]]) -> R:
    """The first piece's result. Rather than wait for it, do pieces that no helper has started."""
    for at, (future, piece) in enumerate(list(pending)):
        if pending[0][0].done():
            break
        if future.cancel():
            done = Future[R]()
            pending[at] = done, piece
            try:
                done.set_result(work(piece))
            except Exception as error:  # An earlier piece's error must be the one that is raised.
                done.set_exception(error)
    return pending.popleft()[0].result()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """The helpers of one process: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(max(WORKERS - 1, 1), "sumsq")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The setting is process-wide, so the last holder restores it."""
    with _lock:
        _holders.append(_holders[0] if _holders else [each.num_threads for each in _libraries()])
        if len(_holders) == 1:
            _set_threads(repeat(1))
    try:
        yield
    finally:
        with _lock:
            before = _holders.pop()
            if not _holders:
                _set_threads(before)


def _set_threads(counts: Iterable[int]) -> None:
    """threadpoolctl heeds only the first thread to set OpenBLAS's limit, until it is released."""
    OpenBLASController.clear_controlling_thread(force=True)
    for library, count in zip(_libraries(), counts, strict=False):
        library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()


@cache
def _libraries() -> Any:
    return ThreadpoolController().select(user_api="blas").lib_controllers
