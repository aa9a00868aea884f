"""Following an edit to the Python statements that can notice it.

A change inside a function affects the tests that ran that statement. A change to what a module
defines affects each statement that mentions the name, and so on from there.
"""

import builtins
from collections.abc import Iterable, Iterator, Sequence

from pytest_skillforge.languages.impact import Edit, Impact, Place, TracedCode
from pytest_skillforge.languages.python.effects import is_standard
from pytest_skillforge.languages.python.mentions import (
    LISTS_SUBCLASSES,
    Defined,
    Mention,
    module_of,
)
from pytest_skillforge.languages.python.reuse import Reuse
from pytest_skillforge.languages.python.traced_source import Found, TracedSource, stem_of

_READS_DOCUMENTATION = ("__doc__", "getdoc", "pydoc", "doctest")


class _Everything(Exception):
    """Any test may be affected."""


def impact_of(
    edits: Sequence[Edit], names: Iterable[str], readers: Iterable[Place], code: TracedCode
) -> Impact:
    source, impact = TracedSource(code), Impact()
    spread = _Spread(source, impact, edits)
    try:
        for edit in edits:
            spread.edit(edit)
        for name in names:
            spread.reach(name, source.mentioning(name, {f"/{name}"}))
        for path, lines in readers:  # at import, they were not reading the file that changed
            found = [(path, it) for it in source.within(path, lines) if it.function]
            impact.lines[path].update(line for _, it in found for line in it.lines)
            spread.altered += found
        Reuse(source, impact).follow(spread.altered, spread.added)
    except _Everything as reason:
        impact.everything = str(reason)
    return impact


