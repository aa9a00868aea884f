"""Adding to JSON text and removing from it, leaving every other character as it is.

Removing what was added gives back the original. The text must be valid JSON.
"""

import json
import re
from collections.abc import Sequence
from typing import NamedTuple

Keys = Sequence[str | int]  # from the top value down to one inside it

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder()


class _Member(NamedTuple):
    key: str | int
    start: int  # of its key, in an object
    value: int
    end: int


class _Container(NamedTuple):
    start: int
    end: int  # of the closing bracket
    members: list[_Member]


def add(text: str, keys: Keys, value: object, key: str | None = None) -> str:
    """Put a member at the end of the object or list at `keys`."""
    container, indent = _container(text, keys), _indent(text)
    line = _new_line(text, len(keys) + 1)
    member = f"{json.dumps(key)}: " if key else ""
    member += json.dumps(value, indent=indent, ensure_ascii=False).replace("\n", line)
    at = container.members[-1].end if container.members else container.end
    return text[:at] + "," * bool(container.members) + line + member + text[at:]


def remove(text: str, keys: Keys) -> str:
    """Take out the member at `keys`, and each container below the top that only it had filled.

    A container that was there, empty, before `add` stays. It is known by its closing bracket,
    which `add` leaves directly after the new member.
    """
    start, end, members = _container(text, keys[:-1])
    at = max(at for at, it in enumerate(members) if it.key == keys[-1])
    if at:
        return text[: members[at - 1].end] + text[members[at].end :]
    if len(members) > 1:
        return text[: members[0].start] + text[members[1].start :]
    if len(keys) > 1 and members[0].end != end:
        return remove(text, keys[:-1])
    inside = text[start + 1 : members[0].start].removesuffix(_new_line(text, len(keys)))
    return text[: start + 1] + inside + text[members[0].end :]


def _container(text: str, keys: Keys) -> _Container:
    container = _container_at(text, _skip(text, 0))
    for key in keys:
        container = _container_at(text, {it.key: it.value for it in container.members}[key])
    return container


def _container_at(text: str, start: int) -> _Container:
    members: list[_Member] = []
    at = _skip(text, start + 1)
    while text[at] not in "]}":
        key, end = _DECODER.raw_decode(text, at) if text[start] == "{" else (len(members), at)
        value = _skip(text, end)
        members.append(_Member(key, at, value, _DECODER.raw_decode(text, value)[1]))
        at = _skip(text, members[-1].end)
    return _Container(start, at, members)


def _skip(text: str, at: int) -> int:
    between = _BETWEEN.match(text, at)
    return between.end() if between else at


def _indent(text: str) -> str:
    found = re.match(r'\s*\{\s*\n([ \t]+)"', text)
    return found[1] if found else "  "


def _new_line(text: str, depth: int) -> str:
    return ("\r\n" if "\r\n" in text else "\n") + _indent(text) * depth
