"""A command hook's first look at a task. Light to import.

Most tasks match no skill, and get pointers or nothing without the code that chooses skills.
"""

from skillforge_runtime.base.fast_json import loads
from skillforge_runtime.base.limits import (
    BELOW_THE_FLOOR,
    CONVERSATION_BUDGET,
    REPLY_LIMIT,
    SPARE_HITS,
)
from skillforge_runtime.codemap.code_map import CodeMap
from skillforge_runtime.hook.conversation import ConversationFile
from skillforge_runtime.hook.log import append_to_log
from skillforge_runtime.hook.pointers import tell_pointers
from skillforge_runtime.hosts.events import Event
from skillforge_runtime.search.bm25 import PrecheckSearch
from skillforge_runtime.search.manifest import IndexState, generation_path


def answer_without_skills(
    event: Event, k: int, state: IndexState, saved: ConversationFile, code_map: CodeMap
) -> str | None:
    """None when it takes more: a skill may match, or something must be built or repaired."""
    try:
        withheld = _below_the_floor(event.prompt, k, state)
        if withheld is None:
            return None
        pointers = code_map.pointers(event.prompt, k)
    except BaseException:  # answering will repair it, or log it
        return None
    if code_map.is_building or (pointers and not event.can_reply):
        return None
    text, details = "", {}
    if pointers:
        with saved.lock():
            conversation = saved.read()
            conversation.model = event.model or conversation.model
            stored = [it.stored for it in pointers]
            conversation.start_task({it.entity for it in pointers}, "", stored)
            room = min(REPLY_LIMIT, CONVERSATION_BUDGET - conversation.spent)
            text, details["pointers"] = tell_pointers(conversation, pointers, room)
            saved.write(conversation)
    append_to_log(state.store, "task", shown=[], withheld=withheld, **details)
    return text.strip()


def _below_the_floor(task: str, k: int, state: IndexState) -> dict[str, str] | None:
    """What to log as withheld, or None if a skill may be relevant."""
    (files, *_), manifest = state.result()
    if not files:
        return {}
    if manifest is None or manifest["problems"]:
        return None
    if not manifest["has_global"]:
        return {}
    search = state.text_search = PrecheckSearch.open(generation_path(state.store, manifest))
    groups = [[author] for author in ("", *manifest["models"])]
    found = search.find(task, ["global"], groups, k * SPARE_HITS)
    if found.relevant:
        return None
    return {loads(packed.decode())[0][0]: BELOW_THE_FLOOR for _, packed in found.hits[:1]}
