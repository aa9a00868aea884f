"""Following a changed name through the imports and exports of JavaScript and TypeScript."""

from collections.abc import Sequence

from pytest_skillforge.languages.analysis.facts import Fact, Link
from pytest_skillforge.languages.analysis.spread import NameSpread
from pytest_skillforge.languages.impact import Edit, TracedCode
from pytest_skillforge.languages.javascript.facts import ANYTHING, EXPORTED, javascript_facts
from pytest_skillforge.languages.javascript.graph import ImportGraph
from pytest_skillforge.languages.javascript.modules import resolve


class JavaScriptSpread(NameSpread):
    def __init__(self, code: TracedCode, edits: Sequence[Edit]) -> None:
        super().__init__(code, javascript_facts, edits)
        self._graph = ImportGraph(code, self.old, [it.path for it in edits])

    def matters(self, path: str, fact: Fact) -> bool:
        return fact.role != "type" or self._graph.checks_types(path)

    def edit(self, edit: Edit) -> None:
        path = edit.path
        if edit.old is None and not self.code.is_test_file(path):
            # An edit that imports it is followed anyway, but it may take over an existing import.
            for importer, _, link in self._graph.importers(path):
                if not link.bound or resolve(link.specifier, importer, [path]):
                    self.reload(importer)
            if "__mocks__/" in path:
                self.impact.everything = f"{path} is new, and may stand in for a module"
            return
        if edit.new is None:
            self.reload(path)
        super().edit(edit)
        retyped = (
            it for line in edit.comparison.documented for it in self.old(path).starting(line)
        )
        # A decorator can read the types of what it decorates.
        checked = self._graph.checks_types(path)
        self.reach(path, (it for it in retyped if checked or "@" in it.words))

    def name_changed(self, path: str, name: str, member: str = "") -> None:
        """With `member`, the name is a module, of whose exports only that one has changed."""
        if name == ANYTHING:
            self.reload(path)
        elif name.startswith(EXPORTED):
            self.later(self._export_changed, path, name.removeprefix(EXPORTED), "")
        file = self.old(path)
        found = file.mentioning(f"={name}", f"{name}.{member}") if member else file.mentioning(name)
        self.reach(path, (it for it in found if it.role != "link"))
        for _, link in file.links:
            if link.is_export and link.name == name and not link.specifier:
                self.later(self._export_changed, path, link.bound, member)

    def link_changed(self, path: str, link: Link, is_added: bool) -> None:
        old, new = self.old(path), self.new(path)
        if link.is_export:
            self.later(self._export_changed, path, link.bound, "")
            is_gone = not any(it.is_export and it.bound == link.bound for _, it in new.links)
            if is_gone:  # an ES module that imports it no longer loads
                for importer, _, it in self._graph.importers(path):
                    if it.name == link.bound or it.is_export:
                        self.reload(importer)
        elif link.bound:
            self.later(self.name_changed, path, link.bound)
        before, after = ({it.specifier for _, it in file.links} for file in (old, new))
        if link.specifier and link.specifier in before ^ after and self._loads_more(path, link):
            self.reload(path)

    def step_in_a_test_file(self, path: str, fact: Fact) -> None:
        self.altered.append((path, fact))
        self.impact.lines[path].update(fact.lines)
        if self.code.ran_at_import(path, fact.lines) or not self.is_run_by_a_test(path, fact.lines):
            self.impact.test_files.add(path)

    def _loads_more(self, path: str, link: Link) -> bool:
        """Whether loading that module, or failing to, can matter to tests that use none of it."""
        if self._graph.is_dependency(link.specifier, path):
            return not link.bound
        targets = self._graph.targets(link.specifier, path)
        return not targets or any(map(self._has_effects, targets))

    def _has_effects(self, path: str) -> bool:
        """An effect that declares a name is taken to be there for that name."""
        return any(it.role == "effect" and not it.binds for it in self.new(path).all)

    def _export_changed(self, path: str, name: str, member: str) -> None:
        """`*` stands for the whole of `module.exports`."""
        file = self.old(path)
        self.reach(path, (it for it in file.mentioning(f"exports.{name}") if it.role != "link"))
        is_esm = any(it.is_export and it.bound == "default" for _, it in file.links)
        inner = member if name == "*" else name
        for importer, fact, link in self._graph.importers(path):
            if link.name == "*" or (link.name == "default" and not is_esm):
                self._bound_changed(importer, fact, link, inner)
            elif link.name == name:
                self._bound_changed(importer, fact, link, member)
            elif name == "*" and link.name and member in ("", link.name):
                self._bound_changed(importer, fact, link, "")

    def _bound_changed(self, path: str, fact: Fact, link: Link, member: str) -> None:
        if link.is_export:
            self.later(self._export_changed, path, link.bound, member)
        elif link.bound:
            self.later(self.name_changed, path, link.bound, member)
        elif fact.role == "link":
            self.reload(path)
        else:
            self.reach(path, [fact])
