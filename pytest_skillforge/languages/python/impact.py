"""Following an edit to the Python statements that can notice it.

A change inside a function affects the tests that ran that statement. A change to what a module
defines affects each statement that mentions the name, and so on from there. Names are matched by
spelling, which finds too much rather than too little.
"""

import builtins
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache

from pytest_skillforge.languages.impact import Edit, Impact, Place, TracedCode
from pytest_skillforge.languages.python.effects import is_standard
from pytest_skillforge.languages.python.mentions import Defined, Mention, mentions_in, module_of

_READS_DOCUMENTATION = ("__doc__", "getdoc", "pydoc", "doctest")
# Mostly those of a dict, list or string: following them would join all code to all code.
_COMMON_METHODS = {it for kind in (str, dict, list, set) for it in dir(kind)} - {"__init__"}


class _Everything(Exception):
    """Any test may be affected."""


def impact_of(
    edits: Sequence[Edit], names: Iterable[str], readers: Iterable[Place], code: TracedCode
) -> Impact:
    """`names` are those of changed files that nothing was seen to read; `readers` read others."""
    spread = _Spread(code)
    try:
        for edit in edits:
            spread.edit(edit, edits)
        for name in names:
            spread.mentions(name, {f"/{name}"})
        for path, lines in readers:
            for it in spread.within(path, lines):
                spread.touch(path, it)
        spread.finish()
    except _Everything as reason:
        spread.impact.everything = str(reason)
    return spread.impact


