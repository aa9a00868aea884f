"""Changelogs: which files they are, what a commit added to one, and one with its entries gone."""

import posixpath
import re
from collections.abc import Iterator

from skillforge_runtime.base import decode_text

_NAME = re.compile(
    r"(^|/)\.?(change(s|sets?|s?[-_]?logs?)|history|news(fragments)?|release[-_]?notes|releases"
    r"|whats[-_]?new)([-_.][\w.]+)?(/|$)",
    re.IGNORECASE,
)
_TEXT = re.compile(r"|\.(md|mdx|rst|txt|adoc|ya?ml|old|\d+|bug(fix)?|fix(ed)?|feature|misc)", re.I)
_RULE = re.compile(r"([-=~^+*#\"'])\1{2,}\s*")
_HEADING = re.compile(r"#+ .*|\*{0,2}[A-Z][\w /-]{2,30}(:\*{0,2}|\*\*:?)\s*")
_VERSION = re.compile(rb"(?im)^[#\[ ]*(release|version)? ?\[?v?\d+\.\d+[\w.]*\]?")


def is_changelog(path: str) -> bool:
    """Whether it is a changelog, release notes, or a fragment of either."""
    return bool(_NAME.search(path) and _TEXT.fullmatch(posixpath.splitext(path)[1]))


def added_entries(before: bytes | None, after: bytes | None) -> Iterator[tuple[str, str]]:
    """Each line that is new in a changelog, after the heading that it stands under."""
    known, lines = set(decode_text(before or b"").splitlines()), decode_text(after or b"")
    heading, rest = "", lines.splitlines()
    for line, following in zip(rest, [*rest[1:], ""], strict=False):
        if _HEADING.fullmatch(line) or (line.strip() and _RULE.fullmatch(following)):
            heading = line
        elif line.strip() and line not in known and not _RULE.fullmatch(line):
            yield heading, line.strip()


def without_entries(changelog: bytes) -> bytes:
    """Only the version numbers, which some projects read from there."""
    return b"".join(found[0] + b"\n" for found in _VERSION.finditer(changelog))
