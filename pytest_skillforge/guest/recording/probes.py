"""Line recording through probes in the project's functions, for Python 3.11 and earlier."""

from __future__ import annotations

import sys
from _thread import get_ident
from collections import Counter
from collections.abc import Callable
from sys import _current_frames, _getframe, gettrace, settrace
from types import CodeType, FrameType, FunctionType
from typing import Any

from .bytecode import Hits, with_probes
from .code_tables import line_starts
from .finding_code import Handlers, listen, loaded_functions, nested, on_new_code, running_code
from .hits import UNMOCKED_BUILTINS, Lines, include, take
from .tracers import Tracer

globals().update(UNMOCKED_BUILTINS)

# Whoever asks for a function's code, and knows one of these names, may read its instructions.
_READERS_NAMES = frozenset(("dis", "opcode", "opmap", "marshal", "co_code", "co_consts"))
_UNALTERABLE = "some bytecode could not be altered"


class Probes:
    """Alters code as `exec` is about to run it, which an audit hook hears of.

    That is after any loader has rewritten or cached it, and adds no frame to the stack. Only the
    functions and classes among its constants can be exchanged by then, so a trace function
    follows its top level. What probes cannot serve starts `Tracer`, for the rest of the run.
    """

    slows_all_code = False
    slowed_by = ""

    def __init__(self, wanted: Callable[[str], bool], spare_coverage: str | None) -> None:
        self._wanted = wanted
        self._spare_coverage = spare_coverage
        self._hits: dict[str, Hits] = {}
        self._originals: dict[int, tuple[CodeType, CodeType]] = {}  # probed first, by its id
        self._followed: dict[int, int] = {}  # how many top levels each thread is in
        self._handlers: Handlers = {}
        self._tracer: Tracer | None = None
        self._untraced_threads: set[int] = set()

    def start(self) -> str:
        """Start recording. Returns why it could not, or `""`."""
        try:
            self._set_constant = _constant_setter()
            if not listen(self._handlers, lambda: self._start_tracer(_UNALTERABLE)):
                return self._start_tracer("an audit hook refuses others")
            if not self._probe_what_is_loaded():
                return self._start_tracer("code that was imported before it is in use")
        except Exception:  # such as a build without ctypes
            return self._start_tracer(_UNALTERABLE)
        self._handlers |= on_new_code(self._before_exec, self._before_use)
        self._handlers["object.__getattr__"] = self._before_reading
        self._handlers["marshal.dumps"] = self._before_caching
        return ""

    def resume(self) -> None:
        pass

    def pause(self) -> str:
        """Why lines since the last call may be missing, or nothing."""
        reason = ""
        if self._followed.pop(get_ident(), 0):
            if gettrace() is _ignore_call:  # a script that runs the tests: they must not pay for it
                settrace(None)
            elif not self._tracer:
                reason = "displaced"
        if self._tracer:
            reason = self._tracer.pause()
            self._tracer.resume()
            self._untraced_threads.intersection_update(_current_frames())
        return "displaced" if self._untraced_threads else reason

    def drain(self) -> Lines:
        taken = take(self._hits)
        if self._tracer:
            for filename, lines in self._tracer.drain().items():
                include(taken, filename, lines)
        return taken

    def stop(self) -> None:
        self._handlers.clear()
        self.pause()
        if self._tracer:
            self._tracer.stop()

    def _before_exec(self, code: object) -> None:
        if type(code) is CodeType and self._lacks_probes(code):
            self._probe_constants(code)
            self._follow(code)

    def _before_use(self, code: object) -> None:
        if type(code) is CodeType and self._lacks_probes(code):
            self._start_tracer(f"a function was made by hand from {code.co_filename}")

    def _before_reading(self, owner: Any, name: str) -> None:
        if name == "__code__" and type(owner) is FunctionType and _reads_bytecode(_getframe(2)):
            code = owner.__code__
            if id(code) in self._originals:
                self._start_tracer(f"{_getframe(2).f_globals.get('__name__')} may read bytecode")
                owner.__code__ = self._originals[id(code)][1]

    def _before_caching(self, code: object, version: int) -> None:
        """For a loader that stores code after running it."""
        if type(code) is CodeType:
            for index, inner in nested(code):
                if id(inner) in self._originals and id(code) not in self._originals:
                    self._set_constant(code, index, self._originals[id(inner)][1])

    def _lacks_probes(self, code: CodeType) -> bool:
        if not self._wanted(code.co_filename):
            return False
        # By its constants, since `code.replace` makes copies that we do not hear of.
        hits = self._hits_of(code)
        return not any(constant is hits for constant in code.co_consts)

    def _hits_of(self, code: CodeType) -> Hits:
        return self._hits.setdefault(code.co_filename, Hits())

    def _probed(self, code: CodeType) -> CodeType:
        constants = [self._probed(it) if type(it) is CodeType else it for it in code.co_consts]
        probed = with_probes(code, constants, self._hits_of(code))
        self._originals[id(probed)] = probed, code
        return probed

    def _probe_constants(self, code: CodeType) -> None:
        for index, inner in nested(code):
            if self._lacks_probes(inner):
                self._set_constant(code, index, self._probed(inner))

    def _follow(self, code: CodeType) -> None:
        """Record the lines of the frame that is about to run `code`."""
        hits, previous, thread = self._hits_of(code), gettrace(), get_ident()
        if previous is not None and previous is not _ignore_call:
            if not self._tracer:  # another tool's: too many lines are safer than too few
                hits.update(line for line in line_starts(code).values() if line is not None)
            return

        def on_call(frame: FrameType, event: str, argument: object) -> Any:
            if frame.f_code is not code:
                return None
            self._followed[thread] = self._followed.get(thread, 0) + 1
            settrace(_ignore_call)
            return on_event

        def on_event(frame: FrameType, event: str, argument: object) -> Any:
            if event == "line":
                hits.add(frame.f_lineno or 0)
            elif event == "return" and gettrace() is _ignore_call and thread in self._followed:
                self._followed[thread] -= 1
                settrace(previous)
            return on_event

        settrace(on_call)

    def _probe_what_is_loaded(self) -> bool:
        functions: dict[int, list[FunctionType]] = {}
        for function in loaded_functions(self._wanted):
            functions.setdefault(id(function.__code__), []).append(function)
        running = [*running_code(self._wanted)]
        if _held_elsewhere(functions, running):
            return False
        for code in running:
            self._probe_constants(code)
        for sharing in functions.values():
            probed = self._probed(sharing[0].__code__)
            for function in sharing:
                function.__code__ = probed
        return True

    def _start_tracer(self, reason: str) -> str:
        if self._tracer:
            return ""
        self.slowed_by = reason
        self._tracer = Tracer(self._wanted, self._spare_coverage)
        self._untraced_threads = _current_frames().keys() - {get_ident()}
        if gettrace() is _ignore_call:
            settrace(None)
        return self._tracer.start()  # if another tool is in the way, `pause` says so too


