"""The commits after a split, and what each of them changed."""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.repo.changed_entities import changed_entities
from pytest_skillforge.repo.history import file_at, git, read_blobs
from pytest_skillforge.repo.patches import Changes
from skillforge_runtime.base.text import decode_text
from skillforge_runtime.syntax.python.parsing import entities_in, split_name

_CHANGELOG = re.compile(
    r"(^|/)(change(s|s?[-_]?log)|history|news(fragments)?|release[-_]?notes)(\.[a-z]+)?(/|$)",
    re.IGNORECASE,
)
_RAW = ("--raw", "-z", "--no-abbrev", "--no-renames", "--relative")
_REGULAR_FILE = "100"
_MOST_FUNCTIONS = 4

# Path -> its blob before and after; None where there is no regular file.
Blobs = Mapping[str, tuple[str | None, str | None]]


@dataclass(frozen=True)
class Commit:
    id: str
    parent: str
    subject: str
    files: Blobs


@dataclass(frozen=True)
class LaterFix:
    commit: str
    query: str  # the subject, and the lines added to the changelog
    functions: frozenset[str]  # those that it changed and that exist at the split


def later_commits(root: Path, split: str) -> list[Commit]:
    """Every commit of HEAD that the split lacks, merges aside, oldest first."""
    output = git(
        root,
        *("log", "--reverse", "--date-order", "--no-merges", "--no-show-signature"),
        *("--format=%x00commit %H %P%n%s", *_RAW, f"{split}..HEAD", "--"),
    )
    commits = []
    for entry in re.split(rb"\0commit (?=[0-9a-f]{40})", output)[1:]:
        header, *fields = entry.split(b"\0")
        ids, _, subject = header.decode(errors="replace").partition("\n")
        commit, _, parent = ids.partition(" ")
        if parent:
            commits.append(Commit(commit, parent, subject, _blobs(fields)))
    return commits


def changes_between(root: Path, earlier: str, later: str) -> Changes:
    fields = git(root, "diff", *_RAW, earlier, later, "--").split(b"\0")
    return contents(root, _blobs(fields))[1]


def contents(root: Path, files: Blobs) -> tuple[Changes, Changes]:
    """What these files held before and after."""
    read = read_blobs(root, [blob for pair in files.values() for blob in pair if blob])
    before = {path: read.get(old or "") for path, (old, _) in files.items()}
    return before, {path: read.get(new or "") for path, (_, new) in files.items()}


def later_fixes(root: Path, split: str, is_test: Callable[[str], bool]) -> Iterator[LaterFix]:
    """Later commits that change a test and one to four of the split's functions."""
    functions_in: dict[str, set[str]] = {}
    for commit in later_commits(root, split):
        python = [path for path in commit.files if path.endswith(".py")]
        sources = [path for path in python if not is_test(path)]
        if not 0 < len(sources) < len(python):
            continue
        for path in set(sources) - functions_in.keys():
            functions_in[path] = _functions_at(root, split, path)
        before, after = contents(root, {path: commit.files[path] for path in sources})
        functions = frozenset(
            name
            for name in changed_entities(before.get, after)
            if name in functions_in[split_name(name)[0]]
        )
        if 0 < len(functions) <= _MOST_FUNCTIONS:
            query = "\n".join([commit.subject, *_changelog_lines(root, commit)])
            yield LaterFix(commit.id, query, functions)


def _blobs(fields: list[bytes]) -> Blobs:
    files = {}
    for header, path in zip(fields[::2], fields[1::2], strict=False):
        old_mode, new_mode, old, new, _ = header.decode().lstrip("\n:").split()
        files[path.decode(errors="surrogateescape")] = (
            old if old_mode.startswith(_REGULAR_FILE) else None,
            new if new_mode.startswith(_REGULAR_FILE) else None,
        )
    return {path: pair for path, pair in files.items() if pair[0] != pair[1]}


def _functions_at(root: Path, revision: str, path: str) -> set[str]:
    source = file_at(root, revision, path) or b""
    return {it.name for it in entities_in(path, source) or () if it.kind == "function"}


def _changelog_lines(root: Path, commit: Commit) -> Iterator[str]:
    logs = {
        path: pair
        for path, pair in commit.files.items()
        if _CHANGELOG.search(path) and not path.endswith(".py")
    }
    before, after = contents(root, logs) if logs else ({}, {})
    for path in logs:
        old, new = (decode_text(side[path] or b"").splitlines() for side in (before, after))
        for action, _, _, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if action != "equal":
                yield from filter(None, map(str.strip, new[first:last]))
