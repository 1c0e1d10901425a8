"""Showing that a long run is alive, and how far it has come."""

import _signal as signal  # type: ignore[import-not-found]  # without the wrapper's enums, which are slow to make
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from culint.engine.scanning import Progress

_CLEAR_LINE = "\r\x1b[K"


class _Pace(NamedTuple):
    """In seconds."""

    first: float
    between: float


_IN_A_TERMINAL = _Pace(0.5, 0.1)
_IN_A_LOG = _Pace(2, 10)


class _Line:
    def __init__(self, is_terminal: bool) -> None:
        self.pace = _IN_A_TERMINAL if is_terminal else _IN_A_LOG
        self.is_shown = False
        self._is_terminal, self._state = is_terminal, "Starting"
        self._started = time.monotonic()
        self._due = self._started + self.pace.first

    def update(self, doing: str, done: int, total: int) -> None:
        self._state = f"{doing}: {done:,} of {total:,} files" if total else doing
        self.show()

    def show(self, *_: object) -> None:
        if (now := time.monotonic()) >= self._due:
            self._due, self.is_shown = now + self.pace.between * 0.9, True
            text = f"{self._state} ({now - self._started:.0f} s)"
            _write(_CLEAR_LINE + text if self._is_terminal else text + "\n")


def _write(text: str) -> None:
    """Unbuffered, since a timer's handler may interrupt another write."""
    with suppress(OSError):
        os.write(2, text.encode())


@contextmanager
def progress_line(*, quiet: bool = False) -> Iterator[Progress | None]:
    """A terminal gets one line that is rewritten, and a log a line now and then. Short runs get nothing."""
    if quiet or sys.stderr is not sys.__stderr__:
        yield None
        return
    is_terminal = os.isatty(2) and os.environ.get("TERM") != "dumb"
    line = _Line(is_terminal)
    # A thread would rule out forking. Where there is no timer, updates alone move the line.
    has_timer = hasattr(signal, "setitimer")
    if has_timer:
        signal.signal(signal.SIGALRM, line.show)
        signal.setitimer(signal.ITIMER_REAL, *line.pace)
    try:
        yield line.update
    finally:
        if has_timer:
            signal.setitimer(signal.ITIMER_REAL, 0)
        if line.is_shown and is_terminal:
            _write(_CLEAR_LINE)
