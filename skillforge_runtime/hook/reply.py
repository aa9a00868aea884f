"""The answer to one event of a command hook, within the time that a host will wait.

Run as a module, it builds a large index out of the host's sight. A task that comes meanwhile is
handed to that process, and its skills go out with the first reply after it has finished.
"""

import os
import sys

from skillforge_runtime.base.fast_json import dumps, loads
from skillforge_runtime.base.limits import REPLY_LIMIT, TASK_LIMIT, cut
from skillforge_runtime.base.locks import FileLock
from skillforge_runtime.hook.conversation import Conversation, ConversationFile
from skillforge_runtime.hook.delivery import Delivery
from skillforge_runtime.hook.options import Options
from skillforge_runtime.hook.parse_cache import ParseCache
from skillforge_runtime.hosts.events import Event
from skillforge_runtime.search.index import SkillIndex, is_failure, refresh_index
from skillforge_runtime.search.manifest import IndexState, manifest_path
from skillforge_runtime.search.ranking import Audience
from skillforge_runtime.search.readers import SkillFileReader

# Skill files of this size are indexed in about a second.
_BYTES_BUILT_AT_ONCE = 2_000_000
_SECONDS_A_TASK_WAITS = 5


def answer(
    event: Event, options: Options, root: str, state: IndexState, saved: ConversationFile
) -> str:
    store, (signature, manifest) = state.store, state.result()
    if signature[1] > _BYTES_BUILT_AT_ONCE and not manifest:
        _build_in_background(event, options, root, store)
        index = SkillIndex(SkillFileReader(store))
        return _answer(event, options, root, store, saved, index, searches=False)
    return _answer(event, options, root, store, saved, SkillIndex.from_state(state), searches=True)


def _answer(
    event: Event,
    options: Options,
    root: str,
    store: str,
    saved: ConversationFile,
    index: SkillIndex,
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
        )
        text = ""
        try:
            if event.kind == "compacted":
                conversation.forget()
                conversation.waiting = bool(conversation.task_skills)
            elif event.kind == "task" and searches and event.can_reply:
                text = delivery.for_task(event.prompt)
            elif event.kind == "task" and searches:
                delivery.hold_for_task(event.prompt)
            if event.can_reply and conversation.waiting:
                text += delivery.for_held_task(store)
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
    import contextlib
    import subprocess

    task = {"prompt": cut(event.prompt, TASK_LIMIT), "model": event.model}
    job = {
        "arguments": options.arguments,
        "root": root,
        "store": store,
        "conversation": event.conversation,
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
        builder.wait(_SECONDS_A_TASK_WAITS if has_task else 0)


def _needs_builder(store: str) -> bool:
    """Whether to start a builder: none is running, and the store can be written."""
    try:
        with FileLock(os.path.join(os.path.dirname(manifest_path(store)), "lock"), patience=0):
            return True
    except FileNotFoundError:
        return os.access(store, os.W_OK)
    except OSError:
        return False


def _build() -> None:
    job = loads(sys.stdin.read())
    root, store = job["root"], job["store"]
    if _needs_builder(store) or (job["task"] and os.access(store, os.W_OK)):
        refresh_index(store)
    if job["task"]:
        event = Event("task", job["task"], job["conversation"], can_reply=False)
        index = SkillIndex.at(store)
        index.read(lambda reader: reader.text_search)  # before the conversation is locked
        saved = ConversationFile(store, event.conversation)
        _answer(event, Options(job["arguments"]), root, store, saved, index, searches=True)


if __name__ == "__main__":
    _build()
