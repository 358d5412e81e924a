"""A progress bar on standard error for long work, on a terminal or in a notebook only."""

import sys
import threading
from shutil import get_terminal_size
from time import monotonic
from typing import Self, TextIO

PATIENCE = 1.5  # seconds
_FRAME = 0.2  # seconds
_WIDTH = 30

_thread = threading.local()


class Progress:
    """A step of work, and the units of it that are done. Steps nest, and the innermost is shown."""

    def __init__(self, what: str, total: int | None = None) -> None:
        self.what, self.total, self.done = what, total, 0

    def __enter__(self) -> Self:
        self._bar: _Bar | None = getattr(_thread, "bar", None)
        if self._bar:
            self._bar.steps.append(self)
        elif "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty()):
            self._bar = _thread.bar = _Bar(self)
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar and self._bar.steps[0] is self:
            _thread.bar = None
            self._bar.close()
        elif self._bar:
            self._bar.steps.pop()

    def advance(self, units: int = 1) -> None:
        """Record more work done."""
        self.done += units


class _Bar:
    """Appears after `PATIENCE`. A thread draws it, so that it does even during one long call.

    It is plain text rewritten after a carriage return, which terminals and notebooks both show.
    """

    def __init__(self, outermost: Progress) -> None:
        self.steps, self._start = [outermost], monotonic()
        self._closed = threading.Event()
        self._drawer = threading.Thread(target=self._draw, args=[sys.stderr], daemon=True)
        self._drawer.start()

    def close(self) -> None:
        self._closed.set()
        self._drawer.join()

    def _draw(self, stream: TextIO) -> None:
        width = 0
        while not self._closed.wait(_FRAME if width else PATIENCE):
            # A line that wrapped could not be rewritten.
            line = self._line()[: max(get_terminal_size().columns - 1, 1)]
            width = max(width, len(line))
            print(f"\r{line:{width}}", end="", file=stream, flush=True)
        if width:
            print(f"\r{'':{width}}\r", end="", file=stream, flush=True)

    def _line(self) -> str:
        step, seconds = self.steps[-1], monotonic() - self._start
        if step.total:
            bar = "=" * (_WIDTH * step.done // step.total)
        else:
            bar = " " * (int(seconds / _FRAME) % (_WIDTH - 2)) + "==="
        count = f" {step.done:,}" if step.done else ""
        return f"{step.what} [{bar:{_WIDTH}}]{count} {seconds:.0f} s"
