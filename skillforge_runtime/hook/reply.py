"""The answer to one event of a command hook, within the time that a host will wait.

Run as a module, it builds a large index or map out of the host's sight. A task that comes
meanwhile is handed to that process, and is answered with the first reply after it has finished.
"""

import contextlib
import os
import sys
from typing import TYPE_CHECKING

from skillforge_runtime.base.fast_json import dumps, loads
from skillforge_runtime.base.limits import REPLY_LIMIT, SECONDS_A_TASK_WAITS, TASK_LIMIT, cut
from skillforge_runtime.base.locks import needs_builder
from skillforge_runtime.hook.conversation import Conversation, ConversationFile
from skillforge_runtime.hook.delivery import Delivery
from skillforge_runtime.hook.options import Options
from skillforge_runtime.hook.parse_cache import ParseCache
from skillforge_runtime.hosts.events import Event
from skillforge_runtime.search.index import SkillIndex, refresh_index
from skillforge_runtime.search.manifest import IndexState, is_failure, manifest_path
from skillforge_runtime.search.ranking import Audience
from skillforge_runtime.search.readers import SkillFileReader

if TYPE_CHECKING:
    from skillforge_runtime.codemap.code_map import CodeMap

# Skill files of this size are indexed in about a second.
_BYTES_BUILT_AT_ONCE = 2_000_000


def answer(
    event: Event,
    options: Options,
    state: IndexState,
    saved: ConversationFile,
    code_map: "CodeMap | None",
) -> str:
    """`code_map` is given for a task."""
    if code_map and not code_map.is_building and not code_map.is_built():
        with contextlib.suppress(Exception):  # it is asked again below, and a failure logged
            code_map.update()
    root, store, (signature, manifest) = state.root, state.store, state.result()
    is_indexing = signature[1] > _BYTES_BUILT_AT_ONCE and not manifest
    if is_indexing or (code_map and code_map.is_building):
        _build_in_background(event, options, root, store)
    if is_indexing and not IndexState(store, root).result()[1]:
        index = SkillIndex(SkillFileReader(store))
        return _answer(event, options, root, store, saved, index, None, searches=False)
    index = SkillIndex.from_state(state)
    return _answer(event, options, root, store, saved, index, code_map, searches=True)


def _answer(
    event: Event,
    options: Options,
    root: str,
    store: str,
    saved: ConversationFile,
    index: SkillIndex,
    code_map: "CodeMap | None",
    *,
    searches: bool,
) -> str:
    parse_cache = ParseCache(root, store)
    with saved.lock():
        conversation = Conversation() if event.kind == "cleared" else saved.read()
        conversation.model = event.model or conversation.model
        delivery = Delivery(
            root,
            index,
            Audience(conversation.model or options.model, options.other_models),
            k=options.k,
            local_skills=options.local_skills,
            log_store=store,
            conversation=conversation,
            reply_limit=REPLY_LIMIT,
            parse_cache=parse_cache,
            code_map=code_map,
            host=event.host,
        )
        text = ""
        try:
            unannounced = conversation.finds_new(event.compaction_mark, event.transcript)
            if event.kind == "compacted" or unannounced:
                conversation.forget()
                conversation.waiting = bool(conversation.task_skills or conversation.task_pointers)
            if event.kind == "task" and searches and event.can_reply:
                text = delivery.for_task(event.prompt)
            elif event.kind == "task" and searches:
                delivery.hold_for_task(event.prompt)
            if event.can_reply and conversation.waiting and searches:
                text += delivery.for_held_task()
            if event.kind == "tool":
                text += delivery.for_tool(
                    event.tool, event.arguments, event.output, event.cwd or None, len(text)
                )
        except BaseException as error:
            if not is_failure(error):
                raise
            delivery.warn_of_failure(error)
        saved.write(conversation)
    parse_cache.save()
    return text.strip()


def _build_in_background(event: Event, options: Options, root: str, store: str) -> None:
    has_task = event.kind == "task" and options.k > 0
    if not (has_task or _needs_builder(store)):
        return
    import subprocess

    task = {"prompt": cut(event.prompt, TASK_LIMIT), "model": event.model}
    job = {
        "arguments": options.arguments,
        "root": root,
        "store": store,
        "conversation": event.conversation,
        "host": event.host,
        "task": task if has_task else None,
    }
    builder = subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    assert builder.stdin
    with builder.stdin as pipe:
        pipe.write(dumps(job).encode())
    with contextlib.suppress(subprocess.TimeoutExpired):
        builder.wait(SECONDS_A_TASK_WAITS if has_task else 0)


def _needs_builder(store: str) -> bool:
    return needs_builder(os.path.dirname(manifest_path(store)))


def _build() -> None:
    from skillforge_runtime.codemap.code_map import CodeMap

    job = loads(sys.stdin.read())
    root, store = job["root"], job["store"]
    if _needs_builder(store) or (job["task"] and os.access(store, os.W_OK)):
        refresh_index(store, root)
    if job["task"]:
        event = Event("task", job["task"], job["conversation"], can_reply=False)
        event.host = job["host"]
        # Both before the conversation is locked.
        index = SkillIndex.at(store, root)
        index.read(lambda reader: reader.text_search)
        CodeMap(root, store).update()
        code_map = CodeMap(root, store, wait=0)
        saved = ConversationFile(store, event.conversation)
        _answer(
            event, Options(job["arguments"]), root, store, saved, index, code_map, searches=True
        )


if __name__ == "__main__":
    _build()
