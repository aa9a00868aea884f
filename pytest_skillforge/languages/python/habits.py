"""Scoring functions by how likely they are to hold conventions that a rewrite would miss."""

import ast
import math

from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.python.lookups import local_imports
from pytest_skillforge.languages.python.nodes import definitions_in, own_nodes
from pytest_skillforge.languages.units import Unit
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

_ORDERING = {"sorted", "sort", "reversed", "reverse", "insert", "appendleft", "popleft", "pop"}
_MUTATING = {"append", "add", "clear", "update", "remove", "discard", "setdefault", "extend"}
_FEWEST_STATEMENTS = 2
_MOST_OF_ONE_SIGN = 3
# In a longer function a rewrite makes many mistakes at once, and no short lesson covers them.
_TEACHABLE_STATEMENTS = 16
_LONGEST_GUESSABLE_LIST = 8
_NEARLY_ALL = 0.75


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
        if isinstance(node, ast.ClassDef) or statements < _FEWEST_STATEMENTS:
            continue
        signs = [sign for child in nodes if (sign := _sign(child, imported))]
        weight = sum(min(signs.count(sign), _MOST_OF_ONE_SIGN) for sign in set(signs))
        # A constructor that only keeps its arguments looks like state and teaches nothing.
        score = 1.0 if node.name == "__init__" else 1 + math.log1p(weight)
        score *= min(1, _TEACHABLE_STATEMENTS / statements)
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
    entries = sum(map(_is_entry, statements))
    return entries >= max(_LONGEST_GUESSABLE_LIST, _NEARLY_ALL * len(statements))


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
