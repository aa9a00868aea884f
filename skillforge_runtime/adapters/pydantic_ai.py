"""pydantic-ai: `Agent(model, capabilities=[SkillCapability(repo)])`."""

import os
from dataclasses import replace
from typing import Any, Unpack

import anyio.to_thread
from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    RetryPromptPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import ModelRequestContext

from skillforge_runtime.adapters._history import Entry, Histories, HookOptions, text_of

__all__ = ["SkillCapability"]


class SkillCapability(AbstractCapability[Any]):
    """Takes the arguments of `SkillHook`. Without `model`, the name is the serving model's own."""

    def __init__(
        self, repo: str | os.PathLike[str], model: str | None = None, **options: Unpack[HookOptions]
    ) -> None:
        super().__init__()
        self._histories = Histories(repo, model, **options)

    async def prepare_model_request(
        self, ctx: RunContext[Any], request_context: ModelRequestContext
    ) -> ModelRequestContext:
        messages = list(request_context.messages)
        events = _events_in(messages)
        notes = await anyio.to_thread.run_sync(
            self._histories.notes, list(events.values()), request_context.model
        )
        for (position, place), note in zip(events, notes, strict=True):
            if note and isinstance(message := messages[position], ModelRequest):
                parts: list[Any] = list(message.parts)
                if isinstance(parts[place].content, str):
                    parts[place] = replace(parts[place], content=parts[place].content + note)
                else:  # structured or multimodal content keeps its shape
                    parts.append(UserPromptPart(note.strip()))
                messages[position] = replace(message, parts=parts)
        request_context.messages = messages
        return request_context


def _events_in(messages: list[ModelMessage]) -> dict[tuple[int, int], Entry]:
    calls: dict[str, ToolCallPart] = {}
    events: dict[tuple[int, int], Entry] = {}
    for position, message in enumerate(messages):
        for place, part in enumerate(message.parts):
            if isinstance(part, ToolCallPart):
                calls[part.tool_call_id] = part
            elif isinstance(part, UserPromptPart):
                events[position, place] = Entry(text_of(part.content))
            elif isinstance(part, ToolReturnPart | RetryPromptPart) and part.tool_call_id in calls:
                call = calls[part.tool_call_id]
                output = text_of(part.content)
                events[position, place] = Entry(
                    output, call.tool_name, call.tool_call_id, call.args
                )
    return events
