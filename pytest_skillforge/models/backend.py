"""What an endpoint and a command have in common: one try at one reply."""

from typing import Protocol

from pytest_skillforge.models.protocol import Reply, Request
from pytest_skillforge.models.secrets import without_secrets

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


def encodable(text: str) -> str:
    """Lone surrogates, as in undecodable file names, can be neither sent nor stored."""
    return text.encode(errors="replace").decode()


def one_line(complaint: str) -> str:
    """A server's or a command's words, fit to show."""
    printable = "".join(c if c.isprintable() else " " for c in without_secrets(complaint))
    return " ".join(printable.split())[:_LONGEST_COMPLAINT].rstrip(".")
