"""The trace stage: bring the stored trace up to date, running as few tests as that takes."""

import math
import os
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path

from pytest_skillforge.base import Format, Funnel, SkillForgeError, Store, digest
from pytest_skillforge.guest.recording.records import Trace
from pytest_skillforge.repo import Checkout, Snapshot
from pytest_skillforge.runners.combined import parts_of
from pytest_skillforge.runners.protocol import Pace, TracedRun
from pytest_skillforge.runners.registry import left_out_runners, runner_for, suite_of
from pytest_skillforge.sandbox.access import shares_a_service
from pytest_skillforge.sandbox.backends import names_an_image
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.trace.diagnosis import Diagnosis, diagnose
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.stored import command_of, load_map, trace_in_copy
from pytest_skillforge.trace.worktree import copy_main_trace
from skillforge_runtime.base import TestId

_CHECK_AGAIN = "`skillforge-synth doctor` then runs the suite again."
_EXAMPLES = 3
_OUTCOMES = {"p": "passed", "f": "failed"}
_LEFT_OUT = {
    "failed": "tests that fail",
    "error": "tests whose setup or teardown fails",
    "skipped": "skipped tests",
    "xfailed": "tests expected to fail",
    "xpassed": "tests expected to fail",
    "crashed": "tests that ended the run",
}


@dataclass(frozen=True)
class CollectedTests:
    """What some arguments to the runner selected in one snapshot."""

    snapshot: str
    tests: tuple[TestId, ...]
    uncollected: tuple[str, ...]
    waiting: tuple[TestId, ...] = ()  # those that a trace that was cut off did not get to
    alone: tuple[TestId, ...] = ()  # of those, the ones to run last, with no other process
    diagnosis: Diagnosis | None = None  # where many of them fail


SELECTIONS = Format("selections", CollectedTests)


def ensure_trace(
    snapshot: Snapshot,
    settings: SandboxSettings,
    store: Store,
    funnel: Funnel,
    *,
    force: bool = False,
    recheck: bool = False,
    deadline: float = math.inf,
) -> TraceMap:
    """Trace what is missing or outdated. When nothing is, the runner does not even start.

    At the `deadline`, or on Ctrl-C, what is traced so far is stored, and the next call carries on.
    `recheck` forces a run if much of the suite failed the last time.
    """
    copy_main_trace(snapshot.root, store)
    roles = FileRoles(snapshot, settings.exclude, runner_for(snapshot, settings))
    for problem in left_out_runners(snapshot, settings):
        funnel.note(f"Some tests are left out. {problem.cause} {problem.next_step}")
    where = (settings.python, settings.image, settings.dockerfile, *settings.mount)
    key = digest(repr((where, suite_of(roles.runner, settings))))
    command = command_of(snapshot.root, settings, roles.runner)
    selection = store.records(SELECTIONS).get(key)
    was_broken = bool(selection and selection.diagnosis)
    force |= recheck and was_broken
    if force or (selection and selection.snapshot != snapshot.digest):
        selection = None
    pace = Pace(tracing_jobs(settings), deadline)
    if selection and not selection.waiting:
        trace = load_map(store, snapshot, roles, selection.tests)
        if trace.passing and len(trace.recorded_with(command)) == len(selection.tests):
            _report(funnel, selection, trace, traced=0)
            return trace

    if selection and selection.waiting:
        current = load_map(store, snapshot, roles, selection.tests).recorded_with(command)
        current -= {*selection.waiting}
        pace = replace(pace, waiting=[*{*selection.tests} - current], alone=selection.alone)
    else:
        current = (
            set() if force else _worth_keeping(load_map(store, snapshot, roles, None), command)
        )
    run = trace_in_copy(snapshot, roles.runner, settings, store, current, pace, afresh=was_broken)
    traced = set(run.records.results)
    run = replace(run, records=Trace())  # they are stored, and as large as the map
    if run.selected:
        left = (it for it in run.selected if it not in current and it not in traced)
        waiting = tuple(left) if run.cut_off else ()
        selection = CollectedTests(
            snapshot.digest, run.selected, run.uncollected, waiting, run.alone
        )
        store.records(SELECTIONS).put(key, selection)
    elif not run.cut_off:
        raise roles.runner.why_no_tests(
            run, settings.pytest_args, _program_of(snapshot, settings, roles)
        )
    if run.cut_off == "interrupt":
        raise KeyboardInterrupt
    trace = load_map(store, snapshot, roles, selection.tests if selection else ())
    if selection is None:
        funnel.trace_is_cut_off = True
        funnel.note(
            f"{roles.runner.name} had not collected the tests in time: raise --max-minutes."
        )
        return trace
    if not selection.waiting:
        python = _program_of(snapshot, settings, roles)
        if diagnosis := diagnose(snapshot, settings, trace, selection.uncollected, python):
            selection = replace(selection, diagnosis=diagnosis)
            store.records(SELECTIONS).put(key, selection)
        if not trace.passing:
            raise _nothing_passes(run, trace, python, diagnosis)
    _report(funnel, selection, trace, len(traced))
    return trace


