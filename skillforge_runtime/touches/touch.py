"""The record of a touch, and the limit on what is read to find one."""

from _collections_abc import Iterable

from skillforge_runtime.base.limits import CHARACTER_LIMIT

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Literal

    Action = Literal["read", "search", "edit", "traceback"]

Spans = tuple[tuple[int, int], ...]

_NEAREST_FIRST = ("edit", "read", "traceback", "search")


class Touch:
    """`spans` are inclusive lines: None for the whole file, empty when it was only named.

    They ascend, except in a traceback, where the innermost frame comes first.
    """

    __slots__ = ("action", "path", "spans")

    def __init__(self, path: str, spans: Spans | None, action: "Action") -> None:
        self.path = path
        self.spans = spans
        self.action = action

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Touch) and self._fields() == other._fields()

    def __hash__(self) -> int:
        return hash(self._fields())

    def __repr__(self) -> str:
        return f"Touch{self._fields()!r}"

    def _fields(self) -> tuple[object, ...]:
        return self.path, self.spans, self.action


class UnsupportedPattern(Exception):
    """Only running the command could tell which lines it means."""


def cut(output: str) -> str:
    """The start and the end of a long output, where hits and tracebacks are, in whole lines."""
    if not isinstance(output, str):
        return ""
    if len(output) > CHARACTER_LIMIT:
        half = CHARACTER_LIMIT // 2
        output = output[:half].rpartition("\n")[0] + "\n" + output[-half:].partition("\n")[2]
    if "\x1b[" in output:
        plain, *coloured = output.split("\x1b[")
        output = plain + "".join(piece.lstrip("0123456789;")[1:] for piece in coloured)
    return output.replace("\r\n", "\n")


def number(text: str) -> int | None:
    return int(text) if len(text) < 10 and text.isascii() and text.isdigit() else None


def spans_of(lines: Iterable[int]) -> Spans:
    return _joined((line, line) for line in lines)


def merged(touches: Iterable[Touch]) -> list[Touch]:
    groups: dict[tuple[str, Action], list[Spans | None]] = {}
    for touch in touches:
        groups.setdefault((touch.path, touch.action), []).append(touch.spans)
    result = []
    for (path, action), group in groups.items():
        spans = [span for spans in group for span in spans or ()]
        if action == "traceback":
            result.append(Touch(path, tuple(dict.fromkeys(spans)), action))
        elif spans and action == "edit":  # a known place says more than "somewhere in the file"
            result.append(Touch(path, _joined(spans), action))
        else:
            result.append(Touch(path, None if None in group else _joined(spans), action))
    return sorted(result, key=lambda touch: _NEAREST_FIRST.index(touch.action))


def _joined(spans: Iterable[tuple[int, int]]) -> Spans:
    joined: list[tuple[int, int]] = []
    for first, last in sorted(spans):
        if joined and first <= joined[-1][1] + 1:
            joined[-1] = joined[-1][0], max(last, joined[-1][1])
        else:
            joined.append((first, last))
    return tuple(joined)
