"""`skillforge-hook`: one process for each event of an agent that runs command hooks.

It always exits 0, since other codes block the agent, and prints one reply or nothing. Most events
have no skill, so that is found out before anything slow to import is imported.
"""

import gc
import os
import sys
import time
from _collections_abc import Iterator

from skillforge_runtime.base.fast_json import dumps, loads, read_json
from skillforge_runtime.base.limits import MOST_FILES
from skillforge_runtime.base.paths import (
    LOG_NAME,
    STORE_FOLDER,
    find_root,
    main_checkout,
    open_no_link,
    store_for_hook,
)
from skillforge_runtime.hook.conversation import Conversation, ConversationFile
from skillforge_runtime.hook.options import USAGE, Options, UsageError
from skillforge_runtime.hosts import DOCTOR, host_module, sender_of
from skillforge_runtime.hosts.events import Event, text_at
from skillforge_runtime.search.manifest import IndexState, generation_path


def main() -> None:
    gc.disable()  # The process is too short-lived to gain from it.
    try:
        options = Options(sys.argv[1:])
        if sys.stdin.isatty():
            raise UsageError("It reads an agent's event, as JSON, from its standard input.")
        _respond(options, sys.stdin.buffer.read())
    except UsageError as error:
        _write(2, f"{USAGE}\n{error}\n")
    except BaseException as error:
        _write(2, f"skillforge-hook added nothing: {type(error).__name__}: {error!s:.200}\n")
    os._exit(0)  # Every file is closed, and the host would wait for the interpreter to tidy up.


def _respond(options: Options, received: bytes) -> None:
    payload = loads(received.decode("utf-8", "replace").removeprefix("\ufeff"))
    sender = sender_of(payload, options.host)
    host = host_module(sender)
    event: Event | None = host.event_of(payload)
    if event is None:
        return
    event.host = DOCTOR if event.conversation.startswith(DOCTOR) else sender
    root = os.path.realpath(options.repo) if options.repo else _root_for(event)
    store = os.path.realpath(store_for_hook(root))
    logs_calls = bool(os.environ.get("SKILLFORGE_HOOK_LOG"))
    if not (logs_calls or os.path.isdir(store)):
        return
    state = IndexState(store, root)
    saved = ConversationFile(store, event.conversation)
    conversation = saved.read()
    must_answer = logs_calls or conversation.waiting
    text = code_map = None
    if event.kind == "task" and options.k:
        from skillforge_runtime.codemap.code_map import CodeMap
        from skillforge_runtime.hook.task_precheck import answer_without_skills

        code_map = CodeMap(root, store, wait=0)
        if not must_answer:
            text = answer_without_skills(event, options.k, state, saved, code_map)
    elif event.kind == "started" and options.k and not os.path.exists(os.path.join(store, "map")):
        from skillforge_runtime.codemap.code_map import CodeMap

        CodeMap(root, store).update_in_background()  # while the user types the first task
    if text is None and (must_answer or _needs_answer(event, options, state, conversation)):
        from skillforge_runtime.hook.reply import answer

        text = answer(event, options, state, saved, code_map)
    if text:
        _write(1, dumps(host.reply(event, text)) + "\n")
    if not _was_just_logged(store, event.host):
        from skillforge_runtime.hook.log import append_to_log

        append_to_log(store, "call", event.host)
    if code_map:
        code_map.start_due_update()


def _was_just_logged(store: str, host: str) -> bool:
    """Whether the log's last line is this host's, and from the last minute."""
    ending = f'"host": "{host}"}}\n'.encode()
    try:
        with open(os.path.join(store, LOG_NAME), "rb", buffering=0, opener=open_no_link) as file:
            status = os.fstat(file.fileno())
            file.seek(max(0, status.st_size - len(ending)))
            return time.time() - status.st_mtime < 60 and file.read() == ending
    except OSError:
        return False


def _needs_answer(
    event: Event, options: Options, state: IndexState, conversation: Conversation
) -> bool:
    """Rule out, cheaply, the many events that come near no skill. In doubt, say yes."""
    if event.kind == "tool":
        return options.local_skills and _may_touch_skills(event, state, conversation)
    return event.kind != "task" or options.k > 0


def _may_touch_skills(event: Event, state: IndexState, conversation: Conversation) -> bool:
    from skillforge_runtime.touches.detect import touches_of_tool

    root = state.root
    touches = touches_of_tool(root, event.tool, event.arguments, event.output, event.cwd or None)
    paths = list(dict.fromkeys(touch.path for touch in touches))
    if not paths:
        return False
    if conversation.first_edits(touches, root, state.store):
        return True
    from skillforge_runtime.hook.moved_code import moved_into, names_defined

    (files, *_), manifest = state.result()
    if not files:
        return False
    try:
        if manifest is None or any(path in manifest["paths"] for path in paths):
            return True
        names = {path: names_defined(root, path) for path in paths[:MOST_FILES]}
        if not any(names.values()):
            return False
        files_by_name = read_json(os.path.join(generation_path(state.store, manifest), "homes"))
    except (OSError, ValueError, KeyError):
        return True
    return any(moved_into(root, path, defined, files_by_name) for path, defined in names.items())


def _root_for(event: Event) -> str:
    """The nearest folder with skills, else with a store, around the agent or a file of its."""
    starts = [event.cwd, os.environ.get("CLAUDE_PROJECT_DIR", "")]
    starts = [start for start in starts if os.path.isdir(start)] or ["."]
    named = (text_at(event.arguments, key) for key in ("file_path", "filePath", "path"))
    file = os.path.join(starts[0], next(filter(None, named), ""))
    is_below = os.path.normpath(file).startswith(os.path.join(starts[0], ""))  # as in a monorepo
    without_skills = []
    for start in [*starts, file] if is_below and "\0" not in file else starts:
        for folder, store in _stores_around(os.path.realpath(start)):
            if os.path.isdir(os.path.join(store, "skills")):
                return folder
            if os.path.isdir(store):
                without_skills.append(folder)
    return without_skills[0] if without_skills else find_root(starts[0])


def _stores_around(folder: str) -> Iterator[tuple[str, str]]:
    """Each folder up to the checkout's top with its store, then with the main checkout's."""
    folders: list[str] = []
    while folder not in folders[-1:]:
        folders.append(folder)
        yield folder, os.path.join(folder, STORE_FOLDER)
        if os.path.exists(os.path.join(folder, ".git")):
            break
        folder = os.path.dirname(folder)
    if main := main_checkout(folder):
        yield from ((it, os.path.join(main + it[len(folder) :], STORE_FOLDER)) for it in folders)


def _write(descriptor: int, text: str) -> None:
    """Write, ignoring a pipe that the host has closed."""
    try:
        with open(descriptor, "wb", closefd=False) as stream:
            stream.write(text.encode(errors="replace"))
    except OSError:
        pass
