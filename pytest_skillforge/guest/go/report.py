"""What a test binary reports, in the framed lines that `go tool test2json` reads."""

from __future__ import annotations

import contextlib
import functools
import os
import posixpath
import re
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

from ..recording.repository import read_file
from .functions import functions_in, text_of
from .packages import is_test

FAILED = "FAIL"  # in place of an exception's name
_FRAMED = "\x16"
_EVENT = re.compile(r" *(?:=== (RUN|CONT|NAME|PAUSE) *(\S*)|--- (PASS|FAIL|SKIP): (\S+) \(.*\))")
_OUTCOMES = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_ENTRY = re.compile(r"(?m)^ {4,}([^\s:][^:\n]*\.go):(\d+): ?(.*(?:\n {8}.*)*)")
_FATAL = re.compile(r"(?m)^(panic|fatal error): (.*(?:\n(?!goroutine |\[signal |\tpanic: ).+)*)")
_STACK = re.compile(r"(?m)^goroutine \d+ .*\n((?:.+\n)*)")
_CALL = re.compile(r"(?m)^\t(.+\.go):(\d+)")
_VOLATILE = re.compile(r"(?<=0x)[0-9a-f]{10,}|\d{6,}(?=/\d{3}\b)| \[recovered.*\]")
_NO_MEMORY = re.compile(r"out of memory|cannot allocate memory|failed to create new OS thread")
_KEPT_BYTES = 4 * 2**20  # at each end
_MOST_ENTRIES = 5
_MOST_FRAMES = 60
_LONGEST_MESSAGE = 4000


class Ended(NamedTuple):
    """`outcome` is passed, failed or skipped, or else the reason for an inconclusive verdict."""

    outcome: str
    exception: str = ""
    message: str = ""
    frames: tuple[tuple[str, int, str], ...] = ()  # outermost first
    report: str = ""

    def as_failure(self) -> dict[str, Any]:
        return {**self._asdict(), "exception": self.exception or self.outcome}


def verbose_flag(version: str) -> str:
    """Before Go 1.20 the lines have no frame."""
    return "-test.v=true" if re.search(r"\bgo1\.1\d\b", version) else "-test.v=test2json"


def read_output(file: IO[bytes]) -> str:
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    head = file.read(_KEPT_BYTES)
    file.seek(max(size - _KEPT_BYTES, len(head)))
    return (head + file.read(_KEPT_BYTES)).decode(errors="replace")


