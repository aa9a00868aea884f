"""Test binaries, kept by the content of the changes that they were built from."""

import posixpath
import threading
from collections import OrderedDict, defaultdict
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import digest, disk_errors
from pytest_skillforge.runners.go.workers import GoWorker
from pytest_skillforge.runners.python.events import GuestMessage

_SECONDS_TO_BUILD = 1800
_MOST_BYTES = 2**30


@dataclass(frozen=True)
class Built:
    binary: str = ""  # where the worker's tests find it
    reason: str = ""  # why there is none
    detail: str = ""
    was_kept: bool = True


class Builds:
    """Thread-safe. A binary that several threads want is built by the first."""

    def __init__(self, folder: Path, suite: object) -> None:
        self._folder, self._suite = folder, suite
        self._sizes: OrderedDict[Path, int] = OrderedDict()  # the last used comes last
        self._errors: dict[Path, Built] = {}
        self._building: defaultdict[Path, threading.Lock] = defaultdict(threading.Lock)
        self._lock = threading.Lock()

    def get(self, worker: GoWorker, changes: str, package: str) -> Built:
        """`changes` is the digest of those that the worker has applied."""
        binary = self._folder / f"{digest(changes, package)}-{posixpath.basename(package)}.test"
        with self._lock:
            building = self._building[binary]
        with building:
            with self._lock:
                if binary in self._sizes:
                    self._sizes.move_to_end(binary)
                    return Built(worker.hold(binary))
            return self._errors.get(binary) or self._build(worker, binary, package)

    def _build(self, worker: GoWorker, binary: Path, package: str) -> Built:
        request: GuestMessage = {"suite": self._suite, "folder": package, "binary": str(binary)}
        done = worker.ask(request | dict.fromkeys(("processor", "seconds"), _SECONDS_TO_BUILD))
        if done is None or done["exit_code"] is None:
            return Built(reason="timeout" if done else "crash", detail=f"building ./{package}")
        if done["exit_code"]:
            reason = "memory" if "out of memory" in done["said"] else "compile error"
            return self._errors.setdefault(binary, Built(reason=reason, detail=done["said"]))
        if not binary.exists():
            return Built(reason="missing test", detail=f"./{package} has no test files")
        with self._lock, disk_errors():
            self._sizes[binary] = binary.stat().st_size
            held = worker.hold(binary)
            while sum(self._sizes.values()) > _MOST_BYTES:
                self._sizes.popitem(last=False)[0].unlink()
        return Built(held, was_kept=False)
