"""What is reported of an exception."""

from __future__ import annotations

import contextlib
import linecache
import os
import re
import sys
import traceback

from .channel import Message

LONGEST_REPORT = 6000
_FRAMES_AT_EACH_END = 30
_LONGEST_MESSAGE = 2000
_LONGEST_OPERAND = 600
_ADVICE = re.compile(r"\n[E ]*Use -v to get .*|, use '?-v+'? to show")


class Comparisons:
    """The operands of one test's failed comparisons, which pytest cuts to thirty characters.

    `-vv` would give them too, but with a diff that can take minutes.
    """

    def __init__(self) -> None:
        self._fuller: dict[str, str] = {}

    def note(self, summary: str, operator: str, left: object, right: object) -> None:
        if "..." in summary:
            with contextlib.suppress(Exception):  # altered code may have broken a __repr__
                texts = (shortened(repr(it), _LONGEST_OPERAND) for it in (left, right))
                sides = (" ".join(it.splitlines()) for it in texts)
                self._fuller[summary] = f" {operator} ".join(sides)

    def spelled_out(self, text: str) -> str:
        for summary, fuller in self._fuller.items():
            text = text.replace(f"assert {summary}", f"assert {fuller}")
        return _ADVICE.sub("", text)


def describe(error: BaseException, root: str, comparisons: Comparisons | None = None) -> Message:
    doctest = sys.modules.get("doctest")
    if doctest and isinstance(error, doctest.UnexpectedException):
        error = error.exc_info[1]
    frames = [
        (path, line or 0, frame.f_code.co_name)
        for frame, line in traceback.walk_tb(error.__traceback__)
        if (path := path_in(root, frame.f_code.co_filename))
    ]
    del frames[_FRAMES_AT_EACH_END:-_FRAMES_AT_EACH_END]
    try:
        message = str(error)
    except Exception:  # altered code may have broken the exception's own __str__
        message = ""
    return {
        "exception": "MemoryError" if isinstance(error, MemoryError) else type(error).__name__,
        "message": shortened(
            comparisons.spelled_out(message) if comparisons else message, _LONGEST_MESSAGE
        ),
        "frames": frames,
    }


def account_of(described: Message, root: str) -> str:
    """A traceback of the repository's own frames, with `>` before the line of each."""
    lines = []
    for path, number, function in described["frames"]:
        code = linecache.getline(os.path.join(root, path), number).strip()
        lines += [f"{path}:{number}: in {function}", f">   {code}"]
    lines.append(f"{described['exception']}: {described['message']}")
    return shortened("\n".join(lines), LONGEST_REPORT)


def path_in(root: str, filename: str) -> str | None:
    """The path from the root of one of the repository's own files."""
    if filename.startswith("<") or "-packages/" in filename:
        return None
    filename = os.path.abspath(filename)
    return filename[len(root) + 1 :] if filename.startswith(root + os.sep) else None


def shortened(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n[...]\n{text[-limit // 2 :]}"


def imported_elsewhere(root: str, paths: list[str]) -> list[str]:
    """Where modules that should have come from these files of the copy really came from."""
    found = []
    for path in paths:
        parts = os.path.splitext(path)[0].removesuffix("/__init__").split("/")
        names = (".".join(parts[start:]) for start in range(len(parts)))
        origins = (getattr(sys.modules.get(name), "__file__", None) for name in names)
        files = [os.path.realpath(file) for file in origins if isinstance(file, str)]
        if files and os.path.realpath(os.path.join(root, path)) not in files:
            found.append(files[0])
    return found
