"""Reading files that people wrote, and writing files that survive a kill."""

import os
import uuid
from pathlib import Path

from pytest_skillforge.errors import SkillForgeError
from skillforge_runtime._text import decode_text


def read_user_text(path: Path) -> str:
    """A file that a person edited or brought, whatever its BOM and line ends."""
    try:
        return decode_text(path.read_bytes())
    except OSError as error:
        raise SkillForgeError(
            f"Cannot read {path}: {error.strerror}.", "Check the path and its permissions."
        ) from None


def write_atomically(path: Path, content: bytes) -> None:
    """Readers see the old content or the new, never a part."""
    partial = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            partial.write_bytes(content)
            os.replace(partial, path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise SkillForgeError(
            f"Cannot write {path}: {error.strerror}.",
            "Free some space or mend the permissions, then run the same command again. "
            "What was stored before is intact.",
        ) from None
