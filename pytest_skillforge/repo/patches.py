"""Unified diffs that `git apply` accepts, from file contents."""

import base64
import difflib
import hashlib
import io
import re
import string
import zlib
from collections.abc import Callable, Mapping

# Path from the root -> new content, or None for a deleted file.
Changes = Mapping[str, bytes | None]

_LENGTHS = string.ascii_uppercase + string.ascii_lowercase  # of a line of a binary patch, from 1
_HEADER = re.compile(r"(?m)^diff --git a/(.+) b/\1\n(?:(?:new |deleted |--- |\+\+\+ ).*\n)*")


def make_patch(
    read_before: Callable[[str], bytes | None], changes: Changes, *, exact: bool = False
) -> str:
    """Files that are not UTF-8 text are shown for a reader, or with `exact` as binary patches."""
    return "".join(_file_patch(it, read_before(it), changes[it], exact) for it in sorted(changes))


def exact_if_different(read_before: Callable[[str], bytes | None], changes: Changes) -> str:
    """To store beside the readable patch, for the rare one that `git apply` would refuse."""
    exact = make_patch(read_before, changes, exact=True)
    return "" if exact == make_patch(read_before, changes) else exact


def moved_under(prefix: str, patch: str) -> str:
    """One of our patches, with its paths from a folder further up."""

    def moved(header: re.Match[str]) -> str:
        path = header[1]
        return (
            header[0]
            .replace(f" a/{path}", f" a/{prefix}{path}")
            .replace(f" b/{path}", f" b/{prefix}{path}")
        )

    return _HEADER.sub(moved, patch)


def _file_patch(path: str, before: bytes | None, after: bytes | None, exact: bool) -> str:
    if before == after:
        return ""
    header = f"diff --git a/{path} b/{path}\n"
    if before is None or after is None:
        header += f"{'new' if before is None else 'deleted'} file mode 100644\n"
    both = (before or b"") + b"\n" + (after or b"")
    if exact and (b"\0" in both or both.decode(errors="ignore").encode() != both):
        return f"{header}index {_blob_id(before)}..{_blob_id(after)}\n{_literal(after or b'')}"
    if b"\0" in both:
        return f"{header}Binary files a/{path} and b/{path} differ\n"
    lines = difflib.unified_diff(
        _lines(before),
        _lines(after),
        "/dev/null" if before is None else f"a/{path}",
        "/dev/null" if after is None else f"b/{path}",
    )
    return header + "".join(
        line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines
    )


def _lines(content: bytes | None) -> list[str]:
    return [line.decode(errors="replace") for line in io.BytesIO(content or b"")]


def _blob_id(content: bytes | None) -> str:
    if content is None:
        return "0" * 40
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def _literal(content: bytes) -> str:
    packed = zlib.compress(content)
    pieces = (packed[at : at + len(_LENGTHS)] for at in range(0, len(packed), len(_LENGTHS)))
    lines = (f"{_LENGTHS[len(it) - 1]}{base64.b85encode(it, pad=True).decode()}\n" for it in pieces)
    return f"GIT binary patch\nliteral {len(content)}\n{''.join(lines)}\n"
