"""Where a Go file's functions are, and which of them `go test` runs. The guest has no parser."""

from __future__ import annotations

import re
from typing import NamedTuple

_NOT_CODE = re.compile(
    r"""//[^\n]*|/\*.*?\*/|`[^`]*`|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'""", re.S
)
_FUNCTION = re.compile(r"\s*func\b\s*(\([^)]*\))?\s*(\w+)")
_OUTPUT = re.compile(r"(?i)(//|/\*)\s*(unordered )?output:")
_MAIN = re.compile(r"\s*func\s+TestMain\s*\([^)]*\bM\s*\)")
KINDS = ("Test", "Fuzz", "Example")  # in the order in which they run


class GoFunction(NamedTuple):
    name: str
    first: int
    last: int
    kind: str  # one of `KINDS`, "main" for TestMain, "init", or nothing

    @property
    def lines(self) -> range:
        return range(self.first, self.last + 1)


def text_of(content: bytes | None) -> str:
    return (content or b"").decode("utf-8-sig", errors="replace")


def functions_in(text: str) -> list[GoFunction]:
    """A declaration ends with the first line on which all its brackets are closed."""
    written = text.split("\n")
    code = _NOT_CODE.sub(lambda it: " " + "\n" * it[0].count("\n"), text).split("\n")
    found, depth, first = [], 0, 0
    for at, line in enumerate(code):
        first = first if depth > 0 else at
        depth = max(depth + sum(map(line.count, "({[")) - sum(map(line.count, ")}]")), 0)
        if not depth and (head := _FUNCTION.match(code[first])):
            receiver, name = head.groups()
            kind = "" if receiver else _kind_of(name, "\n".join(written[first : at + 1]))
            found.append(GoFunction(name, first + 1, at + 1, kind))
    return found


def _kind_of(name: str, source: str) -> str:
    if name == "init" or _MAIN.match(source):
        return "init" if name == "init" else "main"
    kind = next((it for it in KINDS if name.startswith(it)), "")
    if name[len(kind) :][:1].islower():
        return ""
    is_only_compiled = kind == "Example" and not any(map(_OUTPUT.match, _NOT_CODE.findall(source)))
    return "" if is_only_compiled else kind
