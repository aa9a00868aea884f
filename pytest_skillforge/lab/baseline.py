"""Which of the tests that passed outside can be relied on inside the sandbox."""

import copy
import os
import threading
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from pytest_skillforge.base import Format, Funnel, Store
from pytest_skillforge.lab.access_hints import HOW_TO_ALLOW_ACCESS, remedy_for
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.runners.causes import one_line
from skillforge_runtime.base import TestId

# A new process costs as much as hundreds of quick tests, so those nearby are checked along.
_SECONDS_CHECKED_ALONG = 5.0
_SLOWEST_CHECKED_ALONG = 0.25  # slower tests are seldom asked for
_EXAMPLES = 3
_FAILS = "tests that pass outside but not in the sandbox"
_UNSTEADY = "tests that are flaky or depend on their order"
_HANGS = "tests that hang or crash in the sandbox"


@dataclass(frozen=True)
class Trouble:
    reason: str
    remedy: str = ""
    evidence: str = ""  # what happened to the test, to follow its name


@dataclass(frozen=True)
class BaselineRecord:
    conditions: str
    stable: tuple[TestId, ...] = ()
    unstable: dict[TestId, Trouble] = field(default_factory=dict)
    copy_is_tested: bool = False


# One record, under the key "latest".
BASELINES = Format("baseline", BaselineRecord)


