"""Removing a file without leaving empty folders behind."""

import contextlib
from pathlib import Path

from pytest_skillforge.base.errors import SkillForgeError


def prune(path: Path, top: Path) -> None:
    """`top` itself stays."""
    try:
        path.unlink(missing_ok=True)
    except OSError as error:
        raise SkillForgeError(
            f"Cannot remove {path}: {error.strerror}.", "Fix the permissions."
        ) from None
    with contextlib.suppress(OSError):  # raised at the first folder that is not empty
        while (path := path.parent) != top:
            path.rmdir()
