"""Tests that may pass only after an earlier test of their file."""

from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.staleness import Staleness
from pytest_skillforge.trace.traced_code import CodeAsTraced, SpanIndex


def may_depend_on_order(staleness: Staleness, roles: FileRoles) -> set[str]:
    """They read a module's variable that an earlier test set, and they themselves never could."""
    index = SpanIndex(staleness.trace)
    results = [*filter(staleness.is_current, staleness.trace.results.values())]
    code = CodeAsTraced(index, results, {}, staleness.versions, roles, roles.runner.extensions)
    found: set[str] = set()
    for path in code.paths_with(""):
        language = roles.language_of(path)
        for write, writer, read in language.variables_set(path, code) if language else ():
            earliest: dict[str, int] = {}
            for it in code.tests_running([write]):
                earliest[it.path] = min(it.position, earliest.get(it.path, it.position))
            later = [it for it in results if it.position > earliest.get(it.path, it.position)]
            readers = index.users(later, code.spans_at(*read))
            found |= {it.id for it in readers} - {
                it.id for it in index.users(readers, code.spans_at(*writer))
            }
    return found
