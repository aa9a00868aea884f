"""One `Runner` for each language of a repository, behind a single one."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.guest.recording.records import NO_TESTS, Trace
from pytest_skillforge.repo import Changes, Tree
from pytest_skillforge.runners.protocol import Pace, Runner, TracedRun, Verdicts
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.sandbox.protocol import Execution, RunnerNeeds
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

T = TypeVar("T")

log = logging.getLogger(__name__)


def combined(runners: Sequence[Runner]) -> Runner:
    return runners[0] if len(runners) == 1 else CombinedRunner(runners)


def parts_of(runner: Runner) -> Sequence[Runner]:
    return runner.parts if isinstance(runner, CombinedRunner) else (runner,)


def part_for(runner: Runner, path: str) -> Runner:
    """The runner of a file's language. Tests in other files, as doctests are, go to the first."""
    parts = parts_of(runner)
    return next((it for it in parts if path.endswith(it.extensions)), parts[0])


def by_part(runner: Runner, items: Iterable[T], path: Callable[[T], str]) -> dict[Runner, list[T]]:
    groups: dict[Runner, list[T]] = {}
    for item in items:
        groups.setdefault(part_for(runner, path(item)), []).append(item)
    return groups


def merged(runs: Sequence[TracedRun]) -> TracedRun:
    """Several runners' runs as one, with the output of the first that failed."""
    records = Trace()
    for run in runs:
        records.update(run.records)
    ended = [it.execution for it in runs]
    shown = next((it for it in ended if it.exit_code not in (0, NO_TESTS)), ended[0])
    collected = [it.selected for it in runs if it.selected is not None]
    return TracedRun(
        Execution(shown.exit_code, shown.output, sum(it.seconds for it in ended)),
        tuple(test for it in collected for test in it) if collected else None,
        records,
        tuple(path for it in runs for path in it.uncollected),
        {path: tests for it in runs for path, tests in it.whole_files.items()},
        next((it.cut_off for it in runs if it.cut_off), ""),
        tuple(test for it in runs for test in it.alone),
    )


