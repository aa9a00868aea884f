"""Reading a chat completion as loosely as compatible servers write it."""

import json
import re
from typing import Any

from pytest_skillforge.models.backend import TemporaryFault, encodable
from pytest_skillforge.models.http_errors import HttpError
from pytest_skillforge.models.prices import estimate_tokens
from pytest_skillforge.models.protocol import Reply, Request, Usage

# Some chat templates open the tag themselves, so that the reply only closes it.
_THINKING = re.compile(
    r"\A(?:\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)|(?:(?!<think).)*?^</think>$\s*)",
    re.DOTALL | re.MULTILINE,
)


def reply_from(request: Request, text: str, *, cut_off: bool, usage: Usage | None) -> Reply:
    """Build a `Reply`, without the reasoning that some servers leave before the answer."""
    counted = usage or Usage(estimate_tokens(*request.messages), estimate_tokens(text))
    answer = _THINKING.sub("", encodable(text))
    return Reply(answer, cut_off, counted, estimated=usage is None)


def read_completion(request: Request, content: bytes) -> Reply:
    try:
        body = json.loads(content.decode(errors="replace"))
    except (ValueError, RecursionError):
        body = None
    choices = _field(body, "choices")
    choice = choices[0] if isinstance(choices, list) and choices else None
    message = _field(choice, "message")
    if not isinstance(message, dict):
        if error := _field(body, "error"):  # gateways report a provider's error under status 200
            code = _count(error, "code")
            raise HttpError(code if 400 <= code < 600 else 502, error, {})
        raise TemporaryFault("The endpoint's answer is no chat completion")
    cut_off = _field(choice, "finish_reason") in ("length", "content_filter", "error")
    text, usage = text_of(message.get("content")), usage_of(_field(body, "usage"))
    return reply_from(request, text, cut_off=cut_off, usage=usage)


def text_of(content: object) -> str:
    """The text of a message's content, which is a string, a list of parts, or missing."""
    parts = [_field(part, "text") for part in content] if isinstance(content, list) else [content]
    return "".join(part for part in parts if isinstance(part, str))


def usage_of(usage: object) -> Usage | None:
    read = _count(usage, "prompt_tokens") or _count(usage, "input_tokens")
    written = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
    details = _field(usage, "prompt_tokens_details") or _field(usage, "input_tokens_details")
    cached = _count(details, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens")
    # Some providers count hidden reasoning in the total alone, and charge for it as output.
    written = max(written, _count(usage, "total_tokens") - read)
    return Usage(read, written, min(cached, read)) if read or written else None


def _field(record: object, name: str) -> Any:
    return record.get(name) if isinstance(record, dict) else None


def _count(record: object, name: str) -> int:
    value = _field(record, name)
    return int(value) if isinstance(value, int | float) and 0 <= value < 1e12 else 0
