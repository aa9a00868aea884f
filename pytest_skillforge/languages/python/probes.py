"""Making probes for Python functions."""

import ast
import codecs
import itertools
import re
from collections.abc import Container, Iterator
from functools import cached_property
from typing import Any

from pytest_skillforge.languages.probes import TRIPWIRE_MESSAGE, Probe, quoted, told_apart
from pytest_skillforge.languages.python.decisions import Decision, decisions_in, statements_of
from pytest_skillforge.languages.python.nodes import Function, encoding_of
from pytest_skillforge.languages.python.uses import resets_state, state_changed_by
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import Entity, SourceFile
from skillforge_runtime.syntax.python.parsing import Definition, parse, parse_module

# Not an Exception, so that no handler on the way hides who called.
_TRIPWIRE = f"raise BaseException({TRIPWIRE_MESSAGE!r}); ".encode()
_ASSIGNMENT = ast.Assign | ast.AugAssign | ast.AnnAssign
_SIMPLE = _ASSIGNMENT | ast.Return | ast.Expr | ast.Raise | ast.Delete | ast.Assert | ast.Pass
_LINE_END = re.compile(rb"\r\n|\r|\n")


class PythonProbes:
    """The functions of one file. A getter and its setter are one entity with two definitions."""

    def __init__(self, path: str, source: bytes) -> None:
        self.source = source
        self.functions: dict[str, list[Function]] = {}
        parsed = parse_module(source)
        for dotted, node in parsed.definitions if parsed else ():
            if not isinstance(node, ast.ClassDef):
                self.functions.setdefault(f"{path}::{dotted}", []).append(node)

    def probes(self, entity: EntityId, executed: Container[int]) -> list[Probe]:
        found = [it for function in self.functions[entity] for it in decisions_in(function)]
        descriptions = told_apart([self._describe(it) for it, _ in found])
        probes = []
        for at, (decision, may_hang) in enumerate(found):
            if decision.line in executed:
                key = f"{decision.kind}-{at + 1}"
                probes.append(self._probe(entity, key, descriptions[at], decision, may_hang))
        return probes

    def tripwire(self, entity: EntityId, executed: Container[int]) -> Probe | None:
        """A `raise` early in the function: its traceback tells who calls it."""
        for node in self._simple_statements(entity):
            if node.lineno in executed:
                at, _ = self._span(node)
                return Probe(entity, "tripwire", "tripwire", node.lineno, "", at, at, _TRIPWIRE)
        return None

    def _simple_statements(self, entity: EntityId) -> Iterator[ast.stmt]:
        """The statements that a `raise` can precede on their line, top-level ones first."""
        for function in self.functions[entity]:
            body = function.body[ast.get_docstring(function) is not None :]
            blocks = (it for it in body if not isinstance(it, Definition))
            nested = (node for it in blocks for node, _ in statements_of(it))
            yield from (node for node in (*body, *nested) if isinstance(node, _SIMPLE))

    def _probe(
        self, entity: EntityId, key: str, description: str, decision: Decision, may_hang: bool
    ) -> Probe:
        start, end = self._span(decision.replaced)
        kept_start, kept_end = self._span(decision.kept) if decision.kept else (end, end)
        before, after = decision.template.format("\0").encode().split(b"\0")
        # The line ends of what is removed stay, so that no line moves.
        before += b"".join(_LINE_END.findall(self.source, start, kept_start))
        after = b"".join(_LINE_END.findall(self.source, kept_end, end)) + after
        arguments = {
            it.arg
            for each in self.functions[entity]
            for it in ast.walk(each.args)
            if isinstance(it, ast.arg)
        } - {"self", "cls"}
        replacement = before + self.source[kept_start:kept_end] + after
        names = {it.id for it in ast.walk(decision.subject) if isinstance(it, ast.Name)}
        return Probe(
            *(entity, key, decision.kind, decision.line, description, start, end, replacement),
            taken=decision.taken,
            may_hang=may_hang,
            state=state_changed_by(decision.subject),
            sorts="sort" in description,
            resets=resets_state(decision.subject),
            adjusts=decision.kind == "step" or isinstance(decision.subject, ast.AugAssign),
            reads_an_argument=bool(names & arguments),
        )

    def _describe(self, decision: Decision) -> str:
        start, end = self._span(decision.subject)
        code = self.source[start:end].decode(self._encoding, errors="replace")
        return decision.wording.format(quoted(code))

    def _span(self, node: Any) -> tuple[int, int]:
        start = self._offset(node.lineno, node.col_offset)
        return start, self._offset(node.end_lineno, node.end_col_offset)

    def _offset(self, line: int, column: int) -> int:
        """The byte offset. `ast` counts columns in UTF-8, whatever the file's own encoding."""
        start = self._line_starts[line - 1]
        if self._encoding.startswith("utf-8"):
            return start + column
        text = self.source[start : self._line_starts[line]].decode(self._encoding)
        return start + len(text.encode()[:column].decode().encode(self._encoding))

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0, *itertools.accumulate(map(len, self.source.splitlines(keepends=True)))]
        starts[0] = len(codecs.BOM_UTF8) if self.source.startswith(codecs.BOM_UTF8) else 0
        return starts

    @cached_property
    def _encoding(self) -> str:
        return encoding_of(self.source)


def with_error(file: SourceFile, entity: Entity, message: str) -> bytes | None:
    lines = file.content.splitlines(keepends=True)
    if not entity.first < entity.body_first <= len(lines):
        return None
    first = lines[entity.body_first - 1]
    indent = first[: len(first) - len(first.lstrip())]
    lines.insert(entity.body_first - 1, indent + f"raise RuntimeError({message!r})\n".encode())
    changed = b"".join(lines)
    return changed if parse(changed) else None
