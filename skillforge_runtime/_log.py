"""`hook.log` in the store: what the hook showed or withheld, and why. One JSON object a line.

It holds skill ids and reasons, never a task, a command or its output.
"""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

_FORMAT = 1
_NAME = "hook.log"
_ROTATE_AT = 1_000_000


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


def append_to_log(store: str, event: str, **details: object) -> None:
    """One write for each line, so that parallel hooks do not interleave. Read-only is no error."""
    path = os.path.join(store, _NAME)
    record = {"format": _FORMAT, "time": round(time.time(), 3), "event": event, **details}
    flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND | getattr(os, "O_NOFOLLOW", 0)
    with contextlib.suppress(OSError):
        with open(os.open(path, flags, 0o666), "ab", buffering=0) as file:
            file.write(json.dumps(record).encode() + b"\n")
            size = file.tell()
        if size > _ROTATE_AT:
            os.replace(path, f"{path}.1")


def summarise_log(store: str | os.PathLike[str]) -> LogSummary:
    events: Counter[tuple[str, bool]] = Counter()
    shown: Counter[str] = Counter()
    withheld: Counter[str] = Counter()
    warnings: Counter[str] = Counter()
    times = []
    for record in _records(os.path.join(store, _NAME)):
        with contextlib.suppress(KeyError, TypeError, ValueError, AttributeError):
            times.append(float(record["time"]))
            if record["event"] == "warning":
                warnings[record["message"]] += 1
            else:
                shown.update(record["shown"])
                withheld.update(record["withheld"].values())
                events[record["event"], bool(record["shown"])] += 1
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
                    if (record := json.loads(line))["format"] == _FORMAT:
                        yield record
