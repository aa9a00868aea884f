"""Line recording through `sys.monitoring`, for Python 3.12 and later."""

from __future__ import annotations

import sys
from collections.abc import Callable
from opcode import opmap
from sys import getprofile, gettrace, modules
from types import CodeType
from typing import Any

from .finding_code import listen, loaded_functions, nested, on_new_code, running_code
from .hits import UNMOCKED_BUILTINS, Lines, take

globals().update(UNMOCKED_BUILTINS)

_NAME = "skillforge"
_IDS = range(6)
_UNCLAIMED_IDS = (4, 3)  # the others are set aside for debuggers, coverage, profilers, optimisers
_RESUME = bytes([opmap["RESUME"]])
_identify = object.__hash__  # code's own hash reads all of it, and `id` calls the audit hooks


class Monitor:
    """Each line reports once and is switched off. Draining switches the lines back on.

    Only the project's code has any event, so `restart_events` costs other code next to nothing,
    and a function is instrumented again only if it runs again.
    """

    slows_all_code = False
    slowed_by = ""

    def __init__(self, wanted: Callable[[str], bool]) -> None:
        self._api: Any = vars(sys)["monitoring"]
        self._wanted = wanted
        self._tool = -1
        self._hits: dict[str, set[int]] = {}
        self._watched: dict[int, tuple[CodeType, int]] = {}  # with its events
        self._ran: list[CodeType] | None = None  # kept only where restarting will not do
        self._handlers = on_new_code(self._watch, self._watch)
        self._missed_code = False

    def start(self) -> str:
        """Start recording. Returns why it could not, or `""`."""
        api, hits, disable = self._api, self._hits, self._api.DISABLE
        free = [tool for tool in _UNCLAIMED_IDS if api.get_tool(tool) is None]
        if not free:
            return "other tools hold the spare sys.monitoring ids"
        self._tool = free[0]

        def on_line(code: CodeType, line: int) -> object:
            try:  # noqa: SIM105
                hits[code.co_filename].add(line)
            except KeyError:  # left switched on by an earlier holder of this id
                pass
            return disable

        api.use_tool_id(self._tool, _NAME)
        self._report_to(on_line)
        if not listen(self._handlers, self._note_failure):
            self.stop()
            return "an audit hook refuses others"
        functions = loaded_functions(self._wanted)
        for code in (*running_code(self._wanted), *(it.__code__ for it in functions)):
            self._watch(code)
        api.restart_events()  # an earlier holder of this id may have switched lines off
        return ""

    def resume(self) -> None:
        pass

    def pause(self) -> str:
        """Why lines since `resume` may be missing, or nothing."""
        return "" if self._holds_id() and not self._missed_code else "displaced"

    def drain(self) -> Lines:
        taken = take(self._hits)
        if taken and self._holds_id():
            if self._ran is None and self._may_restart():
                self._api.restart_events()
            else:
                self._switch_on_what_ran()
        return taken

    def stop(self) -> None:
        self._handlers.clear()
        if self._holds_id():
            api, tool = self._api, self._tool
            for code, _ in [*self._watched.values()]:
                api.set_local_events(tool, code, 0)
            api.register_callback(tool, api.events.PY_START, None)
            api.register_callback(tool, api.events.LINE, None)
            api.free_tool_id(tool)

    def _watch(self, code: object) -> None:
        if type(code) is CodeType and self._wanted(code.co_filename) and self._holds_id():
            self._hits.setdefault(code.co_filename, set())
            kinds = self._api.events
            events = kinds.LINE | (kinds.PY_START if _starts_on_its_first_line(code) else 0)
            self._watched[_identify(code)] = code, events
            self._api.set_local_events(self._tool, code, events)
            for _, inner in nested(code):
                self._watch(inner)

    def _note_failure(self) -> None:
        self._missed_code = True

    def _report_to(self, on_line: Callable[[CodeType, int], object]) -> None:
        def on_start(code: CodeType, offset: int) -> object:
            return on_line(code, code.co_firstlineno)

        self._api.register_callback(self._tool, self._api.events.LINE, on_line)
        self._api.register_callback(self._tool, self._api.events.PY_START, on_start)

    def _may_restart(self) -> bool:
        """It would miss the frames of a waiting greenlet, and wake other tools' events too."""
        is_alone = [*filter(None, map(self._api.get_tool, _IDS))] == [_NAME]
        return is_alone and not (gettrace() or getprofile() or "greenlet" in modules)

    def _switch_on_what_ran(self) -> None:
        if self._ran is None:
            self._ran = [code for code, _ in [*self._watched.values()]]
            hits, note, disable = self._hits, self._ran.append, self._api.DISABLE

            def on_line(code: CodeType, line: int) -> object:
                if code.co_filename in hits:
                    hits[code.co_filename].add(line)
                    note(code)
                return disable

            self._report_to(on_line)
        ran = self._ran[:]
        del self._ran[: len(ran)]  # another thread may have added more
        for key in self._watched.keys() & map(_identify, ran):
            code, events = self._watched[key]
            self._api.set_local_events(self._tool, code, 0)
            self._api.set_local_events(self._tool, code, events)

    def _holds_id(self) -> bool:
        holder: str | None = self._api.get_tool(self._tool)
        return holder == _NAME


def _starts_on_its_first_line(code: CodeType) -> bool:
    """Since 3.13 such code, a lambda for one, reports its start but not that line."""
    after = code.co_code[::2].partition(_RESUME)[2].lstrip(b"\0")  # it has a cache since 3.15
    body = len(code.co_code) - 2 * len(after)
    return next((line for _, end, line in code.co_lines() if end > body), 0) == code.co_firstlineno
