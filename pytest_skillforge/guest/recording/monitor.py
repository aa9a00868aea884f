"""Line recording through `sys.monitoring`, for Python 3.12 and later."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

from .hits import Lines, take

_NAME = "skillforge"
_UNCLAIMED_IDS = (4, 3)  # the others are set aside for debuggers, coverage, profilers, optimisers


class Monitor:
    """Each line reports once and is switched off. Draining switches back on only what ran.

    `restart_events` would be simpler, but it wakes all of pytest's own code for every test, and
    other tools' events too. Leaving lines on until one repeats costs as much as it saves.
    """

    slows_all_code = False

    def __init__(self, wanted: Callable[[str], bool]) -> None:
        self._api: Any = vars(sys)["monitoring"]
        self._wanted = wanted
        self._tool = -1
        self._hits: dict[str, set[int]] = {}
        self._watched: list[CodeType] = []  # kept alive, so that their ids stay their own
        self._ran: dict[int, CodeType] = {}  # by id, because hashing a code object reads all of it
        self._latest: tuple[CodeType | None, Any] = None, None  # in `_ran`, with its adder

    def start(self) -> str:
        """Start recording. Returns why it could not, or `""`."""
        api, ran, wanted = self._api, self._ran, self._wanted
        adders: dict[int, Callable[[int], None]] = {}
        # Since 3.13, a body on its header's line reports no line once its start is switched off.
        one_liners: set[int] = set()
        free = [tool for tool in _UNCLAIMED_IDS if api.get_tool(tool) is None]
        if not free:
            return "other tools hold the spare sys.monitoring ids"
        tool = self._tool = free[0]
        disable, line_event, watch = api.DISABLE, api.events.LINE, api.set_local_events
        identify = id

        def on_start(code: CodeType, offset: int) -> object:
            key = identify(code)
            if key in one_liners:
                return None
            if key not in adders and wanted(code.co_filename):
                self._watched.append(code)
                adders[key] = self._hits.setdefault(code.co_filename, set()).add
                watch(tool, code, line_event)
                if _runs_its_first_line(code, offset):
                    one_liners.add(key)
                    return None
            return disable

        def on_line(code: CodeType, line: int) -> object:
            latest, add = self._latest
            if latest is not code:
                key = identify(code)
                try:
                    add = adders[key]
                except KeyError:  # left switched on by an earlier holder of this id
                    return disable
                self._latest = code, add
                ran[key] = code
            add(line)
            return disable

        api.use_tool_id(tool, _NAME)
        api.register_callback(tool, api.events.PY_START, on_start)
        api.register_callback(tool, line_event, on_line)
        api.set_events(tool, api.events.PY_START)
        api.restart_events()  # an earlier holder of this id may have switched starts off
        return ""

    def resume(self) -> None:
        pass

    def pause(self) -> str:
        """Why lines since `resume` may be missing, or nothing."""
        return "" if self._holds_id() and self._api.get_events(self._tool) else "displaced"

    def drain(self) -> Lines:
        ran, tool = [self._ran.pop(key) for key in [*self._ran]], self._tool
        self._latest = None, None  # only now, for another thread may be reporting
        taken = take(self._hits, {code.co_filename for code in ran})
        if ran and self._holds_id():
            watch, line_event = self._api.set_local_events, self._api.events.LINE
            for code in ran:
                watch(tool, code, 0)
                watch(tool, code, line_event)
        return taken

    def stop(self) -> None:
        if self._holds_id():
            api, tool = self._api, self._tool
            api.set_events(tool, 0)
            for code in self._watched:
                api.set_local_events(tool, code, 0)
            api.register_callback(tool, api.events.PY_START, None)
            api.register_callback(tool, api.events.LINE, None)
            api.free_tool_id(tool)

    def _holds_id(self) -> bool:
        holder: str | None = self._api.get_tool(self._tool)
        return holder == _NAME


def _runs_its_first_line(code: CodeType, start: int) -> bool:
    lines = [line for _, end, line in code.co_lines() if end > start and line is not None]
    return len(lines) == 1 or code.co_firstlineno in lines[1:]
