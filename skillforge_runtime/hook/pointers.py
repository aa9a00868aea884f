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
    """The text, and the entities in it."""
    room = min(room, POINTER_BUDGET * max(len(pointers), GLOBAL_SKILLS) // GLOBAL_SKILLS)
    room -= len(POINTER_HEADING)
    told = []
    for pointer in pointers:
        length = len(f"- {pointer.place()}\n")
        if pointer.entity not in conversation.shown and length <= room:
            told.append(pointer)
            room -= length
    if not told:
        return "", []
    lines = [it.place() for it in told]
    # Agents run a whole file of tests, and one: more commands, or narrower ones, went unused.
    test = "".join(f"; test: {it}" for it in told[0].commands[-1:])
    lines[0] += test if len(test) <= room else ""
    text = POINTER_HEADING + "".join(f"- {it}\n" for it in lines)
    entities = [it.entity for it in told]
    conversation.shown.update(entities)
    conversation.spent += len(text)
    return text, entities
