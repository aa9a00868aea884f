"""Running git, and reading files through it. Nothing here writes to the repository."""

import io
import os
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo.file_patterns import is_never_copied

_SUBMODULE = 0o160000
# Inside a git hook, these name the repository of the hook rather than the one asked about.
_SET_IN_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")


class File(NamedTuple):
    path: str
    mode: int
    content: bytes  # of a link, where it leads


def git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    """The output of a command that must succeed."""
    variables = {name: value for name, value in os.environ.items() if name not in _SET_IN_HOOKS}
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false", *arguments]
    try:
        result = subprocess.run(command, cwd=root, env=variables, input=stdin, capture_output=True)
    except OSError:
        raise SkillForgeError("git is not installed.", "Install it and try again.") from None
    if result.returncode:
        said = result.stderr.decode(errors="replace").strip()
        cause = f"`git {arguments[0]}` failed in {root}: {said}"
        raise SkillForgeError(cause, "This needs a git checkout with its history.")
    return result.stdout


def git_output(root: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """A command's output, or None where git fails or is not installed."""
    try:
        return git(root, *arguments, stdin=stdin)
    except SkillForgeError:
        return None


def read_blobs(root: Path, blobs: Sequence[str]) -> dict[str, bytes]:
    """The content of each object that the repository has."""
    asked = "".join(f"{blob}\n" for blob in blobs).encode()
    output, found = io.BytesIO(git(root, "cat-file", "--batch", stdin=asked)), {}
    for blob in blobs:
        if (size := output.readline().split()[-1]).isdigit():
            found[blob] = output.read(int(size))
            output.readline()
    return found


def ls_files(root: Path, *options: str) -> list[str] | None:
    """The paths from `git ls-files`, or None where there is no git or no repository."""
    output = git_output(root, "ls-files", "-z", *options)
    return None if output is None else [os.fsdecode(name) for name in output.split(b"\0") if name]


def commit_of(root: Path, revision: str) -> str | None:
    output = git_output(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return output.decode().strip() if output else None


def nearest_tag(root: Path, commit: str) -> str:
    return os.fsdecode(git_output(root, "describe", "--tags", "--abbrev=0", commit) or b"").strip()


def require_commit(root: Path, revision: str) -> str:
    if commit := commit_of(root, revision):
        return commit
    raise SkillForgeError(
        f"{revision!r} is not a commit of {root}.",
        "Check the name. In a shallow clone, fetch the history with `git fetch --unshallow`.",
    )


def changed_since(
    root: Path, revision: str, wanted: Callable[[str], bool] = bool
) -> dict[str, bytes | None]:
    """What each file that differs in the working tree held at `revision`."""
    commit = require_commit(root, revision)
    names = git(root, "diff", "--name-only", "--relative", "--no-renames", "-z", commit, "--")
    new = ls_files(root, "--others", "--exclude-standard") or []
    paths = [
        it
        for it in (*os.fsdecode(names).split("\0"), *new)
        if it.isprintable() and it and wanted(it)
    ]
    blobs = read_blobs(root, [f"{commit}:./{it}" for it in paths]) if paths else {}
    return {it: blobs.get(f"{commit}:./{it}") for it in paths}


def files_at(root: Path, commit: str) -> Iterator[File]:
    """The files below `root`. Unlike `git archive`, this keeps what is marked export-ignore."""
    blobs = []
    for entry in filter(None, (git_output(root, "ls-tree", "-rz", commit) or b"").split(b"\0")):
        details, _, name = entry.partition(b"\t")
        mode, _, blob = details.split()
        path = os.fsdecode(name)
        if int(mode, 8) != _SUBMODULE:
            if not is_never_copied(path):
                blobs.append((path, int(mode, 8), blob.decode()))
        elif (root / path / ".git").exists():
            for file in files_at(root / path, blob.decode()):
                yield file._replace(path=f"{path}/{file.path}")
    contents = read_blobs(root, [blob for _, _, blob in blobs])
    for path, file_mode, id in blobs:
        if (content := contents.get(id)) is None:
            raise SkillForgeError(
                f"git cannot read {path} at {commit[:12]}.", "Fetch that commit in full."
            )
        yield File(path, file_mode, content)


def folders_above(root: Path) -> list[Path]:
    """The folders above a project in a monorepo, nearest first, up to the repository's top."""
    folders = [root, *root.parents]
    top = next((n for n, it in enumerate(folders) if os.path.exists(it / ".git")), 0)
    return folders[1 : top + 1]


def prefix_of(root: Path) -> str:
    """The folder of a project inside a monorepo, with its last `/`. Else empty."""
    return os.fsdecode(git_output(root, "rev-parse", "--show-prefix") or b"").rstrip("\n")
