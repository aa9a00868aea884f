"""Which stored records still describe the code as it is now."""

import ast
from collections.abc import Callable, Iterable, Set
from functools import cache

from pytest_skillforge.guest.recording.records import Result, Span, Trace, digest_of
from pytest_skillforge.repo.tree import Tree
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.syntax.python.parsing import definitions, parse


class Staleness:
    """A record is current while the files that it ran, and all import-time code, are the same."""

    def __init__(
        self, trace: Trace, tree: Tree, layout: FileRoles, old_source: Callable[[str], bytes | None]
    ) -> None:
        self._trace = trace
        self._tree = tree
        self._layout = layout
        self._old_source = old_source
        self.digest_now = cache(lambda path: digest_of(tree.read(path)))
        self.changed_spans = {
            span.id for span in trace.spans.values() if span.digest != self.digest_now(span.path)
        }
        self._fixture_holds = cache(self._check_fixture)
        self._run_holds = cache(self._check_run)
        self._imports_alike = cache(self._check_import)

    def is_current(self, result: Result) -> bool:
        return (
            self.changed_spans.isdisjoint(result.spans)
            and all(map(self._fixture_holds, result.fixtures))
            and self._run_holds(result.run)
        )

    def _check_fixture(self, id: int) -> bool:
        return self.changed_spans.isdisjoint(self._trace.shares[id].spans)

    def _check_run(self, id: int) -> bool:
        changed = self.changed_spans.intersection(self._trace.shares[id].spans)
        return all(map(self._imports_alike, changed))

    def _check_import(self, id: int) -> bool:
        span: Span = self._trace.spans[id]
        if not span.lines:
            return False
        if self._layout.is_test_file(span.path):
            return True  # it outdates its own tests only
        old = parse(self._old_source(span.digest) or b"\0")
        new = parse(self._tree.read(span.path) or b"\0")
        if old is None or new is None:
            return False
        ran = set(_functions_that_ran(old, set(span.lines)))
        return _outline(old, ran) == _outline(new, ran)


def _functions_that_ran(module: ast.Module, lines: Set[int]) -> Iterable[str]:
    for name, node in definitions(module):
        if not lines.isdisjoint(range(node.body[0].lineno, (node.end_lineno or 0) + 1)):
            yield name


def _outline(module: ast.Module, ran: Set[str]) -> str:
    """The module without the bodies of functions that the import did not call."""
    for name, node in list(definitions(module)):
        if name not in ran and not isinstance(node, ast.ClassDef):
            node.body = []
    return ast.dump(module)
