"""What git knows about a checkout. Nothing here writes to it."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_skillforge.errors import SkillForgeError
from pytest_skillforge.snapshot.rules import is_never_copied

_SUBMODULE = 0o160000


class File(NamedTuple):
    path: str
    mode: int
    content: bytes  # of a link, where it leads


def names(root: Path, *options: str) -> list[str] | None:
    """`git ls-files`, or None where there is no git or no repository."""
    output = _git(root, "ls-files", "-z", *options)
    return None if output is None else [os.fsdecode(name) for name in output.split(b"\0") if name]


def commit_of(root: Path, revision: str) -> str | None:
    output = _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return output.decode().strip() if output else None


def require_commit(root: Path, revision: str) -> str:
    if commit := commit_of(root, revision):
        return commit
    raise SkillForgeError(
        f"{revision!r} is not a commit of {root}.",
        "Check the name. In a shallow clone, fetch the history with `git fetch --unshallow`.",
    )


def files_at(root: Path, commit: str) -> Iterator[File]:
    """The files below `root`. Unlike `git archive`, this keeps what is marked export-ignore."""
    blobs = []
    for entry in filter(None, (_git(root, "ls-tree", "-rz", commit) or b"").split(b"\0")):
        details, _, name = entry.partition(b"\t")
        mode, _, blob = details.split()
        path = os.fsdecode(name)
        if int(mode, 8) != _SUBMODULE:
            if not is_never_copied(path):
                blobs.append((path, int(mode, 8), blob))
        elif (root / path / ".git").exists():
            for file in files_at(root / path, blob.decode()):
                yield file._replace(path=f"{path}/{file.path}")
    contents = _git(root, "cat-file", "--batch", stdin=b"".join(it[2] + b"\n" for it in blobs))
    position = 0
    for path, file_mode, _ in blobs:
        header_end = contents.index(b"\n", position) if contents else 0
        if not contents or not (size := contents[position:header_end].split()[-1]).isdigit():
            raise SkillForgeError(
                f"git cannot read {path} at {commit[:12]}.", "Fetch that commit in full."
            )
        position = header_end + int(size) + 2
        yield File(path, file_mode, contents[header_end + 1 : position - 1])


def _git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    # Inside a git hook, these name the repository of the hook rather than the one at `root`.
    foreign = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
    variables = {name: value for name, value in os.environ.items() if name not in foreign}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        result = subprocess.run(command, cwd=root, env=variables, input=stdin, capture_output=True)
    except OSError:
        return None
    return result.stdout if result.returncode == 0 else None
