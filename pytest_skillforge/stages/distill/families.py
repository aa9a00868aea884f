"""Habits that a function shares with its family, so that one lesson can serve them all."""

from collections.abc import Set
from typing import NamedTuple

from pytest_skillforge.languages.protocol import Family, Project
from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.repo import Tree, source_in
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import mentions

_FEWEST_MEMBERS = 2
_SMALLEST_SHARE = 0.1
_MOST_OFFERED = 3
_WIDEST_EXAMPLE = 100


class SharedHabit(NamedTuple):
    name: str  # what the function calls or uses
    family: Family
    members: tuple[EntityId, ...]  # those of the family that use it too
    example: str  # a line of one of them


def shared_habits(project: Project, mistaken: Tree, entity: EntityId) -> list[SharedHabit]:
    """Of the names that the true code uses and a mistake did not, those common in a family."""
    if (language := language_of(entity.path)) is None:
        return []

    def vocabulary(function: EntityId, tree: Tree = project.tree) -> Set[str]:
        return language.vocabulary(source_in(tree, function.path), function)

    names = sorted(vocabulary(entity) - vocabulary(entity, mistaken))
    widest: dict[str, SharedHabit] = {}
    for family in language.families_of(entity, project) if names else ():
        possible = [it for it in names if family.about is None or it in family.about]
        used = {member: vocabulary(member) for member in family.members} if possible else {}
        for name in possible:
            members = tuple(it for it in family.members if name in used[it])
            known = len(widest[name].members) + 1 if name in widest else 0
            if len(members) >= max(_FEWEST_MEMBERS, _SMALLEST_SHARE * len(used), known):
                example = _line_with(project, members[0], name)
                widest[name] = SharedHabit(name, family, members, example)
    by_line = {it.example: it for it in sorted(widest.values(), key=lambda it: len(it.name))}
    return sorted(by_line.values(), key=lambda it: -len(it.members))[:_MOST_OFFERED]


def _line_with(project: Project, entity: EntityId, name: str) -> str:
    lines = source_in(project.tree, entity.path).code_of(entity.name).split("\n")
    return next((it for it in lines if mentions(it, name)), name).strip()[:_WIDEST_EXAMPLE]
