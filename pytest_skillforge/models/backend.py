"""What an endpoint and a command have in common: one try at one reply."""

from typing import Protocol

from pytest_skillforge.models.protocol import Reply, Request, Usage
from pytest_skillforge.models.secrets import without_secrets

_LONGEST_ERROR = 300


class TemporaryFault(Exception):
    """The same request may well succeed a little later."""

    def __init__(
        self, reason: str, *, retry_after: float | None = None, usage: Usage | None = None
    ) -> None:
        super().__init__(reason)
        self.retry_after = retry_after
        self.usage = usage  # of a reply that broke off, which the provider may charge for

    @classmethod
    def broken_off(cls, reason: object, usage: Usage | None) -> "TemporaryFault":
        return cls(f"The endpoint broke off its reply ({one_line(str(reason))})", usage=usage)


class TimedOut(TemporaryFault):
    """No reply came in time. The provider may charge for one all the same."""


class Unreachable(TemporaryFault):
    """Nothing accepted the request. If that lasts, no later request will fare better."""

    def __init__(self, reason: str, next_step: str) -> None:
        super().__init__(reason)
        self.next_step = next_step


class Backend(Protocol):
    def send(self, request: Request, reply_tokens: int) -> Reply:
        """Ask once. Raises `TemporaryFault`, `RequestFailed` or, if lasting, `SkillForgeError`."""
        ...

    def close(self) -> None: ...


def encodable(text: str) -> str:
    """Replace lone surrogates, as in undecodable file names: they cannot be sent or stored."""
    return text.encode(errors="replace").decode()


def one_line(error: str) -> str:
    """A server's or a command's error as one short, printable line without secrets."""
    printable = "".join(c if c.isprintable() else " " for c in without_secrets(error))
    return " ".join(printable.split())[:_LONGEST_ERROR].rstrip(".")
