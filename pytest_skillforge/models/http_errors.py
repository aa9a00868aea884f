"""What a server's error means: try again, give up this request, or stop the run."""

import email.utils
import json
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.backend import TemporaryFault, one_line
from pytest_skillforge.models.protocol import ContextOverflow, Refused
from pytest_skillforge.models.secrets import key_variable

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|maximum (model|prompt) length"
    r"|input token count.{0,40}exceeds|request too large"
)
_NO_CREDIT = re.compile(r"insufficient[ _](quota|balance|credit|funds)|credit balance|billing_")
_BAD_KEY = re.compile(r"(invalid|incorrect)[ _]api[ _]key|api key not valid")
_BAD_MODEL = re.compile(
    r"model_not_(found|supported)|(invalid|unknown|no such) model|not a valid model"
    r"|model\b.{0,120}\b(not exist|not found)"
)


@dataclass(eq=False)
class HttpError(Exception):
    status: int
    body: object
    headers: Mapping[str, str]

    @property
    def text(self) -> str:
        """The whole body in lower case, since servers put the reason in any field."""
        return (self.body if isinstance(self.body, str) else json.dumps(self.body)).lower()

    @property
    def is_overflow(self) -> bool:
        return self.status == 413 or says_overflow(self.text)

    @property
    def is_cut_off(self) -> bool:
        """Whether a reasoning model used up the reply limit, which some report as an error."""
        return self.status == 400 and "output limit was reached" in self.text

    def room_for_reply(self) -> int:
        """Tokens left for a reply, where an overflow error says so, as vLLM's does; else 0."""
        window = re.search(r"maximum context length is (\d{1,9})", self.text)
        prompt = re.search(r"(\d{1,9}) (?:input tokens|in the messages)", self.text)
        return int(window[1]) - int(prompt[1]) if window and prompt else 0

    def as_exception(self, endpoint: str, model: str) -> Exception:
        message = f"{endpoint} answered {self.status}: {one_line(_message_in(self.body))}"
        if self.status == 402 or _NO_CREDIT.search(self.text):
            return SkillForgeError(
                f"The quota is used up. {message}.",
                "Add credit, then run the same command again: it carries on from there.",
            )
        if self.status in (401, 403) or _BAD_KEY.search(self.text):
            variable = key_variable()
            return SkillForgeError(
                f"The key was refused. {message}." if variable else f"No key is set. {message}.",
                f"Set {variable or 'OPENAI_API_KEY'} to a key that may use {model} there.",
            )
        if self.status in (404, 405) or _BAD_MODEL.search(self.text):
            return SkillForgeError(
                f"The model {model!r} was not found. {message}.",
                "Check --model, and --base-url, which usually ends in /v1.",
            )
        if self.is_overflow:
            return ContextOverflow(message)
        if self.status in (408, 409, 429) or self.status >= 500:
            return TemporaryFault(message, retry_after=_retry_after(self.headers))
        return Refused(message)


def says_overflow(error: str) -> bool:
    return bool(_OVERFLOW.search(error.lower()))


def _message_in(body: object) -> str:
    if isinstance(body, list) and body:
        return _message_in(body[0])
    if isinstance(body, dict):
        for field in ("error", "message", "detail"):
            if body.get(field):
                return _message_in(body[field])
    return str(body or "no reason given")


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    date = email.utils.parsedate_tz(value)
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None
