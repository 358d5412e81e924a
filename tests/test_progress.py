import io
import sys
import time

import pytest

from sumsq import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "patience", "shown"),
    [(Terminal, 0, True), (Terminal, 60, False), (io.StringIO, 0, False)],
)
def test_the_bar_shows_only_for_long_work_on_a_terminal(stream, patience, shown, monkeypatch):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "PATIENCE", patience)
    monkeypatch.setenv("TERM", "xterm")
    with progress.Progress("Working"), progress.Progress("Reading rows", 10) as bar:
        bar.advance(5)
        deadline = time.monotonic() + (10 if shown else 0.1)
        while "Reading rows" not in sys.stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    assert ("Reading rows" in sys.stderr.getvalue()) == shown


def test_a_notebook_gets_plain_text_that_is_wiped_at_the_end(monkeypatch):
    monkeypatch.setattr(sys, "stderr", io.StringIO())
    monkeypatch.setitem(sys.modules, "ipykernel", None)
    monkeypatch.setattr(progress, "PATIENCE", 0)
    half = f"Permuting [{'=' * 15:30}] 1,000"
    with progress.Progress("Permuting", 2000) as bar:
        bar.advance(1000)
        deadline = time.monotonic() + 10
        while half not in sys.stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
    *_, last, wiped, rest = sys.stderr.getvalue().split("\r")
    assert last.startswith(half)
    assert (wiped, rest) == (" " * len(last), "")
