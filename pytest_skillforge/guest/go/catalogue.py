"""The tests of one package, found without building it."""

from __future__ import annotations

from typing import NamedTuple

from ..recording.repository import read_file
from .functions import KINDS, GoFunction, functions_in, text_of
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
        found = [
            GoTest(path, function)
            for path in package.tests
            for function in functions_in(text_of(read_file(f"{root}/{path}")))
        ]
        self.cases = [it for kind in KINDS for it in found if it.function.kind == kind]
        self.has_main = any(it.function.kind == "main" for it in found)
