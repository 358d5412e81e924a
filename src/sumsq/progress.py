"""A progress bar on standard error for long work, on a terminal or in a notebook only."""

import sys
import threading
from time import monotonic
from typing import TYPE_CHECKING, Self

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

PATIENCE = 1.5  # seconds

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
    """Appears after `PATIENCE`. A timer starts it, so that it does even during one long call."""

    def __init__(self, outermost: Progress) -> None:
        self.steps, self._start = [outermost], monotonic()
        self._live: Live | None = None
        self._timer = threading.Timer(PATIENCE, self._show)
        self._timer.start()

    def close(self) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._live is not None:
            self._live.stop()

    def _show(self) -> None:
        from rich.console import Console
        from rich.live import Live

        self._live = Live(
            console=Console(stderr=True),
            get_renderable=self._line,
            refresh_per_second=10,
            transient=True,
            redirect_stdout=False,
        )
        self._live.start(refresh=True)

    def _line(self) -> "RenderableType":
        from rich.progress_bar import ProgressBar
        from rich.table import Table

        step, line = self.steps[-1], Table.grid(padding=(0, 1))
        bar = ProgressBar(step.total, step.done, width=30)
        count = f"{step.done:,}" if step.done else ""
        line.add_row(step.what, bar, count, f"{monotonic() - self._start:.0f} s")
        return line
