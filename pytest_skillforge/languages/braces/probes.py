"""Probes as text around a node. What was there stays, so nothing falls out of use."""

import json
from collections.abc import Container, Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.decisions import (
    NodeDecision,
    decisions_in,
    may_hang,
    resets_state,
    state_changed_by,
)
from pytest_skillforge.languages.braces.dialect import Dialect, Form
from pytest_skillforge.languages.braces.nodes import (
    SUITES,
    action_of,
    assignment_in,
    called_name,
    child,
    functions_in,
    is_statement,
    own_nodes,
    parent_type,
)
from pytest_skillforge.languages.probes import Probe, told_apart
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import field_text, first_line, text_of
from skillforge_runtime.syntax.trees.parsing import walk

_ALWAYS = "0 < 1"  # TypeScript would see through `true`, and find the code after it unreachable


def probes_of(dialect: Dialect, file: SourceFile, entity: EntityId) -> dict[Probe, NodeDecision]:
    found = [
        (decision, function.node)
        for function in functions_in(file, entity)
        for decision in decisions_in(dialect, file, function)
    ]
    descriptions = told_apart([decision.description for decision, _ in found])
    probes = {}
    for at, (decision, function) in enumerate(found):
        kind, owner, node = decision.kind, decision.owner, decision.wrapped
        before, after = _wrapping(dialect, decision, _ALWAYS)
        end = node.end_byte if after else node.start_byte
        replacement = before + file.content[node.start_byte : end] + after
        assignment = assignment_in(owner)
        probe = Probe(
            *(entity, f"{kind}-{at + 1}", kind, decision.line, descriptions[at]),
            *(node.start_byte, end, replacement),
            taken=decision.taken,
            may_hang=may_hang(dialect, decision, function),
            state=state_changed_by(dialect, owner),
            sorts="sort" in decision.description.lower(),
            resets=resets_state(owner),
            adjusts=kind == "step" or bool(assignment and assignment.adjusts),
            reads_an_argument=bool(
                _names(node) & _names(child(function, "parameters", "parameter"))
            ),
            appendix=_appendix(dialect, replacement),
        )
        probes[probe] = decision
    return probes


def switched(dialect: Dialect, file: SourceFile, probes: Sequence[Probe], first: int) -> bytes:
    # At one offset, what ends comes first, the innermost first; then what starts, the outermost.
    insertions, decisions = [], dict[Probe, NodeDecision]()
    for entity in {it.entity for it in probes}:
        decisions |= probes_of(dialect, file, entity)
    for number, probe in enumerate(probes, start=first):
        decision = decisions[probe]
        start, end = decision.wrapped.byte_range
        before, after = _wrapping(dialect, decision, dialect.is_on(number, first))
        insertions += [(start, 1, -end, number, before), (end, 0, -start, -number, after)]
    parts, position = [], 0
    for offset, *_, text in sorted(insertions):
        parts += [file.content[position:offset], text]
        position = offset
    content = b"".join(parts) + file.content[position:]
    return dialect.with_switch(SourceFile(file.path, content), first) + _appendix(dialect, content)


def failure(
    dialect: Dialect, file: SourceFile, entity: EntityId, executed: Container[int], message: str
) -> Probe | None:
    """One that fails with the message before the first of the statements that ran."""
    for node in (it for each in functions_in(file, entity) for it in own_nodes(file, each)):
        # TypeScript lets nothing stand before `super()` in some constructors.
        is_open = is_statement(node) and called_name(action_of(node)) != "super"
        if is_open and first_line(node) in executed:
            form: Form = "fail" if parent_type(node) in SUITES else "fail instead"
            text = dialect.forms[form][0].replace("ON", _ALWAYS)
            code, at = text.replace("MESSAGE", json.dumps(message)).encode(), node.start_byte
            return Probe(entity, "tripwire", "tripwire", first_line(node), "", at, at, code)
    return None


def _wrapping(dialect: Dialect, decision: NodeDecision, is_on: str) -> tuple[bytes, bytes]:
    caught = field_text(decision.owner, "parameter")
    before, after = (
        it.replace("ON", is_on).replace("CAUGHT", caught).encode()
        for it in dialect.forms[decision.form]
    )
    return before, after


def _appendix(dialect: Dialect, code: bytes) -> bytes:
    """Only where it is used: TypeScript may be set to refuse an unused function."""
    return dialect.appendix.encode() if b"skillforgeNever(" in code else b""


def _names(node: Node | None) -> set[str]:
    kinds = ("identifier", "shorthand_property_identifier_pattern")
    return {text_of(it) for it in walk(node) if it.type in kinds} if node else set()
