"""Commits after a split that look like fixes, for measuring retrieval."""

import difflib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.repo import Commit, changed_entities, contents, file_at, later_commits
from pytest_skillforge.repo.changelogs import is_changelog
from skillforge_runtime.base import EntityId, decode_text
from skillforge_runtime.syntax import source_file

_MOST_FUNCTIONS = 4


@dataclass(frozen=True)
class LaterFix:
    commit: str
    query: str  # the subject, and the lines added to the changelog
    functions: frozenset[EntityId]  # those that it changed and that exist at the split


def later_fixes(
    root: Path, split: str, is_test: Callable[[str], bool], extensions: tuple[str, ...]
) -> Iterator[LaterFix]:
    """Later commits that change a test and one to four of the split's functions."""
    functions_in: dict[str, set[EntityId]] = {}
    for commit in later_commits(root, split):
        code = [path for path in commit.files if path.endswith(extensions)]
        sources = [path for path in code if not is_test(path)]
        if not 0 < len(sources) < len(code):
            continue
        for path in set(sources) - functions_in.keys():
            source = file_at(root, split, path) or b""
            functions_in[path] = set(source_file(path, source).functions)
        before, after = contents(root, {path: commit.files[path] for path in sources})
        changed = changed_entities(before.get, after)
        functions = frozenset(it for it in changed if it in functions_in[it.path])
        if 0 < len(functions) <= _MOST_FUNCTIONS:
            query = "\n".join([commit.subject, *_changelog_lines(root, commit)])
            yield LaterFix(commit.id, query, functions)


def _changelog_lines(root: Path, commit: Commit) -> Iterator[str]:
    paths = filter(is_changelog, commit.files)
    logs = {path: commit.files[path] for path in paths}
    before, after = contents(root, logs) if logs else ({}, {})
    for path in logs:
        old, new = (decode_text(side[path] or b"").splitlines() for side in (before, after))
        for action, _, _, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
            if action != "equal":
                yield from filter(None, map(str.strip, new[first:last]))
