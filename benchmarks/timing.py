"""The best of several runs, within a budget. `r/serve.R` applies the same rule in R."""

import gc
from collections.abc import Callable
from time import perf_counter
from typing import TypeVar

T = TypeVar("T")

MOST_RUNS = 200

# A first run may be mostly imports, so one shorter than this is repeated whatever the budget.
SLOW_SECONDS = 2.0


def best_of(work: Callable[[], T], budget: float) -> tuple[float, T]:
    """The shortest time and the last result. Slow work that outlasts the budget runs once."""
    gc.collect()
    times: list[float] = []
    while True:
        start = perf_counter()
        result = work()
        times.append(perf_counter() - start)
        enough = max(budget, SLOW_SECONDS) if len(times) == 1 else budget
        if sum(times) >= enough or len(times) == MOST_RUNS:
            return min(times), result
        del result
