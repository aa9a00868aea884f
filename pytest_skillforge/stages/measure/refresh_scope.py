"""Which functions `refresh` looks at, so that it leaves the skills of all other code alone."""

import os
from pathlib import Path

from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.repo import Snapshot, commit_of, file_at, git_output, ls_files, source_in
from skillforge_runtime.base import STORE_FOLDER, EntityId
from skillforge_runtime.syntax import source_file


def changed_functions(snapshot: Snapshot, since: str | None) -> set[EntityId] | None:
    """Those edited since `skills/` was last committed, or else since that commit. None if unknown.

    Git decides, not what this clone has probed, so every clone of a branch gives the same answer.
    """
    if snapshot.commit is None:
        return None
    last = git_output(snapshot.root, "rev-list", "-1", "HEAD", "--", f"{STORE_FOLDER}/skills")
    if not (base := (last or b"").decode().strip() or (since and commit_of(snapshot.root, since))):
        return None
    edited = git_output(
        snapshot.root, "diff", "--name-only", "-z", "--relative", "--no-renames", base, "--"
    )
    untracked = ls_files(snapshot.root, "--others", "--exclude-standard") or []
    paths = filter(language_of, [*os.fsdecode(edited or b"").split("\0"), *untracked])
    changed: set[EntityId] = set()
    for path in paths:
        old, new = (
            source_file(path, file_at(snapshot.root, base, path) or b""),
            source_in(snapshot, path),
        )
        changed.update(
            it
            for it in (*old.functions, *new.functions)
            if old.fingerprint(it.name) != new.fingerprint(it.name)
        )
    return changed


def lacks_history(root: Path) -> bool:
    """The oldest commit of a shallow clone seems to add every file, `skills/` among them."""
    last = git_output(root, "rev-list", "-1", "--parents", "HEAD", "--", f"{STORE_FOLDER}/skills")
    is_shallow = git_output(root, "rev-parse", "--is-shallow-repository") or b""
    return len((last or b"").split()) == 1 and is_shallow.strip() == b"true"
