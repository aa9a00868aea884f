"""A summary of `hook.log`, for `status`."""

import contextlib
import json
import os
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skillforge_runtime.base.paths import LOG_NAME
from skillforge_runtime.hook.log import LOG_FORMAT
from skillforge_runtime.hosts import DOCTOR

_CHARACTERS_PER_TOKEN = 4
_NO_HOST = "other"  # SkillHook, and records from before hosts were logged


@dataclass
class HostSummary:
    last_call: float = 0.0
    skills: int = 0
    pointers: int = 0
    check_lines: int = 0
    tokens: int = 0  # estimated, and counted once although a model reads them at every turn
    last_shown: list[str] = field(default_factory=list)  # skill ids and entities

    def add(self, record: dict[str, Any]) -> None:
        self.last_call = max(self.last_call, record["time"])
        skills, pointers = record.get("shown", []), record.get("pointers", [])
        self.skills += len(skills)
        self.pointers += len(pointers)
        self.check_lines += record["event"] == "edit"
        self.tokens += -(-record.get("characters", 0) // _CHARACTERS_PER_TOKEN)
        self.last_shown = [*map(str, skills + pointers)] or self.last_shown

    def shown(self) -> str:
        counts = {"skill": self.skills, "pointer": self.pointers, "check line": self.check_lines}
        parts = [f"{n:,} {name}{'s' * (n > 1)}" for name, n in counts.items() if n]
        cost = f" (about {self.tokens:,} tokens)" if self.tokens else ""
        return ", ".join(parts) + cost or "nothing"

    def line(self, host: str) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.last_call))
        latest = f" Latest: {', '.join(self.last_shown[:3])}." if self.last_shown else ""
        return f"{host}: last called {when}; was shown {self.shown()}.{latest}"


class LogSummary(NamedTuple):
    tasks: int  # searched for
    tasks_answered: int
    observations_answered: int
    shown: Counter[str]  # skill id -> times
    withheld: Counter[str]  # reason -> times
    warnings: Counter[str]  # message -> times
    first: float | None  # seconds since the epoch
    last: float | None
    hosts: dict[str, HostSummary]

    def as_json(self) -> dict[str, Any]:
        return self._asdict() | {"hosts": {host: vars(it) for host, it in self.hosts.items()}}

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
        lines += [it.line(host) for host, it in sorted(self.hosts.items())]
        for title, counts in (("Most shown", self.shown), ("Withheld", self.withheld)):
            if counts:
                listed = ", ".join(f"{name} ({count})" for name, count in counts.most_common(6))
                lines.append(f"{title}: {listed}.")
        return lines + [f"Warning: {message}" for message in list(self.warnings)[-3:]]


def summarise_log(*stores: str | os.PathLike[str], doctor_since: float | None = None) -> LogSummary:
    """Of agents' calls, or with `doctor_since` of the events that `doctor` sent from that time."""
    hosts: dict[str, HostSummary] = {}
    events: Counter[tuple[str, bool]] = Counter()
    shown: Counter[str] = Counter()
    withheld: Counter[str] = Counter()
    warnings: Counter[str] = Counter()
    times = []
    records = (it for store in stores for it in _records(os.path.join(store, LOG_NAME)))
    for record in sorted(records, key=lambda it: it["time"]):
        host = str(record.get("host", _NO_HOST))
        if (host == DOCTOR) != bool(doctor_since) or record["time"] < (doctor_since or 0):
            continue
        times.append(record["time"])
        with contextlib.suppress(KeyError, TypeError, ValueError, AttributeError):
            hosts.setdefault(host, HostSummary()).add(record)
            if record["event"] == "warning":
                warnings[record["message"]] += 1
            elif record["event"] != "call":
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
        hosts=hosts,
    )


def _records(path: str) -> Iterator[dict[str, Any]]:
    for name in (f"{path}.1", path):
        with contextlib.suppress(OSError), open(name, "rb") as file:
            for line in file:
                with contextlib.suppress(ValueError, KeyError, TypeError):
                    if (record := json.loads(line))["format"] == LOG_FORMAT:
                        yield record | {"time": float(record["time"])}
