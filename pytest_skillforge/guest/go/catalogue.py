"""The tests of one package, and what they share. Coverage does not look into test files."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from ..recording.repository import read_file
from .functions import KINDS, GoFunction, code_of, functions_in, text_of
from .packages import Package


class GoTest(NamedTuple):
    path: str
    function: GoFunction

    @property
    def id(self) -> str:
        return f"{self.path}::{self.function.name}"


class PackageTests:
    def __init__(self, root: str, package: Package) -> None:
        self.package = package
        self._texts = {it: text_of(read_file(f"{root}/{it}")) for it in package.tests}
        self._functions = [
            GoTest(path, it) for path, text in self._texts.items() for it in functions_in(text)
        ]
        self.cases = [it for kind in KINDS for it in self._functions if it.function.kind == kind]
        self.has_main = any(it.function.kind == "main" for it in self._functions)

    def helper_lines(self) -> dict[str, list[int]]:
        """Of functions that any test may call: those that are no tests, or are named elsewhere."""
        names = Counter(re.findall(r"\w+", "\n".join(map(code_of, self._texts.values()))))
        lines: dict[str, list[int]] = {}
        for path, function in self._functions:
            if function.kind not in KINDS or names[function.name] > 1:
                lines.setdefault(path, []).extend(function.lines)
        return lines
