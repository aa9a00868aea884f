"""The snapshot's source files, parsed once for all the features that use them."""

import ast
import threading
from collections.abc import Sequence

from pytest_skillforge.languages.line_edits import Source
from pytest_skillforge.languages.python.units import FileUnits, Unit, Unreadable
from pytest_skillforge.stages.context import Context
from skillforge_runtime.syntax.python.parsing import parse, split_name


class Codebase:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._units: dict[str, FileUnits | None] = {}
        self._trees: dict[str, ast.Module | None] = {}
        self._lock = threading.Lock()

    def source(self, path: str) -> Source:
        return Source(path, self._context.snapshot.read(path) or b"")

    def tree(self, path: str) -> ast.Module | None:
        with self._lock:
            if path not in self._trees:
                self._trees[path] = parse(self.source(path).content)
            return self._trees[path]

    def unit(self, entity: str, test: str) -> Unit | None:
        """The part of `entity` that `test` runs, or else that its most specific test runs."""
        path, _ = split_name(entity)
        with self._lock:
            if path not in self._units:
                self._units[path] = self._parsed(path)
        file, trace = self._units[path], self._context.trace
        reaching = trace.tests_reaching(entity)
        if file is None or not reaching:
            return None
        executed = trace.lines_of(test if test in reaching else reaching[0])
        return file.unit(entity, executed.get(path, frozenset()))

    def units(self, entities: Sequence[str], test: str) -> list[Unit]:
        return [unit for entity in entities if (unit := self.unit(entity, test))]

    def imported_file(self, importer: str, statement: ast.ImportFrom) -> str | None:
        """The repository's file that a `from` import names, if there is one."""
        parts = statement.module.split(".") if statement.module else []
        if statement.level:
            parts = importer.split("/")[: -statement.level] + parts
        stem = "/".join(parts)
        endings = (f"/{stem}.py", f"/{stem}/__init__.py")
        matches = [
            path for path in self._context.trace.source_paths if f"/{path}".endswith(endings)
        ]
        return min(matches, key=len, default=None)

    def _parsed(self, path: str) -> FileUnits | None:
        try:
            return FileUnits(self.source(path))
        except Unreadable:
            self._context.funnel.drop("synth", "files that cannot be parsed", path)
            return None
