"""Where a change is in a file, found by its text: the file may be from before it or after it."""

from skillforge_runtime.touches.touch import Spans, spans_of

# Each line of a hunk with its mark: " " kept, "-" removed, "+" added.
Hunk = list[tuple[str, str]]

_MAX_PLACES = 50
_MAX_GUESSES = 3


def replacement_spans(lines: list[str], old: str, new: str, *, everywhere: bool) -> Spans | None:
    """For an edit tool, whose texts may start and end within a line. None for "somewhere"."""
    text = "\n".join(lines) + "\n"
    before, after = (side.replace("\r\n", "\n").removesuffix("\n") for side in (old, new))
    hunk = _hunk_between(before.split("\n"), after.split("\n"))
    # The longer text first: the shorter one is often a part of it.
    for mark, side in sorted((("+", after), ("-", before)), key=lambda each: -len(each[1])):
        starts: list[int] = []
        at = text.find(side) if side.strip() else -1
        while at >= 0 and len(starts) < _MAX_PLACES:
            starts.append(text.count("\n", 0, at) + 1)
            at = text.find(side, at + len(side))
        if starts and (everywhere or len(starts) <= _MAX_GUESSES):
            return spans_of(line for start in starts for line in changed_lines(hunk, mark, start))
    return None


def locate_hunk(lines: list[str], hunk: Hunk, near: int, *, onward: bool = False) -> list[int]:
    """The hunk's changed lines, at the match nearest to `near` or the first one from there on."""
    stripped = [line.strip() for line in lines]
    sides = [(mark, [text.strip() for its, text in hunk if its in (" ", mark)]) for mark in "+-"]
    for mark, side in sorted(sides, key=lambda each: -len(each[1])):
        if starts := places_of(stripped, side):
            start = min(starts, key=lambda start: (onward and start < near, abs(start - near)))
            return changed_lines(hunk, mark, start)
    return []


def places_of(lines: list[str], block: list[str]) -> list[int]:
    """The lines at which `block` starts."""
    if not any(block):
        return []
    text, wanted = "\n" + "\n".join(lines) + "\n", "\n" + "\n".join(block) + "\n"
    starts: list[int] = []
    at = text.find(wanted)
    while at >= 0 and len(starts) < _MAX_PLACES:
        starts.append(text.count("\n", 0, at) + 1)
        at = text.find(wanted, at + 1)
    return starts


def changed_lines(hunk: Hunk, mark: str, start: int) -> list[int]:
    """On one side of the hunk. A change with no line on that side counts for the line before."""
    changed: list[int] = []
    line, is_shown, is_changing = start, False, False
    for its, _ in [*hunk, (" ", "")]:
        if its == mark:
            changed.append(line)
        elif its == " " and is_changing and not is_shown:
            changed.append(max(1, line - 1))
        is_changing = its != " "
        is_shown = is_changing and (is_shown or its == mark)
        line += its in (" ", mark)
    return changed


def _hunk_between(before: list[str], after: list[str]) -> Hunk:
    shorter = min(len(before), len(after))
    head = next((at for at in range(shorter) if before[at] != after[at]), shorter)
    tail = next((at for at in range(shorter - head) if before[~at] != after[~at]), shorter - head)
    return [
        *((" ", text) for text in before[:head]),
        *(("-", text) for text in before[head : len(before) - tail]),
        *(("+", text) for text in after[head : len(after) - tail]),
        *((" ", text) for text in before[len(before) - tail :]),
    ]
