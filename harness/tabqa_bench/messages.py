"""Messages and progress, which go to stderr so that stdout holds results alone."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from datetime import timedelta

from tabqa_bench.contracts.models import Progress
from tabqa_bench.contracts.text import printable

QUIET_SECONDS = 0.5
LOG_EVERY_SECONDS = 10.0


def say(text: str) -> None:
    """Print one line for the user."""
    print(printable(text), file=sys.stderr, flush=True)


@contextmanager
def stdout_diverted() -> Iterator[None]:
    """Send what plugins print to stderr, be it from Python, C or a child process."""
    real = sys.__stdout__
    if real is None:  # a windowed program has no descriptors to divert
        yield
        return
    real.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        real.flush()
        if os.name == "posix":
            import ctypes

            ctypes.CDLL(None).fflush(None)  # what C code has printed but still holds
        os.dup2(saved, 1)
        os.close(saved)


@contextmanager
def progress(title: str) -> Iterator[Progress]:
    """A live line on a terminal, and a line now and then in a log. Quick work shows nothing."""
    with ExitStack() as stack:
        yield _Meter(printable(title), stack)


class _Meter:
    def __init__(self, title: str, stack: ExitStack) -> None:
        self._title = title
        self._stack = stack
        self._first: tuple[float, int] | None = None
        self._next_at = time.monotonic() + QUIET_SECONDS
        self._show = self._open_live_line if sys.stderr.isatty() else say
        self._interval = 0.1 if sys.stderr.isatty() else LOG_EVERY_SECONDS

    def __call__(self, done: int, total: int, note: str = "") -> None:
        now = time.monotonic()
        # A resumed fit starts in the middle, so the rate counts from the first report.
        started_at, started_from = self._first = self._first or (now, done)
        if now < self._next_at or done <= started_from:
            return
        self._next_at = now + self._interval
        left = timedelta(seconds=round((total - done) * (now - started_at) / (done - started_from)))
        parts = (f"{done:,}/{total:,}", printable(note), f"{left} left")
        self._show(f"{self._title}: {', '.join(filter(None, parts))}")

    def _open_live_line(self, text: str) -> None:
        from rich.console import Console
        from rich.text import Text

        status = self._stack.enter_context(Console(stderr=True).status(Text(text)))
        self._show = lambda text: status.update(Text(text))
