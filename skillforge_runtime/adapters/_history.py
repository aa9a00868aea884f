"""Skills for a framework that shows us the whole history before each request to the model.

The history itself says which conversation this is. So one adapter serves parallel runs and
subagents, and a history that was compacted is a new conversation, in which skills show again.
"""

import functools
import json
import os
import threading
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict, Unpack

from skillforge_runtime.hook.skill_hook import SkillHook

_MOST_CONVERSATIONS = 256
_TEXT_KEYS = ("text", "content", "output", "stdout", "stderr", "error", "result")
_DEEPEST = 4


class HookOptions(TypedDict, total=False):
    """The keyword arguments of `SkillHook`."""

    k: int
    global_skills: bool
    local_skills: bool
    other_models: bool
    store: str | os.PathLike[str] | None


class Entry(NamedTuple):
    """A user's message, or with `tool` the result of a call. `arguments` may be JSON text."""

    text: str
    tool: str | None = None
    call_id: str = ""
    arguments: object = None


class Histories:
    def __init__(
        self, repo: str | os.PathLike[str], model: str | None, **options: Unpack[HookOptions]
    ) -> None:
        self._new_hook = functools.partial(SkillHook, os.path.abspath(repo), **options)
        self._model = model
        self._conversations: dict[int, tuple[SkillHook, list[str]]] = {}
        self._lock = threading.Lock()
        self._new_hook(model)  # bad arguments fail here, not in the middle of a run

    def notes(self, events: Sequence[Entry], model: object) -> list[str]:
        """The text to append to each event. Earlier ones keep theirs, so prompt caches hold."""
        name = self._model or _name_of(model)
        keys = [hash(name)]
        for event in events:
            keys.append(
                hash((keys[-1], event.tool, event.call_id, event.text, str(event.arguments)))
            )
        with self._lock:
            known = next((key for key in reversed(keys) if key in self._conversations), None)
            resumed = None if known is None else self._conversations.pop(known)
        try:
            hook, notes = resumed or (self._new_hook(name), [])
        except OSError:  # the repository is gone
            return [""] * len(events)
        notes = notes + [_note(hook, event) for event in events[len(notes) :]]
        with self._lock:
            self._conversations[keys[-1]] = hook, notes
            if len(self._conversations) > _MOST_CONVERSATIONS:
                del self._conversations[next(iter(self._conversations))]
        return notes


def text_of(content: object, depth: int = 0) -> str:
    """The text in a string, in a list of parts, or in a record such as a command's result."""
    if isinstance(content, str) or depth > _DEEPEST:
        return content if isinstance(content, str) else ""
    if isinstance(content, list | tuple):
        parts = content
    elif isinstance(content, Mapping):
        parts = [content.get(key) for key in _TEXT_KEYS]
    else:
        parts = [getattr(content, key, None) for key in _TEXT_KEYS]
    return "\n".join(filter(None, (text_of(part, depth + 1) for part in parts if part is not None)))


def with_note(content: object, note: str, part_type: str) -> object:
    """Content that is text or a list of parts, with the note at its end."""
    if isinstance(content, list):
        return [*content, {"type": part_type, "text": note}]
    return f"{content or ''}{note}"


def _note(hook: SkillHook, event: Entry) -> str:
    if event.tool is None:
        return hook.on_task(event.text)
    arguments = event.arguments
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments)
        except (ValueError, RecursionError):
            arguments = {"input": arguments}
    return hook.on_tool(event.tool, arguments if isinstance(arguments, Mapping) else {}, event.text)


def _name_of(model: object) -> str | None:
    names = (model, *(getattr(model, key, None) for key in ("model_name", "model", "model_id")))
    return next((name for name in names if isinstance(name, str) and name), None)
