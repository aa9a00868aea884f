"""Line recording through `sys.settrace`, for Python 3.11 and earlier."""

from __future__ import annotations

import gc
import importlib
import importlib.machinery
import importlib.util
import os
import sys
import threading
from collections.abc import Callable
from sys import gettrace, settrace
from types import FrameType
from typing import Any

from .hits import Lines, take


class Tracer:
    """Uses coverage's C tracer where there is one, else a plain trace function."""

    slows_all_code = True
    slowed_by = ""

    def __init__(self, wanted: Callable[[str], bool], spare_coverage: str | None) -> None:
        self._wanted = wanted
        self._lines: dict[str, set[int]] = {}
        self._plain = _plain_function(wanted, self._lines)
        self._extension = _load_extension(spare_coverage)
        self._dispositions: dict[str, object] = {}
        self._compiled = self._new_compiled()
        self._installed: Any = None
        self._stopped = False

    def start(self) -> str:
        """Start recording. Returns why it could not, or `""`."""
        if gettrace() is not None:
            return "a debugger or coverage is tracing, and before Python 3.12 only one tool can"
        threading.settrace(self._enter_thread)
        self.resume()
        return ""

    def resume(self) -> None:
        if self._stopped:
            return
        present = gettrace()
        # Whoever displaced us may have put one of our functions back.
        is_ours = present is self._plain or getattr(present, "data", None) is self._lines
        if present is None or is_ours:
            self._installed = self._install(self._compiled)

    def pause(self) -> str:
        """Why lines since `resume` may be missing, or nothing."""
        installed, self._installed = self._installed, None
        if installed is None or gettrace() is not installed:
            self._compiled = self._new_compiled()  # the old one has lost count of the frames
            return "displaced"
        settrace(None)
        return "greenlets" if installed is not self._plain and _uses_greenlets() else ""

    def drain(self) -> Lines:
        return take(self._lines)

    def stop(self) -> None:
        self._stopped = True
        self.pause()
        if vars(threading).get("_trace_hook") == self._enter_thread:
            threading.settrace(None)

    def _enter_thread(self, frame: FrameType, event: str, argument: object) -> Any:
        settrace(None)
        if self._stopped:
            return None
        return self._install(self._new_compiled())(frame, event, argument)

    def _install(self, compiled: Any) -> Any:
        # The C tracer follows calls on a stack of its own, which a switch of greenlet upsets.
        if compiled is None or _uses_greenlets():
            settrace(self._plain)
            return self._plain
        compiled.start()
        return compiled

    def _new_compiled(self) -> Any:
        if self._extension is None:
            return None
        tracer = self._extension.CTracer()
        tracer.data = self._lines
        tracer.trace_arcs = False
        tracer.should_trace = self._disposition
        tracer.should_trace_cache = self._dispositions
        tracer.file_tracers = {}
        # It reads these without checking that they were set.
        tracer.concur_id_func = tracer.should_start_context = tracer.switch_context = None
        tracer.warn = tracer.check_include = tracer.disable_plugin = None
        if hasattr(tracer, "lock_data"):
            # Called twice for every call. The GIL is lock enough, so any cheap function will do.
            tracer.lock_data = tracer.unlock_data = gc.isenabled
        return tracer

    def _disposition(self, filename: str, frame: FrameType) -> object:
        disposition = self._extension.CFileDisposition()
        disposition.trace = self._wanted(filename)
        disposition.source_filename = filename
        disposition.file_tracer = None
        disposition.has_dynamic_filename = False
        return disposition


def _uses_greenlets() -> bool:
    return "greenlet" in sys.modules


def _plain_function(wanted: Callable[[str], bool], lines: dict[str, set[int]]) -> Any:
    by_file: dict[str, Any] = {}

    def for_file(filename: str) -> Any:
        add = lines.setdefault(filename, set()).add

        def on_event(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                add(frame.f_lineno or 0)
            return on_event

        return on_event

    def on_call(frame: FrameType, event: str, argument: object) -> Any:
        filename = frame.f_code.co_filename
        if filename not in by_file:
            by_file[filename] = for_file(filename) if wanted(filename) else None
        return by_file[filename]

    return on_call


def _load_extension(spare_coverage: str | None) -> Any:
    """The suite's own coverage, else the one in that folder if it suits this interpreter."""
    try:
        if importlib.util.find_spec("coverage"):
            # With its whole package: loaded alone, it would be empty when the suite imports it.
            from_suite = importlib.import_module("coverage.tracer")
            return from_suite if sys.modules["coverage"].version_info >= (7,) else None
        if spare_coverage:
            suffix = importlib.machinery.EXTENSION_SUFFIXES[0]
            path = os.path.join(spare_coverage, f"tracer{suffix}")
            loader = importlib.machinery.ExtensionFileLoader("tracer", path)
            spec = importlib.machinery.ModuleSpec("skillforge_coverage.tracer", loader, origin=path)
            module = importlib.util.module_from_spec(spec)
            loader.exec_module(module)
            return module
    except Exception:  # it may be loaded during a test that has mocked what it needs
        pass
    return None
