"""A summary of `hook.log`, for `status`."""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from skillforge_runtime.hook.log import LOG_FORMAT, LOG_NAME


class LogSummary(NamedTuple):
    tasks: int  # searched for
    tasks_answered: int
    observations_answered: int
    shown: Counter[str]  # skill id -> times
    withheld: Counter[str]  # reason -> times
    warnings: Counter[str]  # message -> times
    first: float | None  # seconds since the epoch
    last: float | None

    def lines(self) -> list[str]:
        """For a person to read."""
        if self.first is None:
            return ["The hook has not run yet."]
        lines = [
            f"Since {time.strftime('%Y-%m-%d', time.localtime(self.first))}: "
            f"{self.shown.total()} skills shown ({len(self.shown)} different), for "
            f"{self.tasks_answered} of {self.tasks} tasks and "
            f"{self.observations_answered} tool calls."
        ]
        for title, counts in (("Most shown", self.shown), ("Withheld", self.withheld)):
            if counts:
                listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(6))
                lines.append(f"{title}: {listed}.")
        return lines + [f"Warning: {message}" for message in list(self.warnings)[-3:]]


def summarise_log(store: str | os.PathLike[str]) -> LogSummary:
    events: Counter[tuple[str, bool]] = Counter()
    shown: Counter[str] = Counter()
    withheld: Counter[str] = Counter()
    warnings: Counter[str] = Counter()
    times = []
    for record in _records(os.path.join(store, LOG_NAME)):
        with contextlib.suppress(KeyError, TypeError, ValueError, AttributeError):
            times.append(float(record["time"]))
            if record["event"] == "warning":
                warnings[record["message"]] += 1
            else:
                shown.update(record["shown"])
                withheld.update(record["withheld"].values())
                events[record["event"], bool(record["shown"] or record.get("pointers"))] += 1
    return LogSummary(
        tasks=events["task", True] + events["task", False],
        tasks_answered=events["task", True],
        observations_answered=events["tool", True],
        shown=shown,
        withheld=withheld,
        warnings=warnings,
        first=min(times, default=None),
        last=max(times, default=None),
    )


def _records(path: str) -> Iterator[dict[str, Any]]:
    for name in (f"{path}.1", path):
        with contextlib.suppress(OSError), open(name, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    if (record := json.loads(line))["format"] == LOG_FORMAT:
                        yield record
