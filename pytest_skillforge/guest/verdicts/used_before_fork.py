"""Which code and files were used before the fork, and so cannot be hot-swapped after it."""

from __future__ import annotations

import os
import re
import shutil
import sys
import threading
from collections.abc import Callable
from types import FrameType
from typing import Any

from .failures import path_in

Tracer = Callable[[FrameType, str, Any], Any]

_OPAQUE_LAUNCHES = ("os.system", "os.fork", "os.forkpty")
_LAUNCHES = ("subprocess.Popen", "os.posix_spawn")
# Asked at import for a version or a library's path; none of them runs the repository's code.
_HARMLESS_PROGRAMS = ("git", "uname", "file", "ldconfig", "gcc", "cc", "ld", "objdump", "lscpu")
_PLAIN_COMMAND = re.compile(r"(\w+) [^;&|`$<>()\n]*")  # for a shell, and one program only
_FILE_HELPERS = ("linecache", "tokenize", "inspect", "codecs", "pathlib", "traceback")
# These read source to import it or to show it, and keep nothing that a test depends on.
_HARMLESS_READERS = ("importlib._bootstrap", "_frozen_importlib", "_pytest", "doctest", "warnings")


class Watcher:
    def __init__(self, root: str) -> None:
        self._root = root
        self._tracers: dict[str, Tracer | None] = {}
        self._watching = False
        self._hooked = False
        self.lines: dict[str, set[int]] = {}  # by path; a call is its first line, negated
        self.unseen: set[str] = set()  # read as data, or imported before the watch began
        self.blind_because: str | None = None

    def start(self) -> None:
        if not self._hooked:
            self._hooked = True
            sys.addaudithook(self._audit)
            files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
            self.unseen.update(filter(None, (self.path_of(file) for file in files if file)))
        self._watching = True
        threading.settrace(self._trace)
        sys.settrace(self._trace)

    def stop(self) -> None:
        if sys.gettrace() != self._trace:
            self.blind_because = "another tool traces the collection"
        sys.settrace(None)
        threading.settrace(None)
        self._watching = False

    def path_of(self, filename: str) -> str | None:
        path = path_in(self._root, filename)
        return path and path_in(self._root, os.path.realpath(filename))

    def _trace(self, frame: FrameType, event: str, argument: object) -> Tracer | None:
        filename = frame.f_code.co_filename
        try:
            tracer = self._tracers[filename]
        except KeyError:
            tracer = self._tracers[filename] = self._tracer_for(filename)
        return tracer and tracer(frame, event, argument)

    def _tracer_for(self, filename: str) -> Tracer | None:
        path = self.path_of(filename)
        if path is None:
            return None
        add = self.lines.setdefault(path, set()).add

        def trace(frame: FrameType, event: str, argument: object) -> Tracer:
            if event == "line":
                add(frame.f_lineno)
            elif event == "call" and frame.f_code.co_name != "<module>":
                add(-frame.f_code.co_firstlineno)
            return trace

        return trace

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if not self._watching:
            return
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            filename = os.fsdecode(arguments[0])
            path = filename.endswith(".py") and self.path_of(filename)
            if path and not _reader(sys._getframe(1)).startswith(_HARMLESS_READERS):
                self.unseen.add(path)
        elif event in _OPAQUE_LAUNCHES or (event in _LAUNCHES and _may_run_python(*arguments[:2])):
            self.blind_because = "a subprocess ran during collection"


def _reader(frame: FrameType | None) -> str:
    while frame and frame.f_globals.get("__name__", "").startswith(_FILE_HELPERS):
        frame = frame.f_back
    return frame.f_globals.get("__name__", "") if frame else ""


def _may_run_python(program: str | bytes, words: Any) -> bool:
    name = os.fsdecode(program)
    if name == "/bin/sh" and (command := _PLAIN_COMMAND.fullmatch(os.fsdecode(words[-1]))):
        name = command[1]
    return os.path.basename(name) not in _HARMLESS_PROGRAMS and bool(shutil.which(name))
