"""Line recording through `sys.monitoring`, for Python 3.12 and later."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import CodeType
from typing import Any

_NAME = "skillforge"
_UNCLAIMED_IDS = (4, 3)  # the others are set aside for debuggers, coverage, profilers, optimisers


class Monitor:
    """Each line reports once and is switched off. Draining switches back on only what ran.

    `restart_events` would be simpler, but it wakes all of pytest's own code for every test, and
    other tools' events too.
    """

    def __init__(self, wanted: Callable[[str], bool]) -> None:
        self._api: Any = vars(sys)["monitoring"]
        self._wanted = wanted
        self._tool = -1
        # By `id`, because hashing a code object reads all of it.
        self._watched: dict[int, tuple[CodeType, list[int]]] = {}
        self._ran: list[tuple[CodeType, list[int]]] = []

    def start(self) -> str:
        """Why it could not, or nothing."""
        api, watched, ran, wanted = self._api, self._watched, self._ran, self._wanted
        free = [tool for tool in _UNCLAIMED_IDS if api.get_tool(tool) is None]
        if not free:
            return "other tools hold the spare sys.monitoring ids"
        tool = self._tool = free[0]
        disable, line_event, watch, identify = (
            api.DISABLE,
            api.events.LINE,
            api.set_local_events,
            id,
        )

        def on_start(code: CodeType, offset: int) -> object:
            if wanted(code.co_filename) and identify(code) not in watched:
                watched[identify(code)] = (code, [])
                watch(tool, code, line_event)
            return disable

        def on_line(code: CodeType, line: int) -> object:
            try:
                entry = watched[identify(code)]
            except KeyError:  # left switched on by an earlier holder of this id
                return disable
            if not entry[1]:
                ran.append(entry)
            entry[1].append(line)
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

    def drain(self) -> dict[str, set[int]]:
        found: dict[str, set[int]] = {}
        if not self._holds_id():
            return found
        ran, tool = self._ran, self._tool
        watch, line_event = self._api.set_local_events, self._api.events.LINE
        # Other threads go on recording, so nothing is cleared that was not taken.
        for _ in range(len(ran)):
            code, lines = entry = ran.pop()
            taken = lines[:]
            del lines[: len(taken)]
            if lines:
                ran.insert(0, entry)
            if code.co_filename in found:
                found[code.co_filename].update(taken)
            else:
                found[code.co_filename] = set(taken)
            watch(tool, code, 0)
            watch(tool, code, line_event)
        return found

    def stop(self) -> None:
        if self._holds_id():
            api, tool = self._api, self._tool
            api.set_events(tool, 0)
            for code, _ in list(self._watched.values()):
                api.set_local_events(tool, code, 0)
            api.register_callback(tool, api.events.PY_START, None)
            api.register_callback(tool, api.events.LINE, None)
            api.free_tool_id(tool)

    def _holds_id(self) -> bool:
        return bool(self._api.get_tool(self._tool) == _NAME)
