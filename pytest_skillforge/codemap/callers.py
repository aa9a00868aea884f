"""Who calls a definition. Worked out on demand, from the source files that hold its name."""

from collections.abc import Sequence

from pytest_skillforge.languages.protocol import Call, Project
from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.repo import Tree
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile


def callers_of(entity: EntityId, tree: Tree, exclude: Sequence[str] = ()) -> list[Call]:
    """The calls that surely mean it, in source code and in its own file. There may be others."""
    language = language_of(entity.path)
    if language is None:
        return []
    # JavaScript and TypeScript call each other.
    paths = [
        path
        for path in tree.paths
        if (it := language_of(path)) and it.calls_of is language.calls_of
    ]
    files = [SourceFile(path, tree.read(path) or b"") for path in paths]

    def holding(name: str) -> list[SourceFile]:
        return [file for file in files if name.encode() in file.content]

    # An import may give it another name, and a second import a third.
    names = [entity.top_name]
    for name in names:
        names += {it for file in holding(name) for it in language.aliases(file, name)} - {*names}
    near = {file.path for name in names for file in holding(name)}
    if entity.name != entity.top_name:  # a member is reached only through its owner
        names = [entity.short_name]
        near &= {file.path for file in holding(entity.short_name)}
    roles = FileRoles(tree, exclude)
    searched = [path for path in sorted(near) if path == entity.path or roles.is_source(path)]
    calls = set(language.calls_of(entity, names, searched, Project(tree, paths)))
    return sorted(calls, key=lambda it: (it.caller.path, it.line, it.caller))