class CombinedRunner:
    """Takes no arguments for the suite: those choose one runner."""

    def __init__(self, parts: Sequence[Runner]) -> None:
        self.parts = parts
        self.name = "+".join(it.name for it in parts)
        self.extensions = tuple(extension for it in parts for extension in it.extensions)
        self.isolates_files = all(it.isolates_files for it in parts)

    def needs(self, root: Path) -> RunnerNeeds:
        first, *others = (it.needs(root) for it in self.parts)
        return replace(
            first,
            variables=tuple(name for it in (first, *others) for name in it.variables),
            toolchains=tuple(one for it in (first, *others) for one in it.toolchains),
        )

    def is_test_file(self, path: str) -> bool:
        return part_for(self, path).is_test_file(path)

    def is_config(self, path: str) -> bool:
        return any(it.is_config(path) for it in self.parts)

    def source_of(self, test: TestId) -> str:
        return part_for(self, test.path).source_of(test)

    def is_inline(self, test: TestId) -> bool:
        return part_for(self, test.path).is_inline(test)

    def names_of(self, test: TestId, tree: Tree) -> set[str]:
        return part_for(self, test.path).names_of(test, tree)

    def files_of(self, names: Iterable[str], likely: Iterable[str], tree: Tree) -> list[str]:
        names, likely = list(names), list(likely)
        return [path for it in self.parts for path in it.files_of(names, likely, tree)]

    def command(self, tests: Sequence[TestId], arguments: Sequence[str] = ()) -> str:
        groups = by_part(self, tests, lambda it: it.path)
        return _in_turn([part.command(its, arguments) for part, its in groups.items()])

    def suite_command(self, arguments: Sequence[str]) -> str:
        return _in_turn([it.suite_command(arguments) for it in self.parts])

    def example_command(self, arguments: Sequence[str]) -> str:
        return self.parts[0].example_command(arguments)

    def is_injected(self, new_path: str) -> bool:
        return any(it.is_injected(new_path) for it in self.parts)

    def is_tampered_with(self, path: str, before: bytes, after: bytes) -> bool:
        return part_for(self, path).is_tampered_with(path, before, after)

    def trace(
        self,
        session: SandboxSession,
        arguments: Sequence[str],
        current: Iterable[TestId],
        pace: Pace | None = None,
    ) -> TracedRun:
        runs: list[TracedRun] = []
        current, pace = list(current), pace or Pace()
        for part in self.parts:
            # A part that an earlier run did not reach has tests that are not known to be waiting.
            waiting = by_part(self, pace.waiting or (), lambda it: it.path).get(part)
            runs.append(part.trace(session, arguments, current, replace(pace, waiting=waiting)))
            if runs[-1].cut_off == "interrupt":
                break
        if any(it.selected for it in runs):
            for part, run in zip(self.parts, runs, strict=False):
                if not (run.selected or run.cut_off):
                    program = part.needs(session.snapshot.root).program(
                        session.sandbox.layout.python
                    )
                    log.warning("%s", part.why_no_tests(run, arguments, program))
        whole = merged(runs)
        # With a part not yet collected, what was selected is not the suite.
        is_partial = len(runs) < len(self.parts) or any(
            it.cut_off and it.selected is None for it in runs
        )
        if is_partial and pace.keep and whole.records.results:
            pace.keep(whole.records)
        return replace(whole, selected=None) if is_partial else whole

    def traced_command(self, python: str, arguments: Sequence[str]) -> list[str]:
        raise TypeError("Each of `parts_of` has its own command.")

    def why_no_tests(
        self, run: TracedRun, arguments: Sequence[str], program: str
    ) -> SkillForgeError:
        names = " nor ".join(it.name for it in self.parts)
        return SkillForgeError(
            f"Neither {names} found a test:\n{run.ending}",
            f"Try one at a time, as with `--runner {self.parts[0].name}`, to see why.",
        )

    def verdicts(self, session: SandboxSession, arguments: Sequence[str]) -> Verdicts:
        return _CombinedVerdicts(self, lambda part: part.verdicts(session, arguments))


class _CombinedVerdicts:
    def __init__(self, runner: Runner, start: Callable[[Runner], Verdicts]) -> None:
        self._runner, self._start = runner, start
        self._started: dict[Runner, Verdicts] = {}
        self._lock = threading.Lock()

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[TestId],
        seconds: float,
        fresh: bool,
        max_failures: int | None,
        switch: int = 0,
    ) -> Verdict:
        verdicts: list[Verdict] = []
        for part, its in by_part(self._runner, tests, lambda it: it.path).items():
            left = max_failures and max_failures - sum(len(it.failures) for it in verdicts)
            if left != 0:
                verdicts.append(self._of(part).verdict(changes, its, seconds, fresh, left, switch))
        worst = min(verdicts, key=lambda it: ("inconclusive", "failed", "passed").index(it.outcome))
        return replace(
            worst,
            passed=tuple(test for it in verdicts for test in it.passed),
            failures=tuple(failure for it in verdicts for failure in it.failures),
            skipped={test: why for it in verdicts for test, why in it.skipped.items()},
        )

    def outcomes(
        self, changes: Changes, paths: Sequence[str], timeout: float
    ) -> Mapping[TestId, bool]:
        found: dict[TestId, bool] = {}
        for part, its in by_part(self._runner, paths, str).items():
            found.update(self._of(part).outcomes(changes, its, timeout))
        return found

    @property
    def fallbacks(self) -> Counter[str]:
        return sum((it.fallbacks for it in self._started.values()), Counter())

    def _of(self, part: Runner) -> Verdicts:
        with self._lock:
            if part not in self._started:
                self._started[part] = self._start(part)
            return self._started[part]


def _in_turn(commands: Sequence[str]) -> str:
    """A command may change folder."""
    return commands[0] if len(commands) == 1 else " && ".join(f"({it})" for it in commands)
