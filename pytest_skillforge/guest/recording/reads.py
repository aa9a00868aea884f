"""Noticing the files that the suite reads, the folders that it lists and the programs it starts."""

from __future__ import annotations

import os
import re
import shutil
import sys
from collections.abc import Callable
from io import FileIO
from os import O_RDWR, O_TRUNC, O_WRONLY, fsdecode, getcwd
from sys import _getframe
from types import FrameType
from typing import Any

from .hits import Lines
from .left_files import LeftFiles
from .records import FOREIGN, LISTED, READ, SPAWNED
from .repository import Repository

_EVENTS = {"open": READ, "sqlite3.connect": READ, "os.listdir": LISTED, "os.scandir": LISTED}
_STANDARD = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
_EVENTS |= dict.fromkeys(("os.exec", "os.fork", "os.forkpty", "os.spawn", "os.system"), SPAWNED)
_MOVED = "moved"
_EVENTS |= {"subprocess.Popen": FOREIGN, "os.rename": _MOVED}
_RUNS_OTHERS = re.compile(r"python|pypy|sh$|^(env|g?make|uvx?|node|perl|ruby|docker|xargs|sudo)$")
# What these read is for the sake of importing, collecting or reporting.
_TOOLS = {"_pytest", "coverage", "logging", __name__.partition(".")[0], "traceback"}
_TOOLS |= {"_frozen_importlib", "_frozen_importlib_external", "warnings", "_py_warnings", "xdist"}
_TOOL_MODULES = ("importlib._bootstrap", "importlib.metadata", "unittest.loader")


class Reads:
    """Through an audit hook, which no test can see. It cannot be removed, so `stop` idles it."""

    def __init__(self, repository: Repository) -> None:
        self.written: set[str] = set()
        self.readers: dict[str, list[tuple[str, int]]] = {}  # the calls behind each first read
        self.left = LeftFiles()
        self._repository = repository
        self._seen: Lines = {}
        self._events = events = dict(_EVENTS)
        handlers: dict[str, Callable[..., None]]
        handlers = {SPAWNED: self._start, FOREIGN: self._start, _MOVED: self._move}
        note = self._note

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in events:
                try:
                    mark = events[event]
                    handlers.get(mark, note)(mark, *arguments)
                except Exception:  # it would reach the test
                    pass

        sys.addaudithook(hook)

    def drain(self) -> Lines:
        """Each marked path, as a file with no lines."""
        seen, self._seen = self._seen, {}
        return seen

    def stop(self) -> None:
        self._events.clear()

    def _start(self, mark: str, *arguments: Any) -> None:
        seen, had = self._seen, SPAWNED in self._seen
        seen[SPAWNED] = ()  # unless it can be shown to be harmless
        if mark == FOREIGN and not had and self._is_foreign(*arguments):
            del seen[SPAWNED]
            seen[FOREIGN] = ()

    def _is_foreign(self, program: Any, words: Any, folder: Any, variables: Any) -> bool:
        """A program that is missing, or a binary that is sent nowhere near the repository."""
        name, root = fsdecode(program), self._repository.root
        if os.sep in name or (variables and variables.get("PATH") != os.environ.get("PATH")):
            return False
        if (found := shutil.which(name)) is None:
            return True
        places = [found, os.path.abspath(folder or "."), *map(fsdecode, words)]
        is_near = any(root in it for it in places) or found.startswith(sys.prefix + os.sep)
        with FileIO(found) as file:
            return not (is_near or _RUNS_OTHERS.search(name) or file.read(2) == b"#!")

    def _move(self, mark: str, source: Any, target: Any, *folders: Any) -> None:
        self.left.wrote(os.path.abspath(fsdecode(target)))

    def _note(self, mark: str, file: Any, mode: object = "", flags: int = 0) -> None:
        if file.__class__ is int:
            return
        name = "." if file is None else fsdecode(file)
        if name[:1] != os.sep and name[1:2] != ":":
            if mode is None:  # `os.open` may mean it relative to any folder
                return
            name = f"{getcwd()}{os.sep}{name}"
        if name.endswith(".pyc") or name == os.devnull:
            return
        replaces, left = flags & (O_WRONLY | O_TRUNC), self.left
        if not replaces and left.is_anothers(name) and not _is_for_a_tool(_getframe(2)):
            left.read(name)
        if replaces or flags & O_RDWR:
            left.wrote(name)
        if (path := self._repository.place_of(name)) is None:
            return
        if replaces:
            self.written.add(path)
        elif path not in self.written and not _is_for_a_tool(caller := _getframe(2)):
            self._seen[mark + path] = ()
            if mark == READ and path not in self.readers:
                self.readers[path] = self._calls(caller)
            if flags & O_RDWR:
                self.written.add(path)

    def _calls(self, frame: FrameType | None) -> list[tuple[str, int]]:
        """Our innermost call, and those into a library, which may keep what was read."""
        calls, counts = [], True
        while frame:
            filename = frame.f_code.co_filename
            if self._repository.may_hold(filename):
                calls += [(filename, frame.f_lineno)] * counts
                counts = False
            elif not filename.startswith(_STANDARD):
                counts = True
            frame = frame.f_back
        return calls


def _is_for_a_tool(frame: FrameType | None) -> bool:
    """Judged by the nearest caller that is not a general part of the standard library."""
    while frame:
        module = f"{frame.f_globals.get('__name__')}"
        if module.partition(".")[0] in _TOOLS or module.startswith(_TOOL_MODULES):
            return frame.f_code.co_name != "get_data" or _is_for_a_tool_behind(frame)
        filename = frame.f_code.co_filename
        if not filename.startswith(_STANDARD) or "-packages" in filename:
            return False
        frame = frame.f_back
    return True


def _is_for_a_tool_behind(loader: FrameType) -> bool:
    """A loader's `get_data` serves imports, and `pkgutil.get_data` too."""
    return _is_for_a_tool(loader.f_back)
