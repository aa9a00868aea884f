"""The Responses API: the same request as for a chat completion, and reading its answer."""

from typing import Any

from pytest_skillforge.models.backend import TemporaryFault
from pytest_skillforge.models.completions import body_of, raise_any_error, reply_from, text_of
from pytest_skillforge.models.protocol import Reply, Request
from pytest_skillforge.models.usage import billed_in, field_of, usage_of

_SHORTEST_LIMIT = 16  # OpenAI refuses less
_CUT_OFF = ("max_output_tokens", "max_tokens", "content_filter")


def for_responses(chat: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a chat completion, as the Responses API names them."""
    limit = chat.get("max_tokens") or chat["max_completion_tokens"]
    # Unless told otherwise, the provider keeps each response, and the user's code with it.
    parameters = {
        "input": chat["messages"],
        "max_output_tokens": max(limit, _SHORTEST_LIMIT),
        "store": False,
    }
    if "temperature" in chat:
        parameters["temperature"] = chat["temperature"]
    if "reasoning_effort" in chat:
        parameters["reasoning"] = {"effort": chat["reasoning_effort"]}
    if wanted := chat.get("response_format"):
        schema = wanted["json_schema"] | {"strict": False} if "json_schema" in wanted else {}
        parameters["text"] = {"format": {"type": wanted["type"], **schema}}
    return parameters


def read_response(request: Request, content: bytes) -> Reply:
    body = body_of(content)
    raise_any_error(body)
    output, counts = field_of(body, "output"), field_of(body, "usage")
    if not isinstance(output, list):
        raise TemporaryFault("The endpoint's answer is no response of the Responses API")
    status = field_of(body, "status") or "completed"
    reason = field_of(body, "incomplete_details", "reason")
    cut_off = status == "incomplete" and reason in (*_CUT_OFF, None)
    if status != "completed" and not cut_off:
        raise TemporaryFault.broken_off(reason or status, usage_of(counts))
    messages = [item for item in output if field_of(item, "type") == "message"]
    final = [item for item in messages if item.get("phase") != "commentary"]
    text = "\n\n".join(text_of(item.get("content")) for item in final or messages)
    usage, billed = usage_of(counts), billed_in(counts)
    return reply_from(request, text, cut_off=cut_off, usage=usage, billed=billed)
