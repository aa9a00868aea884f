"""Choosing how this interpreter records lines. Only the chosen engine is imported."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from importlib.util import find_spec
from typing import Protocol

from .hits import Lines

# These take bytecode from running frames, where it is too late to put the original back.
_FRAME_READERS = ("torch", "pony", *(["executing"] if sys.version_info < (3, 11) else []))


class LineEngine(Protocol):
    slows_all_code: bool  # so it is worth pausing while the test runner does its own work
    slowed_by: str  # why it had to give up its faster way, or `""`

    def start(self) -> str:
        """Start recording. Returns why it could not, or `""`."""

    def resume(self) -> None: ...

    def pause(self) -> str:
        """Why lines since the last `pause` or `resume` may be missing, or `""`."""

    def drain(self) -> Lines:
        """The lines that ran since the last call."""

    def stop(self) -> None: ...


def choose_engine(wanted: Callable[[str], bool], spare_coverage: str | None) -> LineEngine:
    if hasattr(sys, "monitoring"):
        from .monitor import Monitor

        return Monitor(wanted)
    if _allows_probes():
        from .probes import Probes

        return Probes(wanted, spare_coverage)
    from .tracers import Tracer

    return Tracer(wanted, spare_coverage)


def _allows_probes() -> bool:
    if os.environ.get("SKILLFORGE_KEEP_BYTECODE") or sys.implementation.name != "cpython":
        return False
    return not any(name in sys.modules or find_spec(name) for name in _FRAME_READERS)
