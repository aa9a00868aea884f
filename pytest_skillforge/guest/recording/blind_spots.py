"""Noticing work that produces no line events here: imports, cache hits and other processes."""

from __future__ import annotations

import dis
import functools
import os
import sys
from _thread import get_ident
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType
from typing import Any

from .hits import Lines, include
from .repository import read_file

try:
    from resource import RUSAGE_CHILDREN, getrusage
except ImportError:  # Windows
    getrusage = None  # type: ignore[assignment]

_CACHE_TYPE = type(functools.lru_cache(len))
_MOST_DECORATORS = 3
_IMPORT_LOCKS = ("_ModuleLockManager", "_HierarchicalLockManager")  # the second since 3.15


def watch_imports(before: Callable[[], None], after: Callable[[], None]) -> Callable[[], None]:
    """Report each outermost first import by this thread. Returns the function that ends this.

    The import lock is the one place that surrounds an import without being on its stack, where
    an extra frame would change which module a warning is blamed on.
    """
    machinery = vars(sys.modules["_frozen_importlib"])
    thread, modules = get_ident(), sys.modules
    outermost: list[object] = []

    def watching(original: Any) -> Any:
        class Watched(original):  # type: ignore[misc]
            def __enter__(self) -> object:
                counts = not outermost and get_ident() == thread and self._name not in modules
                if counts:
                    before()
                entered = super().__enter__()
                if counts:
                    outermost.append(self)
                return entered

            def __exit__(self, *details: object) -> None:
                super().__exit__(*details)
                if outermost and outermost[0] is self:
                    outermost.clear()
                    after()

        return Watched

    originals = {name: machinery[name] for name in _IMPORT_LOCKS if name in machinery}
    machinery.update({name: watching(original) for name, original in originals.items()})
    return lambda: machinery.update(originals)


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
        numbered = "count(1)" if numbering is None else repr(numbering)
        return self._forks, usage, numbered, _work_of_children() if _has_children() else ()


def _has_children() -> bool:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except (OSError, AttributeError):
        return False
    return True


def _work_of_children() -> tuple[bytes, ...]:
    """On Linux, how long each living child has run: a pool's worker serves many tests."""
    listed = read_file(f"/proc/self/task/{os.getpid()}/children") or b""
    workers = getattr(sys.modules.get("multiprocessing.process"), "_children", ())
    children = {*map(int, listed.split()), *(worker.pid for worker in list(workers) if worker.pid)}
    # These two belong to multiprocessing itself, and wake when no test has asked them to.
    tracker = getattr(sys.modules.get("multiprocessing.resource_tracker"), "_resource_tracker", 0)
    server = getattr(sys.modules.get("multiprocessing.forkserver"), "_forkserver", 0)
    children -= {getattr(tracker, "_pid", 0), getattr(server, "_forkserver_pid", 0)}
    return tuple(read_file(f"/proc/{child}/schedstat") or b"" for child in sorted(children))


class _Cache:
    def __init__(self, wrapper: Any, code: Any, ran: tuple[int, ...]) -> None:
        self.info = wrapper.cache_info
        self.filename: str = code.co_filename
        self.body = {line for _, line in dis.findlinestarts(code)} - {code.co_firstlineno}
        self.ran = self.body.intersection(ran)
        self.last = self.info()


class Caches:
    """Credits a hit in a `functools` cache with the lines that its function ran to fill it."""

    def __init__(self) -> None:
        self._known: dict[object, _Cache] = {}
        self._searched: set[str] = set()

    def discover(self, imported: Lines) -> None:
        if len(imported) == len(self._searched):
            return
        new = imported.keys() - self._searched
        self._searched |= new
        for filename, module in loaded_modules():
            for wrapper in _caches_in(module, module.__name__) if filename in new else ():
                code = getattr(vars(wrapper).get("__wrapped__"), "__code__", None)
                if code and code.co_filename in imported and wrapper not in self._known:
                    self._known[wrapper] = _Cache(wrapper, code, imported[code.co_filename])

    def credit(self, lines: Lines) -> None:
        for cache in self._known.values():
            now = cache.info()
            if now != cache.last:
                cache.ran |= cache.body.intersection(lines.get(cache.filename, ()))
                if now.hits and now.hits != cache.last.hits and cache.ran:
                    include(lines, cache.filename, tuple(cache.ran))
                cache.last = now


def loaded_modules() -> list[tuple[str, ModuleType]]:
    """With their file names. Lazy modules, which load when looked at, are passed over."""
    modules = [module for module in list(sys.modules.values()) if type(module) is ModuleType]
    named = ((vars(module).get("__file__"), module) for module in modules)
    return [(name, module) for name, module in named if type(name) is str]


def _caches_in(owner: object, module: str, depth: int = 3) -> Iterator[Any]:
    """By `type` alone: `isinstance` would wake lazy objects."""
    for value in list(vars(owner).values()):
        if type(value) is staticmethod or type(value) is classmethod:
            value = value.__func__
        elif type(value) is property:
            value = value.fget
        for _ in range(_MOST_DECORATORS):
            if type(value) is not FunctionType:
                break
            value = getattr(value, "__wrapped__", None)
        if type(value) is _CACHE_TYPE:
            yield value
        elif depth and issubclass(type(value), type) and vars(value).get("__module__") == module:
            yield from _caches_in(value, module, depth - 1)
