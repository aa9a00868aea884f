"""Running units of work side by side, with results in the order of their inputs."""

import queue
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from pytest_skillforge.base.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_all(
    title: str, work: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> list[Result]:
    """After a failure nothing new starts, work under way finishes, and the failure is raised.

    The threads are daemons, so Ctrl-C does not wait for a slow reply.
    """
    if not items:
        return []
    waiting: queue.SimpleQueue[int] = queue.SimpleQueue()
    for position in range(len(items)):
        waiting.put(position)
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def serve(advance: Callable[[], None]) -> None:
        while not failures:
            try:
                position = waiting.get_nowait()
            except queue.Empty:
                return
            try:
                results[position] = work(items[position])
                advance()
            except BaseException as failure:  # raised again by the calling thread
                failures.append(failure)

    with progress(title, len(items)) as advance:
        threads = [
            threading.Thread(target=serve, args=(advance,), daemon=True)
            for _ in range(min(workers, len(items)))
        ]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
        except KeyboardInterrupt as interrupt:
            failures.append(interrupt)
            raise
    if failures:
        raise failures[0]
    return [results[position] for position in range(len(items))]
