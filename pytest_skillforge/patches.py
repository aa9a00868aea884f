"""Unified diffs that `git apply` accepts, from file contents."""

import difflib
import io
from collections.abc import Callable, Mapping

# Path from the root -> new content, or None for a deleted file.
Changes = Mapping[str, bytes | None]


def make_patch(read_before: Callable[[str], bytes | None], changes: Changes) -> str:
    """Bytes that are not UTF-8 show as U+FFFD, so apply the changes themselves where you can."""
    return "".join(_file_patch(path, read_before(path), changes[path]) for path in sorted(changes))


def _file_patch(path: str, before: bytes | None, after: bytes | None) -> str:
    if before == after:
        return ""
    header = f"diff --git a/{path} b/{path}\n"
    if before is None or after is None:
        header += f"{'new' if before is None else 'deleted'} file mode 100644\n"
    if b"\0" in (before or b"") + (after or b""):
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
