"""One run of the runner in the checkout, with the user's variables. It writes the trace itself."""

import contextlib
import json
import math
import os
import tempfile
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from pytest_skillforge import guest
from pytest_skillforge.base import os_errors, remove
from pytest_skillforge.check.selection import CheckSelection
from pytest_skillforge.guest.recording.records import COLLECTION, ENDINGS, PLAN, RUNNING, CheckPlan
from pytest_skillforge.repo import folders_above
from pytest_skillforge.runners.combined import by_part, merged, part_for, parts_of
from pytest_skillforge.runners.protocol import Runner, TracedRun
from pytest_skillforge.runners.tracing import coverage_folder
from pytest_skillforge.runners.verdict import Failure, Frame
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.sandbox.process import HostProcess, finish
from skillforge_runtime.base import TestId, main_checkout, prepare_store

CRASH = "Crash"


@dataclass(frozen=True)
class Launched:
    run: TracedRun
    passed: set[TestId] = field(default_factory=set)  # or skipped
    failures: dict[TestId, Failure] = field(default_factory=dict)  # also of files, at collection


def plan_for(selection: CheckSelection) -> CheckPlan:
    """To run what is due, collecting as little as that needs."""
    known = {it.path for it in selection.last.tests}
    changed = {it for it in selection.changed if selection.versions.digest_now(it)}
    files = {*(it.path for it in selection.due), *selection.last.uncollected, *changed}
    return CheckPlan(
        store=str(selection.store.folder),
        conditions=selection.conditions,
        listing=selection.versions.packed.decode(),
        files=None if selection.collects_all else sorted(files),
        known_files=sorted(known),
        has_arguments=bool(selection.arguments),
        ranks=selection.ranks,
        costs=selection.costs,
    )


def write_plan(folder: Path, plan: CheckPlan, skipped: Collection[str]) -> None:
    body = {"current": [*skipped], "spare_coverage": coverage_folder(), "check": plan._asdict()}
    (folder / PLAN).write_text(json.dumps(body))


def drop_older_bytecode(selection: CheckSelection, prefix: str | None) -> None:
    """Python takes an edit of the same size within the same second for no edit."""
    earlier = selection.versions.changed_since(selection.last.listing)
    changed = {*earlier}.union(*(it.changes for it in selection.staleness.affected))
    for folder in {(selection.root / it).parent for it in changed if it.endswith(".py")}:
        cache = Path(prefix, *folder.parts[1:]) if prefix else folder / "__pycache__"
        for compiled in cache.glob("*.pyc"):
            source = folder / f"{compiled.name.partition('.')[0]}.py"
            with contextlib.suppress(OSError):  # the source is gone, or the cache is read-only
                if compiled.stat().st_mtime_ns <= source.stat().st_ctime_ns:
                    compiled.unlink()


def _nothing() -> None:
    pass


def launch(
    selection: CheckSelection,
    plan: CheckPlan,
    skipped: Collection[str],
    meanwhile: Callable[[], None] = _nothing,
) -> Launched:
    """Each runner that the plan's files concern, one after the other."""
    runners = parts_of(selection.runner)
    if plan.files is not None:
        concerned = by_part(selection.runner, plan.files or selection.changed, str)
        runners = [it for it in runners if it in concerned] or runners[:1]
    launches: list[Launched] = []
    for runner in runners:
        own = plan
        if plan.files is not None:
            own = plan._replace(
                files=[it for it in plan.files if part_for(selection.runner, it) is runner]
            )
        if plan.stops_first and any(it.failures for it in launches):
            own = own._replace(only_lists=True)
        launches.append(_launch(selection, runner, own, skipped, meanwhile))
        meanwhile = _nothing
    run = merged([it.run for it in launches])
    return Launched(
        run
        if all(it.run.selected is not None for it in launches)
        else TracedRun(run.execution, None),
        set[TestId]().union(*(it.passed for it in launches)),
        {test: failure for it in launches for test, failure in it.failures.items()},
    )


