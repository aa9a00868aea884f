"""Which calls in Python code resolve to a definition. A name in doubt resolves to nothing."""

import ast
import posixpath
import re
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from itertools import pairwise

from pytest_skillforge.languages.protocol import Call, Project
from pytest_skillforge.languages.python.nodes import Function, definitions_in, statements_of_file
from pytest_skillforge.repo import source_in
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
# What a name stands for: a definition; an import, as its module, level and name; or anything else.
_Import = tuple[str, int, str]
_Binding = EntityId | _Import | None
_NO_KINSHIP = ("object", "ABC", "Generic", "Protocol")


def aliases_in(file: SourceFile, name: str) -> set[str]:
    text = file.syntax.decode(file.content)
    return set(re.findall(rf"\b{re.escape(name)}[\s\\]+as[\s\\]+(\w+)", text))


def calls_of(
    entity: EntityId, names: Collection[str], paths: Sequence[str], project: Project
) -> Iterator[Call]:
    resolver = Resolver(project)
    for path in paths:
        waiting = [resolver.module(path)]
        for scope in waiting:
            waiting += (_Scope(node, scope.entity, scope) for node in scope.inner)
            for callee in scope.callees:
                name = getattr(callee, "id", None) or getattr(callee, "attr", None)
                if name in names and resolver.resolve(callee, scope) == entity:
                    yield Call(scope.entity, callee.end_lineno or callee.lineno)


class _Scope:
    """The names that a module, class, function, lambda or comprehension binds, and its calls."""

    def __init__(self, node: ast.AST, around: EntityId, outer: "_Scope | None" = None) -> None:
        self.node, self.outer = node, outer
        self.entity = _member(around, node.name) if isinstance(node, Definition) else around
        self.bindings: dict[str, list[_Binding]] = defaultdict(list)
        self.callees: list[ast.expr] = []
        self.inner: list[ast.AST] = []
        if isinstance(node, Function | ast.Lambda):
            self._bind_parameters(node)
        waiting = _parts_of(node)[1]
        for child in waiting:
            self._note(child)
            if isinstance(child, Definition | ast.Lambda | _Comprehension):
                self.inner.append(child)
                waiting += _parts_of(child)[0]
            else:
                waiting += ast.iter_child_nodes(child)

    def _bind_parameters(self, node: Function | ast.Lambda) -> None:
        for parameter in ast.iter_child_nodes(node.args):
            if isinstance(parameter, ast.arg):
                self.bindings[parameter.arg] = [None]
        if isinstance(node, Function) and self.outer and isinstance(self.outer.node, ast.ClassDef):
            is_static = "staticmethod" in map(ast.unparse, node.decorator_list)
            if not is_static and (positional := [*node.args.posonlyargs, *node.args.args]):
                self.bindings[positional[0].arg] = [self.outer.entity]

    def _note(self, node: ast.AST) -> None:
        match node:
            case ast.Call(func=callee):
                self.callees.append(callee)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self.bindings[node.name].append(_member(self.entity, node.name))
                self.callees += node.decorator_list
            case ast.Import():
                for alias in node.names:
                    module = alias.name if alias.asname else alias.name.partition(".")[0]
                    self.bindings[alias.asname or module].append((module, 0, ""))
            case ast.ImportFrom():
                for alias in node.names:
                    imported = (node.module or "", node.level, alias.name)
                    self.bindings[alias.asname or alias.name].append(imported)
            case (
                ast.Name(id=name, ctx=ast.Store() | ast.Del())
                | ast.ExceptHandler(name=str(name))
                | ast.MatchAs(name=str(name))
                | ast.MatchStar(name=str(name))
                | ast.MatchMapping(rest=str(name))
            ):
                self.bindings[name].append(None)


