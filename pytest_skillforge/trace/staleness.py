"""Which stored records still describe the code, and what they say in today's line numbers."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import cache, cached_property

from pytest_skillforge.guest.recording.records import (
    CHECK,
    COMMAND,
    INSTALLED,
    READ,
    READER,
    TREE,
    Result,
    Share,
    Span,
    Trace,
    id_of,
    ids,
    make_span,
)
from pytest_skillforge.trace.affected import Affected, affected_by
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.traced_code import FileChange, SpanIndex
from pytest_skillforge.trace.versions import Versions


class Staleness:
    """A record is current while nothing that changed since its run can affect its test.

    `trace` holds the current records as if they had been made on today's files, and the others
    as they are. So undoing an edit makes its tests current again.
    """

    def __init__(self, stored: Trace, versions: Versions, roles: FileRoles) -> None:
        self.versions = versions
        self.stored = stored
        self.outdated: set[str] = set()
        self.affected: list[Affected] = []
        self._index = SpanIndex(stored)
        self.tree_of = cache(self._find_tree)
        by_tree: defaultdict[object, list[Result]] = defaultdict(list)
        for result in stored.results.values():
            by_tree[self.tree_of(result.run) or result.run].append(result)
        for results in by_tree.values():
            self._judge(results, roles)

    def is_current(self, result: Result) -> bool:
        return result.id not in self.outdated

    @cached_property
    def trace(self) -> Trace:
        trace = Trace()
        for part in (self.stored, self.moved):
            trace.update(part)
        return trace

    def is_of_today(self, span: Span) -> bool:
        return span.path[0] != "<" and span.digest == self.versions.digest_now(span.path)

    def _find_tree(self, run: int) -> str:
        spans = set(self.stored.shares[run].spans)
        return next((it.digest for it in self._index.by_path.get(TREE, ()) if it.id in spans), "")

    def _judge(self, results: Sequence[Result], roles: FileRoles) -> None:
        versions, runs = self.versions, {it.run for it in results}
        tree = self.tree_of(results[0].run)
        listing = versions.listing_of(tree) if tree else None
        earlier = versions.changed_since(listing) if listing else {}
        # Files that git ignores are in no listing, and a file may be edited during a run.
        used: set[int] = set()
        if self._differing:
            shared = {*runs, *(id for it in results for id in it.fixtures)}
            groups = (
                *(it.spans for it in results),
                *(self.stored.shares[id].spans for id in shared),
            )
            used = used.union(*map(self._differing.intersection, groups))
        spans = [self.stored.spans[id] for id in used]
        for span in spans:
            earlier.setdefault(span.path.removeprefix(READ), span.digest)
        changes = {
            path: FileChange(old, versions.digest_now(path)) for path, old in earlier.items()
        }
        if changes:
            for affected in affected_by(changes, self._index, results, versions, roles):
                self.affected.append(affected)
                self.outdated |= affected.tests
            odd = {it.id for it in spans if it.digest != earlier[it.path.removeprefix(READ)]}
            self.outdated.update(it.id for it in self._index.users(results, odd, left_files=True))
            spoiled = {run for run in runs if not odd.isdisjoint(self.stored.shares[run].spans)}
            self.outdated.update(it.id for it in results if it.run in spoiled)

    @cached_property
    def _differing(self) -> set[int]:
        now = self.versions.digest_now
        return {
            span.id
            for name, spans in self._index.by_path.items()
            if (path := name.removeprefix(READ))[:1] != "<"
            for span in spans
            if span.digest != now(path)
        }

    @cached_property
    def moved(self) -> Trace:
        """The current records that differ from the stored ones, with what they need."""
        moved = Trace()
        mover = _Mover(self.stored, moved, self.versions)
        for affected in self.affected:
            mover.move([it for it in affected.results if it.id not in self.outdated], affected)
        return moved


class _Mover:
    def __init__(self, stored: Trace, moved: Trace, versions: Versions) -> None:
        self._stored, self._moved, self._versions = stored, moved, versions

    def move(self, results: Sequence[Result], affected: Affected) -> None:
        stored = self._stored
        new_ids = {
            span.id: self._span(span, path, affected)
            for span in (stored.spans.values() if results else ())
            if (
                path := span.path.rpartition("\0")[2] if span.path.startswith(READER) else span.path
            )
            in affected.changes
            and span.digest == affected.changes[path].old
        }
        old_ids = set(new_ids)

        def renamed(spans: Sequence[int]) -> Sequence[int]:
            if old_ids.isdisjoint(spans):
                return spans
            return [it for id in spans if (it := new_ids.get(id, id)) is not None]

        @cache
        def fixture(id: int) -> int:
            share = stored.shares[id]
            if old_ids.isdisjoint(share.spans):
                return id
            new = id_of(f"{id} {self._versions.id}".encode())
            self._moved.shares[new] = share._replace(spans=ids(renamed(share.spans)))
            return new

        runner = affected.runner.name
        run = cache(
            lambda id: self._run(stored.shares[id], renamed(stored.shares[id].spans), runner)
        )
        for it in results:
            self._moved.results[it.id] = it._replace(
                spans=ids(renamed(it.spans)),
                fixtures=ids(map(fixture, it.fixtures)),
                run=run(it.run),
            )

    def _span(self, span: Span, path: str, affected: Affected) -> int | None:
        digest, comparison = affected.changes[path].new, affected.comparisons.get(path)
        moved: Mapping[int, Sequence[int]] = comparison.moved if comparison else {}
        lines = {new for line in span.lines for new in moved.get(line, ())}
        if not digest or (span.lines and not lines and span.path != path):
            return None
        if span.lines:
            self._moved.sources[digest] = self._versions.content(path, digest) or b""
        # A file that was loaded stays so, even if none of its statements is left.
        return self._keep(make_span(span.path, digest, lines or [1] * bool(span.lines)))

    def _run(self, share: Share, span_ids: Sequence[int], runner: str) -> int:
        """Runs under the same conditions become one, so that they do not pile up."""
        spans = [self._moved.spans.get(id) or self._stored.spans[id] for id in span_ids]
        alike = sorted(
            (it.path, it.digest) for it in spans if it.path.startswith((CHECK, COMMAND, INSTALLED))
        )
        id = id_of(ascii((alike or share.environment, self._versions.id, runner)).encode())
        if id in self._moved.shares:
            spans += (
                self._moved.spans.get(it) or self._stored.spans[it]
                for it in self._moved.shares[id].spans
            )
        lines: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        merged = set()
        for it in spans:
            if it.path == TREE:
                self._moved.sources[self._versions.id] = self._versions.packed
                merged.add(self._keep(make_span(TREE, self._versions.id)))
            elif it.lines:
                lines[it.path, it.digest].update(it.lines)
            else:
                merged.add(it.id)
        merged.update(self._keep(make_span(*key, numbers)) for key, numbers in lines.items())
        self._moved.shares[id] = share._replace(spans=ids(merged))
        return id

    def _keep(self, span: Span) -> int:
        self._moved.spans[span.id] = span
        return span.id
