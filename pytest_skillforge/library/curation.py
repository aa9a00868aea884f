"""Editing, pinning, disabling and deleting skills by command."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.library.draft import LibraryDraft
from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.moves import tied_to_checkout
from pytest_skillforge.library.redaction import Redactor
from pytest_skillforge.library.written_list import WRITTEN_FOLDER
from skillforge_runtime.skills import MAX_TEXT, Proof, Skill, clean_text

Action = Literal["pin", "unpin", "disable", "enable", "delete"]
_SHORTEST_PREFIX = 4


def curate(library: SkillLibrary, actions: Sequence[tuple[Action, str]]) -> list[Skill]:
    """Apply every (action, id) pair, or none. Returns the skill that each one named."""
    with library.changing([id for _, id in actions]) as draft:
        named = [_changeable(draft, id) for _, id in actions]
        for (action, _), skill in zip(actions, named, strict=True):
            if skill.id in draft.skills:
                _apply(draft, action, draft.skills[skill.id], library.root)
    return named


def rewrite(library: SkillLibrary, id: str, text: str) -> Skill:
    if len(text.strip()) > MAX_TEXT:
        raise SkillForgeError(
            f"The text has {len(text.strip()):,} characters; a skill holds {MAX_TEXT:,}.",
            "Shorten it. The skill is unchanged.",
        )
    if not (text := clean_text(text)):
        raise SkillForgeError("The text is empty.", f"To remove the skill, use --delete {id}.")
    if Redactor()(text) != text:
        raise SkillForgeError(
            "The text seems to hold a secret, and skills are committed.",
            "Take it out. The skill is unchanged.",
        )
    with library.changing([id]) as draft:
        skill = _changeable(draft, id)._replace(text=text, edited=True, proof=Proof())
        draft.skills[skill.id] = _confirmed(draft, skill, library.root)
    return skill


def find_skill(draft: LibraryDraft, id: str) -> Skill:
    """Find a skill by its id, or by a prefix that no other id has."""
    if id in draft.skills:
        return draft.skills[id]
    found = [it for it in draft.skills if len(id) >= _SHORTEST_PREFIX and it.startswith(id)]
    if len(found) == 1:
        return draft.skills[found[0]]
    if found:
        raise SkillForgeError(f"Several skills start with {id}.", f"Choose: {', '.join(found)}.")
    if draft.problems:
        raise SkillForgeError(f"No readable skill has the id {id!r}.", f"Fix {draft.problems[0]}.")
    if id in draft.deleted:
        raise SkillForgeError(
            f"Skill {id} was deleted.",
            f"Restore its block with git, or remove its line from "
            f"skills/{WRITTEN_FOLDER}/{draft.deleted[id].entity.path}.txt "
            "to let a run make it again.",
        )
    raise SkillForgeError(
        f"No skill has the id {id!r}.",
        "`skillforge-synth skills` lists them. `show` takes code as path/to/file.py::name.",
    )


def _changeable(draft: LibraryDraft, id: str) -> Skill:
    skill = find_skill(draft, id)
    if not draft.can_change(skill):
        problem = next(it for it in draft.problems if it.path == draft.file_of(skill))
        raise SkillForgeError(f"{problem}.", "Fix that first. Nothing was changed.")
    return skill


def _apply(draft: LibraryDraft, action: Action, skill: Skill, root: Path) -> None:
    match action:
        case "pin":
            draft.skills[skill.id] = _confirmed(draft, skill._replace(pinned=True), root)
        case "unpin":
            draft.skills[skill.id] = skill._replace(pinned=False)
        case "disable" | "enable":
            draft.skills[skill.id] = skill._replace(disabled=action == "disable")
        case "delete":
            draft.deleted[skill.id] = draft.entry_of(draft.skills.pop(skill.id))


def _confirmed(draft: LibraryDraft, skill: Skill, root: Path) -> Skill:
    """Tie a skill to the code as it is now, which is what pinning or editing it means."""
    (match,) = with_freshness([skill], root)
    proof = Proof() if match.freshness == "stale" else skill.proof  # it was for other code
    current = tied_to_checkout(root, skill._replace(entity=match.entity, proof=proof))
    return current if draft.can_change(current) else skill
