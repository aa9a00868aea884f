"""Running units of work side by side, with results in the order of their inputs."""

import math
import threading
from collections import deque
from collections.abc import Callable, Sequence
from typing import TypeVar

from pytest_skillforge.base.progress import Progress, progress

Item = TypeVar("Item")
Result = TypeVar("Result")


def run_all(
    title: str,
    work: Callable[[Item], Result],
    items: Sequence[Item],
    workers: int,
    *,
    costs: Sequence[float] = (),
    deadline: float = math.inf,
) -> list[Result]:
    """Map `work` over `items` in threads. A failure is raised once running work has finished.

    The threads are daemons, so Ctrl-C does not wait for a slow reply. The items' `costs`, and
    the `deadline` that `work` keeps to, are for the estimate of the time left.
    """
    if not items:
        return []
    total = sum(costs)
    waiting = deque(enumerate(items))
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def worker(shown: Progress) -> None:
        while not failures:
            try:
                position, item = waiting.popleft()
            except IndexError:
                return
            try:
                results[position] = work(item)
                shown.advance(share=costs[position] / total if total else None)
            except BaseException as failure:  # raised again by the calling thread
                failures.append(failure)

    with progress(title, len(items), deadline) as shown:
        threads = [
            threading.Thread(target=worker, args=(shown,), daemon=True)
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
