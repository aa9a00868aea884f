"""Making and applying unified diffs, as `git apply` reads them."""

import base64
import difflib
import hashlib
import io
import os
import re
import string
import tempfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path

from pytest_skillforge.base import write_atomically
from pytest_skillforge.repo.git import git, git_output

# Path from the root -> new content, or None for a deleted file.
Changes = Mapping[str, bytes | None]

_LENGTHS = string.ascii_uppercase + string.ascii_lowercase  # of a line of a binary patch, from 1
_HEADER = re.compile(r"(?m)^diff --git a/(.+) b/\1\n(?:(?:new |deleted |--- |\+\+\+ ).*\n)*")


def make_patch(
    read_before: Callable[[str], bytes | None], changes: Changes, *, exact: bool = False
) -> str:
    """A unified diff. With `exact`, files that are not UTF-8 text become binary patches."""
    return "".join(_file_patch(it, read_before(it), changes[it], exact) for it in sorted(changes))


def exact_if_different(read_before: Callable[[str], bytes | None], changes: Changes) -> str:
    """The exact patch where `git apply` would refuse the readable one; else empty."""
    exact = make_patch(read_before, changes, exact=True)
    return "" if exact == make_patch(read_before, changes) else exact


def moved_under(prefix: str, patch: str) -> str:
    """One of our patches, with its paths from a folder further up."""

    def moved(header: re.Match[str]) -> str:
        path = header[1]
        text = header[0].replace(f" a/{path}", f" a/{prefix}{path}")
        return text.replace(f" b/{path}", f" b/{prefix}{path}")

    return _HEADER.sub(moved, patch)


def apply_patch(read_before: Callable[[str], bytes | None], patch: str) -> Changes | None:
    """What `git apply` makes of the files, in a folder of its own. None if it does not apply."""
    if not patch.strip():
        return {}
    text = patch.encode(errors="replace") + (b"" if patch.endswith("\n") else b"\n")
    with tempfile.TemporaryDirectory(prefix="skillforge-patch-") as name:
        folder = Path(name)
        git(folder, "init", "--quiet")
        listed = (git_output(folder, "apply", "--numstat", "-z", stdin=text) or b"").split(b"\0")
        paths = {os.fsdecode(line.split(b"\t", 2)[-1]) for line in listed if line}
        paths |= set(re.findall(r"^(?:rename|copy) from (.+)$", patch, re.MULTILINE))
        if any(Path(path).is_absolute() or ".." in Path(path).parts for path in paths):
            return None
        for path in paths:
            if (content := read_before(path)) is not None:
                write_atomically(folder / path, content)
        verbatim = ("-c", "core.autocrlf=false", "-c", "core.symlinks=false")
        if git_output(folder, *verbatim, "apply", "--whitespace=nowarn", stdin=text) is None:
            return None
        return {
            path: (folder / path).read_bytes() if (folder / path).is_file() else None
            for path in sorted(paths)
        }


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
