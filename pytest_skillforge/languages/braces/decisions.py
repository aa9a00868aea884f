"""The decisions in a function's body, and the node to wrap to switch each one off."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Dialect, Form
from pytest_skillforge.languages.braces.nodes import (
    BLOCKS,
    CALLS,
    STRINGS,
    action_of,
    ancestors,
    arguments_of,
    assignment_in,
    bare,
    called_name,
    callee_of,
    child,
    holds,
    index_in,
    is_bounded_loop,
    is_statement,
    key_in,
    member_in,
    nearest,
    own_nodes,
    starts_its_line,
)
from pytest_skillforge.languages.probes import DecisionKind, quoted
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import (
    DefinitionNode,
    field_text,
    first_line,
    parts_of,
    statements_in,
    text_of,
)
from skillforge_runtime.syntax.trees.parsing import walk

_LOGGER = re.compile(r"(?i)(^|[._#])(console|s?log|logger)\.|^debug$")
_EMPTY = re.compile(
    r"nil|null|undefined|\[\]|\{\}|new \w+(<.*>)?\(\)|make\(.*\)|.*\[:0\]|map.*\{\}"
)
_LIBRARIES = ("sort", "slices", "maps", "Object")  # their functions change an argument
_BRANCHES = frozenset({"if_statement", "expression_case"})
_LOOPS = ("for_statement", "while_statement", "do_statement")
_EXITS = ("break_statement", "return_statement", "throw_statement", "goto_statement")


class NodeDecision(NamedTuple):
    kind: DecisionKind
    line: int  # a test can notice the edit only if it runs this line
    description: str
    owner: Node  # what an author who forgot it would not have written
    wrapped: Node
    form: Form
    taken: bool = True  # whether a test that runs `line` is sure to have needed it


def decisions_in(
    dialect: Dialect, file: SourceFile, function: DefinitionNode
) -> list[NodeDecision]:
    finder = _Finder(dialect, file.content, bool(dialect.constructor.search(function.name)))
    return [it for node in own_nodes(file, function) for it in finder.decisions_of(node)]


class _Finder(NamedTuple):
    dialect: Dialect
    source: bytes
    is_constructor: bool

    def decisions_of(self, node: Node) -> Iterator[NodeDecision]:
        condition, body = child(node, "condition"), child(node, "consequence")
        if node.type == "if_statement" and condition and body:
            is_wrapped = condition.type == "parenthesized_expression"
            test = parts_of(condition)[0] if is_wrapped else condition
            start = (child(node, "initializer") or test).start_byte
            code = self.source[start : test.end_byte].decode(errors="replace")
            inside = statements_in(body) if body.type in BLOCKS else [body]
            yield from self._branch(node, test, f"the branch for {quoted(code)}", inside, node)
        elif node.type == "expression_case" and node.parent and not child(node.parent, "value"):
            tests, *inside = statements_in(node)
            if len(parts_of(tests)) == 1:
                description = f"the case for {quoted(text_of(tests))}"
                yield from self._branch(node, parts_of(tests)[0], description, inside, node.parent)
        elif node.type == "catch_clause":
            yield from self._handler(node)
        elif is_statement(node):
            if kind := self._kind_of(node):
                description = quoted(text_of(node).removesuffix(";"))
                taken = starts_its_line(self.source, node)
                yield NodeDecision(kind, first_line(node), description, node, node, "skip", taken)
            yield from _forwarded_options(node)

    def _branch(
        self, owner: Node, test: Node, description: str, inside: list[Node], statement: Node
    ) -> Iterator[NodeDecision]:
        if not inside:
            return
        kind: DecisionKind = "refusal" if self.dialect.is_refusal(inside[-1]) else "branch"
        line, taken = first_line(inside[0]), starts_its_line(self.source, inside[0])
        line = line if taken else first_line(statement)
        yield NodeDecision(kind, line, description, owner, test, "never", taken)
        operator, clauses = field_text(test, "operator"), list[Node]()
        while operator in ("&&", "||") and field_text(test, "operator") == operator:
            clauses.insert(0, parts_of(test)[-1])
            test = parts_of(test)[0]
        form: Form = "never" if operator == "||" else "always"
        line = line if operator == "||" else first_line(statement)
        for clause in clauses:
            description = f"the condition {quoted(text_of(clause))}"
            yield NodeDecision("clause", line, description, clause, clause, form, taken=False)

    def _handler(self, handler: Node) -> Iterator[NodeDecision]:
        caught, body = child(handler, "parameter"), child(handler, "body")
        tried = handler.parent and child(handler.parent, "body")
        if body and tried and statements_in(tried) and (not caught or caught.type == "identifier"):
            inside, first = statements_in(body), statements_in(tried)[0]
            taken = bool(inside) and starts_its_line(self.source, inside[0])
            line = first_line(inside[0] if taken else first)
            description = f"the `catch` around {quoted(text_of(first).removesuffix(';'))}"
            form: Form = "rethrow" if caught else "bind and rethrow"
            yield NodeDecision("handler", line, description, handler, body.children[0], form, taken)

    def _kind_of(self, statement: Node) -> DecisionKind | None:
        """None also where leaving it out would only leave something unset, or not compile."""
        action = action_of(statement)
        if action.type == "call_expression":
            is_needed = called_name(action) == "super" or self.dialect.is_refusal(statement)
            return None if is_needed or _LOGGER.search(text_of(callee_of(action))) else "call"
        if (assignment := assignment_in(statement)) is None:
            return None
        target, value, adjusts = assignment
        if target.type == "identifier":
            read = (it for it in walk(value) if it.type == "identifier") if value else ()
            return "step" if adjusts or any(it.text == target.text for it in read) else None
        if member_in(target):
            return None if self.is_constructor and not adjusts else "write"
        return "write" if index_in(target) or target.type == "unary_expression" else None


def _forwarded_options(statement: Node) -> Iterator[NodeDecision]:
    """`f(x, {strict})`: an option handed on, which a rewrite easily forgets."""
    if statement.type not in ("expression_statement", "return_statement", "lexical_declaration"):
        return
    for part in map(bare, parts_of(statement)):
        call = bare(child(part, "value", "right") or part)
        is_call = call.type in CALLS and called_name(call)
        objects = (it for it in arguments_of(call) if it.type == "object") if is_call else ()
        for entry in (it for options in objects for it in parts_of(options) if key_in(it)):
            value = child(entry, "value")
            if value is None or value.type in ("identifier", "member_expression"):
                description = f"passing {quoted(text_of(entry))} to `{called_name(call)}`"
                line = first_line(statement)
                yield NodeDecision("argument", line, description, entry, entry, "drop", taken=False)


def may_hang(dialect: Dialect, decision: NodeDecision, function: Node) -> bool:
    """Whether a loop may depend on it to end, or other code to carry on."""
    owner = decision.owner
    if dialect.waits.fullmatch(called_name(action_of(owner))):
        return True
    loops = (it for it in ancestors(owner) if it.type in _LOOPS and holds(function, it))
    if all(map(is_bounded_loop, loops)):
        return False
    if decision.form == "skip":
        return True
    branch = owner if owner.type in _BRANCHES else nearest(owner, _BRANCHES)
    body = branch and (child(branch, "consequence") or branch)
    return bool(body and any(it.type in _EXITS for it in (body, *statements_in(body))))


def state_changed_by(dialect: Dialect, statement: Node) -> str:
    """`items` in `x.items = y`, `x.items[key] = y` and `x.items.push(y)`; or a key, in quotes."""
    action, target = action_of(statement), None
    if assignment := assignment_in(statement):
        target = assignment.target
    elif dialect.mutators.fullmatch(called_name(action)):
        owner = member_in(callee_of(action))
        is_method = owner and text_of(owner[0]) not in _LIBRARIES
        target = owner[0] if owner and is_method else next(iter(arguments_of(action)), None)
    while target and (index := index_in(target)):
        if index[1].type in STRINGS:
            return repr(text_of(index[1])[1:-1])
        target = index[0]
    member = member_in(target)
    return member[1] if member else ""


def resets_state(statement: Node) -> bool:
    if assignment := assignment_in(statement):
        return bool(_EMPTY.fullmatch(text_of(assignment.value)))
    return called_name(action_of(statement)) in ("clear", "Reset")
