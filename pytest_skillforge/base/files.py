"""Reading files that people wrote, and writing files that survive a kill."""

import contextlib
import json
import os
import re
import uuid
from collections.abc import Iterator
from pathlib import Path

from pytest_skillforge.base.errors import os_errors
from skillforge_runtime.base import decode_text


def read_user_text(path: Path) -> str:
    """Read a file that a person edited or supplied, whatever its BOM and line ends."""
    with os_errors(f"read {path}", "Check the path and its permissions."):
        return decode_text(path.read_bytes())


def json_values(text: str) -> Iterator[tuple[int, object]]:
    """Yield (line number, value or error) from JSON Lines, indented JSON or a JSON list."""
    decoder, start = json.JSONDecoder(), re.compile(r"[^\s\ufeff\x1a]")
    position, number = 0, 1
    while found := start.search(text, position):
        number += text.count("\n", position, found.start())
        try:
            value, position = decoder.raw_decode(text, found.start())
        except (ValueError, RecursionError) as error:
            value, position = error, text.find("\n{", found.start()) % (len(text) + 1)
        yield from ((number, it) for it in (value if isinstance(value, list) else [value]))
        number += text.count("\n", found.start(), position)


def write_atomically(path: Path, content: bytes) -> None:
    """Write a file so that readers see the old content or the new, never a part."""
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    next_step = (
        "Free some space or fix the permissions, then run the same command again. "
        "What was stored before is intact."
    )
    with os_errors(f"write {path}", next_step):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)


def prune(path: Path, top: Path) -> None:
    """Remove a file, and the folders below `top` that this leaves empty."""
    with os_errors(f"remove {path}", "Fix the permissions."):
        path.unlink(missing_ok=True)
    with contextlib.suppress(OSError):  # raised at the first folder that is not empty
        while (path := path.parent) != top:
            path.rmdir()
