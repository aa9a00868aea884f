"""What a task says about where to look: weighted words, names, and the frames of a trace.

Without `re`, whose import alone takes half of an interpreter's start.
"""

import math

from skillforge_runtime.base.limits import TASK_LIMIT, cut
from skillforge_runtime.search.bm25 import CHORES, stems
from skillforge_runtime.search.words import words_of

# An example is mostly the reporter's own code, so its words say least about ours.
_TITLE, _PROSE, _CODE = 2.5, 1.0, 0.4
_CHORE = 0.3
_EDITS = ("debug", "fix", "improve", "refactor", "simplify", "test")
ORDERS = frozenset(stems([*_EDITS, "add", "bug", "error", "fail", "wrong"]))

_BETWEEN_NAMES = {c: " " for c in range(128) if not chr(c).isalnum() and chr(c) != "_"}
_BETWEEN_PATHS = _BETWEEN_NAMES | {ord(it): "." for it in "./\\"}
_SHORT_LINE = 7  # words: at most a heading, or a field of a form
_PACKAGE_FILES = ("__init__", "index", "mod")  # known by the name of their folder


class TaskText:
    """The first line is the title. A short task is all title."""

    def __init__(self, text: str) -> None:
        text = cut(text, TASK_LIMIT).encode(errors="replace").decode()  # no lone surrogates
        title, *lines = _without_comments(text).strip().split("\n")
        prose, code = _prose_and_code(lines)
        self.words: dict[str, float] = {}  # stems, and how much each counts
        for part, weight in ((title, _TITLE), (prose, _PROSE), (code, _CODE)):
            for word, count in _counted(part).items():
                worth = weight * (1 + math.log(count)) * (_CHORE if word in CHORES else 1)
                self.words[word] = self.words.get(word, 0) + worth
        self.named = _quoted(title) or _lone_subject(title)
        self.quoted = _quoted(prose)
        self.pairs = _pairs("\n".join([title, *lines]))  # `Money.split`, `ledger.money`
        self.frames = _frames([title, *lines])  # the innermost first


def names_in(text: str) -> list[str]:
    return text.translate(_BETWEEN_NAMES).split()


def module_of(path: str) -> list[str]:
    """The folders and the file, without its extension."""
    *folders, file = path.replace("\\", "/").split("/")
    stem = file.partition(".")[0]
    return folders if folders and stem in _PACKAGE_FILES else [*folders, stem]


def _counted(text: str) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word in stems(words_of(text.replace(".", " "))):
        counts[word] = counts.get(word, 0) + 1
    return counts


def _without_comments(text: str) -> str:
    """An issue template leaves its instructions in HTML comments."""
    first, *rest = text.split("<!--")
    return first + "".join(piece.split("-->", 1)[-1] for piece in rest)


def _prose_and_code(lines: list[str]) -> tuple[str, str]:
    """Without a template's headings, links, and traces, which go through much that is sound."""
    prose: list[str] = []
    code: list[str] = []
    fenced = after_frame = False
    for line in lines:
        bare, indented = line.strip(), line.startswith((" ", "\t"))
        in_trace, after_frame = after_frame and indented, bool(_file_of_frame(line))
        pieces = [piece for piece in line.split() if "://" not in piece]
        if bare.startswith("```"):
            fenced = not fenced
        elif in_trace or after_frame or (len(pieces) < _SHORT_LINE and _is_form(bare, fenced)):
            continue
        elif fenced or indented or 2 * sum(map(bare.count, "=(){}[]>")) > len(pieces):
            code += pieces
        else:
            prose += pieces
    return " ".join(prose), " ".join(code)


def _is_form(line: str, fenced: bool) -> bool:
    label, colon, _ = line.lower().partition(":")
    if colon and not {"version", "os", "platform"}.isdisjoint(names_in(label)):
        return True
    return not fenced and line.startswith(("#", "**"))


def _quoted(text: str) -> list[str]:
    """The names that are written as code: in backticks, called, dotted, or not spelt as words."""
    found: list[str] = []
    for piece in text.split():
        if piece.isalpha() and piece[1:].islower():
            continue
        marked = "`" in piece or "(" in piece[1:] or "." in piece.rstrip(".")
        for name in names_in(piece):
            if len(name) > 1 and name.isidentifier():
                spelt_as_code = "_" in name or not (name[1:].islower() or name.isupper())
                found += [name] if marked or spelt_as_code else []
    return list(dict.fromkeys(found))


def _lone_subject(title: str) -> list[str]:
    """An order such as "fix slugify" names a function without marking it as code."""
    verb, *names = names_in(title) or [""]
    subjects = [it for it in names if not CHORES.issuperset(stems(words_of(it)))]
    return subjects if verb.lower() in _EDITS and len(subjects) == 1 else []


def _pairs(text: str) -> list[str]:
    pairs: list[str] = []
    for piece in text.replace("::", ".").translate(_BETWEEN_PATHS).split():
        if "." in piece:
            names = [name for name in piece.split(".") if name]
            pairs += [f"{names[at - 1]}.{names[at]}" for at in range(1, len(names))]
    return list(dict.fromkeys(pairs))


def _frames(lines: list[str]) -> list[str]:
    """Guesses at `module.function`: the index knows which of a frame's names is the function."""
    frames: list[str] = []
    for above, line in zip(["", *lines], lines, strict=False):
        if path := _file_of_frame(line):
            module, names = module_of(path)[-1], names_in(line.replace(path, " "))
            if is_go := path.endswith(".go"):  # `host/pkg.(*Type).Method(0x1)` is on the line above
                names = names_in(above.rpartition("(")[0].rpartition("/")[2])[1:]
            guesses = [f"{module}.{name}" for name in names]
            # Python ends with the innermost frame; the others start with it.
            is_outer = is_go or line.lstrip().startswith(("at ", "\u276f "))
            frames = frames + guesses if is_outer else guesses + frames
    return list(dict.fromkeys(frames))


def _file_of_frame(line: str) -> str:
    """The path in `"a/b.py", line 3` or in `a/b.go:3`, if the line is no sentence."""
    if ":" not in line and '", line ' not in line:
        return ""
    pieces = line.replace('", line ', ":").replace('"', " ").replace("(", " ").split()
    for piece in pieces if len(pieces) < _SHORT_LINE else ():
        start, _, end = piece.rpartition(".")
        extension, _, number = end.partition(":")
        if start and extension.isalpha() and number[:1].isdigit():
            return f"{start}.{extension}"
    return ""
