"""Trying one probe, and believing a failure only when the same tests pass without it."""

import itertools
from collections.abc import Sequence
from typing import Any

from pytest_skillforge.languages.probes import TRIPWIRE_MESSAGE
from pytest_skillforge.repo import Changes, source_in
from pytest_skillforge.runners.verdict import Failure, Frame, Verdict
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbeRun, neighbours_of
from pytest_skillforge.stages.measure.quotes import tidy_message
from pytest_skillforge.stages.measure.records import NO_ENTITY, Effect, Finding, Symptom
from pytest_skillforge.stages.measure.validity import FindingValidity
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.syntax import innermost

_MAX_FAILURES = 2
_MAX_DEPTH = 60


class Prober:
    """Thread-safe. Two threads may at worst work out the same cached value."""

    def __init__(self, context: Context, evidence: FindingValidity) -> None:
        self._context, self._evidence = context, evidence
        self._sources = frozenset(context.trace.source_paths)

        self._passing: set[tuple[TestId, ...]] = set()  # tests seen to pass in just this order

    def try_probe(self, trial: ProbeRun) -> Finding | None:
        """None when no stable test runs the probe's line."""
        tests = self._context.baseline.stable(trial.tests)
        if not tests:
            return None
        probe = trial.probe
        path = probe.entity.path
        changes = {path: probe.apply(self._context.snapshot.read(path) or b"")}
        verdict = self._verdict(changes, tests)
        if verdict.outcome == "inconclusive":
            return self._finding(trial, "inconclusive", tests[:1], reason=verdict.reason)
        if verdict.outcome == "passed":
            self._note_passing(tests)
            all_ran = probe.taken and trial.complete and len(tests) == len(trial.tests)
            if all_ran and self._spares_its_neighbours(trial, changes):
                scope, setting = self._evidence.scope, self._evidence.setting_of(tests)
                return self._finding(trial, "unnoticed", tests, scope=scope, setting=setting)
            return self._finding(trial, "survived", tests[:1])
        failures = self._caused_by(trial, verdict.failures, tests)
        if not failures:
            return self._finding(trial, "inconclusive", tests[:1], reason="unreliable tests")
        symptoms = tuple(map(self._symptom, failures))
        witnesses = [it.test for it in failures]
        return self._finding(
            trial, "broke", witnesses, symptoms=symptoms, passed=len(verdict.passed)
        )

    def _spares_its_neighbours(self, trial: ProbeRun, changes: Changes) -> bool:
        tests = self._context.baseline.stable(neighbours_of(trial, self._context.trace))
        return not tests or self._verdict(changes, tests).outcome == "passed"

    def _verdict(self, changes: Changes, tests: Sequence[TestId]) -> Verdict:
        seconds = self._context.baseline.seconds(tests)
        return self._context.lab.verdict(
            changes, tests, seconds=seconds, max_failures=_MAX_FAILURES
        )

    def _caused_by(
        self, trial: ProbeRun, failures: Sequence[Failure], tests: list[TestId]
    ) -> Sequence[Failure]:
        if trial.probe.kind == "tripwire":
            return [it for it in failures if TRIPWIRE_MESSAGE in it.message]
        # A test may depend on one that this subset leaves out, or puts in another order.
        failed = {it.test for it in failures}
        last = max((at for at, test in enumerate(tests) if test in failed), default=-1)
        ran = tuple(tests[: last + 1])
        if ran and ran not in self._passing and self._verdict({}, ran).outcome == "passed":
            self._note_passing(ran)
        return failures if ran in self._passing else ()

    def _note_passing(self, tests: Sequence[TestId]) -> None:
        self._passing.update(tuple(tests[:end]) for end in range(1, len(tests) + 1))

    def _symptom(self, failure: Failure) -> Symptom:
        functions = [self._function_at(frame) for frame in failure.frames]
        # Where the stack runs out is chance.
        site = functions[-1] if functions and failure.exception != "RecursionError" else NO_ENTITY
        stack = tuple(name for name, _ in itertools.groupby(filter(None, functions)))[:_MAX_DEPTH]
        message = tidy_message(failure.message, self._context.snapshot.root)
        return Symptom(failure.test, failure.exception, message, stack, site)

    def _function_at(self, frame: Frame) -> EntityId:
        if frame.path not in self._sources:
            return NO_ENTITY
        entity = innermost(source_in(self._context.snapshot, frame.path).entities, frame.line)
        if entity is None or entity.kind != "function":
            return NO_ENTITY
        return NO_ENTITY if self._context.trace.is_part_of_a_test(entity.id) else entity.id

    def _finding(
        self, trial: ProbeRun, effect: Effect, tests: Sequence[TestId], **rest: Any
    ) -> Finding:
        probe = trial.probe
        digests = {test: self._evidence.digest_of(test) for test in tests}
        return Finding(
            probe.key, probe.kind, probe.description, effect, tests=digests, **rest
        ).about(probe)
