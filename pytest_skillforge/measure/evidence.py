"""Whether a stored finding still holds: its tests, and the functions it names, are still there."""

import shlex

from pytest_skillforge.context import Context
from pytest_skillforge.measure.planning import Plan, Trial
from pytest_skillforge.measure.results import Finding
from pytest_skillforge.store import digest
from pytest_skillforge.trace.test_source import source_of_test

_LONGEST_SELECTION = 40  # characters of pytest arguments that are worth repeating in a skill


class Evidence:
    def __init__(self, context: Context, plan: Plan) -> None:
        self._snapshot, self._trace = context.snapshot, context.trace
        self._functions = plan.functions
        self._digests: dict[str, str] = {}
        self._selection = shlex.join(context.settings.pytest_args)
        # The trace cannot say what a test's subprocess, or a test that was left out, would run.
        partial = any(test.partial for test in self._trace.tests.values())
        self.scope = "traced test" if partial else "test"
        if len(self._selection) > _LONGEST_SELECTION:
            self.scope += " among those selected"
        elif self._selection:
            self.scope += f" of `pytest {self._selection}`"

    def digest_of(self, test: str) -> str:
        name = test.partition("[")[0]
        if name not in self._digests:
            self._digests[name] = digest(source_of_test(self._snapshot, test), length=8)
        return self._digests[name]

    def holds(self, finding: Finding, trial: Trial | None) -> bool:
        named = (entity for symptom in finding.symptoms for entity in symptom.stack)
        if not self._functions.issuperset(named):
            return False
        if not all(self._unchanged(test, code) for test, code in finding.tests.items()):
            return False
        if finding.effect != "unnoticed":
            return True
        # A new test that runs the line may be the one that notices.
        if trial is None:
            return bool(self._selection)
        return trial.complete and finding.tests.keys() >= set(trial.tests)

    def _unchanged(self, test: str, code: str) -> bool:
        deselected = bool(self._selection) and test not in self._trace.tests
        return (test in self._trace.passing or deselected) and self.digest_of(test) == code
