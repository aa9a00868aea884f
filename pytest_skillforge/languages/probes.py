"""A probe: an edit that switches off one decision, and keeps every other byte and line number."""

from dataclasses import dataclass
from typing import Literal

from skillforge_runtime.base import EntityId

DecisionKind = Literal[
    "branch", "refusal", "clause", "handler", "call", "write", "step", "argument"
]
TRIPWIRE_MESSAGE = "SkillForge tripwire"
_QUOTED_CHARACTERS = 90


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
    state: str = ""  # the attribute that the decision changes, or the key, in quotes
    sorts: bool = False  # whether a test notices it may depend on the hash seed
    resets: bool = False  # it empties that state, as one does with a cache
    adjusts: bool = False  # it corrects a value in place, as `x += y` and `x = f(x)` do
    reads_an_argument: bool = False

    def apply(self, source: bytes) -> bytes:
        return source[: self.start] + self.replacement + source[self.end :]


def quoted(text: str) -> str:
    """The text in backticks, exactly as it is up to a cut, which `...` marks."""
    whole = text.strip()
    line = whole.partition("\n")[0].rstrip()
    if len(line) > _QUOTED_CHARACTERS:
        line = line[:_QUOTED_CHARACTERS].rsplit(" ", 1)[0]
    line += " ..." * (line != whole)
    return f"`` {line} ``" if "`" in line else f"`{line}`"
