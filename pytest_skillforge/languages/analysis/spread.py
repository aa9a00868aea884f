"""Following an edit to the statements that can notice it.

A change inside a function affects the tests that ran that statement. A change to what a file
declares affects each statement that mentions the name, and so on from there. What runs on loading,
and may do anything, affects every test that loads the file.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any

from pytest_skillforge.languages.analysis.facts import Fact, FileStatements, Link
from pytest_skillforge.languages.impact import Edit, Impact, Place, TracedCode

Derive = Callable[[str, bytes], list[tuple[Any, ...]]]


class NameSpread(ABC):
    """A language says where a name can be mentioned."""

    def __init__(self, code: TracedCode, derive: Derive, edits: Sequence[Edit]) -> None:
        self.code, self.edits, self.impact = code, edits, Impact()
        self.old = cache(lambda path: FileStatements(code.derived(path, derive)))
        self.new = cache(lambda path: FileStatements(code.derived(path, derive, new=True)))
        self.altered: list[tuple[str, Fact]] = []  # old statements in functions
        self._waiting: list[Callable[[], None]] = []
        self._seen: set[object] = set()
        self._ran: dict[str, set[int]] = {}

    def follow(self, names: Iterable[str], readers: Iterable[Place]) -> Impact:
        for edit in self.edits:
            self.edit(edit)
        for name in names:
            for path in self.code.paths_with(name):
                self.reach(path, self.old(path).mentioning(f"'{name}"))
        for path, lines in readers:
            self.reach(path, (it for line in lines for it in self.old(path).starting(line)))
        while self._waiting and not self.impact.everything:
            self._waiting.pop()()
        return self.impact

    @abstractmethod
    def name_changed(self, path: str, name: str) -> None:
        """Reach whatever mentions a name that this file declares or imports."""

    @abstractmethod
    def link_changed(self, path: str, link: Link, is_added: bool) -> None: ...

    @abstractmethod
    def step_in_a_test_file(self, path: str, fact: Fact) -> None: ...

    def reload(self, path: str) -> None:
        """Select the tests that load the file."""
        self.impact.reloaded.add(path)
        if self.code.is_test_file(path):
            self.impact.test_files.add(path)

    def matters(self, path: str, fact: Fact) -> bool:
        return True

    def edit(self, edit: Edit) -> None:
        path, comparison = edit.path, edit.comparison
        old, new = self.old(path), self.new(path)
        removed = [it for lines in comparison.removed for it in old.at(lines)]
        added = [it for lines, _ in comparison.added for it in new.at(lines)]
        # `compare` has no path, so it may have read the file by another grammar.
        if not (
            all(map(old.at, comparison.removed)) and all(new.at(it) for it, _ in comparison.added)
        ):
            self.reload(path)
        self.reach(path, (it for it in removed if it.role == "step"))
        for lines, place in comparison.added:
            if (facts := new.at(lines)) and facts[0].role == "step":
                self._enter(path, old.at(place) or old.starting(place.start))
        self._declarations(path, removed, added)

    def reach(self, path: str, facts: Iterable[Fact]) -> None:
        """These old statements may now do something else."""
        for fact in facts:
            if self.matters(path, fact):
                self.later(self._reach, path, fact)

    def later(self, work: Callable[..., None], *arguments: object) -> None:
        """Once for the same arguments, and without recursion."""
        if (key := (work.__name__, *arguments)) not in self._seen:
            self._seen.add(key)
            self._waiting.append(lambda: work(*arguments))

    def redefine(self, path: str, fact: Fact) -> None:
        """What the declaration defines is not what it was."""
        if self.code.is_test_file(path):
            self.impact.test_files.add(path)
        if fact.role == "effect":
            self.reload(path)
        for name in fact.binds:
            self.later(self.name_changed, path, name)

    def is_run_by_a_test(self, path: str, lines: Iterable[int]) -> bool:
        return not self._run_by_tests(path).isdisjoint(lines)

    def _declarations(self, path: str, removed: list[Fact], added: list[Fact]) -> None:
        removed, added = (
            [it for it in part if it.role != "step" and self.matters(path, it)]
            for part in (removed, added)
        )
        functions = [{it.name for it in part if it.role == "function"} for part in (removed, added)]
        for fact in removed:
            self._enter(path, [fact] * (fact.role != "link"))
        for fact in (*removed, *added):
            stays = fact.role == "function" and all(fact.name in it for it in functions)
            if not (stays or fact.role == "link"):
                self.redefine(path, fact)
        before, after = ({link for it in part for link in it.links} for part in (removed, added))
        for link in sorted(before ^ after):
            self.link_changed(path, link, link in after)

    def _enter(self, path: str, facts: Iterable[Fact]) -> None:
        """Select the tests that ran these statements, or any inside them."""
        for fact in facts:
            if fact.role == "step":
                self.reach(path, [fact])
                continue
            steps = [it for it in self.old(path).inside(fact) if it.role == "step"]
            self.reach(path, steps)
            if not self.code.is_test_file(path):
                self.impact.lines[path].update(fact.lines)
            if not steps and fact.role != "link":  # it is not known whether it ran on loading
                self.redefine(path, fact)

    def _reach(self, path: str, fact: Fact) -> None:
        if fact.role != "step":
            self._enter(path, [fact])
            if fact.role != "function":
                self.redefine(path, fact)
            return
        if fact.is_silent:
            self._enter(path, [self.old(path).all[fact.parent]])
        if self.code.is_test_file(path):
            self.step_in_a_test_file(path, fact)
            return
        self.altered.append((path, fact))
        self.impact.lines[path].update(fact.lines)
        if self.code.ran_at_import(path, fact.lines):
            self.reload(path)

    def _run_by_tests(self, path: str) -> set[int]:
        if path not in self._ran:
            whole = Impact()
            whole.lines[path].update(range(1, max(it.last for it in self.old(path).all) + 1))
            self._ran[path] = self.code.run_by_affected_tests(whole)[1](path)
        return self._ran[path]


def variables_set_in(path: str, file: FileStatements) -> Iterator[tuple[Place, Place, Place]]:
    steps = [it for it in file.all if it.role == "step"]
    for name in sorted(file.variables.intersection(name for it in steps for name in it.writes)):
        writes = [it for it in steps if name in it.writes]
        writers = [line for it in writes for line in file.owner(it).lines]
        reads = [it.first for it in steps if name in it.words]
        yield Place(path, [it.first for it in writes]), Place(path, writers), Place(path, reads)
