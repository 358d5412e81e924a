"""Running independent pieces of work on a few threads, with results in their given order."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")
R = TypeVar("R")

# The pieces are short NumPy calls, so beyond a few threads they only queue for the interpreter.
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
WORKERS = min(8, _CORES)

_lock = threading.Lock()
_holders: list[Any] = []


def in_order(work: Callable[[T], R], pieces: Iterable[T]) -> Iterator[R]:
    """`map(work, pieces)`, only a few pieces ahead of the consumer, so Ctrl-C stops it promptly."""
    rest = iter(pieces)
    head = list(islice(rest, 2))
    if len(head) < 2:
        yield from map(work, head)
        return
    # Freeing one large block teaches glibc to keep the pieces' temporaries, which it would
    # otherwise hand back to the system and fault in again each time, at twice the cost.
    np.empty(24 << 20, np.uint8)
    with one_blas_thread(), ThreadPoolExecutor(WORKERS) as pool:
        pending = deque(pool.submit(work, piece) for piece in head)
        head.clear()
        for piece in rest:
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
