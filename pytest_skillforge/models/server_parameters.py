"""Which API and optional parameters a server takes, learned from its errors."""

import logging
import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from pytest_skillforge.models.address import Address, Api
from pytest_skillforge.models.backend import encodable
from pytest_skillforge.models.protocol import Request
from pytest_skillforge.settings.model import ModelSettings

log = logging.getLogger(__name__)

_LENGTH_PARAMETERS = ("max_tokens", "max_completion_tokens")
_TOO_LARGE = re.compile(r"too large|at most|range|less than|exceed|maximum|<=")
_ABOUT_FORMAT = re.compile(r"response_format|text\.format|json_object|json mode|schema|grammar")
_SHORTEST_CAP = 256


@dataclass(frozen=True)
class ServerParameters:
    api: Api
    length_parameters: tuple[str, ...]  # the first is sent; the rest are still to try
    temperature: float | None
    reasoning_effort: str | None
    reply_format: Literal["json_schema", "json_object", "text"] = "json_schema"
    longest_reply: int | None = None
    system_role: bool = True

    @classmethod
    def first_guess(cls, address: Address, settings: ModelSettings) -> "ServerParameters":
        """What to try first: OpenAI rejects `max_tokens`, and Ollama ignores its successor."""
        modern = address.host.endswith((".openai.com", ".azure.com"))
        names = _LENGTH_PARAMETERS[:: -1 if modern else 1]
        return cls(address.api, names, settings.temperature, settings.reasoning_effort)

    def for_request(self, request: Request, reply_tokens: int) -> dict[str, Any]:
        reply_format: dict[str, Any] = {"type": self.reply_format}
        if self.reply_format == "json_schema":
            reply_format["json_schema"] = {"name": "reply", "schema": request.schema}
        wants_json = request.schema and self.reply_format != "text"
        parameters = {
            "messages": self._messages(request),
            self.length_parameters[0]: min(reply_tokens, self.longest_reply or reply_tokens),
            "temperature": self.temperature,
            "reasoning_effort": self.reasoning_effort,
            "response_format": reply_format if wants_json else None,
        }
        return {name: value for name, value in parameters.items() if value is not None}

    def after_error(self, sent: dict[str, Any], error: str) -> "ServerParameters | None":
        """Parameters that avoid what the server's error names, or None if there are none."""
        error = error.lower()
        if "temperature" in error and "temperature" in sent:
            log.warning("The endpoint refuses --temperature, so its default is used.")
            return replace(self, temperature=None)
        if re.search("reasoning.effort", error) and "reasoning_effort" in sent:
            log.warning("The endpoint refuses --reasoning-effort, so its default is used.")
            return replace(self, reasoning_effort=None)
        if any(name in error for name in (*_LENGTH_PARAMETERS, "max_output_tokens")):
            return self._with_other_length(sent[self.length_parameters[0]], error)
        if _ABOUT_FORMAT.search(error) and "response_format" in sent:
            had_schema = self.reply_format == "json_schema"
            return replace(self, reply_format="json_object" if had_schema else "text")
        if re.search(r"system.{0,20}(role|message|instruction)|role.{0,40}system", error):
            return replace(self, system_role=False) if self.system_role else None
        return None

    def _with_other_length(self, asked: int, error: str) -> "ServerParameters | None":
        if _TOO_LARGE.search(error):
            named = (int(number) for number in re.findall(r"\b\d{3,7}\b", error))
            cap = max((n for n in named if _SHORTEST_CAP <= n < asked), default=asked // 2)
            return replace(self, longest_reply=cap) if cap >= _SHORTEST_CAP else None
        others = self.length_parameters[1:]
        return replace(self, length_parameters=others) if others else None

    def _messages(self, request: Request) -> list[dict[str, str]]:
        messages = [{"role": it.role, "content": encodable(it.content)} for it in request.messages]
        if not self.system_role and len(messages) > 1 and messages[0]["role"] == "system":
            system = messages.pop(0)
            messages[0]["content"] = f"{system['content']}\n\n{messages[0]['content']}"
        return messages
