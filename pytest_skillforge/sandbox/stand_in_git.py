"""A `.git` for a copy, so that code which asks git about its checkout works. It has one commit."""

import os
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path

from pytest_skillforge.repo import PRISTINE_TIME, Overlay, Snapshot, git_output

# For a home folder: tests that commit to repositories of their own need a name.
USER_SETTINGS = b"[user]\n\tname = SkillForge\n\temail = skillforge@example.invalid\n"
_SIGNATURE = b"SkillForge <skillforge@example.invalid> %d +0000" % PRISTINE_TIME
_OPTIONS = f"--git-dir=.git -c core.hooksPath={os.devnull} -c pack.compression=1"
_SETTINGS = (
    "[core]\n\trepositoryformatversion = 0\n\tbare = false\n[fastimport]\n\tunpackLimit = 0\n"
)


def stand_in_git(
    folder: Path, snapshot: Snapshot, shown: Overlay | None, mount_points: Sequence[str]
) -> dict[str, Path]:
    """Build it in `folder`. Returns its files by their paths in a copy; none outside git.

    It holds the contents of `shown`. Without that it holds names alone, and sees no edit.
    """
    if snapshot.commit is None:
        return {}
    paths = [
        path
        for path in sorted({*snapshot.paths, *(shown.changes if shown else ())} - snapshot.ignored)
        if ".git" not in path.lower().split("/")
        and not (shown and shown.changes.get(path, b"") is None)
    ]
    ignored = ["__pycache__", *(f"/{it}" for it in mount_points)] if shown else ["*"]
    for name in ("objects", "refs", "info"):
        (folder / ".git" / name).mkdir(parents=True)
    files = {"HEAD": "ref: refs/heads/main\n", "config": _SETTINGS}
    for name, text in (files | {"info/exclude": "\n".join([*ignored, ""])}).items():
        (folder / ".git" / name).write_bytes(os.fsencode(text))
    steps = {
        "fast-import --quiet": b"".join(_commit_of(paths, snapshot, shown)),
        "read-tree HEAD": b"",
    }
    if shown is None:
        steps["update-index -z --skip-worktree --stdin"] = os.fsencode("\0".join([*paths, ""]))
    for command, stdin in steps.items():
        if git_output(folder, *_OPTIONS.split(), *command.split(), stdin=stdin) is None:
            return {}
    return {str(it.relative_to(folder)): it for it in folder.rglob("*") if it.is_file()}


def _commit_of(paths: Sequence[str], snapshot: Snapshot, shown: Overlay | None) -> Iterator[bytes]:
    """Input for `git fast-import`, which runs none of the repository's filters."""
    yield b"commit refs/heads/main\ncommitter %s\n%s" % (_SIGNATURE, _data(b"Start"))
    for path in paths:
        mode, content = _entry(snapshot.tree / path, path, shown) if shown else (0o100644, b"")
        quoted = path.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n")
        yield b'M %o inline "%s"\n%s' % (mode, os.fsencode(quoted), _data(content))
    if tag := os.fsencode(snapshot.tag):
        yield b"tag %s\nfrom refs/heads/main\ntagger %s\n%s" % (tag, _SIGNATURE, _data(tag))


def _entry(original: Path, path: str, shown: Overlay) -> tuple[int, bytes]:
    if original.is_symlink() and path not in shown.changes:
        return stat.S_IFLNK, os.fsencode(os.readlink(original))
    return 0o100755 if os.access(original, os.X_OK) else 0o100644, shown.read(path) or b""


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)