class Baseline:
    """Thread-safe. Tests are checked when first asked for, and the answers are stored."""

    def __init__(
        self, lab: Lab, store: Store, funnel: Funnel, seconds_of: Mapping[TestId, float]
    ) -> None:
        self._lab = lab
        self._funnel = funnel
        self._seconds_of = seconds_of
        self._records = store.records(BASELINES)
        record = self._records.get("latest")
        if record is None or record.conditions != lab.conditions:
            record = BaselineRecord(lab.conditions)
        self._findings: dict[TestId, Trouble | None] = (
            dict.fromkeys(record.stable) | record.unstable
        )
        self.copy_is_tested = record.copy_is_tested
        self._positions = {test: position for position, test in enumerate(seconds_of)}
        self._under_way: set[TestId] = set()
        self._reported: set[TestId] = set()
        self._shown: Counter[str] = Counter()  # by reason
        self._changed = threading.Condition()

    def using(self, lab: Lab) -> "Baseline":
        """The same answers, with new ones from another view of the same lab."""
        other = copy.copy(self)
        other._lab = lab
        return other

    def seconds(self, tests: Iterable[TestId]) -> float:
        return sum(self._seconds_of.get(test, 0.0) for test in tests)

    def stable(self, tests: Iterable[TestId]) -> list[TestId]:
        """The tests that pass together, file by file and backwards, in the order given."""
        tests = [test for test in tests if test in self._seconds_of]
        while batch := self._claim(tests):
            findings: Mapping[TestId, Trouble | None] = {}
            try:
                findings = self._check(batch)
            finally:
                with self._changed:
                    self._findings.update(findings)
                    self._under_way.difference_update(batch)
                    self._changed.notify_all()
            self._save()
        self._report(tests)
        return [test for test in tests if self._findings[test] is None]

    def may_recover(self, tests: Iterable[TestId]) -> bool:
        """Whether a later run would check any of them again."""
        with self._changed:
            troubles = (self._findings.get(test) for test in tests)
            return any(it and it.reason == _FAILS for it in troubles)

    def remedies(self) -> list[str]:
        """What might let in the tests that were left out so far."""
        with self._changed:
            return sorted({it.remedy for it in self._findings.values() if it and it.remedy})

    def note_copy_is_tested(self) -> None:
        self.copy_is_tested = True
        self._save()

    def _claim(self, tests: Sequence[TestId]) -> list[TestId]:
        """What this thread should check; nothing once all of `tests` are known."""
        with self._changed:
            while unknown := {test for test in tests if test not in self._findings}:
                if batch := unknown - self._under_way:
                    batch.update(self._companions(batch))
                    self._under_way.update(batch)
                    return sorted(batch, key=self._positions.__getitem__)
                self._changed.wait()
            return []

    def _companions(self, batch: set[TestId]) -> list[TestId]:
        taken = batch | self._under_way
        rest = [it for it in self._seconds_of if it not in self._findings and it not in taken]
        if self.seconds(rest) <= _SECONDS_CHECKED_ALONG:
            return rest
        files = {test.path for test in batch}
        nearby = [test for test in rest if test.path in files]
        chosen, left = [], _SECONDS_CHECKED_ALONG
        for test in sorted(nearby, key=self._seconds_of.__getitem__):
            left -= self._seconds_of[test]
            if left >= 0 and self._seconds_of[test] <= _SLOWEST_CHECKED_ALONG:
                chosen.append(test)
        return chosen

    def _check(self, batch: list[TestId]) -> dict[TestId, Trouble | None]:
        troubles = self._troubles(batch, fresh=True)
        by_file: dict[str, list[TestId]] = {}
        for test in batch:
            by_file.setdefault(test.path, []).append(test)
        # Alone, a file cannot lean on what another one imported.
        repeats = [(batch[::-1], False), *((tests, True) for tests in by_file.values())]
        ways = ["in reverse order", *["without the other files"] * len(by_file)]
        pool = ThreadPoolExecutor(os.cpu_count())  # the lab lets only `jobs` of them run at once
        try:
            runs = [
                pool.submit(self._troubles, [it for it in tests if it not in troubles], fresh=fresh)
                for tests, fresh in repeats
            ]
            for way, run in zip(ways, runs, strict=True):
                for test, it in run.result().items():
                    evidence = f"passed in the suite's order, but {way} it {it.evidence}"
                    troubles[test] = Trouble(_UNSTEADY, evidence=evidence)
        finally:
            pool.shutdown(wait=False, cancel_futures=True)  # Ctrl-C must not wait
        return {test: troubles.get(test) for test in batch}

    def _troubles(self, tests: list[TestId], *, fresh: bool) -> dict[TestId, Trouble]:
        troubles: dict[TestId, Trouble] = {}
        while tests:
            verdict = self._lab.verdict({}, tests, seconds=self.seconds(tests), fresh=fresh)
            said = {it.test: f"{it.exception}: {it.message}" for it in verdict.failures}
            said |= verdict.skipped
            settled = {*verdict.passed, *said}
            tests = [test for test in tests if test not in settled]
            if verdict.unfinished:  # the tests after it have had no chance yet
                troubles[verdict.unfinished] = Trouble(
                    _HANGS, HOW_TO_ALLOW_ACCESS, f"ended in a {verdict.reason}"
                )
                tests.remove(verdict.unfinished)
            else:
                said |= dict.fromkeys(tests, f"{verdict.reason}: {verdict.detail}")
                tests = []
            remedies = {text: remedy_for(text, self._lab) for text in set(said.values())}
            for test, text in said.items():
                outcome = "was skipped" if test in verdict.skipped else "failed"
                troubles[test] = Trouble(_FAILS, remedies[text], f"{outcome}: {one_line(text)}")
        return troubles

    def _report(self, tests: Sequence[TestId]) -> None:
        with self._changed:
            for test in tests:
                if (trouble := self._findings[test]) and test not in self._reported:
                    self._reported.add(test)
                    self._funnel.drop("baseline", trouble.reason, test)
                    if trouble.evidence and self._shown[trouble.reason] < _EXAMPLES:
                        self._shown[trouble.reason] += 1
                        self._funnel.note(f"In the sandbox, {test} {trouble.evidence}")
                    if trouble.remedy:
                        self._funnel.note(trouble.remedy)

    def _save(self) -> None:
        """A plain failure is not kept: its cause, such as a stopped service, may be gone."""
        with self._changed:
            findings = self._findings.items()
            stable = tuple(test for test, trouble in findings if trouble is None)
            unstable = {test: it for test, it in findings if it and it.reason != _FAILS}
            record = BaselineRecord(self._lab.conditions, stable, unstable, self.copy_is_tested)
            self._records.put("latest", record)