def _launch(
    selection: CheckSelection,
    runner: Runner,
    plan: CheckPlan,
    skipped: Collection[str],
    meanwhile: Callable[[], None],
) -> Launched:
    python = str(find_python(selection.root, selection.settings))
    command = runner.traced_command(python, selection.arguments)
    with _workplace(selection) as (folder, variables):
        if ".py" not in runner.extensions:  # asking Python's runners is slow, and of no use
            variables |= runner.needs(selection.root).variables_over(
                variables.get("PATH", os.defpath)
            )
        write_plan(folder, plan, skipped)
        process = HostProcess(command, selection.root, variables, memory_mb=0)
        try:
            meanwhile()
        except BaseException:
            process.stop()
            raise
        return _read(folder, TracedRun(finish(process, math.inf), None))


@contextlib.contextmanager
def _workplace(selection: CheckSelection) -> Iterator[tuple[Path, dict[str, str]]]:
    home = selection.store.folder / "check"
    boot, bytecode = home / "boot", home / "bytecode"
    with os_errors(f"write to {home}", "Free some space or fix the permissions."):
        prepare_store(selection.store.folder)
        boot.mkdir(parents=True, exist_ok=True)
        _link(boot / "skillforge_guest", Path(guest.__file__).parent)
        redirection = _away_from_main_checkout(selection.root, boot)
        drop_older_bytecode(selection, str(bytecode))
    with tempfile.TemporaryDirectory(prefix="skillforge-check-") as folder:
        paths = filter(None, (os.environ.get("PYTHONPATH"), str(boot)))
        variables = os.environ | {
            "PYTHONPATH": os.pathsep.join(paths),
            "PYTHONPYCACHEPREFIX": str(bytecode),
            "PYTHONDONTWRITEBYTECODE": "",
            "SKILLFORGE_RESULTS": folder,
            **redirection,
        }
        yield Path(folder), variables


def _away_from_main_checkout(root: Path, boot: Path) -> dict[str, str]:
    """In a worktree, an environment shared with the main checkout would import the code there."""
    top = [root, *folders_above(root)][-1]
    if not (main := main_checkout(top)):
        return {}
    _link(boot / "sitecustomize.py", Path(guest.__file__).with_name("redirect.py"))
    return {"SKILLFORGE_CHECKOUT": main, "SKILLFORGE_COPY": str(top)}


def _link(link: Path, source: Path) -> None:
    if link.resolve() != source.resolve():
        remove(link)  # a folder, in a store that was copied
        with contextlib.suppress(FileExistsError):
            link.symlink_to(source)


def _read(folder: Path, run: TracedRun) -> Launched:
    passed, failures = set(), {}
    for file in sorted(folder.glob(ENDINGS + "*")):
        for line in file.read_bytes().split(b"\n")[:-1]:
            test, failure = json.loads(line)
            if failure is None:
                passed.add(TestId(test))
            else:
                frames = tuple(Frame(*it) for it in failure["frames"])
                failures[TestId(test)] = Failure(
                    TestId(test), failure["exception"], failure["message"], frames
                )
    if (folder / COLLECTION).exists():
        collection = json.loads((folder / COLLECTION).read_bytes())
        markers = (file.read_bytes().split() for file in folder.glob(RUNNING + "*"))
        running = {int(it[0]) for it in markers if it}
        for test, _, position in collection["selected"]:
            if position in running:
                ending = f"the run ended in this test, with exit code {run.execution.exit_code}"
                failures[TestId(test)] = Failure(TestId(test), CRASH, ending, ())
        selected = tuple(dict.fromkeys(TestId(it[0]) for it in collection["selected"]))
        run = TracedRun(run.execution, selected, uncollected=tuple(collection["errors"]))
    return Launched(run, passed - failures.keys(), failures)
