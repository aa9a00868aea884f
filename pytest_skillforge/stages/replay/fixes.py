"""Which commits fixed a bug and came with tests."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.repo import Changes, Commit, changed_entities, commit_of, contents
from pytest_skillforge.repo.changelogs import added_entries, is_changelog
from pytest_skillforge.repo.history import earlier_commits, is_shallow
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.syntax import SourceFile

_MOST_SOURCES = 4
_MOST_FILES = 30
# What stands before the verb: "Fixed #12 -- ", "[html] ", "parser: ", "ABC-12 ", "fix(cli): ".
_LABEL = re.compile(
    r"(?:(?:fix\w*|clos\w+|refs?|resolv\w+) (?=#))?(?:#\d+|[A-Z]+-\d+|\[[^\]]*\]|\W+"
    r"|[\w+./()!-]+(?: \w+)?(?::|,) )",
    re.IGNORECASE,
)
_OTHER_WORK = re.compile(
    r"(?:add|allow|support|introduc|implement|enabl|expos|extend|provid|new|feat|deprecat|refactor"
    r"|renam|mov|extract|inlin|split|simplif|clean|tid|reformat|format|bump|upgrad|updat|drop"
    r"|revert|merg|optimi[sz]|speed|perf|chore|style|docs?|document|tests?|lint|adopt)"
    r"(?:e|es|ed|s|ing|y|ied|ies|ure)?\b",
    re.IGNORECASE,
)
_UPKEEP = re.compile(
    r"\b(?:typos?|spelling|lint\w*|flake8|ruff|mypy|pyright|pylint|pep ?8|type[- ]?check\w*"
    r"|refactor\w*|fix\w* (?:the |a |some |broken |failing )*(?:tests?|ci|docs?|typing))\b",
    re.IGNORECASE,
)
_A_FAULT = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regressions?|crash\w*|broken|wrong(?:ly)?"
    r"|(?:in)?correct(?:ly|ed|s)?|properly|prevent\w*|avoid\w*|ensur\w+|handl(?:e[sd]?|ing)"
    r"|preserv\w+|restor\w+|respect\w*|escap\w+|do(?:es)?(?: not|n't)|no longer|fail(?:s|ed|ure)?"
    r"|missing|leak\w*|guard)\b|(?-i:[a-z]Error\b)",
    re.IGNORECASE,
)
_FIXES_HEADING = re.compile(r"\b(?:bug|fix|security|regression)", re.IGNORECASE)
_OTHER_HEADING = re.compile(
    r"\b(?:feat|added|new\b|enhance|deprecat|remov|incompatible|breaking|dependenc)", re.IGNORECASE
)


@dataclass(frozen=True)
class FixCommit:
    """A commit that changed a few source files, and tests."""

    root: Path
    commit: Commit
    sources: tuple[str, ...]
    tests: tuple[str, ...]  # with their helpers and data

    @property
    def label(self) -> str:
        return f"{self.commit.id[:9]} {self.commit.subject}"

    @cached_property
    def versions(self) -> list[tuple[SourceFile, SourceFile]]:
        """Each source file before and after."""
        before, after = self._read(self.sources)
        return [
            (SourceFile(path, before[path] or b""), SourceFile(path, after[path] or b""))
            for path in self.sources
        ]

    @cached_property
    def test_names(self) -> set[str]:
        """The short names of the test functions that it wrote or changed."""
        before, after = self._read(filter(language_of, self.tests))
        written = {path: content for path, content in after.items() if content}
        changed = changed_entities(lambda path: before[path] or b"\n", written)
        return {name for entity in changed for name in entity.name.split(".")[:2]} - {""}

    def is_a_fix(self) -> bool:
        """What the changelog files it under, or else what its message says."""
        if _UPKEEP.search(self.commit.subject):
            return False
        logs = [path for path in self.commit.files if is_changelog(path)]
        before, after = self._read(logs)
        entries = [
            # A fragment has its kind in its name: 123.bugfix.rst.
            (heading or posixpath.basename(path).partition(".")[2], line)
            for path in logs
            for heading, line in added_entries(before[path], after[path])
        ]
        if any(_OTHER_HEADING.search(heading) for heading, _ in entries):
            return False
        if any(_FIXES_HEADING.search(heading) for heading, _ in entries):
            return True
        # The bullets of a squashed commit are the steps of its review, such as "Fix the tests".
        prose = (line for line in self.commit.body.split("\n") if not line.startswith(("* ", "- ")))
        return says_fix(self.commit.subject, *prose, *(line for _, line in entries))

    def _read(self, paths: Iterable[str]) -> tuple[Changes, Changes]:
        files = {path: self.commit.files[path] for path in paths}
        return contents(self.root, files) if files else ({}, {})


def says_fix(subject: str, *details: str) -> bool:
    rest = subject
    while not _OTHER_WORK.match(rest):
        if not (label := _LABEL.match(rest)):
            return any(map(_A_FAULT.search, (subject, *details)))
        rest = rest[label.end() :]
    # "Add missing check" and "format: fix dates" still name a fault in their own words.
    return bool(re.search(r"(?i)\b(?:fix(?:es)? (?!#)|missing|crash|regression\b(?! test))", rest))


def history_problem(root: Path) -> SkillForgeError | None:
    """Why past fixes are out of reach, all or most of them."""
    if commit_of(root, "HEAD") is None:
        return SkillForgeError(
            f"There are no past fixes to replay: {root} has no git history.",
            "Use a clone of the repository, rather than an archive of it.",
        )
    if is_shallow(root):
        return SkillForgeError(
            "This clone is shallow, so its past fixes are missing.",
            "Run `git fetch --unshallow`; with actions/checkout, set `fetch-depth: 0`.",
        )
    return None


def candidates_before(root: Path, head: str | None, roles: FileRoles) -> list[FixCommit]:
    """Those among a commit and its ancestors, newest first."""
    found = []
    for commit in earlier_commits(root, head) if head else ():
        if len(commit.files) > _MOST_FILES:
            continue
        tests = tuple(filter(roles.is_test_or_config, commit.files))
        tests = tuple(path for path in tests if not roles.runner.is_config(path))
        sources = tuple(filter(roles.is_source, commit.files)) if tests else ()
        if 0 < len(sources) <= _MOST_SOURCES:
            found.append(FixCommit(root, commit, sources, tests))
    return found
