"""Trying one probe, and believing a failure only when the same tests pass without it."""

import itertools
import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pytest_skillforge.base import without_volatile
from pytest_skillforge.languages.probes import TRIPWIRE_MESSAGE, Probe
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import Changes, source_in
from pytest_skillforge.runners.verdict import COMPILE_ERROR, Failure, Frame, Verdict
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbePlan, ProbeRun
from pytest_skillforge.stages.measure.records import NO_ENTITY, Effect, Finding, Symptom
from pytest_skillforge.stages.measure.switches import Build, Switches
from pytest_skillforge.stages.measure.validity import FindingValidity
from skillforge_runtime.base import EntityId, TestId
from skillforge_runtime.syntax import innermost

_MAX_FAILURES = 2
_MAX_DEPTH = 60
_MAX_MESSAGE = 200
_CONFIRMATIONS = 3
_MACHINE_PATH = re.compile(r"(?:/private)?/(?:tmp|var/folders|home|Users)/[^\s'\":]*/")


class Prober:
    """Thread-safe."""

    def __init__(self, context: Context, evidence: FindingValidity, plan: ProbePlan) -> None:
        self._context, self._evidence = context, evidence
        self._sources = frozenset(context.trace.source_paths)
        probes = (trial.probe for target in plan.targets for trial in target.trials)
        self._switches = Switches(context.snapshot, probes)
        # Tests seen to pass in just this order, in a build with no probe active or as they are.
        self._passing: set[tuple[Build | None, tuple[TestId, ...]]] = set()

    def try_probe(self, trial: ProbeRun) -> Finding | None:
        """None when no stable test runs the probe's line."""
        finding = self._try_on(trial, list(trial.tests))
        # Finding out which tests are stable takes new processes, so it waits until one is not.
        if finding.effect == "inconclusive" and not self._passes(trial.tests):
            tests = self._context.baseline.stable(trial.tests)
            if len(tests) < len(trial.tests):
                return self._try_on(trial, tests) if tests else None
        return finding

    def _try_on(self, trial: ProbeRun, tests: list[TestId]) -> Finding:
        verdict = self._with_probe(trial.probe, tests)
        if verdict.outcome == "inconclusive":
            return self._finding(trial, "inconclusive", tests[:1], reason=verdict.reason)
        if verdict.outcome == "passed":
            self._note_passing(tests)
            if trial.may_be_unguarded and len(tests) == len(trial.tests):
                scope = shlex.join(self._context.settings.pytest_args)
                setting = self._evidence.setting_of(tests)
                return self._finding(trial, "unnoticed", tests, scope=scope, setting=setting)
            return self._finding(trial, "survived", tests[:1])
        failures = self._caused_by(verdict.failures, tests)
        if not failures:
            return self._finding(trial, "inconclusive", tests[:1], reason="unreliable tests")
        symptoms = tuple(sorted(map(self._symptom, failures), key=lambda it: not it.site))
        witnesses = [it.test for it in failures]
        return self._finding(
            trial, "broke", witnesses, symptoms=symptoms, passed=len(verdict.passed)
        )

    def confirm(self, probe: Probe, finding: Finding) -> Finding:
        """Its first test must fail alone in the same place each time, and pass in between."""
        tests = [finding.symptoms[0].test]
        seen: list[Symptom] = []
        for attempt in range(_CONFIRMATIONS):
            failures = self._with_probe(probe, tests, fresh=not attempt).failures
            build = self._switches.build_for(probe)
            if not failures or self._without_probe(tests, build).outcome != "passed":
                return replace(finding, confirmed=False)
            seen.append(self._symptom(failures[0]))
        is_steady = len({(it.exception, it.site) for it in seen}) == 1
        return replace(finding, confirmed=is_steady, symptoms=(seen[0], *finding.symptoms[1:]))

    def callers(self, trial: ProbeRun) -> tuple[EntityId, ...]:
        """Who had called the function when each test first got to the probe's line."""
        entity, line = trial.probe.entity, trial.probe.line
        file = source_in(self._context.snapshot, entity.path)
        tripwire = language_for(file.path).tripwire(file, entity, {line})
        tests = trial.tests
        if tripwire is None or not trial.complete:
            return ()
        seconds = self._context.baseline.seconds(tests)
        failures = self._context.lab.verdict(
            self._changes(tripwire), tests, seconds=seconds
        ).failures
        tripped = (it for it in failures if TRIPWIRE_MESSAGE in it.message)
        callers = [self._caller(entity, it.frames) for it in tripped]
        return tuple(sorted(set(callers))) if len(callers) == len(tests) and all(callers) else ()

    def _caller(self, callee: EntityId, frames: Sequence[Frame]) -> EntityId:
        """Only one that names the callee there: a dispatcher relies on nothing in particular."""
        if len(frames) < 2 or self._function_at(frames[-1]) != callee:
            return NO_ENTITY
        call = frames[-2]
        line = "".join(source_in(self._context.snapshot, call.path).between(call.line, call.line))
        return self._function_at(call) if f"{callee.short_name}(" in line else NO_ENTITY

    def _changes(self, probe: Probe) -> Changes:
        path = probe.entity.path
        return {path: probe.apply(self._context.snapshot.read(path) or b"")}

    def _with_probe(self, probe: Probe, tests: Sequence[TestId], *, fresh: bool = False) -> Verdict:
        while build := self._switches.build_for(probe):
            verdict = self._verdict(build.changes, tests, fresh, build.switch_for(probe))
            tried = _up_to(verdict.failures, tests) or tests
            # The build is to blame if the tests fail in it with no probe active, but not outside.
            if verdict.reason != COMPILE_ERROR and (
                verdict.outcome == "passed" or self._passes(tried, build) or not self._passes(tried)
            ):
                return verdict
            self._switches.split(build)
        return self._verdict(self._changes(probe), tests, fresh)

    def _without_probe(self, tests: Sequence[TestId], build: Build | None) -> Verdict:
        return self._verdict(build.changes if build else {}, tests)

    def _verdict(
        self, changes: Changes, tests: Sequence[TestId], fresh: bool = False, switch: int = 0
    ) -> Verdict:
        seconds = self._context.baseline.seconds(tests)
        return self._context.lab.verdict(
            changes, tests, seconds=seconds, fresh=fresh, max_failures=_MAX_FAILURES, switch=switch
        )

    def _caused_by(self, failures: Sequence[Failure], tests: list[TestId]) -> Sequence[Failure]:
        # A test may depend on one that this subset leaves out, or puts in another order.
        return failures if failures and self._passes(_up_to(failures, tests)) else ()

    def _passes(self, tests: Sequence[TestId], build: Build | None = None) -> bool:
        """Without a probe."""
        key = build, tuple(tests)
        if key not in self._passing and self._without_probe(tests, build).outcome == "passed":
            self._note_passing(tests, build)
        return key in self._passing

    def _note_passing(self, tests: Sequence[TestId], build: Build | None = None) -> None:
        starts = [tuple(tests[:end]) for end in range(1, len(tests) + 1)]
        self._passing.update(itertools.product((None, build), starts))

    def _symptom(self, failure: Failure) -> Symptom:
        functions = [self._function_at(frame) for frame in failure.frames]
        # Where the stack runs out is chance.
        site = functions[-1] if functions else NO_ENTITY
        if site and language_for(site.path).idioms.stack_overflow.match(failure.symptom):
            site = NO_ENTITY
        stack = tuple(name for name, _ in itertools.groupby(filter(None, functions)))[:_MAX_DEPTH]
        message = without_volatile(failure.message.removeprefix(f"{failure.exception}: "))
        message = _MACHINE_PATH.sub(
            ".../", message.replace(f"{self._context.snapshot.root}/", ".../")
        )[:_MAX_MESSAGE]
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
        return Finding(probe.key, probe.kind, probe.description, effect, tests=digests, **rest)


def _up_to(failures: Sequence[Failure], tests: Sequence[TestId]) -> Sequence[TestId]:
    """The tests as far as the last that failed."""
    failed = {it.test for it in failures}
    return tests[: max((at for at, test in enumerate(tests) if test in failed), default=-1) + 1]
