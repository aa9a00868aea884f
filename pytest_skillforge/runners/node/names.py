"""From a test's id back to its titles: as a runner's pattern, and in the source."""

import re

from skillforge_runtime.base import TestId

# An id has round brackets for square ones, and signs for `::`, a new line and a control character.
_AS_PATTERN = {"(": ".", ")": ".", "\u2237": "::", "\u21b5": r"\n", "\ufffd": "."}
_AS_PATTERN |= {it: f"\\{it}" for it in "\\^$*+?{}|/"}
_CALL = re.compile(
    r"(?m)^([ \t]*)(?:await )?[xf]?(describe|suite|context|it|test|specify)\b(?=[.(`])"
)
_TITLE = re.compile(
    r"""(?:^[^(`]*|\)|`)\(\s*(?:(["'`])((?:\\.|(?!\1).)*)\1|([\w.]+))\s*,""", re.DOTALL
)
_PLACEHOLDER = re.compile(r"\$\{.*?\}|%[sdifjoOp#$]|\$[\w.]+")
_SKIPPED = re.compile(r"\s*(x|\w+\.(skip|todo)\b)")
_LOOP = re.compile(r"^\s*for\b|\.forEach\(")
_MOST_LINES_OF_A_LOOP = 15
_GROUPS = ("describe", "suite", "context")


def titles_of(test: TestId) -> list[str]:
    return test.without_parameters.name.split("::")


def pattern_of(title: str) -> str:
    """A regular expression, in JavaScript's dialect, for a title as it stands in an id."""
    return title.translate(str.maketrans(_AS_PATTERN))


def source_of(text: str, test: TestId) -> str:
    """The call that defines the test. It ends where its indentation does."""
    text = text.replace("\r\n", "\n").removeprefix("\ufeff")
    *groups, name = titles_of(test)
    around: list[tuple[int, str | None]] = []  # the end and the title of each open group
    found = []
    for call in _CALL.finditer(text):
        following = re.compile(rf"\n(?![ \t]*\n|{call[1]}[ \t)\]}}`])").search(text, call.end())
        end = following.start() if following else len(text)
        source, title = text[call.start() : end], _title_in(text[call.start() : end])
        around = [it for it in around if it[0] > call.start()]
        if call[2] in _GROUPS:
            around.append((end, title))
        elif fit := _fit(title, name):
            place = sum(_fit(it, group) for (_, it), group in zip(around, groups, strict=False))
            loop = _loop_above(text, call) if title is None or _PLACEHOLDER.search(title) else ""
            rank = place - abs(len(around) - len(groups)), fit, not _SKIPPED.match(source)
            found.append((rank, loop + source))
    best = [source for rank, source in found if rank == max(it for it, _ in found)]
    number = int(test.parameters) if test.parameters.isdigit() else 1
    return best[min(number, len(best)) - 1].rstrip() + "\n" if best else ""


def _loop_above(text: str, call: re.Match[str]) -> str:
    """From the head of the loop that gives a test its values, if that is near."""
    lines = text[: call.start()].splitlines(keepends=True)[-_MOST_LINES_OF_A_LOOP:]
    depth = len(call[1])
    for at, line in reversed([*enumerate(lines)]):
        if line.strip() and (indentation := len(line) - len(line.lstrip())) < depth:
            if _LOOP.search(line):
                return "".join(lines[at:])
            depth = indentation
    return ""


def _title_in(call: str) -> str | None:
    """None where it is worked out at run time."""
    title = _TITLE.search(call)
    return re.sub(r"\\(.)", r"\1", title[2]) if title and title[1] else None


def _fit(title: str | None, name: str) -> int:
    """How surely a title in the source gives this name. Zero if it cannot."""
    if title is None:
        return 1
    title = title.replace("[", "(").replace("]", ")").replace("::", "\u2237")
    parts = _PLACEHOLDER.split(title)
    return 2 + sum(map(len, parts)) if re.fullmatch(".*".join(map(re.escape, parts)), name) else 0
