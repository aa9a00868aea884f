"""What the hooks say of a run. Each process appends JSON objects to a file of its own."""

from __future__ import annotations

import json
import os
from collections import defaultdict
from typing import Any

from ..verdicts.failures import shortened

Event = dict[str, Any]

FAILING = ("failed", "error")
_LONGEST_MESSAGE = 2000
_FRAMES_AT_EACH_END = 30


class EventLog:
    def __init__(self, folder: str) -> None:
        self.found: dict[str, None] = {}  # in each file's order
        self.filtered: set[str] = set()  # files of which the user's filter left some tests out
        self.running: dict[str, None] = {}
        self.ended: dict[str, Event] = {}
        self.errors: dict[str, Event] = {}  # by file; the suite as a whole has no name
        self.loading: set[str] = set()  # files that are not finished
        self.finished: set[str] = set()
        self.loaded: defaultdict[str, list[Event]] = defaultdict(list)  # by file
        self.shared: defaultdict[str, list[Event]] = defaultdict(list)  # by group
        self.configuration: set[str] = set()
        self.answer: Event | None = None  # of a server
        self._folder = folder
        self._offsets: dict[str, int] = {}
        self._blamed: list[Event] = []

    def read(self) -> bool:
        """Take in what is new. False if there was nothing."""
        lines: list[bytes] = []
        for name in sorted(os.listdir(self._folder)):
            if name.startswith("events-"):
                with open(os.path.join(self._folder, name), "rb") as file:
                    file.seek(self._offsets.get(name, 0))
                    *whole, rest = file.read().split(b"\n")
                    self._offsets[name] = file.tell() - len(rest)
                lines += whole
        for line in lines:
            self._take(json.loads(line))
        return bool(lines)

    def close(self) -> None:
        """Read the rest. An error that came after a test had ended fails that test."""
        while self.read():  # one process may have written after its file was read
            continue
        for event in self._blamed:
            culprit = event["culprit"]
            if event["event"] == "uncaught":
                ran = (test for test, it in self.ended.items() if it["outcome"] != "skipped")
                own = [it for it in ran if path_of(it) == culprit]
                named = [it for it in own if it.endswith(f"::{event.get('title')}")]
                culprit = [culprit, *own, *named][-1]
            if culprit not in self.ended:
                self.errors.setdefault(path_of(culprit), event["failure"])
            elif self.ended[culprit]["outcome"] not in FAILING:
                self.ended[culprit].update(outcome="error", failure=event["failure"])
        self._blamed.clear()

    def _take(self, event: Event) -> None:
        kind = event["event"]
        if failure := event.get("failure"):
            failure["message"] = shortened(failure["message"], _LONGEST_MESSAGE)
            del failure["frames"][_FRAMES_AT_EACH_END:-_FRAMES_AT_EACH_END]
        if kind == "found" and event["isFiltered"]:
            self.filtered.add(path_of(event["test"]))
        elif kind == "found":
            self.found[event["test"]] = None
        elif kind == "begin":
            self.running[event["test"]] = None
        elif kind == "end":
            self.running.pop(event["test"], None)
            self.ended[event["test"]] = event
        elif kind == "loading":
            self.loading.add(event["file"])
        elif kind == "finished":
            self.loading.discard(event["file"])
            self.finished.add(event["file"])
        elif kind == "loaded":
            self.loaded[event["file"]].append(event["ran"])
        elif kind == "shared":
            self.shared[event["group"]].append(event["ran"])
        elif kind == "configured":
            self.configuration.update(event["files"])
        elif kind == "answered":
            self.answer = event
        else:
            self._blamed.append(event)


def path_of(test: str) -> str:
    return test.partition("::")[0]
