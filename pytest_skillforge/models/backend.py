"""What an endpoint and a command have in common: one try at one reply."""

import re
from typing import Protocol

from pytest_skillforge.models.prices import estimate_tokens
from pytest_skillforge.models.protocol import Reply, Request, Usage
from pytest_skillforge.models.secrets import without_secrets

# Some chat templates open the tag themselves, so that the reply only closes it.
_THINKING = re.compile(
    r"\A(?:\s*<(think|thinking)>.*?(?:</\1>\s*|\Z)|(?:(?!<think).)*?^</think>$\s*)",
    re.DOTALL | re.MULTILINE,
)
_LONGEST_COMPLAINT = 300


class TemporaryFault(Exception):
    """The same request may well succeed a little later."""

    def __init__(self, reason: str, *, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.retry_after = retry_after


class TimedOut(TemporaryFault):
    """The provider may have finished the reply, and charged for it, all the same."""


class Unreachable(TemporaryFault):
    """Nothing accepted the request. If that lasts, no later request will fare better."""

    def __init__(self, reason: str, next_step: str) -> None:
        super().__init__(reason)
        self.next_step = next_step


class Backend(Protocol):
    def send(self, request: Request, reply_tokens: int) -> Reply:
        """Raises `TemporaryFault`, `RequestFailed`, or `SkillForgeError` for a lasting fault."""
        ...

    def close(self) -> None: ...


def reply_from(request: Request, text: str, *, cut_off: bool, usage: Usage | None) -> Reply:
    """The answer without the reasoning that some servers leave in front of it."""
    counted = usage or Usage(estimate_tokens(*request.messages), estimate_tokens(text))
    answer = _THINKING.sub("", encodable(text))
    return Reply(answer, cut_off, counted, estimated=usage is None)


def encodable(text: str) -> str:
    """Lone surrogates, as in undecodable file names, can be neither sent nor stored."""
    return text.encode(errors="replace").decode()


def one_line(complaint: str) -> str:
    """A server's or a command's words, fit to show."""
    printable = "".join(c if c.isprintable() else " " for c in without_secrets(complaint))
    return " ".join(printable.split())[:_LONGEST_COMPLAINT].rstrip(".")
