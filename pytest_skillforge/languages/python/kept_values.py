"""Where a function keeps a value beyond the call, so that one test can use another's work."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set

from pytest_skillforge.languages.python.effects import MUTATORS
from pytest_skillforge.languages.python.nodes import Function, dotted, head_nodes, local_names
from skillforge_runtime.syntax.python.parsing import Definition, statements_in

# The place, the line that stores there, and whether that replaces all that the place held.
# `NAME` is outside the function, `Owner.name` an attribute of a class or a module, and
# `self.name` an attribute that is set only if it is missing.
Kept = tuple[str, int, bool]

_CACHING = re.compile(r"cache|memo|lazy|once|singleton|reify", re.IGNORECASE)
_ASKS_IF_PRESENT = (ast.Is, ast.IsNot, ast.In, ast.NotIn)


def is_cached(function: Function) -> bool:
    called = (it.func if isinstance(it, ast.Call) else it for it in function.decorator_list)
    return any(_CACHING.search(dotted(it)) for it in called)


def kept_by(function: Function) -> Mapping[ast.AST, Set[Kept]]:
    """For each statement, where its work may end up."""
    statements = list(_statements(function))
    heads = [list(head_nodes(it)) for it in statements]
    local = local_names(function) - {it.arg for it in _with_mutable_defaults(function.args)}
    kept: defaultdict[ast.AST, set[Kept]] = defaultdict(set)
    for at, statement in enumerate(statements):
        for target, replaces in _changed(statement, heads[at]):
            if not (place := _place(target, local)):
                continue
            guard = _guard(place, statements[:at])
            if guard is None and place.startswith("self."):
                continue
            sources = [*_flowing_into(at, heads, local - {"self", "cls"})]
            if guard is not None:  # all that a later call skips
                inside = len([*_statements(statements[guard])])
                sources += range(guard, max(at, guard + inside) + 1)
            for source in sources:
                kept[statements[source]].add((place, getattr(statement, "lineno", 0), replaces))
    return kept


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in statements_in(node):
        if not isinstance(child, Definition):
            yield child
            yield from _statements(child)


def _changed(statement: ast.AST, nodes: list[ast.AST]) -> Iterator[tuple[ast.AST, bool]]:
    for node in nodes:
        if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield node, False
        elif isinstance(getattr(node, "ctx", None), ast.Store):
            yield node, not isinstance(statement, ast.AugAssign)
        elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in {*MUTATORS, "set"}:
            yield getattr(node.func, "value", node), False
        elif isinstance(node, ast.Call) and dotted(node.func) == "setattr" and node.args:
            yield node.args[0], False


def _place(target: ast.AST, local: Set[str]) -> str:
    while isinstance(target, ast.Subscript):
        target = target.value
    if isinstance(target, ast.Attribute) and isinstance(target.value, ast.Call):
        return f"cls.{target.attr}" if dotted(target.value.func) == "type" else ""
    parts = dotted(target).replace("self.__class__", "cls").split(".")
    if parts[0] in ("self", "cls"):
        return ".".join(parts[:2]) if len(parts) == 2 else ""
    return "" if parts[0] in local else ".".join(parts[-2:])


def _guard(place: str, earlier: Sequence[ast.AST]) -> int | None:
    """The first statement that asks whether the place is filled."""
    names = {place, place.rpartition(".")[2]}  # the second as a string, for `hasattr`

    def is_place(node: ast.AST) -> bool:
        while isinstance(node, ast.Subscript | ast.NamedExpr | ast.UnaryOp):
            node = node.operand if isinstance(node, ast.UnaryOp) else node.value
        if isinstance(node, ast.Call):
            owner = dotted(node.func).removesuffix(".get")
            is_named = dotted(node.func) in ("getattr", "hasattr")
            return owner == place or (is_named and any(map(is_place, node.args[1:2])))
        return (node.value if isinstance(node, ast.Constant) else dotted(node)) in names

    def asks(test: ast.AST) -> bool:
        if isinstance(test, ast.BoolOp):
            return any(map(asks, test.values))
        if isinstance(test, ast.Compare) and isinstance(test.ops[0], _ASKS_IF_PRESENT):
            return is_place(test.left) or is_place(test.comparators[0])
        return is_place(test)

    for at, statement in enumerate(earlier):
        if isinstance(statement, ast.Assign) and is_place(statement.value):
            names.update(filter(None, map(dotted, statement.targets)))
        elif isinstance(statement, ast.If) and asks(statement.test):
            return at
        elif isinstance(statement, ast.Try) and statement.handlers:
            value = getattr(statement.body[0], "value", None)
            if isinstance(value, ast.AST) and is_place(value):
                return at
    return None


def _flowing_into(at: int, heads: Sequence[list[ast.AST]], local: Set[str]) -> Iterator[int]:
    """The statement, and earlier ones that share a variable with it or with one of those."""
    needed: set[str] = set()
    for position in range(at, -1, -1):
        names = {it.id for it in heads[position] if isinstance(it, ast.Name)} & local
        if position == at or names & needed:
            needed |= names
            yield position


def _with_mutable_defaults(arguments: ast.arguments) -> Iterator[ast.arg]:
    positional = zip(arguments.args[::-1], arguments.defaults[::-1], strict=False)
    named = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
    for name, default in (*positional, *named):
        if isinstance(default, ast.Dict | ast.List | ast.Set):
            yield name
