"""Where a function keeps a value beyond the call, so that one test can use another's work."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set

from pytest_skillforge.languages.python.effects import MUTATORS
from pytest_skillforge.languages.python.nodes import Function, dotted, head_nodes, local_names
from skillforge_runtime.syntax.python.parsing import Definition, statements_in

_CACHING = re.compile(r"cache|memo|lazy|once|singleton|reify", re.IGNORECASE)


def is_cached(function: Function) -> bool:
    called = (it.func if isinstance(it, ast.Call) else it for it in function.decorator_list)
    return any(_CACHING.search(dotted(it)) for it in called)


def kept_by(function: Function) -> Mapping[ast.AST, Set[str]]:
    """For each statement, where its work may end up.

    `NAME` is outside the function, `.name` an attribute of a class or module, and `self.name`
    an attribute that is looked at before it is set.
    """
    statements = list(_statements(function))
    heads = {it: list(head_nodes(it)) for it in statements}
    mutable = {it.arg for it in _with_mutable_defaults(function.args)}
    local = local_names(function) - mutable
    kept: defaultdict[ast.AST, set[str]] = defaultdict(set)
    tested: set[str] = set()
    for position, statement in enumerate(statements):
        places = {_place(it, local, tested) for it in _changed(heads[statement])} - {""}
        if isinstance(statement, ast.If | ast.Return | ast.Assign) and not places:
            tested.update(dotted(it) for it in heads[statement] if isinstance(it, ast.Attribute))
            tested.update(
                f"self.{it.value!s}" for it in heads[statement] if isinstance(it, ast.Constant)
            )
        needed = _names(heads[statement]) & local - {"self", "cls"} if places else set()
        for earlier in statements[position::-1] if places else ():
            names = _names(heads[earlier]) & local - {"self", "cls"}
            if statements_in(earlier) or earlier is statement or names & needed:
                kept[earlier] |= places
                needed |= names
    return kept


def _statements(node: ast.AST) -> Iterator[ast.AST]:
    for child in statements_in(node):
        if not isinstance(child, Definition):
            yield child
            yield from _statements(child)


def _changed(nodes: list[ast.AST]) -> Iterator[ast.AST]:
    for node in nodes:
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            yield node
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if node.func.attr in MUTATORS or node.func.attr == "set":
                yield node.func.value
        elif isinstance(node, ast.Call) and dotted(node.func) == "setattr" and node.args:
            yield node.args[0]


def _place(target: ast.AST, local: Set[str], tested: Set[str]) -> str:
    while isinstance(target, ast.Subscript):
        target = target.value
    if isinstance(target, ast.Attribute) and isinstance(target.value, ast.Call):
        return f".{target.attr}" if dotted(target.value.func) == "type" else ""
    root, *attributes = dotted(target).replace("self.__class__", "cls").split(".")
    if root == "self" and attributes:
        name = f"self.{attributes[0]}"
        return name if name in tested else ""
    if root in local and root != "cls":
        return ""
    return f".{attributes[-1]}" if attributes else root * (root != "cls")


def _with_mutable_defaults(arguments: ast.arguments) -> Iterator[ast.arg]:
    positional = zip(arguments.args[::-1], arguments.defaults[::-1], strict=False)
    for name, default in (
        *positional,
        *zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True),
    ):
        if isinstance(default, ast.Dict | ast.List | ast.Set):
            yield name


def _names(nodes: list[ast.AST]) -> set[str]:
    return {it.id for it in nodes if isinstance(it, ast.Name)}
