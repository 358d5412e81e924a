"""Running independent pieces of work on a few threads, with results in their given order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# The pieces are short NumPy calls, so beyond a few threads they only queue for the interpreter.
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(8, _CORES)

_lock = threading.Lock()
_holders: list[Any] = []


def in_order(work: Callable[[T], R], pieces: Sequence[T]) -> Iterator[R]:
    """`map(work, pieces)`, a few pieces ahead of the consumer, so that Ctrl-C stops it promptly."""
    if len(pieces) < 2:
        yield from map(work, pieces)
        return
    with one_blas_thread(), ThreadPoolExecutor(WORKERS) as pool:
        pending: deque[Future[R]] = deque()
        for piece in pieces:
            pending.append(pool.submit(work, piece))
            if len(pending) > 2 * WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Hold BLAS to one thread. The setting is process-wide, so the last holder restores it."""
    with _lock:
        _holders.append(_holders[0] if _holders else _libraries().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            limiter = _holders.pop()
            if not _holders:
                limiter.restore_original_limits()


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()
