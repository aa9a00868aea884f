"""What a developer would look up before writing some code, so that no rewrite fails over a name.

Code needs the values that it reads, so their declarations are shown. A call made only for its
effect, or an attribute that is only set, may be a habit: it is shown beside a neighbour.
"""

import ast
import logging
import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache, partial
from pathlib import PurePath

from pytest_skillforge.languages.protocol import Lookup, Project
from pytest_skillforge.languages.python.calls import Resolver
from pytest_skillforge.languages.python.declarations import Declared, declarations_in
from pytest_skillforge.languages.python.nodes import PLAIN_ATTRIBUTES, statements_of_file
from pytest_skillforge.languages.units import Unit
from pytest_skillforge.repo import source_in
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

_CHARACTERS_FOR_A_GAP = 1800
_MOST_FIELDS = 20
_MOST_NAMES = 12
_WELL_KNOWN = PLAIN_ATTRIBUTES.union(*map(dir, (re.Match, re.Pattern, PurePath, logging.Logger)))


def local_imports(file: SourceFile, project: Project) -> Iterator[tuple[str, ast.ImportFrom]]:
    """The file's `from` imports of other source files, each with the file that it names."""
    for statement in statements_of_file(file):
        if isinstance(statement, ast.ImportFrom):
            parts = statement.module.split(".") if statement.module else []
            if statement.level:
                parts = file.path.split("/")[: -statement.level] + parts
            endings = tuple(f"/{'/'.join(parts)}{end}" for end in (".py", "/__init__.py"))
            if matches := [it for it in project.source_paths if f"/{it}".endswith(endings)]:
                yield min(matches, key=len), statement


def look_up(gaps: Sequence[Unit], masked: Sequence[Unit], project: Project) -> Lookup:
    finder = _Finder(project, [*gaps, *masked])
    found: set[Declared] = set()
    names: set[str] = set()
    for gap in gaps:
        room = _CHARACTERS_FOR_A_GAP
        declarations, undeclared = finder.needed_by(gap)
        for declaration in declarations:
            if declaration not in found and len(declaration.text) <= room:
                found.add(declaration)
                room -= len(declaration.text)
        names.update(undeclared[:_MOST_NAMES])
    written = {gap.entity for gap in gaps}
    shown = [it for it in found if _entity_of(it) not in written]
    paths = sorted({it.owner.path for it in shown})
    return Lookup({path: finder.outline(path, shown) for path in paths}, sorted(names))


class _Index:
    """What every lookup in one project can share. A forecast makes hundreds of them."""

    def __init__(self, project: Project) -> None:
        self.resolver = Resolver(project)
        self._paths = project.source_paths
        self.file = cache(partial(source_in, project.tree))
        self.paths_with = cache(self._paths_with)
        self.paths_declaring = cache(self._paths_declaring)

    def _paths_with(self, word: str) -> list[str]:
        return [it for it in self._paths if word.encode() in self.file(it).content]

    def _paths_declaring(self, name: str) -> list[str]:
        declares = re.compile(rf"(?m)(?:def {name}\(|^\s+(?:self\.)?{name} ?[:=])".encode())
        return [it for it in self.paths_with(name) if declares.search(self.file(it).content)]


_index_of = lru_cache(maxsize=1)(_Index)


