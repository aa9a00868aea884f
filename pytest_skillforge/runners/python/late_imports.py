"""Which modules a warm server should import for its forks."""

import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence

# What the tests of this many files import, nearly every test finds imported in a run of the suite.
_TEST_FILES = 3


class LateImports:
    """Thread-safe."""

    def __init__(self) -> None:
        self.common: list[tuple[str, str]] = []  # names and files; it only grows
        self.is_safe = True  # until a server cannot fork after importing them
        self._importers: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._lock = threading.Lock()

    def note(self, test_file: str, modules: Iterable[Sequence[str]]) -> None:
        with self._lock:
            for name, file in modules:
                if test_file not in (importers := self._importers[name, file]):
                    importers.add(test_file)
                    if len(importers) == _TEST_FILES:
                        self.common.append((name, file))
