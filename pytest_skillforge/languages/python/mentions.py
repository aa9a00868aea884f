"""What each statement of a Python file mentions, binds and keeps."""

import ast
import re
from collections.abc import Iterable, Iterator, Mapping, Set
from typing import Any, NamedTuple

from pytest_skillforge.languages.python.effects import MUTATORS, Effects
from pytest_skillforge.languages.python.kept_values import Kept, is_cached, kept_by
from pytest_skillforge.languages.python.nodes import (
    Function,
    all_lines,
    dotted,
    head_nodes,
    is_docstring,
    own_lines,
)
from skillforge_runtime.syntax.python.parsing import Definition, parse_module, statements_in

LISTS_SUBCLASSES = "__subclasses__()"
_NAME_IN_TEXT = re.compile(r"[\w.:/\\*-]{1,200}")


class Mention(NamedTuple):
    """One statement, without those inside it.

    `words` has `name` for a variable, `=name` where it is not followed by an attribute, `.name`
    and `owner.name` for an attribute, and, of a string that could be a name, `'word` for each
    word, `/file` for its last part as a path and `"package.module` for its last two as a module.
    """

    first: int
    last: int
    end: int  # with those inside it
    words: frozenset[str]
    scope: tuple[str, ...]  # the classes and functions around it
    function: int  # the first line of the innermost function around it, else 0
    at_import: bool
    imports: tuple[tuple[str, str, str], ...]  # module, name or "", and the name bound
    binds: tuple[str, ...]  # top-level names; in a class, the class
    has_effect: bool
    keeps: tuple[Kept, ...]

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)


class Defined(NamedTuple):
    first: int
    body_first: int
    last: int
    scope: tuple[str, ...]  # ends with its own name
    is_class: bool
    is_pure: bool
    is_cached: bool
    registers: bool  # a class that may do anything with its subclasses
    parents: tuple[str, ...]  # bases or decorators: the dotted origin, or a name in this file


def mentions_in(path: str, content: bytes) -> tuple[list[Any], list[Any]] | None:
    """`Mention` and `Defined` rows as plain tuples. None where the file does not parse."""
    parsed = parse_module(content)
    if parsed is None:
        return None
    reader = _Reader(path, parsed.tree)
    try:
        reader.block(parsed.tree, (), 0, True, {})
    except RecursionError:
        return None
    return [*map(tuple, reader.mentions)], [*map(tuple, reader.defined)]


def module_of(path: str) -> str:
    return path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


