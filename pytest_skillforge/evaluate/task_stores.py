"""A trace and a code map for each task's starting code, made from the one trace of the split."""

import contextlib
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from pytest_skillforge.base import Store, digest, progress, scratch_folder
from pytest_skillforge.check.selection import FAILING
from pytest_skillforge.codemap.from_trace import record_trace
from pytest_skillforge.evaluate.carrying import carry_trace
from pytest_skillforge.evaluate.check_command import prove_check_is_ready
from pytest_skillforge.evaluate.environments import Environments
from pytest_skillforge.evaluate.plan import Folders
from pytest_skillforge.evaluate.tasks import Task
from pytest_skillforge.guest.recording.records import CHECK, Result, ids
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.lab.withheld import files_revealing_originals
from pytest_skillforge.repo import Changes, Overlay, Snapshot, changes_between, git_output, history
from pytest_skillforge.runners.protocol import Pace
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.sandbox.working_copy import WorkingCopy
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.stage import tracing_jobs
from pytest_skillforge.trace.stored import conditions_of, load_map, trace_in_copy
from pytest_skillforge.trace.versions import Versions
from skillforge_runtime.base import TestId
from skillforge_runtime.codemap import MAP_FORMAT

_FORMAT = 1  # in each folder's key; raise it when what is stored there changes


def settings_for(split: Context, task: Task) -> Settings:
    """Those under which the task's trace is made, and `check` runs."""
    return replace(split.settings, python=task.python or split.settings.python)


def task_stores(environments: Environments, tasks: Sequence[Task]) -> Mapping[str, Store]:
    """By task id. Each base starts from the trace of its nearest ancestor among the others."""
    split = environments.split
    root, commit = split.snapshot.root, split.snapshot.commit

    def distance(task: Task) -> int:
        return int(git_output(root, "rev-list", "--count", f"{commit}..{task.base}") or 0)

    traced, stores = {commit: split.store}, {}
    with progress("Preparing the map and `check` for each task", len(tasks)) as shown:
        for task in sorted(tasks, key=distance):
            settings, base = settings_for(split, task), task.base
            if base and base not in traced:
                earlier = next(
                    it for it in reversed(traced) if it and history.is_ancestor(root, it, base)
                )
                work = partial(_trace_base, split, settings, traced[earlier], earlier, base)
                traced[base] = _made_once(split, settings, [base], work)
            lab = environments.of(task.python).lab
            files = (part for path, it in sorted(task.start.items()) for part in (path, it or b""))
            work = partial(_fit_to_task, lab, settings, traced[base], task)
            key = [base or "", f"start, with map {MAP_FORMAT}", *files]
            stores[task.id] = _made_once(split, settings, key, work)
            shown.advance()
    return stores


def _made_once(
    split: Context, settings: Settings, key: Sequence[str | bytes], make: Callable[[Store], None]
) -> Store:
    suite = repr((_FORMAT, settings.python, settings.runner, settings.pytest_args))
    folder = Folders(split.snapshot.root).traces / digest(split.snapshot.digest, suite, *key)
    if not folder.is_dir():
        folder.parent.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder.parent) as unfinished:
            make(store := Store(Path(unfinished, "store")))
            store.folder.rename(folder)
    return Store(folder)


def _trace_base(
    split: Context, settings: Settings, source: Store, earlier: str, base: str, target: Store
) -> None:
    """Carry the trace to a commit, and run only the tests that are new or rewritten there."""
    snapshot = split.snapshot
    since_split = partial(changes_between, snapshot.root, snapshot.commit or "")
    old_runner = runner_for(Overlay(snapshot, since_split(earlier)), settings)
    with _altered(snapshot, since_split(base)) as at_base:
        runner = runner_for(at_base, settings)

        @cache
        def is_unchanged(test: TestId) -> bool:
            return bool(at_base.read(test.path)) and (
                runner.source_of(test) == old_runner.source_of(test)
            )

        def keep(result: Result) -> Result | None:
            return result if is_unchanged(TestId(result.id).without_parameters) else None

        carried = map(TestId, _carry(source, target, at_base, settings, keep))
        pace = Pace(tracing_jobs(settings))
        run = trace_in_copy(at_base, runner, settings, target, set(carried), pace)
        if run.cut_off == "interrupt":
            raise KeyboardInterrupt
        if not run.selected:
            raise runner.why_no_tests(run, settings.pytest_args, f"the interpreter for {base:.12}")


def _fit_to_task(lab: Lab, settings: Settings, source: Store, task: Task, target: Store) -> None:
    def keep(result: Result) -> Result:
        """`check` would run a failing test after every edit. Now only a widened choice has it."""
        if result.outcome not in FAILING:
            return result
        unreached = result._replace(partial="", spans=ids(), fixtures=ids())
        return unreached._replace(outcome="skipped", history="f")

    withheld = dict.fromkeys(files_revealing_originals(lab.snapshot, task.start))
    with _altered(lab.snapshot, {**withheld, **task.start}) as at_start:
        _carry(source, target, at_start, settings, keep)
        roles = FileRoles(at_start, settings.exclude, runner_for(at_start, settings))
        trace = load_map(target, at_start, roles, None)
        record_trace(replace(at_start, root=at_start.tree), trace, settings, target)
    prove_check_is_ready(lab, settings, task, target)


def _carry(
    source: Store,
    target: Store,
    snapshot: Snapshot,
    settings: Settings,
    keep: Callable[[Result], Result | None],
) -> list[str]:
    versions = Versions(snapshot, lambda _: None, target.folder)
    conditions = conditions_of(snapshot.root, settings, runner_for(snapshot, settings), versions)
    # The agent's `check` knows its arguments, so the hook need not repeat them.
    return list(carry_trace(source, target, versions, conditions | {CHECK: ""}, keep))


@contextlib.contextmanager
def _altered(snapshot: Snapshot, changes: Changes) -> Iterator[Snapshot]:
    with scratch_folder() as folder:
        tree = WorkingCopy(folder, snapshot, {}, changes).root
        paths = tuple(sorted(Overlay(snapshot, changes).paths))
        contents = (part for path in sorted(changes) for part in (path, changes[path] or b""))
        yield replace(snapshot, tree=tree, paths=paths, digest=digest(snapshot.digest, *contents))
