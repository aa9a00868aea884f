"""A practice issue, as stored."""

import difflib
from dataclasses import dataclass, replace
from typing import Annotated, Literal

from pydantic import Field, with_config

from pytest_skillforge.base import HOLDS_BYTES, Format, Store, digest
from pytest_skillforge.repo import Changes, Snapshot
from pytest_skillforge.repo.changelogs import is_changelog, without_entries
from pytest_skillforge.settings.practice import PracticeSettings
from skillforge_runtime.base import EntityId, TestId, model_key, same_model

_CONTEXT_LINES = 2


@with_config(HOLDS_BYTES)
@dataclass(frozen=True)
class Hunk:
    """A part of the bug in exact bytes, which a patch as text cannot hold for every encoding."""

    path: str
    line: int
    before: tuple[bytes, ...]
    after: tuple[bytes, ...]


@dataclass(frozen=True)
class PastFix:
    """The commit that an issue undoes. Nothing here is shown to the agent that repairs it."""

    commit: str
    subject: str
    time: int  # in seconds since 1970
    undone_by: str = ""  # the model that helped, where the reverse patch did not apply
    models: tuple[str, ...] = ()  # those that practise on it


@with_config(HOLDS_BYTES)
@dataclass(frozen=True)
class PracticeIssue:
    instance_id: str
    base_commit: str | None
    problem_statement: str
    patch: str  # the fix
    bug_patch: str
    fail_to_pass: tuple[TestId, ...]
    pass_to_pass: tuple[TestId, ...]
    entities: tuple[EntityId, ...]  # those that the bug changes
    origin: Literal["rewrite", "probe", "history"]
    model: str  # a replayed fix is stored without one, since any model may practise on it
    level: Annotated[int | None, Field(alias="rung")]  # None unless from a rewrite
    feature: str
    symptoms: tuple[str, ...]  # how the first failing tests fail
    seconds: float  # how long its tests usually take
    hunks: tuple[Hunk, ...]
    rejected: bool = False
    # Where a file is not UTF-8 text, so that the readable patches would not apply.
    exact_patch: str = ""
    exact_bug_patch: str = ""
    past_fix: PastFix | None = None

    @property
    def lesson_key(self) -> str:
        """Its id, with the model's name where several models may learn from it."""
        if self.past_fix is None:
            return self.instance_id
        return f"{self.instance_id}-{digest(model_key(self.model))}"

    def is_wanted(self, settings: PracticeSettings) -> bool:
        """Whether the method that made it is switched on."""
        return settings.replay if self.past_fix else settings.rewrite

    def for_each_model(self) -> list["PracticeIssue"]:
        """The issue as each model that practises on it has it."""
        if self.past_fix is None:
            return [self]
        return [replace(self, model=model) for model in self.past_fix.models]

    def withheld(self, snapshot: Snapshot) -> dict[str, bytes]:
        """Files as an agent gets them, beside the bug: a changelog describes the past fix."""
        logs = filter(is_changelog, snapshot.paths) if self.past_fix else ()
        return {path: without_entries(snapshot.read(path) or b"") for path in logs}

    def changes(self, snapshot: Snapshot) -> Changes | None:
        """The files with the bug in them, or None when the code under it has changed."""
        files: dict[str, list[bytes]] = {}
        for hunk in reversed(self.hunks):
            lines = files.setdefault(hunk.path, _lines(snapshot.read(hunk.path)))
            size = len(hunk.before)
            places = [at for at in range(len(lines)) if tuple(lines[at : at + size]) == hunk.before]
            if not places:
                return None
            start = min(places, key=lambda at: abs(at - hunk.line))
            lines[start : start + size] = hunk.after
        return {path: b"".join(lines) for path, lines in sorted(files.items())}


ISSUES = Format("issues", PracticeIssue, {1: dict})  # format 2 added replayed fixes


def issues_of(store: Store, model: str) -> list[PracticeIssue]:
    issues = (it for issue in store.records(ISSUES).all() for it in issue.for_each_model())
    return [issue for issue in issues if same_model(issue.model, model)]


def hunks_of(snapshot: Snapshot, changes: Changes) -> tuple[Hunk, ...]:
    hunks = []
    for path in sorted(changes):
        before, after = tuple(_lines(snapshot.read(path))), tuple(_lines(changes[path]))
        matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
        for group in matcher.get_grouped_opcodes(_CONTEXT_LINES):
            (_, start, _, new_start, _), (_, _, end, _, new_end) = group[0], group[-1]
            hunks.append(Hunk(path, start, before[start:end], after[new_start:new_end]))
    return tuple(hunks)


def _lines(content: bytes | None) -> list[bytes]:
    return (content or b"").splitlines(keepends=True)
