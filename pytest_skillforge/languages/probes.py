"""A probe: an edit that switches off one decision, and keeps every other byte and line number."""

import re
from dataclasses import dataclass
from typing import Literal

from skillforge_runtime.base import EntityId

DecisionKind = Literal[
    "branch", "refusal", "clause", "handler", "call", "write", "step", "argument"
]
BaseCall = Literal["", "bare", "with arguments"]  # a call of the base class's constructor
TRIPWIRE_MESSAGE = "SkillForge tripwire"
_CODE_LENGTH = 64
_CLOSERS = {"(": ")", "[": "]", "{": "}"}


@dataclass(frozen=True)
class Probe:
    entity: EntityId
    key: str  # names it within its function, wherever that stands and however it is formatted
    kind: DecisionKind | Literal["tripwire"]
    line: int  # a test can notice the probe only if it runs this line
    description: str  # what is switched off, to follow "without"
    start: int
    end: int
    replacement: bytes
    taken: bool = True  # running `line` proves that the decision was taken
    may_hang: bool = False
    state: str = ""  # the attribute of its own object that the decision changes
    assigned: str = ""  # the attribute, of any object, that it assigns
    base_constructor: BaseCall = ""

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.replacement + source[self.end :]


def shorten_code(code: str) -> str:
    """The code as a skill quotes it: if long, cut to end in `...` with its brackets closed."""
    code = code.replace("`", "'")
    if len(code) <= _CODE_LENGTH:
        return code
    closers = ""
    short = f"{code[:_CODE_LENGTH]}..."
    for token in re.finditer(r"""(["']).*?(\1|$)|, | (and|or|if|for) |[][(){}]""", code):
        if token.end() > _CODE_LENGTH:
            break
        if token[0] in _CLOSERS:
            closers = _CLOSERS[token[0]] + closers
        elif token[0] in _CLOSERS.values():
            closers = closers[1:]
            continue
        if not token[1] and token.end() > _CODE_LENGTH // 3:
            short = f"{code[: token.end()]}...{closers}"
    return short