class _Finder:
    def __init__(self, project: Project, masked: Sequence[Unit]) -> None:
        self._project = project
        self._masked = masked
        self._index = _index_of(project)
        self._resolver = self._index.resolver

    def needed_by(self, gap: Unit) -> tuple[list[Declared], list[str]]:
        """Declarations, the most needed first; and names that other code uses but none declares."""
        nodes = [
            node
            for statement in statements_of_file(gap.source)
            if statement.lineno <= gap.hidden[1] and gap.hidden[0] <= (statement.end_lineno or 0)
            for node in ast.walk(statement)
            if gap.hidden[0] <= getattr(node, "lineno", 0) <= gap.hidden[1]
        ]
        effects = {getattr(it.value, "func", None) for it in nodes if isinstance(it, ast.Expr)}
        called = {it.func for it in nodes if isinstance(it, ast.Call)}
        values, others, names = list[Declared](), list[Declared](), list[str]()
        for node in nodes:
            is_effect = node in effects or isinstance(getattr(node, "ctx", None), ast.Store)
            found = self._declarations_of(node, gap)
            values += found
            if is_effect:
                others += (it for declaration in found for it in self._neighbour(declaration))
            elif found:
                values += self._constructor(found[-1]) if node in called else ()
            elif (name := _undeclared_name(node)) and self._is_used_elsewhere(name):
                names.append(name)
        return [*values, *others], list(dict.fromkeys(names))

    def outline(self, path: str, declarations: Sequence[Declared]) -> str:
        """Those of one file, each member under the header of its class."""
        owners = {owner for it in declarations for owner in it.owner.lineage}
        lines = [
            "    " * (len(it.owner.lineage) - 1)
            + (it.text if it in declarations else it.text.partition("  # ")[0])
            for it in self._in(path)
            if it in declarations or (it.kind is ast.ClassDef and _entity_of(it) in owners)
        ]
        return "\n".join(line for at, line in enumerate(lines) if lines[at - 1 : at] != [line])

    def _declarations_of(self, node: ast.AST, gap: Unit) -> list[Declared]:
        path = gap.source.path
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            own = self._members(EntityId(path), node.id)
            if not own or own[0].kind is not ast.Import:
                return own
            if entity := self._resolver.global_in(path, node):
                return own + self._members(entity.parent, entity.short_name)
            imports = local_imports(gap.source, self._project)
            origins = (EntityId(origin) for origin, it in imports if it.lineno == own[0].line)
            theirs = (it for origin in origins for it in self._members(origin, node.id))
            return own + [it for it in theirs if it.kind is not ast.Import]
        if not isinstance(node, ast.Attribute):
            return []
        receiver = ast.unparse(node.value)
        if receiver in ("self", "cls", "super()"):
            owners = [it for it in gap.entity.lineage[1:-1] if self._resolver.is_class(it)][:1]
            lineage = [it for owner in owners for it in self._resolver.lineage(owner)]
            return self._inherited(lineage[receiver == "super()" :], node.attr)
        if owner := self._resolver.global_in(path, node.value):
            return self._inherited(self._resolver.lineage(owner), node.attr)
        is_imported = self._members(EntityId(path), receiver.partition(".")[0])
        if isinstance(node.ctx, ast.Store):
            return []
        if is_imported and is_imported[0].kind is ast.Import:
            return []
        return self._namesakes(node.attr, receiver.rpartition(".")[2], gap)

    def _namesakes(self, name: str, receiver: str, gap: Unit) -> list[Declared]:
        """For an object of unknown class: the member of that name, if one class stands out."""
        found = {
            it.owner: it
            for path in self._index.paths_declaring(name)
            for it in reversed(self._in(path))
            if it.name == name and it.owner.name
        }
        known = {it.name for it in self._in(gap.source.path)}
        hint = receiver.strip("_").replace("_", "").lower()

        def is_named(owner: EntityId) -> bool:
            return len(hint) > 2 and hint in owner.short_name.lower()

        def fit(owner: EntityId) -> tuple[int, bool, int]:
            is_near = owner.path == gap.source.path
            return (
                is_named(owner) + (owner.top_name in known),
                is_near,
                -len(self._resolver.lineage(owner)),
            )

        if name in _WELL_KNOWN:  # it is far more likely that of a list or a string
            found = {owner: it for owner, it in found.items() if is_named(owner)}
        best = max(found, key=fit, default=None)
        return [found[best]] if best and (len(found) == 1 or fit(best)[0]) else []

    def _constructor(self, declaration: Declared) -> list[Declared]:
        if declaration.kind is not ast.ClassDef:
            return []
        lineage = self._resolver.lineage(_entity_of(declaration))
        own = (it for owner in lineage for it in self._in(owner.path) if it.owner == owner)
        fields = [it for it in own if it.kind is ast.Assign and "ClassVar" not in it.text]
        return self._inherited(lineage, "__init__") or fields[:_MOST_FIELDS]

    def _neighbour(self, declaration: Declared) -> list[Declared]:
        alike = [
            it
            for it in self._in(declaration.owner.path)
            if (it.owner, it.kind) == (declaration.owner, declaration.kind)
            and it.kind is not ast.Import
            and it.name != declaration.name
            and it.name.startswith("_") <= declaration.name.startswith("_")
        ]
        return sorted(alike, key=lambda it: abs(it.line - declaration.line))[:1]

    def _inherited(self, lineage: Sequence[EntityId], name: str) -> list[Declared]:
        return next(filter(None, (self._members(owner, name) for owner in lineage)), [])

    def _members(self, owner: EntityId, name: str) -> list[Declared]:
        return [it for it in self._in(owner.path) if it.name == name and it.owner == owner][:1]

    def _in(self, path: str) -> list[Declared]:
        declarations = declarations_in(self._index.file(path))
        return [it for it in declarations if not self._is_masked(path, it.line)]

    def _is_used_elsewhere(self, name: str) -> bool:
        word = re.findall(r"\w+", name)[-1]
        use = re.compile(rf"""[.'"]{word}\b""")
        return any(
            use.search(line) and not self._is_masked(path, number)
            for path in self._index.paths_with(word)
            for number, line in enumerate(self._index.file(path).lines, start=1)
        )

    def _is_masked(self, path: str, line: int) -> bool:
        spans = (unit.hidden for unit in self._masked if unit.source.path == path)
        return any(first <= line <= last for first, last in spans)


def _undeclared_name(node: ast.AST) -> str:
    """A setting or a key that the code reads, as it is written."""
    match node:
        case ast.Attribute(value=ast.Attribute(attr=owner) | ast.Name(id=owner), attr=name):
            return f"{owner}.{name}" if "_" in name.strip("_") else ""
        case (
            ast.Subscript(slice=ast.Constant(value=str(key)))
            | ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(key)), *_])
        ) if re.fullmatch(r"\w[\w:-]*", key):
            return f"[{key!r}]"
    return ""


def _entity_of(declaration: Declared) -> EntityId:
    owner = declaration.owner
    return EntityId.of(owner.path, f"{owner.name}.{declaration.name}".lstrip("."))
