"""A probe: an edit that switches off one decision, and keeps every other byte and line number."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from skillforge_runtime.base import EntityId

DecisionKind = Literal[
    "branch", "refusal", "clause", "handler", "call", "write", "step", "argument"
]
TRIPWIRE_MESSAGE = "SkillForge tripwire"
SWITCH_VARIABLE = "SKILLFORGE_PROBE"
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
    appendix: bytes = b""  # a definition that the replacement needs, for the end of the file

    def apply(self, source: bytes) -> bytes:
        changed = source[: self.start] + self.replacement + source[self.end :]
        return changed if self.appendix in changed else changed + self.appendix


def told_apart(descriptions: Sequence[str]) -> list[str]:
    """Equal descriptions are numbered."""
    return [
        f"{it} ({descriptions[: at + 1].count(it)} of {alike})"
        if (alike := descriptions.count(it)) > 1
        else it
        for at, it in enumerate(descriptions)
    ]


def quoted(text: str) -> str:
    """The text in backticks, exactly as it is up to a cut, which `...` marks."""
    whole = text.strip()
    line = whole.partition("\n")[0].rstrip()
    if len(line) > _QUOTED_CHARACTERS:
        line = line[:_QUOTED_CHARACTERS].rsplit(" ", 1)[0]
    line += " ..." * (line != whole)
    return f"`` {line} ``" if "`" in line else f"`{line}`"
