"""Functions that do the same job for other types or kinds of input, or make the same call."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from pytest_skillforge.languages.braces.declarations import declarations_in
from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.index import Index
from pytest_skillforge.languages.braces.nodes import (
    CALLS,
    arguments_of,
    called_name,
    callee_of,
    child,
    functions_in,
    key_in,
    member_in,
)
from pytest_skillforge.languages.protocol import Family, Project
from pytest_skillforge.repo import source_in
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import parts_of, text_of
from skillforge_runtime.syntax.trees.parsing import walk

_FIRST_WORD = re.compile(r"[#_$]*([A-Za-z][a-z]+)[A-Z_]")


def vocabulary(dialect: Dialect, file: SourceFile, entity: EntityId) -> set[str]:
    nodes = [it for function in functions_in(file, entity) for it in walk(function.node)]
    members = (member[1] for member in map(member_in, nodes) if member)
    words = {*map(called_name, nodes), *map(key_in, nodes), *members}
    return words - dialect.everyday - {"", entity.short_name}


def families_of(dialect: Dialect, entity: EntityId, project: Project) -> Iterator[Family]:
    index, name = Index(dialect, project, ()), entity.short_name
    file = source_in(project.tree, entity.path)
    if entity.parent.name:
        yield from _namesakes(index, entity)
    if start := _FIRST_WORD.match(name):
        members = tuple(
            it
            for it in file.functions
            if it != entity
            and it.parent == entity.parent
            and (other := _FIRST_WORD.match(it.short_name))
            and other[1] == start[1]
        )
        yield Family(f"`{start[1]}*` functions beside it", members)
    yield from _fellow_callers(index, file, entity)


def _namesakes(index: Index, entity: EntityId) -> Iterator[Family]:
    """Methods of classes with a common base or, in Go, with the same name and signature."""
    name, project = entity.short_name, index.project
    traits: dict[EntityId, set[str]] = {}
    for it in index.named(name, project.source_paths, None):
        file, method = source_in(project.tree, it.path), EntityId.of(it.path, it.dotted)
        for function in functions_in(file, method):
            if child(function.node, "receiver"):
                traits[method] = {_signature(function.node)}
            else:
                owners = (d for d in declarations_in(index.dialect, file) if d.dotted == it.owner)
                lineage = [each for owner in owners for each in index.lineage(owner)]
                traits[method] = {base for each in lineage for base in (each.name, *each.bases)}
    for trait in sorted(traits.get(entity, ())):
        members = tuple(it for it in traits if it != entity and trait in traits[it])
        whose = "" if trait.startswith("(") else f" of {trait} classes"
        yield Family(f"`{name}` methods{whose}", members)


def _signature(method: Node) -> str:
    parameters = parts_of(child(method, "parameters") or method)
    types = ", ".join(text_of(child(it, "type")) for it in parameters)
    return f"({types}) {text_of(child(method, 'result'))}"


def _fellow_callers(index: Index, file: SourceFile, entity: EntityId) -> Iterator[Family]:
    """For each call that it gives options to, and each struct that it makes, the others that do."""
    keys: dict[str, set[str]] = defaultdict(set)
    for node in (it for function in functions_in(file, entity) for it in walk(function.node)):
        if node.type in CALLS:
            objects = (it for it in arguments_of(node) if it.type == "object")
            keys[f"{text_of(callee_of(node))}("].update(
                key_in(e) for it in objects for e in parts_of(it)
            )
        elif node.type == "composite_literal":
            keys[f"{text_of(child(node, 'type'))}{{"].update(
                map(key_in, parts_of(node.children[-1]))
            )
    for written in sorted(it for it in keys if keys[it] - {""}):
        paths = index.paths_with(written, index.project.source_paths)
        files = (source_in(index.project.tree, path) for path in paths)
        users = (it for each in files for it in each.functions if written in each.code_of(it.name))
        label = f"functions that {'call' if written[-1] == '(' else 'make a'} `{written[:-1]}`"
        yield Family(label, tuple(it for it in users if it != entity), keys[written] - {""})