def tracing_jobs(settings: SandboxSettings) -> int:
    """The trace runs on this machine, even where --jobs is meant for a cluster."""
    if shares_a_service(settings):
        return 1
    return min(settings.jobs, os.cpu_count() or 1) if settings.ray else settings.jobs


def stored_trace(
    root: Path, settings: SuiteSettings, store: Store, *, with_outdated: bool = False
) -> TraceMap:
    """Every stored record that still describes the working tree. Runs nothing."""
    if store.folder.is_dir():
        copy_main_trace(root, store)
    checkout = Checkout(root)
    roles = FileRoles(checkout, settings.exclude, runner_for(checkout, settings))
    return load_map(store, checkout, roles, None, with_outdated=with_outdated)


def _worth_keeping(stored: TraceMap, command: str) -> set[TestId]:
    """The tests that need no new run. The others may depend on a file that no trace sees."""
    return {
        test.id
        for test in map(stored.tests.__getitem__, stored.recorded_with(command))
        if test.outcome == "passed" and test.partial not in ("displaced", "subprocess")
    }


def _report(funnel: Funnel, selection: CollectedTests, trace: TraceMap, traced: int) -> None:
    if diagnosis := selection.diagnosis:
        funnel.alarm = SkillForgeError(diagnosis.cause, f"{diagnosis.remedy} {_CHECK_AGAIN}")
    funnel.count("trace", "tests", len(selection.tests))
    funnel.count("trace", "traced now", traced)
    left_out = defaultdict(list)
    waiting = set(selection.waiting)
    if waiting:
        funnel.trace_is_cut_off = True
        funnel.note(
            "Tracing stopped at --max-minutes, and probing needs the whole trace. To carry on, run "
            "the same command again, or leave the limit out."
        )
    for id in selection.tests:
        if id in waiting:
            left_out["tests not traced yet (--max-minutes)"].append(id)
        elif (test := trace.tests.get(id)) is None:
            left_out["tests that did not run, or changed their own code"].append(id)
        elif id not in trace.passing:
            left_out["flaky tests" if test.flaky else _LEFT_OUT[test.outcome]].append(id)
    for reason, tests in left_out.items():
        funnel.drop("trace", reason, *tests)
    if "flaky tests" in left_out:
        for id in sorted(left_out["flaky tests"])[:_EXAMPLES]:
            outcomes = ", ".join(_OUTCOMES[it] for it in trace.tests[id].history)
            funnel.note(f"On the same code, the last runs of {id} were: {outcomes}.")
        funnel.note(
            "A flaky test counts again after five passes in a row, or once what it runs changes."
        )
    if selection.uncollected:
        reason = f"files that {trace.runner.name} could not collect"
        funnel.drop("trace", reason, *selection.uncollected)
        funnel.note(
            "After installing what a test file lacks, run `skillforge-synth trace --force`."
        )
    funnel.count("trace", "passing tests", len(trace.passing))
    if partial := sum(bool(trace.tests[test].partial) for test in trace.passing):
        funnel.count("trace", "of them partly traced (other processes, other tracers)", partial)
    if trace.set_aside:
        reason = "files that they run, but vendored, generated, excluded or in a side folder"
        funnel.drop("trace", reason, *trace.set_aside)


def _program_of(snapshot: Snapshot, settings: SandboxSettings, roles: FileRoles) -> str:
    python = (
        "the image's Python" if names_an_image(settings) else find_python(snapshot.root, settings)
    )
    return parts_of(roles.runner)[0].needs(snapshot.root).program(str(python))


def _nothing_passes(
    run: TracedRun, trace: TraceMap, python: str, diagnosis: Diagnosis | None
) -> SkillForgeError:
    if diagnosis:
        return SkillForgeError(
            f"No test passes, so there is nothing to learn from. {diagnosis.cause}",
            f"It ran with {python}. {diagnosis.remedy}",
        )
    flaky = any(test.flaky for test in trace.tests.values())
    return SkillForgeError(
        f"No test passes{' reliably' if flaky else ''}, so there is nothing to learn from:\n"
        + run.ending,
        f"It ran with {python}. Fix the suite"
        + ", or name the interpreter it needs with --python" * (".py" in trace.runner.extensions)
        + ".",
    )
