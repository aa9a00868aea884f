"""Reading a chat completion as loosely as compatible servers write it."""

import json
import re

from pytest_skillforge.models.backend import TemporaryFault, encodable
from pytest_skillforge.models.http_errors import HttpError
from pytest_skillforge.models.prices import estimate_tokens
from pytest_skillforge.models.protocol import Reply, Request, Usage
from pytest_skillforge.models.usage import billed_in, count_of, field_of, usage_of

# Some chat templates open the tag themselves, so that the reply only closes it.
_THINKING = re.compile(
    r"\A(?:\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)|(?:(?!<think).)*?^</think>$\s*)",
    re.DOTALL | re.MULTILINE,
)
# Finish reasons of OpenAI, Mistral, Z.ai and Gemini, which adds a detail: "content_filter: OTHER".
_CUT_OFF = re.compile(
    r"(model_)?length|max_tokens|model_context_window_exceeded|content_filter|sensitive"
)
# Of DeepSeek, vLLM, OpenRouter and Z.ai: the server gave up, and the text is only a beginning.
_BROKEN_OFF = ("insufficient_system_resource", "aborted", "abort", "error", "network_error")
_STATUS_OF_CODE = {"rate_limit_exceeded": 429, "invalid_prompt": 400}


def reply_from(
    request: Request, text: str, *, cut_off: bool, usage: Usage | None, billed: float | None = None
) -> Reply:
    """Build a `Reply`, without the reasoning that some servers leave before the answer."""
    counted = usage or Usage(estimate_tokens(*request.messages), estimate_tokens(text))
    answer = _THINKING.sub("", encodable(text))
    return Reply(answer, cut_off, counted, estimated=usage is None, billed=billed)


def read_completion(request: Request, content: bytes) -> Reply:
    body = body_of(content)
    choices, counts = field_of(body, "choices"), field_of(body, "usage")
    choice = choices[0] if isinstance(choices, list) and choices else None
    message, reason = field_of(choice, "message"), str(field_of(choice, "finish_reason")).lower()
    if reason in _BROKEN_OFF:
        raise TemporaryFault.broken_off(reason, usage_of(counts))
    cut_off = bool(_CUT_OFF.match(reason))  # then Gemini and Azure may send no message at all
    if not (isinstance(message, dict) or cut_off):
        raise_any_error(body)
        raise TemporaryFault("The endpoint's answer is no chat completion")
    text, usage = text_of(field_of(message, "content")), usage_of(counts)
    return reply_from(request, text, cut_off=cut_off, usage=usage, billed=billed_in(counts))


def body_of(content: bytes) -> object:
    try:
        return json.loads(content.decode(errors="replace"))
    except (ValueError, RecursionError):
        return None


def raise_any_error(body: object) -> None:
    """Gateways and the Responses API report a failure under status 200."""
    if error := field_of(body, "error"):
        name, code = str(field_of(error, "code")), count_of(error, "code")
        status = 400 if "policy" in name else _STATUS_OF_CODE.get(name, 502)
        raise HttpError(code if 400 <= code < 600 else status, error, {})


def text_of(content: object) -> str:
    """The text of a message's content, which is a string, a list of parts, or missing."""
    parts = [field_of(it, "text") for it in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))
