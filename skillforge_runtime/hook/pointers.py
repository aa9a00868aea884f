"""A task's pointers: chosen, fitted to their budget and worded. Light to import."""

from _collections_abc import Collection

from skillforge_runtime.base.limits import GLOBAL_SKILLS, NEAR_A_TASK
from skillforge_runtime.hook.conversation import Conversation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.codemap.pointer import Pointer

POINTER_BUDGET = 599  # characters, for five
POINTER_HEADING = "\n\nCode that may bear on the task (from SkillForge):\n"


def entities_near(pointers: "list[Pointer]") -> frozenset[str]:
    """The best of them, with their classes and files."""
    best = pointers[:NEAR_A_TASK]
    owners = [f"{it.path}::{it.name.rpartition('.')[0]}" for it in best]
    return frozenset([*owners, *(it.entity for it in best), *(it.path for it in best)])


def beside_skills(pointers: "list[Pointer]", skills: Collection[str], k: int) -> "list[Pointer]":
    """As many as the skills leave room for. `skills` holds the entity of each."""
    return [it for it in pointers if it.entity not in skills][: max(k - len(skills), 0)]


def tell_pointers(
    conversation: Conversation, pointers: "list[Pointer]", room: int
) -> tuple[str, list[str]]:
    """The text, and the entities in it. Where room is short, the last give up their commands."""
    room = min(room, POINTER_BUDGET * max(len(pointers), GLOBAL_SKILLS) // GLOBAL_SKILLS)
    room -= len(POINTER_HEADING)
    told = []
    for pointer in pointers:
        length = len(f"- {pointer.describe('')}\n")
        if pointer.entity not in conversation.shown and length <= room:
            told.append(pointer)
            room -= length
    if not told:
        return "", []
    text = POINTER_HEADING
    for pointer in told:
        bare = pointer.describe("")
        lines = map(pointer.describe, pointer.commands)
        line = next((it for it in lines if len(it) - len(bare) <= room), bare)
        room -= len(line) - len(bare)
        text += f"- {line}\n"
    entities = [it.entity for it in told]
    conversation.shown.update(entities)
    conversation.spent += len(text)
    return text, entities
