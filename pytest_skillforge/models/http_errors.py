"""What a server's error means: try again, give up this request, or stop the run."""

import email.utils
import json
import math
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.backend import TemporaryFault, one_line
from pytest_skillforge.models.protocol import ContextOverflow, Refused, RequestFailed

_OVERFLOW = re.compile(
    r"context[ _](length|size|window)|(prompt|input) is too long|maximum (model|prompt) length"
    r"|input token count.{0,40}exceeds|request too large"
)
_NO_CREDIT = re.compile(
    r"insufficient[ _](quota|balance|credit|funds)|credit[ _]balance|billing_"
    r"|(spend|usage)[ _]limit"
)
_DAILY_QUOTA = re.compile(r'"quotaid": "[^"]*perday')  # Gemini, whose retry delay is then seconds
_BAD_KEY = re.compile(r"(invalid|incorrect)[ _]api[ _]key|api key not valid")
_BAD_MODEL = re.compile(
    r"model_not_(found|supported)|(invalid|unknown|no such) model|not a valid model"
    r"|model\b.{0,120}\b(not exist|not found)"
)
# As OpenAI, Azure and GitHub Copilot say it.
_RESPONSES_ONLY = re.compile(
    r"v1/responses|responses (api|endpoint)|not a chat model|unsupported_api_for_model"
    r"|chatcompletion operation does not work|requested operation is unsupported"
)
# Gemini's `"retryDelay": "34s"`, Groq's "try again in 7m12.5s", Azure's "retry after 6 seconds".
_DELAY_PART = r"(\d{1,9}(?:\.\d+)?) ?(ms|milli|h|m|s)"
_DELAY = re.compile(rf'(?:retrydelay": "|(?:retry|try again) (?:in|after) )((?:{_DELAY_PART})+)')
_SECONDS_IN = {"ms": 0.001, "milli": 0.001, "s": 1, "m": 60, "h": 3600}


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

    @property
    def asks_for_responses(self) -> bool:
        """Whether the model is served through the Responses API alone."""
        return self.status in (400, 404, 405) and bool(_RESPONSES_ONLY.search(self.text))

    def room_for_reply(self) -> int:
        """Tokens left for a reply, where an overflow error says so, as vLLM's does; else 0."""
        window = re.search(r"maximum context length is (\d{1,9})", self.text)
        prompt = re.search(r"(\d{1,9}) (?:input tokens|in the messages)", self.text)
        return int(window[1]) - int(prompt[1]) if window and prompt else 0

    def as_exception(self, endpoint: str, model: str, key_variable: str | None) -> Exception:
        message = f"{endpoint} answered {self.status}: {one_line(_message_in(self.body))}"
        if self.status == 402 or _NO_CREDIT.search(self.text):
            return SkillForgeError(
                f"The quota is used up. {message}.",
                "Add credit or raise the limit, then run the same command again: it carries on "
                "from there.",
            )
        if _DAILY_QUOTA.search(self.text):
            return SkillForgeError(
                f"Today's quota is used up. {message}.",
                "Run the same command again tomorrow: it carries on from there.",
            )
        if self.status == 403 and "flagged" in self.text:  # by OpenRouter's moderation
            return Refused(message)
        if self.status in (401, 403) or _BAD_KEY.search(self.text):
            cause = "The key was refused" if key_variable else "No key is set"
            return SkillForgeError(
                f"{cause}. {message}.",
                f"Set {key_variable or 'OPENAI_API_KEY'} to a key that may use {model} there.",
            )
        if self.status in (404, 405) or _BAD_MODEL.search(self.text):
            return SkillForgeError(
                f"The model {model!r} was not found. {message}.",
                "Check --model, and --base-url, which usually ends in /v1, or in /v1/responses "
                "for a server that has only the Responses API.",
            )
        if self.is_overflow:
            return ContextOverflow(message)
        if self.status in (408, 409, 429, 498) or self.status >= 500:  # 498: Groq has no capacity
            if self.headers.get("x-should-retry") == "false":
                return RequestFailed(message)
            asked = _retry_after(self.headers)
            return TemporaryFault(
                message, retry_after=_delay_in(self.text) if asked is None else asked
            )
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
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value := headers.get(name, "").strip()):
            return float(value) * unit
    date = email.utils.parsedate_tz(value)
    return max(email.utils.mktime_tz(date) - time.time(), 0) if date else None


def _delay_in(error: str) -> float | None:
    """The longest wait that an error's text asks for, rounded up: Gemini rounds one copy down."""
    delays = [
        sum(float(number) * _SECONDS_IN[unit] for number, unit in re.findall(_DELAY_PART, found[1]))
        for found in _DELAY.finditer(error)
    ]
    return math.ceil(max(delays, default=0)) or None
