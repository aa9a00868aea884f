"""A folder, file or entity, as a person or an agent names it."""

import posixpath
from pathlib import Path

from skillforge_runtime.base.text import printable
from skillforge_runtime.syntax.python.parsing import split_name
from skillforge_runtime.touches import resolve_path


def target_in(root: Path, target: str) -> str:
    """Named from the root. It may be absolute, or start from the current folder."""
    path, dotted = split_name(printable(target).strip())
    path = path.replace("\\", "/")
    here = Path(path).resolve()
    if here.is_relative_to(root) and (here.exists() or not (root / path).exists()):
        inside = here.relative_to(root).as_posix()
    else:
        inside = resolve_path(str(root), path) or posixpath.normpath(path)
    return f"{inside}::{dotted.replace('::', '.')}" if dotted else inside


def is_under(entity: str, target: str) -> bool:
    separators = (".",) if "::" in target else ("/", "::")
    return target in (".", entity) or entity.startswith(tuple(target + it for it in separators))