class Resolver:
    """A module is the id of its file."""

    def __init__(self, project: Project) -> None:
        self._tree = project.tree
        self._paths = frozenset(project.source_paths)
        self._folders = {posixpath.dirname(path) for path in self._paths}
        self.module = cache(self._read_module)
        self._bases = cache(self._read_bases)

    def resolve(self, node: ast.expr, scope: _Scope) -> EntityId | None:
        if isinstance(node, ast.Attribute):
            owner = self.resolve(node.value, scope)
            return self._attribute(owner, node.attr, frozenset()) if owner else None
        if not isinstance(node, ast.Name):
            return None
        start = scope
        while scope.outer:
            # What a class binds is not seen from the functions in it.
            is_seen = scope is start or not isinstance(scope.node, ast.ClassDef)
            if is_seen and node.id in scope.bindings:
                return _only(self._targets(scope, node.id, frozenset()))
            scope = scope.outer
        return _only(self._globals(scope.entity.path, node.id, frozenset()))

    def global_in(self, path: str, node: ast.expr) -> EntityId | None:
        """The definition or module that an expression names at the top of a file."""
        return self.resolve(node, self.module(path))

    def is_class(self, entity: EntityId) -> bool:
        return self._bases(entity) is not None

    def lineage(self, entity: EntityId) -> list[EntityId]:
        """A class and then its bases in the repository, nearest first."""
        return [EntityId(it) for it in self.ancestry(entity) if "::" in it or it == entity]

    def ancestry(self, entity: EntityId) -> list[str]:
        """The same, and bases from elsewhere by their names."""
        found: list[str] = [entity]
        for name in found:
            bases = self._bases(EntityId(name)) if "::" in name else None
            found += [it for it in bases or () if it not in found]
        return found

    def _read_bases(self, entity: EntityId) -> list[str] | None:
        node = dict(definitions_in(source_in(self._tree, entity.path))).get(entity)
        if not isinstance(node, ast.ClassDef):
            return None
        bases = [it.value if isinstance(it, ast.Subscript) else it for it in node.bases]
        names = (self.global_in(entity.path, it) or ast.unparse(it) for it in bases)
        return [it for it in names if it.rpartition(".")[2] not in _NO_KINSHIP]

    def _attribute(self, owner: EntityId, name: str, seen: frozenset[str]) -> EntityId | None:
        if owner.name:
            scope = self.module(owner.path)
            for part in owner.name.split("."):
                nodes = [it for it in scope.inner if getattr(it, "name", None) == part]
                if len(nodes) != 1:
                    return None
                scope = _Scope(nodes[0], scope.entity, scope)
            is_class = isinstance(scope.node, ast.ClassDef)
            return _only(self._targets(scope, name, seen)) if is_class else None
        if found := self._globals(owner.path, name, seen):
            return _only(found)
        folder, file = posixpath.split(owner.path)
        return self._module_at(folder, name) if file == "__init__.py" else None

    def _globals(self, path: str, name: str, seen: frozenset[str]) -> set[EntityId | None]:
        """All that a module may bind to the name. `seen` ends a circle of imports."""
        content, key = self._tree.read(path) or b"", EntityId.of(path, name)
        if key in seen or not (name.encode() in content or b"import *" in content):
            return set()
        scope, seen = self.module(path), seen | {key}
        found = self._targets(scope, name, seen)
        for star in scope.bindings.get("*", ()):
            origin = self._imported(path, *star[:2]) if isinstance(star, tuple) else None
            if origin and (theirs := self._globals(origin, name, seen)):
                found |= theirs if _exports(source_in(self._tree, origin), name) else set()
        return found

    def _targets(self, scope: _Scope, name: str, seen: frozenset[str]) -> set[EntityId | None]:
        found: set[EntityId | None] = set()
        for binding in scope.bindings.get(name, ()):
            if isinstance(binding, tuple):
                module, level, member = binding
                origin = self._imported(scope.entity.path, module, level)
                found.add(self._attribute(origin, member, seen) if origin and member else origin)
            else:
                found.add(binding)
        return found

    def _imported(self, importer: str, module: str, level: int) -> EntityId | None:
        if level:
            return self._module_at("/".join(importer.split("/")[:-level]), module)
        top = module.partition(".")[0]
        if top in sys.stdlib_module_names:
            return None
        # Beside the importer's outermost package, or beside the importer if it is in none.
        parts = importer.split("/")
        folders = ["/".join(parts[:end]) for end in range(len(parts))]
        own = next((a for a, b in pairwise(folders) if self._is_package(b)), folders[-1])
        for root in (own, "", "src"):
            found = self._module_at(root, top)
            if found and (found != importer or parts[-1] == "__init__.py"):
                return self._module_at(root, module)
        # Else the one package of that name, wherever it lies, that is not part of another.
        named = [it for it in self._folders if posixpath.basename(it) == top]
        homes = [posixpath.dirname(it) for it in named if self._is_package(it)]
        homes = [it for it in homes if not self._is_package(it)]
        return self._module_at(homes[0], module) if len(homes) == 1 else None

    def _is_package(self, folder: str) -> bool:
        return f"{folder}/__init__.py" in self._paths

    def _module_at(self, folder: str, dotted: str) -> EntityId | None:
        stem = "/".join(filter(None, (folder, *dotted.split("."))))
        package = posixpath.join(stem, "__init__.py")
        if package not in self._paths and f"{stem}.py" in self._paths:
            return EntityId(f"{stem}.py")
        return EntityId(package) if stem in self._folders else None

    def _read_module(self, path: str) -> _Scope:
        file = source_in(self._tree, path)
        tree = ast.Module(statements_of_file(file), [])
        scope = _Scope(tree, EntityId(path))
        for node in ast.walk(tree) if b"global " in file.content else ():
            for name in node.names if isinstance(node, ast.Global) else ():
                scope.bindings[name].append(None)
        return scope


def _parts_of(scope: ast.AST) -> tuple[list[ast.AST], list[ast.AST]]:
    """What runs outside a scope, as decorators and defaults do, and what runs inside it."""
    parts = list(ast.iter_child_nodes(scope))
    if isinstance(scope, _Comprehension):
        # `:=` binds outside.
        assigned = [it.target for it in ast.walk(scope) if isinstance(it, ast.NamedExpr)]
        return [*assigned], parts
    body = [scope.body] if isinstance(scope, ast.Lambda) else getattr(scope, "body", [])
    return [it for it in parts if not isinstance(it, ast.stmt) and it not in body], [*body]


def _exports(file: SourceFile, name: str) -> bool:
    """Whether `import *` takes the name."""
    lists = [
        it
        for it in statements_of_file(file)
        if isinstance(it, ast.Assign | ast.AugAssign | ast.AnnAssign)
        and any(getattr(child, "id", "") == "__all__" for child in ast.iter_child_nodes(it))
    ]
    words = {it.value for node in lists for it in ast.walk(node) if isinstance(it, ast.Constant)}
    return name in words if lists else not name.startswith("_")


def _member(owner: EntityId, name: str) -> EntityId:
    return EntityId(f"{owner}.{name}") if owner.name else EntityId.of(owner, name)


def _only(targets: set[EntityId | None]) -> EntityId | None:
    return next(iter(targets)) if len(targets) == 1 else None
