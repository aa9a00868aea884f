"""Reading a repository's history. Nothing here writes to the repository."""

import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo.git import commit_of, git, git_output, read_blobs
from pytest_skillforge.repo.patches import Changes

_DATE = re.compile(r"\d{4}-\d\d(-\d\d([T ].+)?)?")
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative")
_REGULAR_FILE = "100"
_MOST_COMMITS = 20_000  # little of what came before is left in any code
# Path -> its blob before and after; None where there is no regular file.
Blobs = Mapping[str, tuple[str | None, str | None]]


@functools.lru_cache(maxsize=4096)
def is_ancestor(root: Path, earlier: str, later: str) -> bool:
    """Whether `later` is or descends from `earlier`. False for an unknown commit."""
    asked = ("--is-ancestor", "--end-of-options", earlier, later)
    return git_output(root, "merge-base", *asked) is not None


def resolve_split(root: Path, split: str) -> str:
    """The commit that a revision names, or the last one on the main line before a date."""
    git(root, "rev-parse", "--verify", "HEAD")
    if commit := commit_of(root, split):
        return commit
    moment = _moment_of(split)
    if moment is None:
        raise SkillForgeError(
            f"--split {split} is neither a revision of this repository nor a date.",
            "This clone is shallow: run `git fetch --unshallow` first. " * is_shallow(root)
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


def file_at(root: Path, revision: str, path: str) -> bytes | None:
    output = git_output(root, "--literal-pathspecs", "ls-tree", revision, "--", path)
    listed = (output or b"").split()
    return git(root, "cat-file", "blob", listed[2].decode()) if listed[1:2] == [b"blob"] else None


def common_ancestor(root: Path, commits: Iterable[str]) -> str | None:
    return (git_output(root, "merge-base", "--octopus", *commits) or b"").decode().strip() or None


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    subject: str
    files: Blobs
    body: str
    time: int  # when it was committed, in seconds since 1970


def later_commits(root: Path, split: str) -> list[Commit]:
    """Every commit of HEAD that the split lacks, merges aside, oldest first."""
    return _log(root, "--reverse", f"{split}..HEAD")


def earlier_commits(root: Path, commit: str) -> list[Commit]:
    """The commit and its ancestors, merges aside, newest first."""
    return _log(root, f"--max-count={_MOST_COMMITS}", commit)


def is_shallow(root: Path) -> bool:
    return (git_output(root, "rev-parse", "--is-shallow-repository") or b"").strip() == b"true"


def _log(root: Path, *which: str) -> list[Commit]:
    output = git(
        root,
        *("log", "--date-order", "--no-merges", "--no-show-signature"),
        *("--format=%x00commit %H %ct %P%n%s%n%b", *_RAW, *which, "--"),
    )
    commits = []
    for entry in re.split(rb"\0commit (?=[0-9a-f]{40})", output)[1:]:
        header, *fields = entry.split(b"\0")
        ids, subject, body = f"{header.decode(errors='replace')}\n\n".split("\n", 2)
        commit, time, parent = ids.split(" ", 2)
        if parent:
            commits.append(
                Commit(commit, parent, subject, _blobs(fields), body.strip(), int(time or 0))
            )
    return commits


def changes_between(root: Path, earlier: str, later: str) -> Changes:
    fields = git(root, "diff", *_RAW, earlier, later, "--").split(b"\0")
    return contents(root, _blobs(fields))[1]


def contents(root: Path, files: Blobs) -> tuple[Changes, Changes]:
    """What these files held before and after."""
    blobs = [blob for pair in files.values() for blob in pair if blob]
    read = read_blobs(root, blobs) if blobs else {}
    before = {path: read.get(old or "") for path, (old, _) in files.items()}
    return before, {path: read.get(new or "") for path, (_, new) in files.items()}


def _blobs(fields: list[bytes]) -> Blobs:
    files = {}
    for header, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = header.decode().lstrip("\n:").split()
        files[path.decode(errors="surrogateescape")] = (
            old if old_mode.startswith(_REGULAR_FILE) else None,
            new if new_mode.startswith(_REGULAR_FILE) else None,
        )
    return {path: pair for path, pair in files.items() if pair[0] != pair[1]}
