"""Finding every code object of the project before it runs: what is loaded, and what comes later."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Iterator
from inspect import CO_OPTIMIZED
from types import CodeType, FrameType, FunctionType
from typing import Any

from .hits import UNMOCKED_BUILTINS

globals().update(UNMOCKED_BUILTINS)

Handlers = dict[str, Callable[..., object]]  # by audit event

_TRIAL = "skillforge.listen"


def on_new_code(executed: Callable[[Any], None], adopted: Callable[[Any], None]) -> Handlers:
    """Every loader ends in `exec`. Other code is adopted by a function, made or altered by hand."""

    def on_assignment(owner: object, name: str, value: object) -> None:
        if name == "__code__":
            adopted(value)

    return {"exec": executed, "function.__new__": adopted, "object.__setattr__": on_assignment}


def listen(handlers: Handlers, on_failure: Callable[[], object]) -> bool:
    """False if another audit hook refused this one. None can be removed: clear `handlers`."""

    def on_event(event: str, arguments: tuple[Any, ...]) -> None:
        if event in handlers:
            try:
                handlers[event](*arguments)
            except Exception:  # it would be raised in the suite's code
                on_failure()

    heard: list[bool] = []
    handlers[_TRIAL] = heard.append
    sys.addaudithook(on_event)
    sys.audit(_TRIAL, True)
    del handlers[_TRIAL]
    return bool(heard)


def loaded_functions(wanted: Callable[[str], bool]) -> list[FunctionType]:
    gc.unfreeze()  # frozen objects are not listed
    found = [(it, it.__code__) for it in gc.get_objects() if type(it) is FunctionType]
    filenames = {*filter(wanted, {code.co_filename for _, code in found})}
    # Since 3.11 the code of a module or a class has a function too, while it runs.
    return [
        it for it, code in found if code.co_filename in filenames and code.co_flags & CO_OPTIMIZED
    ]


def running_code(wanted: Callable[[str], bool]) -> Iterator[CodeType]:
    frame: FrameType | None
    for frame in sys._current_frames().values():
        while frame:
            if wanted(frame.f_code.co_filename):
                yield frame.f_code
            frame = frame.f_back


def nested(code: CodeType) -> list[tuple[int, CodeType]]:
    """With their places among the constants."""
    return [(index, it) for index, it in enumerate(code.co_consts) if type(it) is CodeType]
