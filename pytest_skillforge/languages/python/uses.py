"""The attributes and keys that Python code reads and changes."""

import ast
import re
from collections.abc import Iterator

from pytest_skillforge.languages.protocol import Use
from pytest_skillforge.languages.python.nodes import definitions_in, own_nodes
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition

# `x.items.clear()` changes `items`; `x.items.visit()` need not.
_MUTATORS = re.compile(
    "add|append|clear|discard|extend|insert|pop|remove|reset|setdefault|sort|update"
)


def uses_in(file: SourceFile) -> Iterator[Use]:
    for entity, definition in definitions_in(file):
        nodes = list(own_nodes(definition))
        changed = {id(target) for node in nodes if (target := _target_of(node))}
        for node in nodes:
            if name := _name_of(node):
                stored = isinstance(getattr(node, "ctx", None), ast.Store)
                is_own = isinstance(node, ast.Attribute) and _is_self(node.value)
                if stored or id(node) not in changed:
                    line = getattr(node, "lineno", 0)
                    yield Use(entity, line, "write" if stored else "read", name, is_own)
            elif isinstance(definition, ast.ClassDef) and (member := _member_of(node)):
                yield Use(entity, definition.lineno, "write", member, True)


def state_changed_by(statement: ast.AST) -> str:
    return _name_of(_target_of(statement))


def resets_state(statement: ast.AST) -> bool:
    match statement:
        case (
            ast.Expr(value=ast.Call(func=ast.Attribute(attr="clear")))
            | ast.Assign(value=ast.Constant(value=None))
        ):
            return True
        case ast.Assign(value=ast.Dict(keys=[]) | ast.List(elts=[])):
            return True
    return False


def _target_of(statement: ast.AST) -> ast.expr | None:
    """`x.items` in `x.items = y`, `x.items[key] = y` and `x.items.append(y)`."""
    target: ast.expr | None = None
    match statement:
        case (
            ast.Assign(targets=[target])
            | ast.AugAssign(target=target)
            | ast.AnnAssign(target=target)
        ):
            pass
        case ast.Expr(value=ast.Call(func=ast.Attribute(value=owner, attr=method))):
            target = owner if _MUTATORS.fullmatch(method) else None
    while isinstance(target, ast.Subscript) and not _name_of(target):
        target = target.value
    return target


def _name_of(node: ast.AST | None) -> str:
    match node:
        case ast.Attribute(attr=name) if not name.endswith("__"):
            return name
        case (
            ast.Subscript(slice=ast.Constant(value=str(key)))
            | ast.Call(func=ast.Attribute(attr="get"), args=[ast.Constant(value=str(key)), *_])
        ):
            return repr(key)
    return ""


def _member_of(node: ast.AST) -> str:
    if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
        return node.id
    return node.name if isinstance(node, Definition) else ""


def _is_self(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) and node.id in ("self", "cls")
