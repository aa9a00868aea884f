"""Which stored records still describe the code as it is now."""

from collections.abc import Callable
from functools import cache

from pytest_skillforge.guest.recording.records import Result, Trace, digest_of
from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.repo import Tree
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.syntax import source_file


class Staleness:
    """A record is current while the files that it ran, and all import-time code, are the same."""

    def __init__(
        self, trace: Trace, tree: Tree, roles: FileRoles, old_source: Callable[[str], bytes | None]
    ) -> None:
        self._trace = trace
        self._tree = tree
        self._roles = roles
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
        span = self._trace.spans[id]
        if not span.lines:
            return False
        if self._roles.is_test_file(span.path):
            return True  # it outdates its own tests only
        old, new = self._old_source(span.digest), self._tree.read(span.path)
        language = language_of(span.path)
        if old is None or new is None or language is None:
            return False
        versions = source_file(span.path, old), source_file(span.path, new)
        return language.loads_alike(*versions, set(span.lines))
