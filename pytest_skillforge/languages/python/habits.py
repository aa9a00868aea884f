"""The signs that a Python function holds conventions that a rewrite would miss."""

import ast

from pytest_skillforge.languages.habits import FEWEST_STATEMENTS, are_a_listing, habit_score
from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.python.lookups import local_imports
from pytest_skillforge.languages.python.nodes import definitions_in, own_nodes
from pytest_skillforge.languages.units import Unit
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

_ORDERING = {"sorted", "sort", "reversed", "reverse", "insert", "appendleft", "popleft", "pop"}
_MUTATING = {"append", "add", "clear", "update", "remove", "discard", "setdefault", "extend"}


def habit_scores(file: SourceFile, project: Project) -> dict[EntityId, float]:
    imported = {
        alias.asname or alias.name
        for _, statement in local_imports(file, project)
        for alias in statement.names
    }
    scores: dict[EntityId, float] = {}
    for entity, node in definitions_in(file):
        nodes = list(own_nodes(node))
        statements = sum(isinstance(child, ast.stmt) for child in nodes)
        statements -= ast.get_docstring(node) is not None
        if isinstance(node, ast.ClassDef) or statements < FEWEST_STATEMENTS:
            continue
        signs = [sign for child in nodes if (sign := _sign(child, imported))]
        score = habit_score(signs, statements, is_constructor=node.name == "__init__")
        scores[entity] = max(score, scores.get(entity, 0))
    return scores


def is_listing(unit: Unit) -> bool:
    statements = [
        child
        for entity, node in definitions_in(unit.source)
        if entity == unit.entity
        for child in own_nodes(node)
        if isinstance(child, ast.stmt) and unit.hidden[0] <= child.lineno <= unit.hidden[1]
    ]
    return are_a_listing(sum(map(_is_entry, statements)), len(statements))


def _is_entry(statement: ast.stmt) -> bool:
    """A call for its effect, or an assignment to an attribute or a key."""
    match statement:
        case ast.Expr(value=ast.Call()):
            return True
        case ast.Assign(targets=[target]) | ast.AnnAssign(target=target):
            return isinstance(target, ast.Attribute | ast.Subscript)
    return False


def _sign(node: ast.AST, imported: set[str]) -> str | None:
    match node:
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(value=ast.Name(id=name))) if (
            name in imported
        ):
            return "calls into another module"
        case ast.Call(func=ast.Name(id=name) | ast.Attribute(attr=name)) if name in _ORDERING:
            return "ordering"
        case ast.Call(func=ast.Attribute(value=ast.Attribute(), attr=name)) if name in _MUTATING:
            return "state"
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Global() | ast.Nonlocal():
            return "state"
        case ast.ExceptHandler() | ast.Raise(cause=ast.expr()):
            return "error translation"
        case ast.If():
            return "special cases"
    return None
