"""Noticing work that produces no line events here: imports, cache hits and other processes."""

from __future__ import annotations

import dis
import functools
import gc
import os
import sys
from _thread import get_ident
from collections.abc import Callable, Mapping
from typing import Any

try:
    from resource import RUSAGE_CHILDREN, getrusage
except ImportError:  # Windows
    getrusage = None  # type: ignore[assignment]

_CACHE_TYPE = type(functools.lru_cache(len))


def watch_imports(before: Callable[[], None], after: Callable[[], None]) -> Callable[[], None]:
    """Report each outermost first import by this thread. Returns the function that ends this.

    The import lock is the one place that surrounds an import without being on its stack, where
    an extra frame would change which module a warning is blamed on.
    """
    machinery = vars(sys.modules["_frozen_importlib"])
    original: Any = machinery.get("_ModuleLockManager")
    if original is None:
        return lambda: None
    thread, modules = get_ident(), sys.modules
    outermost: list[object] = []

    class Watched(original):  # type: ignore[misc]
        def __enter__(self) -> None:
            super().__enter__()
            if not outermost and get_ident() == thread and self._name not in modules:
                outermost.append(self)
                before()

        def __exit__(self, *details: object) -> None:
            super().__exit__(*details)
            if outermost and outermost[0] is self:
                outermost.clear()
                after()

    def stop() -> None:
        if machinery["_ModuleLockManager"] is Watched:
            machinery["_ModuleLockManager"] = original

    machinery["_ModuleLockManager"] = Watched
    return stop


class Children:
    """Tells whether this process had anything to do with another since the last look."""

    def __init__(self) -> None:
        self._forks = 0
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_parent=self._count_fork)
        self._last = self._state()

    def were_busy(self) -> bool:
        last, self._last = self._last, self._state()
        return last != self._last

    def _count_fork(self) -> None:
        self._forks += 1

    def _state(self) -> object:
        # A fork server's processes are not our children, but multiprocessing numbers them.
        numbering = getattr(sys.modules.get("multiprocessing.process"), "_process_counter", None)
        usage = getrusage(RUSAGE_CHILDREN) if getrusage is not None else None
        return self._forks, usage, "count(1)" if numbering is None else repr(numbering)


class _Cache:
    def __init__(self, wrapper: Any, code: Any, ran: set[int]) -> None:
        self.info = wrapper.cache_info
        self.filename: str = code.co_filename
        self.body = {line for _, line in dis.findlinestarts(code)} - {code.co_firstlineno}
        self.ran = ran & self.body
        self.last = self.info()


class Caches:
    """Credits a hit in a `functools` cache with the lines that its function ran to fill it."""

    def __init__(self, wanted: Callable[[str], bool]) -> None:
        self._wanted = wanted
        self._known: dict[object, _Cache] = {}

    def discover(self, ran_at_import: Mapping[str, set[int]]) -> None:
        for wrapper in [it for it in gc.get_objects() if type(it) is _CACHE_TYPE]:
            code = getattr(vars(wrapper).get("__wrapped__"), "__code__", None)
            if code and wrapper not in self._known and self._wanted(code.co_filename):
                ran = ran_at_import.get(code.co_filename, set())
                self._known[wrapper] = _Cache(wrapper, code, ran)

    def credit(self, lines: dict[str, set[int]]) -> None:
        for cache in self._known.values():
            now = cache.info()
            if now != cache.last:
                cache.ran |= cache.body.intersection(lines.get(cache.filename, ()))
                if now.hits and now.hits != cache.last.hits and cache.ran:
                    lines.setdefault(cache.filename, set()).update(cache.ran)
                cache.last = now
