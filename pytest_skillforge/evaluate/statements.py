"""What the agent is told about a later fix. Never its commit message, which gives the fix away."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_skillforge.base import Format, RecordFolder, SkillForgeError, Store, read_user_text
from pytest_skillforge.evaluate.plan import STAGE
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.models.protocol import Model
from pytest_skillforge.repo import Overlay, Snapshot, commit_of, make_patch
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.statement import plain_statement, write_statement
from pytest_skillforge.stages.paid_work import run_paid
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import TestId

_NAMING = "Name each file after the commit that fixed the issue, such as 4f2a9c1.md."
_DATA_CHANGED = "# The expected data differs from the present behaviour like this:\n"


@dataclass(frozen=True)
class StoredStatement:
    text: str


# Written once, so that every arm, and every model evaluated later, gets the same words.
STATEMENTS = Format("statements", StoredStatement)


def read_issue_texts(root: Path, folder: Path) -> dict[str, str]:
    """Fixing commit -> the text of its issue."""
    texts: dict[str, str] = {}
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.suffix.lower() not in (".md", ".txt"):
            continue
        commit, text = commit_of(root, path.stem), read_user_text(path).strip()
        if commit is None:
            raise SkillForgeError(f"{path} is not named after a commit of {root}.", _NAMING)
        if not text or commit in texts:
            problem = "is the second file for its commit" if text else "is empty"
            raise SkillForgeError(f"{path} {problem}.", "Keep one file, with the issue's text.")
        texts[commit] = text
    if not texts:
        raise SkillForgeError(f"{folder} holds no .md or .txt file.", _NAMING)
    return texts


def with_known_statement(
    task: Task, issues: Mapping[str, str], records: RecordFolder[StoredStatement]
) -> Task:
    """The task with the user's statement, or else the one that an earlier run wrote, if any."""
    written = records.get(task.content_id) or StoredStatement("")
    text = task.statement or issues.get(task.fix_commit or "") or written.text
    return replace(task, statement=text)


def with_statements(
    tasks: Sequence[Task], context: Context, model: Model, store: Store
) -> list[Task]:
    """Have the model write the missing statements. Returns the tasks that then have one."""
    records = store.records(STATEMENTS)

    def write(task: Task) -> None:
        sources = _test_sources(task, context.snapshot)
        evidence = (task.failures, sources, sorted(task.fixed_entities(context.snapshot)))
        text = write_statement(model, f"statement-{task.content_id}", *evidence)
        records.put(task.content_id, StoredStatement(text or plain_statement(*evidence)))

    unwritten = {task.id: task for task in tasks if not task.statement}
    run_paid(context, STAGE, "Writing statements", write, unwritten)
    stated = (with_known_statement(task, {}, records) for task in tasks)
    return [task for task in stated if task.statement]


def _test_sources(task: Task, snapshot: Snapshot) -> dict[TestId, str]:
    """The source of each failing test or, where that did not change, the diff of its data."""
    before = Overlay(snapshot, task.start)
    after, roles = Overlay(before, task.hidden), FileRoles(snapshot)
    data = {path: it for path, it in task.hidden.items() if not roles.is_test_file(path)}
    new_data = re.sub(r"(?m)^(diff --git |--- a/).*\n", "", make_patch(before.read, data))
    sources = {}
    for failure in task.failures:
        source = runner_for(after).source_of(failure.test)
        if new_data and source == runner_for(before).source_of(failure.test):
            source = _DATA_CHANGED + new_data
        sources[failure.test] = source
    return sources