class _Spread:
    def __init__(self, source: TracedSource, impact: Impact, edits: Sequence[Edit]) -> None:
        self.altered: list[Found] = []  # old statements in functions
        self.added: list[Found] = []
        self._source, self._code, self._impact, self._edits = source, source.code, impact, edits
        self._waiting: list[Found] = []
        self._seen: set[object] = set()
        self._cause = ""

    def edit(self, edit: Edit) -> None:
        path, comparison, within = edit.path, edit.comparison, self._source.within
        self._cause = path
        if edit.old is None and not self._will_load(path):
            return
        removed = [it for lines in comparison.removed for it in within(path, lines)]
        found = [it for it in removed if not it.at_import]
        self._impact.lines[path].update(*comparison.removed)
        added = []
        for lines, place in comparison.added:
            added += (new := within(path, lines, new=True))
            if new and not new[0].at_import and edit.old is not None:
                self._impact.lines[path].update(place)
                found += [it for it in within(path, place) if it.function]
        self.added += [(path, it) for it in added if it.keeps]
        self._load(path, *([it for it in part if it.at_import] for part in (removed, added)))
        if edit.old is None or edit.new is None:  # each import of it changes, and any test for it
            self._impact.reloaded.add(path)
            self._waiting += self._loaders(path)
        for line in comparison.documented:
            self._document(path, line)
        self.reach(path, [(path, it) for it in found])

    def reach(self, cause: str, found: Iterable[Found]) -> None:
        self._cause = cause
        self._waiting += found
        while self._waiting:
            path, it = self._waiting.pop()
            if not self._is_new(path, it.first, it.scope, it.end):
                continue
            self._impact.lines[path].update(
                range(it.first, it.end + 1) if it.at_import else it.lines
            )
            if it.at_import:
                self._rebind(path, it)
            else:
                self.altered.append((path, it))
                if it.function and self._code.ran_at_import(path, it.lines):
                    self._called_at_import(path, it)

    def _load(self, path: str, removed: list[Mention], added: list[Mention]) -> None:
        imports = [{it for each in part for it in each.imports} for part in (removed, added)]
        for origin, name, bound in imports[0] ^ imports[1]:
            self._import(path, origin, name, bound)
        for part, new in ((removed, False), (added, True)):
            for it in part:
                self._impact.reloaded.add(path)
                if not it.imports or it.scope:
                    self._rebind(path, it, new=new, is_edited=True)
        exported = [
            {word for it in part if "__all__" in it.binds for word in it.words if word[0] == "'"}
            for part in (removed, added)
        ]
        for word in exported[0] ^ exported[1]:
            self._name(path, word[1:], is_defined=False)

    def _import(self, path: str, origin: str, name: str, bound: str) -> None:
        """A module that is imported and not used is there for what importing it does."""
        versions = [*self._source.statements(path), *self._source.statements(path, new=True)]
        is_used = any(bound in it.words or f"'{bound}" in it.words for it in versions)
        is_plain = is_used or is_standard(origin) or (name and not self._code.has_module(name))
        if self._code.is_test_file(path):
            self._impact.test_files.add(path)
        elif origin == "__future__" or name == "*" or not is_plain:
            self._everything(f"what {path} imports has changed, which may have any effect")
        self._name(path, bound, is_defined=False)

    def _rebind(
        self, path: str, it: Mention, *, new: bool = False, is_edited: bool = False
    ) -> None:
        self._impact.reloaded.add(path)
        is_test = self._code.is_test_file(path)
        # In a test file, decorators and assignments are taken to concern its own tests.
        if it.has_effect and (not is_test or (is_edited and not it.binds)):
            self._everything(f"{path}:{it.first} runs on import and may have any effect")
        if is_test:
            self._impact.test_files.add(path)
        elif self._code.is_config(path) or self._code.is_loaded_by_a_test(path):
            self._everything(f"what {path} defines may matter to any test")
        for name in it.binds:
            if not is_test:
                self._check_class(path, name, new)
            self._name(path, name, is_defined=not is_test)

    def _check_class(self, path: str, name: str, new: bool) -> None:
        for it in self._source.defined(path, new=new):
            if it.is_class and it.scope == (name,) and self._is_new("class", path, name, new):
                header = self._source.within(path, [it.first], new=new)
                if any(each.has_effect for each in header) or self._registers(it, set()):
                    self._everything(f"{path}::{name} may be used where it is not named")
                if it.parents:
                    # A module may name the method without calling it, as to get at its type.
                    self._waiting += (
                        (where, each)
                        for where, each in self._source.mentioning(
                            "__subclasses__", {".__subclasses__"}
                        )
                        if not each.at_import or LISTS_SUBCLASSES in each.words
                    )

    def _registers(self, it: Defined, seen: set[str]) -> bool:
        """A base from another package may do so unseen."""
        for parent in {*it.parents} - seen:
            seen.add(parent)
            if not is_standard(parent) and not hasattr(builtins, parent):
                named = self._source.definitions("class", parent.rpartition(".")[2])
                found = [each for _, each in named if each != it]
                if not found or any(self._registers(each, seen) for each in found):
                    return True
        return it.registers

    def _called_at_import(self, path: str, it: Mention) -> None:
        defined = [*self._source.defined(path), *self._source.defined(path, new=True)]
        is_pure = all(each.is_pure for each in defined if each.scope == it.scope[:1])
        if self._code.is_test_file(path):
            self._impact.test_files.add(path)
        elif not is_pure:
            self._everything(f"{path}::{'.'.join(it.scope)} also runs outside the tests")
        self._impact.reloaded.add(path)
        self._name(path, it.scope[0], is_defined=is_pure)

    def _document(self, path: str, line: int) -> None:
        """A decorator or a metaclass may make a help text or a schema of it."""
        for owner in (it for it in self._source.defined(path) if it.first == line):
            self._waiting += [
                (path, it) for it in self._source.within(path, [line]) if it.has_effect
            ]
            if owner.is_class and not self._code.is_test_file(path):
                self._check_class(path, owner.scope[0], False)
        for name in _READS_DOCUMENTATION:
            for where, it in self._source.mentioning(name, {name, f".{name}", f"'{name}"}):
                if where == path:
                    self._waiting.append((where, it))
                elif not it.at_import:
                    self._impact.lines[where].update(it.lines)

    def _name(self, home: str, name: str, *, is_defined: bool) -> None:
        if self._is_new("name", home, name, is_defined):
            self._waiting += self._source.uses(home, name, is_defined=is_defined)
            if is_defined and self._is_new("module", home):
                self._waiting += self._uses_of_module(home)

    def _uses_of_module(self, home: str) -> Iterator[Found]:
        """Statements that can get at any of its names without spelling it."""
        *above, stem = module_of(home).split(".")
        spelled = {f'"{".".join([*above[-1:], stem])}', f'"{stem}' * (len(above) < 2)}
        is_imported = home.endswith("__init__.py") or home not in self._code.paths_with("")
        for path in self._code.paths_with(stem):
            statements = self._source.statements(path)
            imports = [it for each in statements for it in each.imports if _leads_to(it, stem)]
            is_imported |= bool(imports)
            names = {bound for _, name, bound in imports if name in ("", stem)}
            names |= {stem for _, name, _ in imports if not name}
            words = spelled | {word for it in names for word in (f"={it}", f"{it}.__dict__")}
            yield from ((path, it) for it in statements if it.words & words)
        for it in self._source.statements(home):
            if "globals" in it.words or {"__name__", ".modules"} <= it.words:
                yield home, it
        if not is_imported:
            self._everything(f"{home} is loaded by a computed name")

    def _will_load(self, new_path: str) -> bool:
        edited = (it.path for it in self._edits if it.path != new_path)
        statements = (each for path in edited for each in self._source.statements(path, new=True))
        return (
            self._code.is_test_file(new_path)
            or any(self._loaders(new_path))
            or any(_loads(it, stem_of(new_path)) for it in statements)
        )

    def _loaders(self, module: str) -> Iterator[Found]:
        for path in self._code.paths_with(stem := stem_of(module)):
            yield from ((path, it) for it in self._source.statements(path) if _loads(it, stem))

    def _everything(self, reason: str) -> None:
        raise _Everything(
            reason if self._cause in reason else f"{self._cause} changed, and {reason}"
        )

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new


def _loads(statement: Mention, stem: str) -> bool:
    return f"'{stem}" in statement.words or any(_leads_to(it, stem) for it in statement.imports)


def _leads_to(imported: tuple[str, str, str], stem: str) -> bool:
    return imported[1] == stem or stem in imported[0].split(".")
