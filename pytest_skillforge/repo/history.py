"""Reading a repository's history. Nothing here writes to the repository."""

import functools
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from pathlib import Path

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.files import write_atomically
from pytest_skillforge.repo.git import batch_answers, commit_of, run_git
from pytest_skillforge.repo.patches import Changes

_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].+)?)?")


def git(root: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    result = try_git(root, *arguments, stdin=stdin)
    if result.returncode:
        raise SkillForgeError(
            f"`git {arguments[0]}` failed in {root}: "
            f"{result.stderr.decode(errors='replace').strip()}",
            "An evaluation needs a git checkout with its history.",
        )
    return result.stdout


def try_git(root: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return run_git(root, *arguments, stdin=stdin)
    except FileNotFoundError:
        raise SkillForgeError("git is not installed.", "Install it and try again.") from None


@functools.lru_cache(maxsize=4096)
def is_ancestor(root: Path, earlier: str, later: str) -> bool:
    """A commit is its own ancestor. One that the repository does not have is nobody's."""
    asked = ("--is-ancestor", "--end-of-options", earlier, later)
    return try_git(root, "merge-base", *asked).returncode == 0


def resolve_split(root: Path, split: str) -> str:
    """The commit that a revision names, or the last one on the main line before a date."""
    git(root, "rev-parse", "--verify", "HEAD")
    if commit := commit_of(root, split):
        return commit
    moment = _moment_of(split)
    if moment is None:
        is_shallow = git(root, "rev-parse", "--is-shallow-repository").strip() == b"true"
        raise SkillForgeError(
            f"--split {split} is neither a revision of this repository nor a date.",
            ("This clone is shallow: run `git fetch --unshallow` first. " if is_shallow else "")
            + "Give a commit, tag or branch, or a date such as 2024-06 or 2024-06-15.",
        )
    before = f"--before={moment.isoformat()}"
    if commit := git(root, "rev-list", "-1", "--first-parent", before, "HEAD").decode().strip():
        return commit
    raise SkillForgeError(
        f"There is no commit before {split}.",
        "Choose a later date. In a shallow clone, run `git fetch --unshallow` first.",
    )


def _moment_of(split: str) -> datetime | None:
    # Git's own reading of dates accepts any text at all, and takes most of it to mean now.
    if not _DATE.fullmatch(split):
        return None
    try:
        moment = datetime.fromisoformat(f"{split}-01" if len(split) == len("2024-06") else split)
    except ValueError:
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def read_blobs(root: Path, blobs: list[str]) -> dict[str, bytes]:
    """The content of each object that the repository has."""
    output = git(root, "cat-file", "--batch", stdin="".join(f"{it}\n" for it in blobs).encode())
    answers = zip(blobs, batch_answers(output), strict=True)
    return {blob: content for blob, content in answers if content is not None}


def file_at(root: Path, revision: str, path: str) -> bytes | None:
    listed = try_git(root, "--literal-pathspecs", "ls-tree", revision, "--", path).stdout.split()
    return git(root, "cat-file", "blob", listed[2].decode()) if listed[1:2] == [b"blob"] else None


def common_ancestor(root: Path, commits: Iterable[str]) -> str | None:
    return try_git(root, "merge-base", "--octopus", *commits).stdout.decode().strip() or None


def apply_patch(read_before: Callable[[str], bytes | None], patch: str) -> Changes | None:
    """What `git apply` makes of the files, in a folder of its own. None if it does not apply."""
    if not patch.strip():
        return {}
    text = patch.encode(errors="replace") + (b"" if patch.endswith("\n") else b"\n")
    with tempfile.TemporaryDirectory(prefix="skillforge-patch-") as name:
        folder = Path(name)
        git(folder, "init", "--quiet")
        listed = try_git(folder, "apply", "--numstat", "-z", stdin=text).stdout.split(b"\0")
        paths = {os.fsdecode(line.split(b"\t", 2)[-1]) for line in listed if line}
        paths |= set(re.findall(r"^(?:rename|copy) from (.+)$", patch, re.MULTILINE))
        if any(Path(path).is_absolute() or ".." in Path(path).parts for path in paths):
            return None
        for path in paths:
            if (content := read_before(path)) is not None:
                write_atomically(folder / path, content)
        verbatim = ("-c", "core.autocrlf=false", "-c", "core.symlinks=false")
        if try_git(folder, *verbatim, "apply", "--whitespace=nowarn", stdin=text).returncode:
            return None
        return {
            path: (folder / path).read_bytes() if (folder / path).is_file() else None
            for path in sorted(paths)
        }
