"""Noticing the data files that the suite reads, and the folders that it lists."""

from __future__ import annotations

import os
import sys
from os import O_RDWR, O_TRUNC, O_WRONLY, fsdecode, getcwd
from sys import _getframe
from types import FrameType
from typing import Any

from .hits import Lines
from .records import LISTED, READ
from .repository import Repository

_EVENTS = {"open": READ, "sqlite3.connect": READ, "os.listdir": LISTED, "os.scandir": LISTED}
_STANDARD = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
# What these read is for the sake of importing, collecting or reporting.
_TOOLS = {"_pytest", "coverage", "logging", __name__.partition(".")[0], "traceback"}
_TOOLS |= {"_frozen_importlib", "_frozen_importlib_external", "warnings", "_py_warnings", "xdist"}
_TOOL_MODULES = ("importlib._bootstrap", "importlib.metadata", "unittest.loader")


class Reads:
    """Through an audit hook, which no test can see. It cannot be removed, so `stop` idles it."""

    def __init__(self, repository: Repository) -> None:
        self.written: set[str] = set()
        self.readers: dict[str, list[tuple[str, int]]] = {}  # the calls behind each first read
        self._repository = repository
        self._seen: Lines = {}
        self._events = events = dict(_EVENTS)
        note = self._note

        def hook(event: str, arguments: tuple[Any, ...]) -> None:
            if event in events:
                try:  # noqa: SIM105
                    note(events[event], *arguments)
                except Exception:  # it would reach the test
                    pass

        sys.addaudithook(hook)

    def drain(self) -> Lines:
        """Each marked path, as a file with no lines."""
        seen, self._seen = self._seen, {}
        return seen

    def stop(self) -> None:
        self._events.clear()

    def _note(self, mark: str, file: Any, mode: object = "", flags: int = 0) -> None:
        if file.__class__ is int:
            return
        name = "." if file is None else fsdecode(file)
        if name[:1] != os.sep and name[1:2] != ":":
            if mode is None:  # `os.open` may mean it relative to any folder
                return
            name = f"{getcwd()}{os.sep}{name}"
        if name.endswith(".pyc") or (path := self._repository.place_of(name)) is None:
            return
        if flags & (O_WRONLY | O_TRUNC):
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
