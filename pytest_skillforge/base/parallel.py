"""Running units of work side by side, with results in the order of their inputs."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from pytest_skillforge.base.progress import progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_all(
    title: str, work: Callable[[Item], Result], items: Sequence[Item], workers: int
) -> list[Result]:
    """Map `work` over `items` in threads. A failure is raised once running work has finished.

    The threads are daemons, so Ctrl-C does not wait for a slow reply.
    """
    if not items:
        return []
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def worker(advance: Callable[[], None]) -> None:
        while not failures:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[position] = work(item)
                advance()
            except BaseException as failure:  # raised again by the calling thread
                failures.append(failure)

    with progress(title, len(items)) as shown:
        threads = [
            threading.Thread(target=worker, args=(shown.advance,), daemon=True)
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
