"""Choosing the tests that an edit can affect. Runs none."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path

from pytest_skillforge.base import Format, Store, digest
from pytest_skillforge.guest.recording.conditions import stamp_of
from pytest_skillforge.guest.recording.records import (
    COMMAND,
    FILE,
    INSTALLED,
    Result,
    digest_of,
    in_order,
)
from pytest_skillforge.languages.registry import has_language
from pytest_skillforge.repo.git import changed_since
from pytest_skillforge.runners.registry import (
    left_out_runners,
    runner_arguments,
    runner_for,
    suite_of,
)
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.trace.affected import Affected, affected_by
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.stored import conditions_of, load_staleness
from pytest_skillforge.trace.traced_code import FileChange, SpanIndex
from pytest_skillforge.trace.versions import WorkingTree
from pytest_skillforge.trace.worktree import copy_main_trace
from skillforge_runtime.base import TestId

FAILING = ("failed", "error", "crashed")


@dataclass(frozen=True)
class LastCheck:
    """What some arguments to the runner collected, and from which files."""

    listing: Mapping[str, str] = field(default_factory=dict)
    trees: tuple[str, ...] = ()  # a record of any other state of the files is someone else's work
    tests: tuple[TestId, ...] = ()
    uncollected: tuple[str, ...] = ()
    broken: Mapping[TestId, str] = field(default_factory=dict)  # by an edit, on top of this commit


CHECKS = Format("check", LastCheck)


class CheckSelection:
    def __init__(
        self,
        root: Path,
        settings: SuiteSettings,
        since: str | None = None,
        seconds: float | None = None,
    ) -> None:
        self.root, self.settings, self.store = root, settings, Store.of(root)
        copy_main_trace(root, self.store)
        self.tree = tree = WorkingTree(root)
        self.runner = runner_for(tree, settings)
        self.arguments = runner_arguments(settings, root)
        self.roles = FileRoles(tree, settings.exclude, self.runner)
        self.key = digest(repr(suite_of(self.runner, settings)))
        self.last = self.store.records(CHECKS).get(self.key) or LastCheck()
        self.staleness = staleness = load_staleness(self.store, tree, self.roles)
        self.versions, self.records = staleness.versions, staleness.stored.results
        self.conditions = conditions_of(root, settings, self.runner, self.versions)
        self.affected = [*staleness.affected, *(self._since(since) if since else [])]
        self._why_not = cache(self._find_why_not)
        affected = staleness.outdated.union(*(it.tests for it in self.affected))
        self.current = {
            it.id
            for it in self.records.values()
            if not (it.id in affected or it.outcome in FAILING or self._why_not(it.run))
        }
        # A run of the whole suite keeps its own order.
        self._is_reordered = bool(self.current or seconds)
        self.postponed = {} if seconds is None else self._beyond(seconds)
        self.skipped = self.current.union(self.postponed)

    @cached_property
    def due(self) -> list[TestId]:
        """Of the tests that the last check collected. Collecting again may find others."""
        exists = self.versions.digest_now
        return [it for it in self.last.tests if it not in self.skipped and exists(it.path)]

    @cached_property
    def changed(self) -> list[str]:
        """The files that differ from the last check's, apart from comments and layout."""
        cosmetic = {
            (path, it.changes[path].old)
            for it in self.staleness.affected
            for path, comparison in it.comparisons.items()
            if comparison.is_cosmetic
        }
        earlier = self.versions.changed_since(self.last.listing)
        return [path for path, old in earlier.items() if (path, old) not in cosmetic]

    @cached_property
    def left_out(self) -> list[str]:
        """Why some language's tests cannot run, if code changed that no runner here runs."""
        # To the first check every file is new, but the trace knows what has changed since.
        changed = self.changed if self.last.listing or not self.records else ()
        paths = {*changed}.union(*(it.changes for it in self.affected))
        if not any(has_language(it) and not it.endswith(self.runner.extensions) for it in paths):
            return []
        return [f"{it.cause} {it.next_step}" for it in left_out_runners(self.tree, self.settings)]

    @cached_property
    def collects_all(self) -> bool:
        runs = {it.run for it in self.records.values()}
        return (
            not (self.last.tests and self.current)
            or any(it.reloads for it in self.affected)
            or not {*map(self.staleness.tree_of, runs)} <= {*self.last.trees}
            or any(not self.versions.digest_now(it) for it in self.last.uncollected)
            or bool(self._conditions_changed)
        )

    @cached_property
    def reason(self) -> str:
        """Why more tests run than the edited lines call for, or nothing."""
        if not self.records:
            return "there was no trace yet, so every test ran once"
        if self._conditions_changed:
            return self._conditions_changed.most_common(1)[0][0]
        widest = sorted(self.affected, key=lambda it: -len(it.tests))
        return "; ".join(next((it.reasons for it in widest), []))

    @cached_property
    def ranks(self) -> dict[str, int]:
        """Lower runs sooner. A test that has none is new, and counts as 1."""
        direct = set[str]().union(*(it.direct for it in self.affected))
        ranks = {}
        for it in self.records.values():
            if it.outcome in FAILING:  # an old failure would hide a new one from `-x`
                ranks[it.id] = 0 if it.id in self.last.broken else 4
            elif it.id not in self.current:
                ranks[it.id] = 2 if it.id in direct else 3
        return ranks if self._is_reordered else {}

    @cached_property
    def costs(self) -> dict[str, float]:
        """For each test file, how little its best test says of the edit for the time it takes."""
        costs: dict[str, float] = {}
        for it in self.records.values():
            if it.id not in self.current:
                cost = len(it.spans) * (it.seconds + 0.01)
                costs[it.path] = min(cost, costs.get(it.path, cost))
        return costs if self._is_reordered else {}

    @cached_property
    def _conditions_changed(self) -> Counter[str]:
        tests = (self.records.get(it) for it in self.last.tests or self.records)
        return Counter(why for it in tests if it and (why := self._why_not(it.run)))

    def _beyond(self, seconds: float) -> dict[TestId, float]:
        """The affected tests that do not fit in that time, with the time that each last took."""
        known = self.last.tests or map(TestId, self.records)
        due = [it for it in known if it in self.records and it not in self.current]
        exists, ranks = self.versions.digest_now, self.ranks
        due = in_order(due, lambda it: (it, it.path), ranks, self.costs)
        due = sorted((it for it in due if exists(it.path)), key=lambda it: ranks.get(it, 1))
        # No gaps: a test that was quick may have used what the one before it built.
        starts = accumulate((self.records[it].seconds for it in due), initial=0.0)
        later = (it for it, start in zip(due, starts, strict=False) if start >= seconds)
        return {it: self.records[it].seconds for it in later}

    def _find_why_not(self, run: int) -> str:
        stored = self.staleness.stored
        spans = [stored.spans[id] for id in stored.shares[run].spans]
        if not any(it.path == COMMAND for it in spans):
            return "the trace did not record data files and packages yet"
        if any(it.path == COMMAND and it.digest != self.conditions[COMMAND] for it in spans):
            return "the interpreter or the runner's options are not those of the trace"
        for it in spans:
            if it.path.startswith((FILE, INSTALLED)) and it.digest != stamp_of(it.path):
                return f"a dependency changed: {it.path.partition('>')[2]}"
        return ""

    def _since(self, revision: str) -> list[Affected]:
        """The change read backwards, since the records are in today's line numbers."""
        versions, trace = self.versions, self.staleness.trace
        changes = {}
        for path, old in changed_since(self.root, revision).items():
            versions.known[digest_of(old)] = old or b""
            if digest_of(old) != versions.digest_now(path):
                changes[path] = FileChange(versions.digest_now(path), digest_of(old))
        versions.known.pop("", None)
        current: list[Result] = [*filter(self.staleness.is_current, trace.results.values())]
        return affected_by(changes, SpanIndex(trace), current, versions, self.roles)
