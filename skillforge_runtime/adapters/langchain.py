"""LangChain: `create_agent(model, tools, middleware=[SkillMiddleware(repo)])`."""

import asyncio
import os
from collections.abc import Awaitable, Callable
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain_core.messages import AIMessage, HumanMessage, ToolCall, ToolMessage

from skillforge_runtime.adapters._history import Entry, Histories, HookOptions, text_of, with_note

__all__ = ["SkillMiddleware"]


class SkillMiddleware(AgentMiddleware[Any, Any]):
    """Takes the arguments of `SkillHook`. Without `model`, the name is the chat model's own."""

    def __init__(
        self, repo: str | os.PathLike[str], model: str | None = None, **options: Unpack[HookOptions]
    ) -> None:
        super().__init__()
        self._histories = Histories(repo, model, **options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._with_skills(request))

    async def awrap_model_call(
        self,
        request: ModelRequest[Any],
        handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]],
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._with_skills, request))

    def _with_skills(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        messages = list(request.messages)
        calls: dict[str | None, ToolCall] = {}
        events: dict[int, Entry] = {}
        for position, message in enumerate(messages):
            if isinstance(message, AIMessage):
                calls |= {call["id"]: call for call in message.tool_calls}
            elif isinstance(message, HumanMessage):
                events[position] = Entry(text_of(message.content))
            elif isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id)):
                output = text_of(message.content)
                events[position] = Entry(output, call["name"], message.tool_call_id, call["args"])
        notes = self._histories.notes(list(events.values()), request.model)
        for position, note in zip(events, notes, strict=True):
            if note:
                content = with_note(messages[position].content, note, "text")
                messages[position] = messages[position].model_copy(update={"content": content})
        return request.override(messages=messages)
