"""The decisions in a function's body, and the edit that switches each one off."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from pytest_skillforge.languages.probes import DecisionKind
from pytest_skillforge.languages.python.nodes import Function
from skillforge_runtime.syntax.python.parsing import Definition

_LOGGERS = {"log", "logger", "logging"}
_NEVER = "(({}) and False)"
_ALWAYS = "(({}) or True)"


class Decision(NamedTuple):
    kind: DecisionKind
    line: int  # a test can notice the edit only if it runs this line
    subject: ast.AST  # what a skill quotes
    wording: str  # with {} for the subject
    replaced: ast.AST
    kept: ast.AST | None  # the part of `replaced` that is still evaluated
    template: str  # with {} for what is kept
    # Whether a test that runs `line` is sure to have needed the decision.
    taken: bool = True


def statements_of(node: ast.AST, in_while: bool = False) -> Iterator[tuple[ast.AST, bool]]:
    """A function's own statements and handlers, and whether each is in a `while` loop."""
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr | ast.arguments | Definition):
            yield child, in_while
            yield from statements_of(child, in_while or isinstance(child, ast.While))


def decisions_in(function: Function) -> Iterator[tuple[Decision, bool]]:
    """Each decision, and whether a `while` loop may depend on it to end.

    Conditions and values are still evaluated, so an edit takes away one thing only.
    """
    for node, in_while in statements_of(function):
        for decision in _decisions_of(node, constructor=function.name == "__init__"):
            yield decision, in_while and _may_advance_loop(node, decision)


def _decisions_of(node: ast.AST, constructor: bool) -> Iterator[Decision]:
    match node:
        case ast.If():
            yield from _branch(node)
        case ast.match_case(guard=ast.expr() as guard, body=[first, *_]):
            taken = first.lineno > (guard.end_lineno or 0)
            wording = "the case guarded by {}"
            yield Decision("branch", first.lineno, guard, wording, guard, guard, _NEVER, taken)
        case ast.ExceptHandler(type=ast.expr() as caught, body=[first, *_]):
            taken = first.lineno > (caught.end_lineno or 0)
            wording, edit = "the handler for {}", "({}) and ()"
            yield Decision("handler", first.lineno, caught, wording, caught, caught, edit, taken)
        case ast.Expr(value=ast.Call() as call) | ast.Expr(value=ast.Await(ast.Call() as call)):
            if _is_logging(call):
                return
            yield Decision("call", node.lineno, node, "{}", node, node, "False and ({})")
        case (
            ast.Assign(targets=[target], value=value)
            | ast.AugAssign(target=target, value=value)
            | ast.AnnAssign(target=target, value=ast.expr() as value)
        ):
            if kind := _kind_of_assignment(node, target, value, constructor):
                yield Decision(kind, node.lineno, node, "{}", node, value, "({})")
    if isinstance(node, ast.Expr | ast.Assign | ast.AnnAssign | ast.Return):
        yield from _forwarded_arguments(node)


def _branch(node: ast.If) -> Iterator[Decision]:
    test, first = node.test, node.body[0]
    kind: DecisionKind = "refusal" if isinstance(node.body[-1], ast.Raise) else "branch"
    taken = first.lineno > (test.end_lineno or 0)
    yield Decision(kind, first.lineno, test, "the branch for {}", test, test, _NEVER, taken)
    if isinstance(test, ast.BoolOp):
        widens = isinstance(test.op, ast.Or)
        line, edit = (first.lineno, _NEVER) if widens else (test.lineno, _ALWAYS)
        wording = "the condition {}"
        for clause in test.values[1:]:
            yield Decision("clause", line, clause, wording, clause, clause, edit, taken=False)


def _kind_of_assignment(
    node: ast.AST, target: ast.expr, value: ast.expr, constructor: bool
) -> DecisionKind | None:
    """The kind of decision, or None where leaving it out would only leave a name undefined."""
    if isinstance(target, ast.Name):
        reads_itself = any(
            isinstance(it, ast.Name) and it.id == target.id for it in ast.walk(value)
        )
        return "step" if reads_itself or isinstance(node, ast.AugAssign) else None
    if isinstance(target, ast.Attribute) and constructor and not isinstance(node, ast.AugAssign):
        return None
    return "write" if isinstance(target, ast.Attribute | ast.Subscript) else None


def _forwarded_arguments(
    node: ast.Expr | ast.Assign | ast.AnnAssign | ast.Return,
) -> Iterator[Decision]:
    """`f(x, strict=strict)`: an option handed on, which a rewrite easily forgets."""
    call = node.value.value if isinstance(node.value, ast.Await) else node.value
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name | ast.Attribute):
        return
    callee = call.func.id if isinstance(call.func, ast.Name) else call.func.attr
    last_positional = max(((it.lineno, it.col_offset) for it in call.args), default=(0, 0))
    for keyword in call.keywords:
        forwarded = keyword.arg and isinstance(keyword.value, ast.Name | ast.Attribute)
        if forwarded and (keyword.lineno, keyword.col_offset) > last_positional:
            wording = f"passing {{}} to `{callee}`"
            edit = "**{{{}}}"
            yield Decision("argument", node.lineno, keyword, wording, keyword, None, edit, False)


def _is_logging(call: ast.Call) -> bool:
    match call.func:
        case ast.Attribute(value=ast.Name(id=owner) | ast.Attribute(attr=owner)):
            return owner.strip("_").lower() in _LOGGERS
    return False


def _may_advance_loop(node: ast.AST, decision: Decision) -> bool:
    if isinstance(node, ast.If):
        return any(isinstance(it, ast.Break | ast.Return | ast.Raise) for it in node.body)
    return decision.kind in ("call", "write", "step")
