"""Functions that do the same job for other classes or kinds of input, or make the same call."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator

from pytest_skillforge.languages.protocol import Family, Project
from pytest_skillforge.languages.python.calls import Resolver
from pytest_skillforge.languages.python.nodes import PLAIN_ATTRIBUTES, definitions_in
from pytest_skillforge.repo import source_in
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

_EVERYDAY = PLAIN_ATTRIBUTES | {*dir(builtins)}


def families_of(entity: EntityId, project: Project) -> Iterator[Family]:
    name, resolver = entity.short_name, Resolver(project)
    if resolver.is_class(entity.parent):
        written = f"def {name}(".encode()
        paths = (it for it in project.source_paths if written in (project.tree.read(it) or b""))
        functions = (it for path in paths for it in source_in(project.tree, path).functions)
        bases = {it: resolver.ancestry(it.parent) for it in functions if it.short_name == name}
        for base in bases.get(entity, ()):
            members = tuple(it for it in bases if it != entity and base in bases[it])
            yield Family(f"`{name}` methods of {base.rpartition('::')[2]} classes", members)
    start, separator, _ = name.lstrip("_").partition("_")
    if separator and not name.startswith("__"):
        beside = dict.fromkeys(source_in(project.tree, entity.path).functions)
        members = tuple(
            it
            for it in beside
            if it != entity
            and it.parent == entity.parent
            and it.short_name.lstrip("_").startswith(f"{start}_")
        )
        yield Family(f"`{start}_*` functions beside it", members)
    yield from _fellow_callers(entity, project)


def _fellow_callers(entity: EntityId, project: Project) -> Iterator[Family]:
    """For each call that it gives keywords to, the others that make that call."""
    keywords: dict[str, set[str]] = defaultdict(set)
    for node in _nodes_of(source_in(project.tree, entity.path), entity):
        if isinstance(node, ast.Call) and node.keywords:
            keywords[ast.unparse(node.func)].update(it.arg for it in node.keywords if it.arg)
    for callee in sorted(keywords):
        written = f"{callee}("
        paths = (
            it for it in project.source_paths if written.encode() in (project.tree.read(it) or b"")
        )
        files = (source_in(project.tree, path) for path in paths)
        callers = (
            it for file in files for it in file.functions if written in file.code_of(it.name)
        )
        members = tuple(it for it in dict.fromkeys(callers) if it != entity)
        yield Family(f"functions that call `{callee}`", members, keywords[callee])


def vocabulary(file: SourceFile, entity: EntityId) -> set[str]:
    nodes = _nodes_of(file, entity)
    called = {getattr(it.func, "id", "") for it in nodes if isinstance(it, ast.Call)}
    attributes = {it.attr for it in nodes if isinstance(it, ast.Attribute)}
    keywords = {it.arg or "" for it in nodes if isinstance(it, ast.keyword)}
    return (called | attributes | keywords) - _EVERYDAY - {"", entity.short_name}


def _nodes_of(file: SourceFile, entity: EntityId) -> list[ast.AST]:
    return [it for id, node in definitions_in(file) if id == entity for it in ast.walk(node)]
