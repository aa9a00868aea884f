"""Reading a repository's history. Nothing here writes to the repository."""

import functools
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

from pytest_skillforge.errors import SkillForgeError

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
        return subprocess.run(["git", *arguments], cwd=root, input=stdin, capture_output=True)
    except FileNotFoundError:
        raise SkillForgeError("git is not installed.", "Install it and try again.") from None


def commit_of(root: Path, revision: str) -> str | None:
    asked = ("--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    return try_git(root, "rev-parse", *asked).stdout.decode().strip() or None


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
    before = f"--before={_moment_of(split).isoformat()}"
    if commit := git(root, "rev-list", "-1", "--first-parent", before, "HEAD").decode().strip():
        return commit
    raise SkillForgeError(
        f"There is no commit before {split}.",
        "Choose a later date. In a shallow clone, run `git fetch --unshallow` first.",
    )


def _moment_of(split: str) -> datetime:
    # Git's own reading of dates accepts any text at all, and takes most of it to mean now.
    try:
        moment = datetime.fromisoformat(f"{split}-01" if len(split) == len("2024-06") else split)
    except ValueError:
        moment = None
    if moment is None or not _DATE.fullmatch(split):
        raise SkillForgeError(
            f"--split {split} is neither a revision of this repository nor a date.",
            "Give a commit, tag or branch, or a date such as 2024-06 or 2024-06-15.",
        )
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def read_blobs(root: Path, blobs: list[str]) -> dict[str, bytes]:
    """The content of each object that the repository has."""
    output = git(root, "cat-file", "--batch", stdin="".join(f"{it}\n" for it in blobs).encode())
    found, position = {}, 0
    for blob in blobs:
        end = output.index(b"\n", position)
        size = output[position:end].split()[-1]
        position = end + 1
        if size.isdigit():
            found[blob] = output[position : position + int(size)]
            position += int(size) + 1
    return found