def _ignore_call(frame: FrameType, event: str, argument: object) -> None:
    """A frame's own trace function works only while its thread has one too."""


def _reads_bytecode(frame: FrameType) -> bool:
    names = frame.f_globals
    if names.get("__name__") == "inspect" or names.get("__package__") == __package__:
        return False
    return not (
        names.keys().isdisjoint(_READERS_NAMES) and _READERS_NAMES.isdisjoint(frame.f_code.co_names)
    )


def _held_elsewhere(functions: dict[int, list[FunctionType]], running: list[CodeType]) -> bool:
    """Whether something keeps a function's code, to compare it or as a suspended generator."""
    parents: dict[int, list[int]] = {}

    def visit(code: CodeType) -> int:
        parents[id(code)] = [visit(inner) for _, inner in nested(code)]
        return id(code)

    expected = Counter([visit(code) for code in running] * 2)  # by a frame, and by that list
    expected.update(visit(it.__code__) for sharing in functions.values() for it in sharing)
    expected.update(inner for inside in parents.values() for inner in inside)
    return any(
        sys.getrefcount(sharing[0].__code__) - 1 > expected[key]
        for key, sharing in functions.items()
    )


def _constant_setter() -> Callable[[CodeType, int, object], None]:
    from ctypes import PYFUNCTYPE, c_int, c_ssize_t, c_void_p, py_object, pythonapi

    prototype = PYFUNCTYPE(c_int, c_void_p, c_ssize_t, py_object)
    set_item = prototype(("PyTuple_SetItem", pythonapi))
    keep = PYFUNCTYPE(None, py_object)(("Py_IncRef", pythonapi))

    def set_constant(code: CodeType, index: int, value: object) -> None:
        """Raises SystemError if anything but `code` holds its tuple of constants."""
        keep(value)  # the tuple takes this reference over
        set_item(id(code.co_consts), index, value)

    return set_constant
