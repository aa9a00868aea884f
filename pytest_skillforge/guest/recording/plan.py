"""A test process's side of `skillforge-synth trace`, whatever the runner.

Several processes may collect the same suite, each in its own copy. The first to come to a file
takes it, so they share the work without knowing what a test costs.
"""

from __future__ import annotations

import json
import os
import socket
from collections.abc import Iterable, Mapping, Sequence
from json import dumps
from os import O_APPEND, O_CREAT, O_EXCL, O_WRONLY, access, close, listdir, lseek, write
from os import open as open_descriptor  # all bound now, before any test can replace them
from socket import socket as socket_of
from time import monotonic

from .recording import Recording
from .records import (
    COLLECTION,
    CONNECTED,
    ENDINGS,
    PLAN,
    RUNNING,
    STOP,
    TAKEN,
    TREE,
    CheckPlan,
    digest_of,
)
from .repository import Repository

_SECONDS_BETWEEN_LOOKS = 0.5


class Plan:
    """Call `announce` after collection, then run each test that `takes` allows, in order."""

    def __init__(self, folder: str | None = None) -> None:
        self.folder = folder or os.environ["SKILLFORGE_RESULTS"]
        with open(f"{self.folder}/{PLAN}", encoding="utf-8") as file:
            plan = json.load(file)
        self.current = set(plan["current"])  # tests that are not to run
        self.spare_coverage: str | None = plan["spare_coverage"]
        self.check = CheckPlan(**plan["check"]) if "check" in plan else None
        self.store = self.check.store if self.check and not self.check.only_lists else self.folder
        self._name = os.urandom(8).hex()  # containers repeat process ids
        self._marker = open_descriptor(f"{self.folder}/{RUNNING}{self._name}", O_WRONLY | O_CREAT)
        self._endings = open_descriptor(
            f"{self.folder}/{ENDINGS}{self._name}", O_WRONLY | O_CREAT | O_APPEND
        )
        self._has_failed = False
        self._finished = 0
        self._taken: dict[str, bool] = {}
        self._is_first = self._create(TAKEN)
        self._inherited = _peers()
        self._next_look = 0.0

    def start_recording(self, root: str) -> Recording:
        check = self.check
        repository = Repository(root, may_be_edited=check is not None)
        recording = Recording(repository, self.store, lambda _: None, self.spare_coverage)
        if check:
            recording.note(check.conditions, {check.conditions[TREE]: check.listing.encode()})
        return recording

    def announce(
        self,
        selected: Iterable[tuple[str, str, int]],
        errors: Sequence[str],
        whole_files: Mapping[str, Sequence[str]],
        *,
        divisible: bool,
    ) -> None:
        """`selected` has each test's id, path and position. `divisible` promises to ask `takes`."""
        collection = {
            "selected": sorted(selected, key=lambda it: it[2]),
            "errors": errors,
            "whole_files": whole_files,
            "divisible": divisible,
        }
        partial = f"{self.folder}/{self._name}.part"
        with open(partial, "w", encoding="utf-8") as file:
            json.dump(collection, file)
        os.replace(partial, f"{self.folder}/{COLLECTION}")

    def takes(self, path: str) -> bool:
        """Whether this process runs the next test, which is in that file. Ask as late as can be."""
        if self.check:  # one process runs them all
            return not self.check.only_lists
        if self._exists(STOP):
            return False
        if path not in self._taken:
            may = self._is_first or not self._exists(CONNECTED)
            name = digest_of(path.encode("utf-8", "surrogatepass"))
            self._taken[path] = may and self._create(TAKEN + name)
        return self._taken[path]

    def begin(self, position: int) -> None:
        """If the process dies before `end`, this test is to blame."""
        self._mark(position)

    def end(self) -> None:
        self._finished += 1
        if monotonic() > self._next_look:
            self._next_look = monotonic() + _SECONDS_BETWEEN_LOOKS
            if _peers() - self._inherited:
                self._create(CONNECTED)
        self._mark(-1)

    def report(self, test: str, failure: Mapping[str, object] | None) -> None:
        """For `check`: how a test ended, or why a file could not be collected."""
        self._has_failed |= failure is not None and "::" in test
        write(self._endings, dumps([test, failure]).encode() + b"\n")

    def must_stop(self) -> bool:
        return bool(self.check and self.check.stops_first and self._has_failed)

    def is_broken(self, uncollected: Iterable[str]) -> bool:
        """Whether a file that held tests no longer loads. Then `check` need not run any."""
        return bool(self.check and not set(uncollected).isdisjoint(self.check.known_files))

    def close(self) -> None:
        close(self._marker)
        close(self._endings)

    def _mark(self, position: int) -> None:
        lseek(self._marker, 0, 0)
        write(self._marker, b"%12d%12d" % (position, self._finished))

    def _exists(self, name: str) -> bool:
        return access(f"{self.folder}/{name}", 0)

    def _create(self, name: str) -> bool:
        try:
            close(open_descriptor(f"{self.folder}/{name}", O_WRONLY | O_CREAT | O_EXCL))
        except FileExistsError:
            return False
        return True


def _peers() -> set[object]:
    """The services to which this process holds a connection. Its own servers are none."""
    near: set[object] = set()
    far: set[object] = set()
    try:
        numbers = [int(name) for name in listdir("/dev/fd")]
    except OSError:
        return far
    for number in numbers:
        try:
            if os.fstat(number).st_mode & 0o170000 == 0o140000:
                # With a default timeout, a new socket object would make the original non-blocking.
                was_blocking = os.get_blocking(number)
                try:
                    with socket_of(fileno=os.dup(number)) as it:
                        near.add(it.getsockname())
                        if it.type == socket.SOCK_STREAM:
                            far.add(it.getpeername())
                finally:
                    os.set_blocking(number, was_blocking)
        except Exception:  # closed meanwhile, not connected, or a test has replaced something
            continue
    return far - near
