"""The three sources of tasks: later commits, a task file, and held-out practice issues."""

import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from pytest_skillforge.base import Funnel, RecordFolder, SkillForgeError, run_all
from pytest_skillforge.evaluate.environments import Environments, Interpreters
from pytest_skillforge.evaluate.leaks import with_nothing_withheld, without_skills
from pytest_skillforge.evaluate.plan import STAGE, EvalPlan
from pytest_skillforge.evaluate.swebench import Instance
from pytest_skillforge.evaluate.tasks import Check, Task, checked
from pytest_skillforge.repo import (
    Changes,
    Commit,
    Overlay,
    Snapshot,
    apply_patch,
    changes_between,
    commit_of,
    contents,
    history,
    later_commits,
    make_patch,
    prefix_of,
)
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.records import PracticeIssue
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import TestId

_CHANGED_LINE = re.compile(r"^[-+](?!-- a/|\+\+ b/|(--|\+\+) /dev/null)", re.MULTILINE)
_NOT_AFTER_SPLIT = "its base does not descend from the split"


@dataclass(frozen=True)
class Dropped:
    """The candidates that are no tasks. The funnel counts them all, but names only a few."""

    funnel: Funnel
    causes: dict[str, str] = field(default_factory=dict)  # by id

    def add(self, id: str, cause: str) -> None:
        self.funnel.drop(STAGE, cause, id)
        self.causes[id] = cause

    def sift(self, results: Iterable[tuple[str, Task | str]]) -> Iterator[Task]:
        """Yield the tasks among (id, task or cause) pairs."""
        for id, result in results:
            if isinstance(result, str):
                self.add(id, result)
            else:
                yield result


def history_tasks(context: Context, split: str, plan: EvalPlan) -> Iterator[Task]:
    """Later commits that change source and tests, oldest first. Their tests have not run yet."""
    root, funnel = context.snapshot.root, context.funnel
    roles = FileRoles(context.snapshot)
    commits = later_commits(root, split)
    funnel.count(STAGE, "later commits", len(commits))
    seen: set[str] = set()

    def task_of(commit: Commit) -> Task | str:
        tests = set(filter(roles.is_test_or_config, commit.files))
        sources = [it for it in commit.files if roles.language_of(it) and it not in tests]
        if not tests or not sources:
            return "does not change both source and tests"
        if not history.is_ancestor(root, split, commit.parent):
            return _NOT_AFTER_SPLIT
        before, after = contents(root, commit.files)
        patch = make_patch(before.get, {path: after[path] for path in sources})
        if len(_CHANGED_LINE.findall(patch)) > plan.max_fix_lines:
            return f"changes more than {plan.max_fix_lines} lines of source (--max-fix-lines)"
        edit = "\n".join(line for line in patch.splitlines() if line.startswith(("+", "-")))
        if edit in seen:
            return "repeats an earlier commit"
        seen.add(edit)
        return Task(
            id=commit.id[:12],
            base=commit.parent,
            start=changes_between(root, split, commit.parent),
            fix={path: content for path, content in after.items() if path not in tests},
            hidden={path: after[path] for path in sorted(tests)},
            fix_commit=commit.id,
        )

    yield from Dropped(funnel).sift((it.id[:12], task_of(it)) for it in commits)


def locate(
    root: Path, instances: Sequence[Instance], base: str | None, dropped: Dropped
) -> dict[Instance, str]:
    """The commit that each instance starts from: `base`, or its own if this repository has it."""
    dropped.funnel.count(STAGE, "tasks in the file", len(instances))
    if base:
        return dict.fromkeys(instances, history.resolve_split(root, base))
    found = {}
    for instance in instances:
        if commit := commit_of(root, instance.base_commit):
            found[instance] = commit
        else:
            dropped.add(instance.instance_id, "its base_commit is not in this repository")
    if not found:
        raise SkillForgeError(
            f"No task in the file has a base_commit that is in {root}.",
            "Run this in a full clone of the tasks' repository, or name one with --repo. "
            "With only one version of the code at hand, commit it and pass --base HEAD.",
        )
    return found


