"""Progress on stderr: a line that is redrawn on a terminal, an occasional one elsewhere."""

import contextlib
import math
import sys
import threading
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 15
# The first items say little of the rest: an estimate waits for this share of them, or a minute.
_LEAST_SHARE, _LEAST_SECONDS, _ENOUGH_SECONDS = 0.1, 5, 60

# Shows how many items are done, of how many, and the words for the time left.
_Display = Callable[[int, int | None, str], None]


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def duration(seconds: float) -> str:
    """Rounded up, and no finer than an estimate deserves."""
    if seconds <= 55:
        return f"{max(math.ceil(seconds / 5), 1) * 5} s"
    minutes = math.ceil(seconds / 60)
    return f"{minutes} min" if minutes < 120 else f"{minutes / 60:.1f} h"


def time_left(share: float, elapsed: float, allowed: float) -> str:
    """For work of which `share` took `elapsed` seconds, and which may take `allowed` more."""
    is_early = elapsed < (_LEAST_SECONDS if share >= _LEAST_SHARE else _ENOUGH_SECONDS)
    if is_early or not 0 < share < 1:
        return ""
    needed = elapsed * (1 - share) / share
    if needed > allowed:
        return f"stops in {duration(allowed)}, of {duration(needed)} needed at this rate"
    return f"{duration(needed)} left at this rate"


class Progress:
    """Thread-safe."""

    def __init__(self, display: _Display, total: int | None, deadline: float) -> None:
        self._display, self._deadline = display, deadline
        self._lock = threading.Lock()
        self.restart(total)

    def restart(self, total: int | None) -> None:
        """The items start now: the time so far says nothing of their rate."""
        self._total, self._done, self._share = total, 0, 0.0
        self._started = time.monotonic()

    def advance(self, items: int = 1, share: float | None = None) -> None:
        """`share` is their part of the whole work, where items differ in cost."""
        with self._lock:
            self._done += items
            self._share += items / (self._total or math.inf) if share is None else share
            now = time.monotonic()
            left = time_left(self._share, now - self._started, self._deadline - now)
            self._display(self._done, self._total, left)


@contextlib.contextmanager
def progress(
    title: str, total: int | None = None, deadline: float = math.inf
) -> Iterator[Progress]:
    """Without a total, a spinner. `deadline` is when the work will stop, by `time.monotonic`."""
    if not sys.stderr.isatty():
        say(f"{title}..." if total is None else f"{title} ({total:,})...")
        yield Progress(_lines(title), total, deadline)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(_line(title, 0, total, "") if total else title)
        yield Progress(lambda *it: bar.update(task, description=_line(title, *it)), total, deadline)


def _lines(title: str) -> _Display:
    last_said = time.monotonic()

    def display(done: int, total: int | None, left: str) -> None:
        nonlocal last_said
        if time.monotonic() - last_said > _SECONDS_BETWEEN_LINES:
            last_said = time.monotonic()
            say(_line(title, done, total, left))

    return display


def _line(title: str, done: int, total: int | None, left: str) -> str:
    return f"{title}: {done:,}" + (f"/{total:,}" if total else "") + (f", {left}" if left else "")
