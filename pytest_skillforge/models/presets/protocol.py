"""What a preset knows of an agent host: how to start its program, and how to read its output."""

import contextlib
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol

from pytest_skillforge.base import SkillForgeError, read_user_text
from pytest_skillforge.models.protocol import Usage

Json = dict[str, Any]

# In place of a host's own, which is thousands of tokens about tools that it does not have here.
SYSTEM_PROMPT = "Follow the instructions in the user's message, and reply in text."
USAGE_FILE = "usage.json"  # in the job's folder, for a host that does not print its usage

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_STRING_OR_LAST_COMMA = re.compile(r'("(?:\\.|[^"\\])*")|,(?=\s*[}\]])')


@dataclass(frozen=True)
class HostJob:
    """One start of a host, with its prompt on stdin."""

    program: Sequence[str]
    model: str
    effort: str | None
    folder: Path  # empty, writable, and removed afterwards

    def effort_as(self, flag: str) -> list[str]:
        return [flag, self.effort] if self.effort else []


@dataclass(frozen=True)
class HostStart:
    """Files and logins are named from the job's folder."""

    arguments: Sequence[str]
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    # Linked, not copied: a host that renews a token may make the old one invalid.
    logins: Mapping[str, Path] = field(default_factory=dict)
    passed: str = ""  # a pattern for the user's variables that it needs to reach its model


@dataclass(frozen=True)
class HostResult:
    text: str = ""  # the last message
    error: str = ""  # why the host could not finish
    usage: Usage | None = None  # of all its requests, with what the host adds to a prompt
    cost: float | None = None
    models: tuple[str, ...] = ()  # that answered, where the host says


class Host(Protocol):
    """A module. Neither way to start may load the user's instructions or offer web search."""

    PROGRAM: str
    LOGIN: str  # how to log in for an agent, which has no home folder or keychain

    def blind(self, job: HostJob) -> HostStart:
        """As a plain model: no tools, and no instructions from any folder."""

    def agent(self, job: HostJob, hook: str) -> HostStart:
        """As an agent that asks for no permission, and runs the command `hook` as its hook."""

    def outcome(self, events: list[Json]) -> HostResult:
        """Read the JSON objects that it printed, and that of `USAGE_FILE`. Never raises."""


def total(usages: Iterable[Usage | None]) -> Usage | None:
    usage = sum(filter(None, usages), Usage())
    return usage if usage.tokens else None


def events_in(output: str) -> list[Json]:
    """The JSON objects that start a line. Hosts print warnings among them."""
    events, decoder = [], json.JSONDecoder()
    for start in re.finditer(r"^\{", output, re.MULTILINE):
        with contextlib.suppress(ValueError, RecursionError):
            events.append(decoder.raw_decode(output, start.start())[0])
    return events


def last_of(events: list[Json], kind: str) -> Json:
    return next((it for it in reversed(events) if it.get("type") == kind), {})


def table_of(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def loads_commented(text: str) -> object:
    """Parse JSON that may have comments and trailing commas."""
    for pattern in (_STRING_OR_COMMENT, _STRING_OR_LAST_COMMA):
        text = pattern.sub(lambda found: found[1] or "", text)
    return json.loads(text.strip() or "{}")


def personal_settings(
    path: Path, *keys: str, parse: Callable[[str], object] = loads_commented
) -> Json:
    """Those keys of the user's own settings for a host, if the file exists."""
    if not path.is_file():
        return {}
    try:
        settings = table_of(parse(read_user_text(path)))
    except ValueError as error:
        raise SkillForgeError(f"Cannot read {path}: {error}.", "Fix that file.") from None
    return {key: settings[key] for key in keys if key in settings}
