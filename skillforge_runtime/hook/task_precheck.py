"""A command hook's first look at a task. Light to import.

Most tasks match no skill, and get pointers or nothing without the code that chooses skills.
"""

from skillforge_runtime.base.fast_json import loads
from skillforge_runtime.base.limits import (
    BELOW_THE_FLOOR,
    CONVERSATION_BUDGET,
    NEAR_A_TASK,
    REPLY_LIMIT,
    SPARE_HITS,
)
from skillforge_runtime.codemap.code_map import CodeMap
from skillforge_runtime.hook.conversation import ConversationFile
from skillforge_runtime.hook.log import append_to_log
from skillforge_runtime.hook.pointers import entities_near, tell_pointers
from skillforge_runtime.hosts.events import Event
from skillforge_runtime.search.bm25 import PrecheckSearch
from skillforge_runtime.search.manifest import IndexState, generation_path


def answer_without_skills(
    event: Event, k: int, state: IndexState, saved: ConversationFile, code_map: CodeMap
) -> str | None:
    """None when it takes more: a skill may match, or something must be built or repaired."""
    try:
        (files, *_), manifest = state.result()
        if files and (manifest is None or manifest["problems"]):
            return None
        withheld: dict[str, str] = {}
        if manifest and manifest["has_global"]:
            pointers = code_map.pointers(event.prompt, max(k, NEAR_A_TASK))
            search = PrecheckSearch.open(generation_path(state.store, manifest))
            state.text_search = search
            groups = [[author] for author in ("", *manifest["models"])]
            near = entities_near(pointers)
            found = search.find(event.prompt, ["global"], groups, k * SPARE_HITS, near)
            if found.relevant:
                return None
            withheld = {loads(it.decode())[0][0]: BELOW_THE_FLOOR for _, it in found.hits[:1]}
        else:
            pointers = code_map.pointers(event.prompt, k)
    except BaseException:  # answering will repair it, or log it
        return None
    if code_map.is_building or (pointers and not event.can_reply):
        return None
    pointers, text, details = pointers[:k], "", {}
    if pointers:
        with saved.lock():
            conversation = saved.read()
            conversation.model = event.model or conversation.model
            stored = [it.stored for it in pointers]
            conversation.start_task({it.entity for it in pointers}, "", stored)
            room = min(REPLY_LIMIT, CONVERSATION_BUDGET - conversation.spent)
            text, details["pointers"] = tell_pointers(conversation, pointers, room)
            saved.write(conversation)
    size = len(text)
    append_to_log(
        state.store, "task", event.host, shown=[], withheld=withheld, characters=size, **details
    )
    return text.strip()
