"""Which commits fixed a bug and came with tests."""

import posixpath
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.languages.registry import language_for, language_of
from pytest_skillforge.repo import Changes, Commit, changed_entities, commit_of, contents
from pytest_skillforge.repo.changelogs import added_entries, is_changelog
from pytest_skillforge.repo.history import Blobs, earlier_commits, is_shallow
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
    r"\b(?:typos?|spelling|lint\w*|flake8|ruff|mypy|\w*pyright|pylint|pep ?8|type[- ]?check\w*"
    r"|refactor\w*|clean ?up"
    r"|fix\w* (?:the |a |some |broken |failing )*(?:tests?|ci|docs?|typing))\b",
    re.IGNORECASE,
)
_A_FAULT = re.compile(
    r"\b(?:(?:bug|hot)?fix(?:e[sd]|ing)?|bugs?|regressions?|crash\w*|broken|wrong(?:ly)?"
    r"|(?:in)?correct(?:ly|ed|s)?|properly|prevent\w*|avoid\w*|ensur\w+|handl(?:e[sd]?|ing)"
    r"|preserv\w+|restor\w+|respect\w*|escap\w+|do(?:es)?(?: not|n't)|no longer|fail(?:s|ed|ure)?"
    r"|missing|leak\w*|guard|should|always|never|keep|ignore|skip|reject)\b|(?-i:[a-z]Error\b)",
    re.IGNORECASE,
)
# A long message uses the words above in passing.
_A_FAULT_IN_PROSE = re.compile(r"(?i)\b(?:fix\w*:? (?:#|http|issue)|bug|regression|crash)")
_TYPED_AS_A_FIX = re.compile(r"(?i)(?:bug)?fix(?:\(.*?\))?: ")
_FIXES_HEADING = re.compile(r"\b(?:bug|fix|security|regression)", re.IGNORECASE)
_FEATURES_HEADING = re.compile(r"\b(?:feat|added|new\b|enhance)", re.IGNORECASE)


@dataclass(frozen=True)
class FixCommit:
    """A commit that changed a few source files, and the tests that came with it."""

    root: Path
    commit: Commit
    sources: tuple[str, ...]
    tests: Blobs  # with their helpers and data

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
        """The short names of the tests that it wrote or changed."""
        own = {language_for(it).idioms for it in self.sources}  # a test's data may be other code
        paths = (it for it in self.tests if (its := language_of(it)) and its.idioms in own)
        before, after = contents(self.root, {it: self.tests[it] for it in paths})
        written = {path: content for path, content in after.items() if content}
        changed = changed_entities(lambda path: before[path] or b"\n", written)
        titles = (
            title
            for path, content in written.items()
            for title, _ in _titled_tests(path, content) - _titled_tests(path, before[path] or b"")
        )
        return {*titles, *(name for it in changed for name in it.name.split(".")[:2])} - {""}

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
        if any(_FEATURES_HEADING.search(heading) for heading, _ in entries):
            return False
        if any(_FIXES_HEADING.search(heading) for heading, _ in entries):
            return True
        return says_fix(self.commit.subject, self.commit.body, [line for _, line in entries])

    def _read(self, paths: Iterable[str]) -> tuple[Changes, Changes]:
        return contents(self.root, {path: self.commit.files[path] for path in paths})


def _titled_tests(path: str, content: bytes) -> set[tuple[str, str]]:
    """Each title, with its test's code without layout."""
    file = SourceFile(path, content)
    tests = language_for(path).titled_tests(file)
    return {(it.title, "".join("".join(file.between(*it.lines)).split())) for it in tests}


def says_fix(subject: str, body: str = "", changelog: Sequence[str] = ()) -> bool:
    if _TYPED_AS_A_FIX.match(subject):
        return True
    rest = subject
    while not _OTHER_WORK.match(rest):
        if not (label := _LABEL.match(rest)):
            return bool(
                _A_FAULT.search("\n".join([subject, *changelog])) or _A_FAULT_IN_PROSE.search(body)
            )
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
    commits = earlier_commits(root, head) if head else []
    commits = [commit for commit in commits if len(commit.files) <= _MOST_FILES]
    is_test = cache(lambda path: roles.is_test_or_config(path) and not roles.runner.is_config(path))
    tests = {it.id: {path: it.files[path] for path in it.files if is_test(path)} for it in commits}
    sources = {it.id: tuple(filter(roles.is_source, it.files)) for it in commits}
    # A fix's tests are often a commit of their own, just before or after it.
    for commit in commits:
        for fix, other in ((commit.id, commit.parent), (commit.parent, commit.id)):
            if sources.get(fix) and not tests[fix] and sources.get(other) == ():
                tests[fix] = tests[other]
    return [
        FixCommit(root, it, sources[it.id], tests[it.id])
        for it in commits
        if tests[it.id] and 0 < len(sources[it.id]) <= _MOST_SOURCES
    ]
