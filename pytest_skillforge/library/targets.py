"""A folder, file or entity, as a person or an agent names it."""

import posixpath
from pathlib import Path

from skillforge_runtime.base import EntityId, printable
from skillforge_runtime.touches import resolve_path


def target_in(root: Path, target: str) -> EntityId:
    """The id of a target given from the root, from the current folder, or as an absolute path."""
    named = EntityId(printable(target).strip())
    path = named.path.replace("\\", "/")
    here = Path(path).resolve()
    if here.is_relative_to(root) and (here.exists() or not (root / path).exists()):
        inside = here.relative_to(root).as_posix()
    else:
        inside = resolve_path(str(root), path) or posixpath.normpath(path)
    return EntityId.of(inside, named.name.replace("::", "."))
