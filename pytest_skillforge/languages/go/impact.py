"""Where a name of a Go package can be mentioned."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import cache

from pytest_skillforge.languages.analysis.facts import Fact, Link
from pytest_skillforge.languages.analysis.spread import NameSpread
from pytest_skillforge.languages.go.facts import go_facts
from pytest_skillforge.languages.impact import Edit, TracedCode

_TEST = re.compile(r"(Test|Example|Fuzz|Benchmark)(?![a-z])\w*")


class GoSpread(NameSpread):
    """Each test has a process of its own, so no value is kept from one test for another."""

    def __init__(self, code: TracedCode, edits: Sequence[Edit]) -> None:
        super().__init__(code, go_facts, edits)
        self._import_path = cache(
            lambda folder: import_path(folder, lambda it: code.derived(it, module_path))
        )

    def name_changed(self, path: str, name: str) -> None:
        folder = posixpath.dirname(path)
        package = self._import_path(folder) if name[:1].isupper() else None
        for other in self.code.paths_with(name):
            is_beside = posixpath.dirname(other) == folder
            if is_beside or package:
                file = self.old(other)
                names = {it.bound for _, it in file.links if it.specifier == package}
                words = [name] * (is_beside or "." in names) + [f".{name}"] * bool(names)
                self.reach(other, file.mentioning(*words))

    def link_changed(self, path: str, link: Link, is_added: bool) -> None:
        """An import that comes or goes with its uses needs no more than they do."""
        file = self.old(path)
        is_used = any(it.mentioning(link.bound) for it in (file, self.new(path)))
        if link.bound == "_" or not is_used or link.specifier == "C":
            self.reload(path)
        else:
            self.reach(path, (it for it in file.mentioning(link.bound) if it.role != "link"))

    def redefine(self, path: str, fact: Fact) -> None:
        if fact.role == "effect":
            self.reload(path)
        elif self.code.is_test_file(path) and _TEST.fullmatch(fact.name):
            self.impact.test_files.add(path)
        for name in fact.binds:
            self.later(self.name_changed, path, name)

    def step_in_a_test_file(self, path: str, fact: Fact) -> None:
        """Go measures no coverage there, so a helper is followed by its name."""
        owner = self.old(path).owner(fact)
        if _TEST.fullmatch(owner.name) and self.is_run_by_a_test(path, owner.lines):
            self.impact.lines[path].update(owner.lines)
            self.later(self.name_changed, path, owner.name)
        else:
            self.redefine(path, owner)


def import_path(folder: str, module_of: Callable[[str], str]) -> str:
    """Of the package in a folder. `module_of` gives the module that a `go.mod` declares, if any."""
    above = folder
    while not (module := module_of(posixpath.join(above, "go.mod"))) and above:
        above = posixpath.dirname(above)
    return f"{module}/{folder[len(above) :].lstrip('/')}".strip("/")


def module_path(path: str, source: bytes) -> str:
    found = re.search(r'(?m)^\s*module\s+"?([^\s"]+)', source.decode("utf-8-sig", "replace"))
    return found[1] if found else ""