class _Reader:
    def __init__(self, path: str, module: ast.Module) -> None:
        self.mentions: list[Mention] = []
        self.defined: list[Defined] = []
        self._path = path
        top = list(_outside_definitions(module))
        imported = {
            # `import a.b` binds `a`.
            bound: f"{origin}.{name}"
            if name
            else bound
            if origin.startswith(f"{bound}.")
            else origin
            for node in top
            for origin, name, bound in self._imports(node)
        }
        self._effects = Effects(module, imported)
        self._own = {
            name for it in top if isinstance(it, ast.Assign | ast.AnnAssign) for name in _bound(it)
        }

    def block(
        self,
        parent: ast.AST,
        scope: tuple[str, ...],
        function: int,
        at_import: bool,
        kept: Mapping[ast.AST, Set[Kept]],
    ) -> None:
        for node in statements_in(parent):
            if is_docstring(node):
                continue
            is_dormant = (
                isinstance(parent, ast.If) and node in parent.body and _never_at_import(parent)
            )
            now = at_import and not is_dormant
            self._add(node, scope, function, now and not _never_at_import(node), kept.get(node, ()))
            if isinstance(node, Definition):
                self._define(node, (*scope, node.name))
            if isinstance(node, Function):
                self.block(node, (*scope, node.name), all_lines(node)[0], False, kept_by(node))
            else:
                inner = (*scope, node.name) if isinstance(node, ast.ClassDef) else scope
                self.block(node, inner, function, now, kept)

    def _add(
        self,
        node: ast.AST,
        scope: tuple[str, ...],
        function: int,
        at_import: bool,
        keeps: Iterable[Kept],
    ) -> None:
        lines, binds, has_effect = own_lines(node), set[str](), False
        if at_import:
            run = [node, *_outside_functions(node)]
            binds = {scope[0]} if scope else _bound_below(node, self._own)
            nodes = (it for statement in run for it in head_nodes(statement))
            has_effect = self._effects.any_in(nodes, self._own)
        self.mentions.append(
            Mention(
                lines[0],
                lines[-1],
                all_lines(node)[-1],
                frozenset(_words(node)),
                scope,
                function,
                at_import,
                tuple(self._imports(node)),
                tuple(sorted(binds)),
                has_effect,
                tuple(sorted(keeps)),
            )
        )

    def _define(self, node: Definition, scope: tuple[str, ...]) -> None:
        effects, lines = self._effects, all_lines(node)
        if isinstance(node, ast.ClassDef):
            parents = [it.value if isinstance(it, ast.Subscript) else it for it in node.bases]
            registers = any(
                not effects.origin_of(it.value).startswith("abc.")
                for it in node.keywords
                if it.arg == "metaclass"
            ) or any(getattr(it, "name", "") == "__init_subclass__" for it in node.body)
            kind = True, False, False, registers
        else:
            parents = [it.func if isinstance(it, ast.Call) else it for it in node.decorator_list]
            kind = False, len(scope) == 1 and effects.is_pure(node.name), is_cached(node), False
        names = tuple(effects.origin_of(it) or dotted(it) for it in parents)
        first = all_lines(node.body[0])[0]
        self.defined.append(Defined(lines[0], first, lines[-1], scope, *kind, names))

    def _imports(self, node: ast.AST) -> Iterator[tuple[str, str, str]]:
        if isinstance(node, ast.Import):
            yield from ((it.name, "", it.asname or it.name.split(".")[0]) for it in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = self._path.split("/")[: -node.level] if node.level else []
            origin = ".".join(filter(None, (*above, node.module)))
            yield from ((origin, it.name, it.asname or it.name) for it in node.names)


def _words(statement: ast.AST) -> Iterator[str]:
    nodes = list(head_nodes(statement))
    owners = {it.value for it in nodes if isinstance(it, ast.Attribute)}
    if isinstance(statement, Function) and not statement.decorator_list:
        # Only a decorator makes anything of annotations. A misspelt one fails at collection.
        hints = [statement.returns, *(it.annotation for it in nodes if isinstance(it, ast.arg))]
        unused = {it for hint in hints if hint for it in ast.walk(hint)}
        nodes = [it for it in nodes if it not in unused]
    for node in nodes:
        if isinstance(node, ast.Name):
            yield from (node.id, node.id if node in owners else f"={node.id}")
        elif isinstance(node, ast.Attribute):
            yield f".{node.attr}"
            yield f"{dotted(node.value).rpartition('.')[2]}.{node.attr}"
            yield f".{node.attr}" if node in owners else f"={node.attr}"
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") == "__subclasses__":
            yield LISTS_SUBCLASSES
        elif isinstance(node, ast.Global):
            yield from node.names
        elif isinstance(text := getattr(node, "value", None), str) and _NAME_IN_TEXT.fullmatch(
            text
        ):
            yield from (f"'{it}" for it in re.findall(r"[^\W\d]\w*", text))
            yield "/" + text.rstrip("/").rpartition("/")[2]
            yield '"' + ".".join(text.partition(":")[0].split(".")[-2:])


def _bound(statement: ast.AST) -> Iterator[str]:
    if isinstance(statement, Definition):
        yield statement.name
    elif isinstance(statement, ast.Import | ast.ImportFrom):
        yield from (it.asname or it.name.split(".")[0] for it in statement.names)
    else:
        for node in head_nodes(statement):
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                yield node.id


def _bound_below(node: ast.AST, own: Set[str]) -> set[str]:
    """With the module's own containers that it fills."""
    statements = [node] if isinstance(node, Definition) else [node, *_outside_definitions(node)]
    names = {name for it in statements for name in _bound(it)}
    for it in (it for statement in statements for it in head_nodes(statement)):
        if isinstance(it, ast.Attribute | ast.Subscript) and (
            not isinstance(it.ctx, ast.Load) or getattr(it, "attr", "") in MUTATORS
        ):
            names |= {dotted(it.value)} & own
    return names


def _outside_definitions(node: ast.AST) -> Iterator[ast.AST]:
    for child in statements_in(node):
        yield child
        if not isinstance(child, Definition):
            yield from _outside_definitions(child)


def _outside_functions(node: ast.AST) -> Iterator[ast.AST]:
    for child in () if isinstance(node, Function) else statements_in(node):
        yield child
        yield from _outside_functions(child)


def _never_at_import(node: ast.AST) -> bool:
    return isinstance(node, ast.If) and (
        dotted(node.test).endswith("TYPE_CHECKING")
        or (
            isinstance(node.test, ast.Compare)
            and ast.unparse(node.test) == "__name__ == '__main__'"
        )
    )
