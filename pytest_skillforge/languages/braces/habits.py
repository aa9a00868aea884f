"""The signs that a function holds conventions that a rewrite would miss."""

import re
from collections.abc import Set

from tree_sitter import Node

from pytest_skillforge.languages.braces.decisions import state_changed_by
from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.braces.nodes import (
    CALLS,
    action_of,
    assignment_in,
    callee_of,
    child,
    functions_in,
    is_statement,
    own_nodes,
)
from pytest_skillforge.languages.habits import FEWEST_STATEMENTS, are_a_listing, habit_score
from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.units import Unit
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import first_line, text_of

_ORDERING = re.compile(r"(?i)sort|revers|\b(unshift|shift|splice|insert|pop)\b")


def habit_scores(dialect: Dialect, file: SourceFile, project: Project) -> dict[EntityId, float]:
    scores: dict[EntityId, float] = {}
    foreign = _from_other_files(dialect, file, project) if file.parses else set()
    for function in functions_in(file):
        nodes, entity = own_nodes(file, function), EntityId.of(file.path, function.name)
        if (statements := sum(map(is_statement, nodes))) >= FEWEST_STATEMENTS:
            signs = [sign for node in nodes if (sign := _sign(dialect, node, foreign))]
            is_constructor = bool(dialect.constructor.search(function.name))
            score = habit_score(signs, statements, is_constructor=is_constructor)
            scores[entity] = max(score, scores.get(entity, 0))
    return scores


def _from_other_files(dialect: Dialect, file: SourceFile, project: Project) -> set[str]:
    names = names_in(dialect, file)
    imports = names.imports.values()
    local = {it.bound for it in imports if dialect.paths_of(it.module, file.path, project)}
    is_shared = len(dialect.package_of(file.path, project)) > 1
    return local | (names.undefined - dialect.everyday if is_shared else set())


def _sign(dialect: Dialect, node: Node, foreign: Set[str]) -> str | None:
    if node.type in CALLS:
        callee = text_of(callee_of(node))
        if callee.partition(".")[0] in foreign:
            return "calls into another module"
        if callee == "fmt.Errorf" and "%w" in text_of(node):
            return "error translation"
        return "ordering" if _ORDERING.search(callee) else None
    if node.type == "catch_clause":
        return "error translation"
    if node.type == "if_statement":  # Go's check of an error is no special case
        return None if text_of(child(node, "condition")) == "err != nil" else "special cases"
    return "state" if is_statement(node) and state_changed_by(dialect, node) else None


def is_listing(unit: Unit) -> bool:
    parts = [
        node
        for function in functions_in(unit.source, unit.entity)
        for node in own_nodes(unit.source, function)
        if unit.hidden[0] <= first_line(node) <= unit.hidden[1]
    ]
    statements = list(filter(is_statement, parts))
    return are_a_listing(sum(map(_is_entry, statements)), len(statements))


def _is_entry(statement: Node) -> bool:
    """A call for its effect, or an assignment to a field or a key."""
    assignment = assignment_in(statement)
    return (
        assignment.target.type != "identifier" if assignment else action_of(statement).type in CALLS
    )
