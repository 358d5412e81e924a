import multiprocessing
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from threadpoolctl import threadpool_info

import sumsq as sq
from sumsq.threads import in_order


def test_results_and_errors_come_in_order():
    def work(piece):
        time.sleep(0.02 if piece == 6 else 0)
        if piece >= 6:
            raise ValueError(piece)
        return piece

    results = in_order(work, range(50))
    assert [next(results) for _ in range(6)] == list(range(6))
    with pytest.raises(ValueError, match="6"):
        next(results)


def nested_total():
    return sum(in_order(lambda outer: sum(in_order(lambda x: x * outer, range(30))), range(30)))


def test_work_may_share_out_work_of_its_own():
    assert nested_total() == 435**2


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_work():
    nested_total()
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(nested_total).get(30) == 435**2


def test_an_interrupt_leaves_the_remaining_work_undone():
    done = []

    def work(piece):
        done.append(piece)
        if piece == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        list(in_order(work, range(10_000)))
    assert len(done) < 40


def test_the_calling_thread_changes_neither_the_bits_nor_blas():
    rng, before = np.random.default_rng(0), threadpool_info()
    data = {name: rng.normal(size=100_000) for name in "xyzw"}

    def sums(_=None):
        return sq.anova("y ~ x + z + w", data)["ss"]

    want = sums()
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(sums, range(12))) == [want] * 12
    assert threadpool_info() == before


def test_work_goes_on_while_python_shuts_down():
    code = """
import atexit
from sumsq.threads import in_order
atexit.register(lambda: print(sum(in_order(abs, range(9)))))()
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["36", "36"]