class _Spread:
    def __init__(self, code: TracedCode) -> None:
        self.impact = Impact()
        self._code = code
        self._file = cache(self._read)
        self._waiting: list[tuple[str, Mention]] = []
        self._seen: set[object] = set()
        self._altered: list[tuple[str, Mention]] = []  # in functions: their work may be kept
        self._cause = ""

    def edit(self, edit: Edit, every_edit: Sequence[Edit]) -> None:
        path, comparison = edit.path, edit.comparison
        self._cause = path
        if edit.old is None and not self._will_load(path, every_edit):
            return
        removed = [it for lines in comparison.removed for it in self.within(path, lines)]
        added = [it for lines, _ in comparison.added for it in self.within(path, lines, new=True)]
        for lines in comparison.removed:
            self.impact.lines[path].update(lines)
        self._waiting += [(path, it) for it in removed if not it.at_import]
        for lines, place in comparison.added:
            new = self.within(path, lines, new=True)
            if new and not new[0].at_import:
                self.impact.lines[path].update(place if edit.old is not None else ())
                self._waiting += [(path, it) for it in self.within(path, place) if it.function]
        self._altered += [(path, it) for it in added if it.keeps]
        self._load(path, *([it for it in part if it.at_import] for part in (removed, added)))
        if edit.old is None or edit.new is None:
            self._importers(path)
        for line in comparison.documented:
            self._document(path, line)
        self._drain()

    def mentions(self, text: str, words: set[str]) -> None:
        self._cause = self._cause or text
        self._waiting += self._mentioning(text, words)

    def within(self, path: str, lines: Sequence[int], *, new: bool = False) -> list[Mention]:
        found = self._file(path, new)[0] if lines else []
        return [it for it in found if it.first <= lines[-1] and lines[0] <= it.last]

    def touch(self, path: str, statement: Mention) -> None:
        self._waiting.append((path, statement))

    def finish(self) -> None:
        self._drain()
        self._follow_kept_values()

    def _drain(self) -> None:
        while self._waiting:
            path, it = self._waiting.pop()
            if not self._is_new(path, it.first, it.scope, it.end):
                continue
            lines = range(it.first, (it.end if it.at_import else it.last) + 1)
            self.impact.lines[path].update(lines)
            if it.at_import:
                self._rebind(path, it)
            else:
                self._altered.append((path, it))
                if it.function and self._code.ran_at_import(path, lines):
                    self._called_at_import(path, it)

    # What happens as a module loads

    def _load(self, path: str, removed: list[Mention], added: list[Mention]) -> None:
        imports = [{it for each in part for it in each.imports} for part in (removed, added)]
        for origin, name, bound in imports[0] ^ imports[1]:
            self._import(path, origin, name, bound)
        for part, new in ((removed, False), (added, True)):
            for it in part:
                self.impact.reloaded.add(path)
                if not it.imports or it.scope:
                    self._rebind(path, it, new=new, is_edited=True)
        exported = [
            {word for it in part if "__all__" in it.binds for word in it.words if word[0] == "'"}
            for part in (removed, added)
        ]
        for word in exported[0] ^ exported[1]:
            self._name(path, word[1:], is_defined=False)

    def _import(self, path: str, origin: str, name: str, bound: str) -> None:
        versions = [*self._file(path, False)[0], *self._file(path, True)[0]]
        is_used = any(bound in it.words or f"'{bound}" in it.words for it in versions)
        is_named = name and not self._code.has_module(name)
        if (
            origin == "__future__"
            or name == "*"
            or not (is_used or is_named or is_standard(origin))
        ):
            self._unbounded(path, f"what {path} imports has changed, which may have any effect")
        if self._code.is_test_file(path):
            self.impact.test_files.add(path)
        self._name(path, bound, is_defined=False)

    def _rebind(
        self, path: str, it: Mention, *, new: bool = False, is_edited: bool = False
    ) -> None:
        self.impact.reloaded.add(path)
        is_test = self._code.is_test_file(path)
        if is_test:
            self.impact.test_files.add(path)
        # In a test file, decorators and assignments are taken to concern its own tests.
        if it.has_effect and (not is_test or (is_edited and not it.binds)):
            self._unbounded("", f"{path}:{it.first} runs on import and may have any effect")
        if self._code.is_config(path) or self._code.is_loaded_by_a_test(path):
            self._unbounded(path, f"what {path} defines may matter to any test")
        for name in it.binds:
            if not is_test:
                self._check_class(path, name, new)
            self._name(path, name, is_defined=not is_test)

    def _check_class(self, path: str, name: str, new: bool) -> None:
        statements, defined = self._file(path, new)
        for it in defined:
            if it.is_class and it.scope == (name,) and self._is_new("class", path, name, new):
                has_effect = any(s.has_effect for s in statements if s.first == it.first)
                if has_effect or self._registers(it, set()):
                    self._unbounded("", f"{path}::{name} may be registered where no name leads")
                if it.parents:
                    self._waiting += self._mentioning("__subclasses__", {".__subclasses__"})

    def _registers(self, it: Defined, seen: set[str]) -> bool:
        for parent in {*it.parents} - seen:
            seen.add(parent)
            name = parent.rpartition(".")[2]
            if not is_standard(parent) and not hasattr(builtins, parent):
                found = [each for _, each in self._definitions("class", name) if each != it]
                if not found or any(self._registers(each, seen) for each in found):
                    return True
        return it.registers

    def _called_at_import(self, path: str, it: Mention) -> None:
        tops = [each for new in (False, True) for each in self._file(path, new)[1]]
        is_pure = all(each.is_pure for each in tops if each.scope == it.scope[:1])
        if self._code.is_test_file(path):
            self.impact.test_files.add(path)
        elif not is_pure:
            self._unbounded("", f"{path}::{'.'.join(it.scope)} also runs outside the tests")
        self.impact.reloaded.add(path)
        self._name(path, it.scope[0], is_defined=is_pure)

    def _document(self, path: str, line: int) -> None:
        statements, defined = self._file(path, False)
        owner = next((it for it in defined if it.first == line), None)
        if owner and owner.is_class:  # a schema or a help text may be made of it
            self._check_class(path, owner.scope[0], False)
        self._waiting += [
            (path, it) for it in statements if it.first == line and owner and it.has_effect
        ]
        for name in _READS_DOCUMENTATION:
            for where, it in self._mentioning(name, {name, f".{name}", f"'{name}"}):
                if where == path or not it.at_import:
                    self.impact.lines[where].update(range(it.first, it.last + 1))
                    self._waiting += [(where, it)] * (where == path)

    def _unbounded(self, path: str, reason: str) -> None:
        if not (path and self._code.is_test_file(path)):
            is_direct = self._cause in reason
            raise _Everything(reason if is_direct else f"{self._cause} changed, and {reason}")

    # Where a name is used

    def _name(self, home: str, name: str, *, is_defined: bool) -> None:
        if self._is_new("name", home, name, is_defined):
            self._waiting += self._uses(home, name, is_defined, set())
            if is_defined and self._is_new("module", home):
                self._waiting += self._uses_of_module(home)

    def _uses(
        self, home: str, name: str, is_defined: bool, homes: set[tuple[str, str]]
    ) -> Iterator[tuple[str, Mention]]:
        """A name that `home` only imports is looked for in fewer places than one it defines."""
        homes.add((home, name))
        stem = module_of(home).rpartition(".")[2]
        for path in dict.fromkeys(
            [*self._code.paths_with(name), *self._code.paths_with("import *")]
        ):
            statements = self._file(path, False)[0]
            for it in statements:
                words = it.words
                if "__all__" in it.binds:
                    continue
                if (
                    (path == home and name in words)
                    or f"{stem}.{name}" in words
                    or (is_defined and f"'{name}" in words)
                    or (is_defined and f".{name}" in words and f"self.{name}" not in words)
                ):
                    yield path, it
                for origin, imported, bound in it.imports:
                    if imported in (name, "*") and f".{origin}".endswith(f".{stem}"):
                        bound = name if imported == "*" else bound
                        if not it.at_import:
                            yield path, it
                        if (path, bound) not in homes:
                            yield from self._uses(path, bound, is_defined and bound != name, homes)

    def _uses_of_module(self, home: str) -> Iterator[tuple[str, Mention]]:
        """Statements that can get at any of its names without spelling it."""
        *above, stem = module_of(home).split(".")
        spelled = {f'"{".".join([*above[-1:], stem])}', f'"{stem}' * (len(above) < 2)}
        is_imported = False
        for path in self._code.paths_with(stem):
            statements = self._file(path, False)[0]
            imports = [it for each in statements for it in each.imports if _leads_to(it, stem)]
            is_imported |= bool(imports)
            words = spelled | {f"={bound}" for o, name, bound in imports if name in ("", stem)}
            words |= {f"{it[1:]}.__dict__" for it in words}
            words |= {f"={stem}" for _, name, _ in imports if not name}
            yield from ((path, it) for it in statements if it.words & words)
        for it in self._file(home, False)[0]:
            if "globals" in it.words or {"__name__", ".modules"} <= it.words:
                yield home, it
        if (
            home in self._code.paths_with("")
            and not is_imported
            and not home.endswith("__init__.py")
        ):
            self._unbounded(home, f"{home} is loaded by a computed name")

    def _will_load(self, new_path: str, edits: Sequence[Edit]) -> bool:
        stem = module_of(new_path).rpartition(".")[2]
        files = [
            *((it, False) for it in self._code.paths_with(stem)),
            *((it.path, True) for it in edits),
        ]
        return self._code.is_test_file(new_path) or any(
            _loads(it, stem) for file in files if file[0] != new_path for it in self._file(*file)[0]
        )

    def _importers(self, path: str) -> None:
        """A module that comes or goes changes each import of it, and any test for it."""
        stem = module_of(path).rpartition(".")[2]
        self.impact.reloaded.add(path)
        for where in self._code.paths_with(stem):
            for it in self._file(where, False)[0]:
                if _loads(it, stem):
                    self._waiting.append((where, it))

    def _mentioning(self, text: str, words: set[str]) -> Iterator[tuple[str, Mention]]:
        for path in self._code.paths_with(text):
            yield from ((path, it) for it in self._file(path, False)[0] if it.words & words)

    def _definitions(self, keyword: str, name: str) -> Iterator[tuple[str, Defined]]:
        for path in self._code.paths_with(f"{keyword} {name}"):
            yield from ((path, it) for it in self._file(path, False)[1] if it.scope[-1] == name)

    # Work that one test leaves for another

    def _follow_kept_values(self) -> None:
        """From each altered statement up through its callers, to whatever keeps the result."""
        ran = cache(self._code.run_by_affected_tests(self.impact))
        while self._altered:
            path, it = self._altered.pop()
            for place in it.keeps:
                if self._is_new("kept", path, place, it.function):
                    self._readers_of(path, it, place)
            function = next((f for f in self._file(path, False)[1] if f.first == it.function), None)
            if function and function.scope == it.scope and self._is_new("callers", path, function):
                self._callers(path, function, ran)

    def _callers(self, path: str, function: Defined, ran: Callable[[str], set[int]]) -> None:
        *around, name = function.scope
        is_cached = function.is_cached or any(map(self._keeps_results, function.parents))
        words = {name, f".{name}"}
        if around and name.startswith("__"):
            name = around[-1]
            words = {name, f".{name}", f".{function.scope[-1]}"} - {".__init__"}
        elif around and name in _COMMON_METHODS and not is_cached:
            words = {f"self.{name}", f"cls.{name}"}
        if is_cached:
            self._reuse(path, function, Place(path, range(function.body_first, function.last + 1)))
        for where in self._code.paths_with(name):
            for it in self._file(where, False)[0] if is_cached or ran(where) else ():
                if it.function and it.words & words:
                    lines = range(it.first, it.last + 1)
                    if is_cached:
                        self._reuse(path, function, Place(where, lines))
                    if not ran(where).isdisjoint(lines):
                        self._altered.append((where, it))

    def _keeps_results(self, decorator: str) -> bool:
        name = decorator.rpartition(".")[2]
        return not is_standard(decorator) and any(
            it.keeps
            for keyword in ("def", "class")
            for path, found in self._definitions(keyword, name)
            for it in self.within(path, range(found.first, found.last + 1))
            if len(it.scope) > len(found.scope)
        )

    def _readers_of(self, path: str, it: Mention, place: str) -> None:
        function = next((f for f in self._file(path, False)[1] if f.scope == it.scope), None)
        if place.startswith("self."):
            for each in self._file(path, False)[0] if function else ():
                if function and place in each.words and each.scope[:-1] == it.scope[:-1]:
                    self._reuse(path, function, Place(path, range(each.first, each.last + 1)))
            return
        if place[0] == ".":
            found = self._mentioning(place[1:], {place})
        else:
            imports = (each for s in self._file(path, False)[0] for each in s.imports)
            origin = next((o for o, _, bound in imports if bound == place), "")
            homes = [
                p
                for p in self._code.paths_with(place)
                if origin and f".{module_of(p)}".endswith(f".{origin}")
            ]
            found = (
                use for home in (path, *homes) for use in self._uses(home, place, False, set())
            )
        for where, each in found:
            if each.function:
                self.impact.lines[where].update(range(each.first, each.last + 1))

    def _reuse(self, path: str, function: Defined, reader: Place) -> None:
        """A test that made the object itself did not get it from another test."""
        constructor = (*function.scope[:-1], "__init__")
        made = (it for it in self._file(path, False)[1] if it.scope == constructor)
        lines = next((range(it.body_first, it.last + 1) for it in made), range(0))
        if lines and not self._code.ran_at_import(path, lines):
            self.impact.reused.append((reader, Place(path, lines)))
        else:
            self.impact.lines[reader.path].update(reader.lines)

    def _is_new(self, *key: object) -> bool:
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _read(self, path: str, new: bool) -> tuple[list[Mention], list[Defined]]:
        rows = self._code.derived(path, mentions_in, new=new)
        if rows is None:
            raise _Everything(f"SkillForge's own Python cannot parse {path}")
        return [*map(Mention._make, rows[0])], [*map(Defined._make, rows[1])]


def _loads(statement: Mention, stem: str) -> bool:
    return f"'{stem}" in statement.words or any(_leads_to(it, stem) for it in statement.imports)


def _leads_to(imported: tuple[str, str, str], stem: str) -> bool:
    return imported[1] == stem or stem in imported[0].split(".")


def variables_set(path: str, code: TracedCode) -> Iterator[tuple[Place, Place, Place]]:
    statements = [*map(Mention._make, (code.derived(path, mentions_in) or [()])[0])]
    inside = [it for it in statements if it.function]

    def lines(chosen: Iterable[Mention]) -> Place:
        return Place(path, [line for it in chosen for line in range(it.first, it.last + 1)])

    for name in sorted({name for it in inside for name in it.keeps if "self." not in name}):
        users = [it for it in inside if name in it.words]
        writes = [it for it in users if name in it.keeps]
        writers = {it.function for it in writes}
        yield lines(writes), lines(it for it in inside if it.function in writers), lines(users)
