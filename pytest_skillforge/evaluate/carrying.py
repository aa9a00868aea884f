"""Carrying a trace to another version of the code, without running a test.

Unlike `check`, this assumes that each test still passes, and still runs the same functions.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache

from pytest_skillforge.base import Store
from pytest_skillforge.guest.recording import records
from pytest_skillforge.guest.recording.records import Result, Span, Trace, ids, make_span
from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.runners.database_errors import open_database
from pytest_skillforge.trace.versions import Versions
from skillforge_runtime.base import prepare_store
from skillforge_runtime.syntax import source_file

_CONDITIONS = (records.TREE, records.COMMAND, records.CHECK, records.FILE, records.INSTALLED)

LineMap = Callable[[Iterable[int]], set[int]]


def carry_trace(
    source: Store,
    target: Store,
    versions: Versions,
    conditions: Mapping[str, str],
    keep: Callable[[Result], Result | None],
) -> Collection[str]:
    """Write what `keep` returns as if traced on `versions`. No older file goes with it.

    Returns the ids of those tests.
    """
    with open_database(source.folder) as database:
        old, new = database.read(), Trace()

        @cache
        def line_map(path: str, digest: str) -> LineMap:
            if digest == versions.digest_now(path):
                return set
            before = database.sources([digest]).get(digest, b"")
            return follow_lines(path, before, versions.tree.read(path) or b"")

        @cache
        def carried(id: int) -> int | None:
            span = _carried(old.spans[id], versions, line_map)
            return span and new.spans.setdefault(span.id, span).id

        def all_carried(spans: Sequence[int]) -> set[int]:
            return {it for it in map(carried, spans) if it is not None}

        stamps = {it.id: it for it in (make_span(*pair) for pair in conditions.items())}
        for result in filter(None, map(keep, old.results.values())):
            new.results[result.id] = result._replace(spans=ids(all_carried(result.spans)))
        for id in {id for it in new.results.values() for id in (it.run, *it.fixtures)}:
            share = old.shares[id]
            own = all_carried(share.spans).union(stamps if share.environment else ())
            new.shares[id] = share._replace(spans=ids(own))
    files = {_file_of(it) for it in new.spans.values() if it.lines}
    new.sources = {versions.digest_now(it): versions.tree.read(it) or b"" for it in files}
    new.sources[versions.id] = versions.packed
    new.spans |= stamps
    prepare_store(target.folder)
    with open_database(target.folder) as database:
        database.add(new, versions.digest_now)
    return new.results.keys()


def follow_lines(path: str, old: bytes, new: bytes) -> LineMap:
    """Lines move with their statements, and whoever ran a function runs its new statements."""
    language = language_of(path)
    comparison = language.compare(old, new) if language else None
    moved = comparison.moved if comparison else {}
    kept = {line for lines in moved.values() for line in lines}
    before, after = _bodies(path, old), _bodies(path, new)
    added = [(before[name], body - kept) for name, body in after.items() if name in before]
    added = [(body, lines) for body, lines in added if lines]

    def follow(lines: Iterable[int]) -> set[int]:
        ran = set(lines)
        gained = (lines for body, lines in added if not ran.isdisjoint(body))
        return {it for line in ran for it in moved.get(line, ())}.union(*gained)

    return follow


def _bodies(path: str, content: bytes) -> dict[str, set[int]]:
    bodies: dict[str, set[int]] = {}
    for it in source_file(path, content).entities:
        if it.kind == "function":
            bodies.setdefault(it.id, set()).update(range(it.body_first, it.last + 1))
    return bodies


def _file_of(span: Span) -> str:
    return span.path.rpartition("\0")[2].removeprefix(records.READ)


def _carried(
    span: Span, versions: Versions, line_map: Callable[[str, str], LineMap]
) -> Span | None:
    path = _file_of(span)
    if path.startswith("<"):
        return None if path.startswith(_CONDITIONS) else span
    digest = versions.digest_now(path)
    if not span.lines:
        return make_span(span.path, digest)
    lines = line_map(path, span.digest)(span.lines) if digest else None
    return make_span(span.path, digest, lines) if lines else None
