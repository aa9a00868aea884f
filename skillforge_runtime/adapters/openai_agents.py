"""The OpenAI Agents SDK: `RunConfig(call_model_input_filter=SkillFilter(repo))`."""

import asyncio
import os
from typing import Any, Unpack

from agents.run import CallModelData, ModelInputData

from skillforge_runtime.adapters._history import Entry, Histories, HookOptions, text_of, with_note

__all__ = ["SkillFilter"]

_CALLS = ("function_call", "custom_tool_call", "shell_call", "local_shell_call", "apply_patch_call")


class SkillFilter:
    """Takes the arguments of `SkillHook`. Without `model`, the name is that of the agent's."""

    def __init__(
        self, repo: str | os.PathLike[str], model: str | None = None, **options: Unpack[HookOptions]
    ) -> None:
        self._histories = Histories(repo, model, **options)

    async def __call__(self, data: CallModelData[Any]) -> ModelInputData:
        items: list[Any] = list(data.model_data.input)
        events = _events_in(items)
        notes = await asyncio.to_thread(
            self._histories.notes, list(events.values()), data.agent.model
        )
        for position, note in zip(events, notes, strict=True):
            if note:
                items[position] = _annotated(items[position], note)
        return ModelInputData(input=items, instructions=data.model_data.instructions)


def _events_in(items: list[Any]) -> dict[int, Entry]:
    calls: dict[str, dict[str, Any]] = {}
    events: dict[int, Entry] = {}
    for position, item in enumerate(items):
        if not isinstance(item, dict):
            continue
        kind, call_id = str(item.get("type")), str(item.get("call_id") or item.get("id"))
        if item.get("role") == "user":
            events[position] = Entry(text_of(item.get("content")))
        elif kind in _CALLS:
            calls[call_id] = item
        elif kind.endswith("_output") and (call := calls.get(call_id)):
            # The SDK's own shell and patch tools have an `action` or an `operation` in the call.
            name = call.get("name") or call["type"]
            arguments = call.get("arguments") or call.get("input") or call
            events[position] = Entry(text_of(item.get("output")), name, call_id, arguments)
    return events


def _annotated(item: dict[str, Any], note: str) -> dict[str, Any]:
    """A copy: the SDK keeps the items that it hands us."""
    key = "content" if "role" in item else "output"
    if item.get("type") == "shell_call_output" and isinstance(item.get(key), list):
        *earlier, last = item[key] or [{"stderr": "", "outcome": {"type": "exit", "exit_code": 0}}]
        return item | {key: [*earlier, last | {"stdout": last.get("stdout", "") + note}]}
    return item | {key: with_note(item.get(key), note, "input_text")}
