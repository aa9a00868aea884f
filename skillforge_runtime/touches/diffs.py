"""Unified diffs, and the `*** Begin Patch` format, which has no line numbers."""

from _collections_abc import Iterator

from skillforge_runtime.touches.edit_locations import Hunk, changed_lines, locate_hunk
from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Touch, number, spans_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from skillforge_runtime.touches.touch import Action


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