def file_tasks(
    snapshot: Snapshot,
    split: str,
    bases: Mapping[Instance, str],
    interpreters: Interpreters,
    dropped: Dropped,
) -> Iterator[Task]:
    results = ((it.instance_id, _task_of_instance(snapshot, split, it, bases[it])) for it in bases)
    for task in dropped.sift(results):
        yield replace(task, python=interpreters.of(task.given.version) if task.given else None)


def _task_of_instance(snapshot: Snapshot, split: str, instance: Instance, base: str) -> Task | str:
    if not history.is_ancestor(snapshot.root, split, base):
        return _NOT_AFTER_SPLIT
    at_base = Overlay(snapshot, changes_between(snapshot.root, split, base))
    prefix = prefix_of(snapshot.root)
    bug = _applied(instance.bug_patch, at_base, prefix)
    if bug is None:
        return "its bug_patch does not apply"
    start = Overlay(at_base, bug)
    fix, hidden = (_applied(it, start, prefix) for it in (instance.patch, instance.test_patch))
    if fix is None or hidden is None:
        return f"its {'patch' if fix is None else 'test_patch'} does not apply"
    return Task(
        id=instance.instance_id,
        base=base,
        start={**at_base.changes, **bug},
        fix=fix,
        hidden=hidden,
        statement=instance.problem_statement,
        fail_to_pass=tuple(map(TestId, instance.FAIL_TO_PASS)),
        pass_to_pass=tuple(map(TestId, instance.PASS_TO_PASS)),
        bug_patch=make_patch(at_base.read, bug, exact=True),
        # The file does not say how a planted bug was made, so assume the way that could leak.
        from_probe=bool(bug),
        given=instance,
    )


def _applied(patch: str, files: Overlay, prefix: str) -> Changes | None:
    """A patch's changes, or None. Its paths are from git's root; the project is at `prefix`."""

    def read(path: str) -> bytes | None:
        return files.read(path.removeprefix(prefix)) if path.startswith(prefix) else None

    changes = apply_patch(read, patch)
    if changes is None or not all(path.startswith(prefix) for path in changes):
        return None
    return {path.removeprefix(prefix): content for path, content in changes.items()}


def held_out_tasks(snapshot: Snapshot, issues: Sequence[PracticeIssue]) -> list[Task]:
    bugs = ((issue, issue.changes(snapshot)) for issue in issues)
    return [_task_of_issue(snapshot, issue, bug) for issue, bug in bugs if bug]


def _task_of_issue(snapshot: Snapshot, issue: PracticeIssue, bug: Changes) -> Task:
    task = Task(
        id=issue.instance_id,
        base=snapshot.commit,
        start={**issue.withheld(snapshot), **bug},
        fix={path: snapshot.read(path) for path in bug},
        statement=issue.problem_statement,
        fail_to_pass=issue.fail_to_pass,
        pass_to_pass=issue.pass_to_pass,
        bug_patch=issue.exact_bug_patch or issue.bug_patch,
        from_probe=issue.origin == "probe",
    )
    return without_skills(task, snapshot)


def usable_tasks(
    candidates: Iterator[Task],
    environments: Environments,
    checks: RecordFolder[Check],
    most: int | None,
    dropped: Dropped,
) -> list[Task]:
    """The first `most` tasks that pass the check. Later candidates are not looked at."""
    context = environments.split

    def check(task: Task) -> Task | str:
        task = with_nothing_withheld(without_skills(task, context.snapshot), context.snapshot)
        return checked(task, environments.of(task.python), checks)

    tasks: list[Task] = []
    while batch := list(itertools.islice(candidates, most and most - len(tasks))):
        results = run_all("Checking tasks", check, batch, context.settings.jobs)
        tasks += dropped.sift(zip((it.id for it in batch), results, strict=True))
    if len(tasks) == most:
        context.funnel.note(f"The search for tasks stopped at --max-tasks {most}.")
    return tasks
