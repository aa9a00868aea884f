"""What a stage may ask of a model."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any, Literal, Protocol

Stage = Literal["select", "rewrite", "issue", "repair", "distill", "verify"]


@dataclass(frozen=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True)
class Request:
    """One prompt. Job, attempt and turn are in the reply's key: a new value is a new sample."""

    stage: Stage
    job: str
    messages: tuple[Message, ...]
    attempt: int = 0
    turn: int = 0
    schema: Mapping[str, Any] | None = None  # a JSON Schema; the prompt must describe it too


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0  # the part of the input that the provider had cached
    cache_write_tokens: int = 0  # the part that it put into its cache, which can cost extra

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )


@dataclass(frozen=True)
class Reply:
    text: str
    cut_off: bool = False
    usage: Usage = Usage()
    estimated: bool = False  # the usage is our estimate: none was reported
    billed: float | None = None  # dollars, where the provider or the command says


class RequestFailed(Exception):
    """This request got no reply, after retries. Other work goes on; a later run asks again."""


class Refused(RequestFailed):
    """The endpoint will not answer this prompt, as with a content filter. Waiting is no help."""


class ContextOverflow(RequestFailed):
    """The prompt is too long for the model. Sending it again unchanged is pointless."""


class BudgetSpent(Exception):
    """The request was not sent, because it could pass the budget."""


class Model(Protocol):
    @property
    def name(self) -> str: ...

    def ask(self, request: Request) -> Reply:
        """Get a reply, from any thread. Raises `SkillForgeError` if no request can succeed."""
        ...

    def paying_for(self, job: str) -> AbstractContextManager[Callable[[Reply], None]]:
        """Around an agent that asks the model itself. Yields what adds its usage to the bill."""
        ...

    def answered_earlier(self, request: Request) -> bool:
        """Whether an earlier wording of the request has a reply, which `ask` gives for free."""
        ...
