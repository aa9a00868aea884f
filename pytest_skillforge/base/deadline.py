"""Stopping work at a moment of `time.monotonic`."""

import os
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import TypeVar

T = TypeVar("T")


class OutOfTime(Exception):
    """For the stage that set the deadline to catch. It is no error."""


def load_factor() -> float:
    """How many times slower than usual the clock makes things on this machine just now."""
    return max(os.getloadavg()[0] / (os.cpu_count() or 1), 1.0)


def check_deadline(deadline: float) -> None:
    if time.monotonic() >= deadline:
        raise OutOfTime


def wait_until(deadline: float, work: Callable[[], T]) -> T:
    """Work that is not done by then goes on unwatched, so it must store nothing."""
    check_deadline(deadline)
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as failure:  # raised again by the calling thread
            future.set_exception(failure)

    threading.Thread(target=run, daemon=True).start()
    if not wait([future], min(deadline - time.monotonic(), threading.TIMEOUT_MAX)).done:
        raise OutOfTime
    return future.result()
