"""Whether a stored finding still holds: its tests, and the functions it names, are still there."""

import shlex
from collections.abc import Collection, Container
from functools import cache, cached_property

from pytest_skillforge.base import digest
from pytest_skillforge.repo import source_in
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbePlan, ProbeRun
from pytest_skillforge.stages.measure.records import Finding
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import TestId


class FindingValidity:
    def __init__(self, context: Context, plan: ProbePlan) -> None:
        self._snapshot, self._trace = context.snapshot, context.trace
        self._functions = plan.functions
        self._digests: dict[str, str] = {}
        self._selection = shlex.join(context.settings.pytest_args)
        self._roles = FileRoles(self._snapshot)
        self._file_digest = cache(self._digest_of_file)

    def digest_of(self, test: TestId) -> str:
        name = test.without_parameters
        if name not in self._digests:
            self._digests[name] = digest(self._trace.runner.source_of(test), length=8)
        return self._digests[name]

    def setting_of(self, tests: Collection[TestId]) -> str:
        """A test can come to notice more through a fixture, a table of cases or a data file."""
        files = {test.path for test in tests}
        is_inherited = not all(self._trace.runner.source_of(test) for test in tests)
        files.update(it for it in self._suite if is_inherited or not self._roles.is_test_file(it))
        return digest(*map(self._file_digest, sorted(files)), length=8)

    def holds(self, finding: Finding, trial: ProbeRun | None, reaching: Container[str]) -> bool:
        """`reaching` are the tests that reach its function now."""
        named = (
            *(it for symptom in finding.symptoms for it in symptom.stack),
            *(finding.callers or ()),
        )
        if not self._functions.issuperset(named):
            return False
        if not all(self._unchanged(test, code) for test, code in finding.tests.items()):
            return False
        if any(test in self._trace.passing and test not in reaching for test in finding.tests):
            return False
        if finding.kind == "tripwire":  # only older records hold these
            return False
        if finding.effect != "unnoticed":
            return True
        if finding.setting != self.setting_of(finding.tests):
            return False
        # A new test that runs the line may be the one that notices.
        if trial is None:
            return bool(self._selection)
        return trial.complete and finding.tests.keys() >= set(trial.tests)

    @cached_property
    def _suite(self) -> list[str]:
        return list(filter(self._roles.is_test_or_config, self._snapshot.paths))

    def _digest_of_file(self, path: str) -> str:
        file = source_in(self._snapshot, path)
        return digest(
            path, (self._roles.language_of(path) and file.fingerprint("")) or file.content
        )

    def _unchanged(self, test: TestId, code: str) -> bool:
        deselected = bool(self._selection) and test not in self._trace.tests
        return (test in self._trace.passing or deselected) and self.digest_of(test) == code
