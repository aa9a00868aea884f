"""The lines that an edit changed: from a unified diff, a `*** Begin Patch` or a replacement.

Changes are found by their text, since the file may be from before the edit or after it.
"""

from _collections_abc import Iterator

from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Spans, Touch, number, spans_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.touches.touch import Action

# Each line of a hunk with its mark: " " kept, "-" removed, "+" added.
Hunk = list[tuple[str, str]]

_MAX_PLACES = 50
_MAX_GUESSES = 3


def touches_of_patch(checkout: RepoFiles, cwd: str, text: str, action: "Action") -> Iterator[Touch]:
    lines = text.replace("\r\n", "\n").removesuffix("\n").split("\n")
    if not checkout.spend(len(lines)):
        return
    if any(line.startswith(("*** Update File:", "*** Add File:")) for line in lines):
        yield from _apply_patch(checkout, cwd, lines)
    else:
        yield from _unified(checkout, cwd, lines, action)


def touch_of_update(checkout: RepoFiles, file: str, body: list[str]) -> Touch:
    """The body of one `*** Update File` section."""
    changed: list[int] = []
    near = 1
    for anchor, hunk in _hunks(body):
        lines = checkout.lines(file)
        wanted = anchor.strip("@ ")
        anchors = (at for at in range(near, len(lines) + 1) if wanted in lines[at - 1])
        anchored = next(anchors, None) if wanted else None
        near = anchored or near
        if any(mark != " " for mark, _ in hunk):
            found = locate_hunk(lines, hunk, near, onward=True)
            changed += found or ([anchored] if anchored else [])
            near = max([near, *found])
    return Touch(file, spans_of(changed) or None, "edit")


def _apply_patch(checkout: RepoFiles, cwd: str, lines: list[str]) -> Iterator[Touch]:
    sections: list[tuple[str, list[str], list[str]]] = []
    for line in lines:
        kind, _, name = line.partition(": ")
        if kind in ("*** Update File", "*** Add File", "*** Delete File"):
            sections.append((kind, [name.strip()], []))
        elif kind == "*** Move to" and sections:
            sections[-1][1].insert(0, name.strip())
        elif sections and not line.startswith("*** "):
            sections[-1][2].append(line)
    for kind, names, body in sections:
        if file := next(filter(None, (checkout.resolve(name, cwd) for name in names)), None):
            is_update = kind == "*** Update File"
            yield touch_of_update(checkout, file, body) if is_update else Touch(file, None, "edit")


def _unified(checkout: RepoFiles, cwd: str, lines: list[str], action: "Action") -> Iterator[Touch]:
    headers = [
        at
        for at in range(1, len(lines))
        if lines[at].startswith("+++ ") and lines[at - 1].startswith("--- ")
    ]
    for at, following in zip(headers, [*headers[1:], len(lines) + 1], strict=False):
        file = _named(checkout, cwd, lines[at]) or _named(checkout, cwd, lines[at - 1])
        if file is None:
            continue
        changed: list[int] = []
        if "/dev/null" not in lines[at - 1] + lines[at]:
            for header, hunk in _hunks(lines[at + 1 : following - 1]):
                first, _, count = header.partition("+")[2].partition(" ")[0].partition(",")
                start = number(first)
                if start and all(mark == " " for mark, _ in hunk):  # as with --word-diff
                    hunk = [("+", "")] * min(number(count) or 1, len(checkout.lines(file)))
                found = locate_hunk(checkout.lines(file), hunk, start or 1)
                changed += found or (changed_lines(hunk, "+", start) if start else [])
        yield Touch(file, spans_of(changed) or None, action)


def _named(checkout: RepoFiles, cwd: str, header: str) -> str | None:
    name = header[4:].partition("\t")[0].strip()
    if name.startswith('"'):  # git writes other bytes than ASCII in octal
        plain, *escaped = name.strip('"').encode(errors="replace").split(b"\\")
        for piece in escaped:
            is_octal = len(piece) > 2 and not piece[:3].strip(b"01234567")
            plain += bytes([int(piece[:3], 8) % 256]) + piece[3:] if is_octal else piece
        name = plain.decode(errors="replace")
    # git names files from the root, after a prefix; diff and patch name them from the folder.
    names = (name[2:], name) if name[1:2] == "/" else (name, name.partition("/")[2])
    found = (checkout.resolve(each, folder) for each in names for folder in (checkout.root, cwd))
    return next(filter(None, found), None)


def _hunks(body: list[str]) -> list[tuple[str, Hunk]]:
    hunks: list[tuple[str, Hunk]] = [("", [])]
    is_open = True
    for line in body:
        if line.startswith("@@"):
            hunks.append((line, []))
            is_open = True
        elif line[:1] not in " +-\\" or line == "-- ":  # the next commit, or a mail's signature
            is_open = False
        elif is_open and line[:1] != "\\":
            hunks[-1][1].append((line[:1] or " ", line[1:]))
    for _, hunk in hunks:
        while hunk and hunk[-1] == (" ", ""):
            hunk.pop()
    return [(header, hunk) for header, hunk in hunks if header or hunk]


def replacement_spans(lines: list[str], old: str, new: str, *, everywhere: bool) -> Spans | None:
    """The lines of a replacement, which may start and end mid-line. None when not found."""
    text = "\n".join(lines) + "\n"
    before, after = (side.replace("\r\n", "\n").removesuffix("\n") for side in (old, new))
    hunk = _hunk_between(before.split("\n"), after.split("\n"))
    # The longer text first: the shorter one is often a part of it.
    for mark, side in sorted((("+", after), ("-", before)), key=lambda each: -len(each[1])):
        starts = _lines_with(text, side, len(side)) if side.strip() else []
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
    return _lines_with(text, wanted, 1)


def _lines_with(text: str, wanted: str, step: int) -> list[int]:
    starts: list[int] = []
    at = text.find(wanted)
    while at >= 0 and len(starts) < _MAX_PLACES:
        starts.append(text.count("\n", 0, at) + 1)
        at = text.find(wanted, at + step)
    return starts


def changed_lines(hunk: Hunk, mark: str, start: int) -> list[int]:
    """The changed lines on one side. A change with no line there counts for the line before."""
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
