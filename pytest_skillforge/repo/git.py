"""What git knows about a checkout. Nothing here writes to it."""

import os
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.repo.file_patterns import is_never_copied

_SUBMODULE = 0o160000
# Inside a git hook, these name the repository of the hook rather than the one asked about.
_SET_IN_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class File(NamedTuple):
    path: str
    mode: int
    content: bytes  # of a link, where it leads


def names(root: Path, *options: str) -> list[str] | None:
    """`git ls-files`, or None where there is no git or no repository."""
    output = git_output(root, "ls-files", "-z", *options)
    return None if output is None else [os.fsdecode(name) for name in output.split(b"\0") if name]


def commit_of(root: Path, revision: str) -> str | None:
    output = git_output(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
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
    for entry in filter(None, (git_output(root, "ls-tree", "-rz", commit) or b"").split(b"\0")):
        details, _, name = entry.partition(b"\t")
        mode, _, blob = details.split()
        path = os.fsdecode(name)
        if int(mode, 8) != _SUBMODULE:
            if not is_never_copied(path):
                blobs.append((path, int(mode, 8), blob))
        elif (root / path / ".git").exists():
            for file in files_at(root / path, blob.decode()):
                yield file._replace(path=f"{path}/{file.path}")
    contents = git_output(
        root, "cat-file", "--batch", stdin=b"".join(it[2] + b"\n" for it in blobs)
    )
    answers = batch_answers(contents or b"")
    for path, file_mode, _ in blobs:
        if (content := next(answers, None)) is None:
            raise SkillForgeError(
                f"git cannot read {path} at {commit[:12]}.", "Fetch that commit in full."
            )
        yield File(path, file_mode, content)


def batch_answers(output: bytes) -> Iterator[bytes | None]:
    """Each object in the output of `git cat-file --batch`; None for one that is missing."""
    position = 0
    while position < len(output):
        header_end = output.index(b"\n", position)
        size = output[position:header_end].split()[-1]
        position = header_end + 1
        if size.isdigit():
            yield output[position : position + int(size)]
            position += int(size) + 1
        else:
            yield None


def run_git(root: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    """An `OSError` where git is not installed."""
    variables = {name: value for name, value in os.environ.items() if name not in _SET_IN_HOOKS}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    return subprocess.run(command, cwd=root, env=variables, input=stdin, capture_output=True)


def git_output(root: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """None where git fails or is not installed."""
    try:
        result = run_git(root, *arguments, stdin=stdin)
    except OSError:
        return None
    return result.stdout if result.returncode == 0 else None


def prefix_of(root: Path) -> str:
    """The folder of a project inside a monorepo, with its last `/`. Else empty."""
    return os.fsdecode(git_output(root, "rev-parse", "--show-prefix") or b"").rstrip("\n")