class BinaryReport:
    """One process of the package in `folder`."""

    def __init__(self, output: str, exit_code: int, root: str, folder: str) -> None:
        self._exit_code, self._root, self._folder = exit_code, root, folder
        self.outcomes: dict[str, str] = {}  # of tests and subtests, by Go's name
        self._printed: dict[str, list[str]] = {"": []}
        self._last = ""  # the test that was under way at the end
        self._last_failed = ""  # a parallel subtest may go on after one that panicked
        frame, name, plain = _FRAMED if _FRAMED in output else "", "", []
        for line in (
            output.replace(_FRAMED, "\n" + _FRAMED).replace("\n\n\x16", "\n\x16").split("\n")
        ):
            event = _EVENT.fullmatch(line[len(frame) :]) if line.startswith(frame) else None
            if event is None:
                line = re.sub("[\x0e\x0f\x16]", "", line)
                self._printed[name].append(line)
                plain.append(line)
                continue
            name = event[2] or event[4] or ""
            self._printed.setdefault(name, [])
            # A panic fails its subtest and then those around it, whichever was started last.
            if event[3] == "FAIL" and not self._last_failed.startswith(f"{name}/"):
                self._last = self._last_failed = name
            elif event[1] in ("RUN", "CONT"):
                self._last = name
            if event[3] and self.outcomes.get(name) != "failed":
                self.outcomes[name] = _OUTCOMES[event[3]]
        self._text = "\n".join(plain)

    def of(self, name: str, *, alone: bool = True) -> Ended:
        """With `alone`, whatever else went wrong in the process is that test's doing too."""
        outcome = self.outcomes.get(name)
        is_last = alone or self._last.partition("/")[0] == name
        has_died = is_last and self._exit_code not in (0, 1)
        if has_died and (fatal := [*_FATAL.finditer(self._text)]):
            return self._fatal(name, fatal[-1])
        if outcome == "failed":
            return self._failure(name)
        if self._exit_code and is_last and outcome is None:
            started = "crash" if self._last else "collection error"
            return Ended(started, message=f"exit code {self._exit_code}\n{self._ending()}".strip())
        if self._exit_code and alone:
            return Ended("failed", FAILED, self._ending())
        if outcome == "skipped":
            return Ended(outcome, message="\n".join(it[2] for it in self._entries(name)))
        return Ended(outcome or "missing test")

    def _fatal(self, name: str, fatal: re.Match[str]) -> Ended:
        kind, message = fatal[1], _steady(fatal[2])
        stack = _STACK.search(self._text + "\n", fatal.end())
        calls = _CALL.findall(stack[1]) if stack else []
        inside = [
            (it[len(self._root) + 1 :], n) for it, n in calls if it.startswith(self._root + "/")
        ]
        frames = tuple(self._frame(path, int(line)) for path, line in inside[_MOST_FRAMES::-1])
        outcome = "failed" if self._last else "collection error"
        if message.startswith("test timed out"):
            return Ended("timeout", message=message.partition("\n")[0])
        if kind != "panic" and _NO_MEMORY.search(message):
            outcome = "memory"
        blamed = self._last_failed if self.outcomes.get(name) == "failed" else self._last
        if blamed.startswith(f"{name}/"):
            message += f" (in {blamed})"
        return self._described(Ended(outcome, kind, message, frames))

    def _failure(self, name: str) -> Ended:
        failed = [
            it
            for it in self._printed
            if f"{it}/".startswith(f"{name}/") and self.outcomes.get(it) == "failed"
        ]
        entries = [(it, *entry) for it in failed for entry in self._entries(it)]
        # The report does not tell an error from a line that was only logged.
        entries = [it for it in entries if ".Log" not in self._line(*it[1:3])] or entries
        said = [f"{it[len(name) + 1 :]}: {text}".removeprefix(": ") for it, _, _, text in entries]
        if len(said) > _MOST_ENTRIES:
            said[_MOST_ENTRIES:] = [f"and {len(said) - _MOST_ENTRIES} more"]
        # Files are named without their folder. Only a test file is sure to be of this package.
        frames = [self._frame(path, line) for _, path, line, _ in entries[:1] if is_test(path)]
        # An example's output follows its verdict, and is followed by the package's.
        printed = "\n".join(self._printed[name]).partition("\nFAIL\n")[0].strip()
        message = "\n".join(said) or printed.removesuffix("FAIL") or " ".join(failed[1:])
        return self._described(Ended("failed", FAILED, _steady(message), tuple(frames)))

    def _entries(self, name: str) -> Iterator[tuple[str, int, str]]:
        for file, line, text in _ENTRY.findall("\n".join(self._printed[name])):
            yield posixpath.join(self._folder, file), int(line), text.replace("\n" + " " * 8, "\n")

    def _described(self, ended: Ended) -> Ended:
        places = [f"{path}:{n}\n>   {self._line(path, n)}" for path, n, _ in ended.frames[:1]]
        places += [f"{path}:{n}: in {function}" for path, n, function in ended.frames[1:][-5:]]
        return ended._replace(report="\n".join([*places, f"{ended.exception}: {ended.message}"]))

    def _frame(self, path: str, line: int) -> tuple[str, int, str]:
        functions = _functions_in(text_of(read_file(f"{self._root}/{path}")))
        return path, line, next((it.name for it in functions if line in it.lines), "")

    def _line(self, path: str, line: int) -> str:
        with contextlib.suppress(IndexError):
            return text_of(read_file(f"{self._root}/{path}")).split("\n")[line - 1].strip()
        return ""

    def _ending(self) -> str:
        lines = self._text.strip().split("\n")
        said = (
            it for it in lines if it not in ("PASS", "FAIL") and not it.startswith("coverage: ")
        )
        return _steady("\n".join(said)[-_LONGEST_MESSAGE:])


_functions_in = functools.lru_cache(maxsize=64)(functions_in)


def _steady(message: str) -> str:
    """Without addresses and temporary names, since prompts that quote it are keys."""
    steady = _VOLATILE.sub(lambda it: "" if it[0][0] == " " else "...", message)
    return steady.strip()[:_LONGEST_MESSAGE]
