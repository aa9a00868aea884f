"""Progress on stderr: a bar on a terminal, an occasional line elsewhere."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

_SECONDS_BETWEEN_LINES = 15


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


@contextlib.contextmanager
def progress(title: str, total: int | None = None) -> Iterator[Callable[[], None]]:
    """Yields the function to call after each item. Without a total, a spinner."""
    if not sys.stderr.isatty():
        yield _line_reporter(title, total)
        return
    from rich import progress as bars
    from rich.console import Console

    columns = (
        bars.SpinnerColumn(),
        bars.TextColumn("{task.description}", markup=False),
        *((bars.BarColumn(), bars.MofNCompleteColumn()) if total else ()),
        bars.TimeElapsedColumn(),
    )
    with bars.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=total)
        yield lambda: bar.advance(task)


def _line_reporter(title: str, total: int | None) -> Callable[[], None]:
    say(f"{title}..." if total is None else f"{title} ({total})...")
    done, last_said = 0, time.monotonic()

    def advance() -> None:
        nonlocal done, last_said
        done += 1
        if time.monotonic() - last_said > _SECONDS_BETWEEN_LINES:
            last_said = time.monotonic()
            say(f"{title}: {done}" + (f"/{total}" if total else ""))

    return advance
