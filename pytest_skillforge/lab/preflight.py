"""Proof, before anything is paid for, that the tests run the copy and not some other code."""

import itertools
from collections.abc import Iterable, Mapping, Sequence

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.lab.access_hints import HOW_TO_ALLOW_ACCESS, remedy_for
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import source_in
from pytest_skillforge.runners.causes import are_many, causes_in, commonest, sample_of
from skillforge_runtime.base import TestId
from skillforge_runtime.syntax import Entity

_CANDIDATES = 40
_PLANTINGS = 5  # a test may expect any exception at all, or swallow it
_TESTS_EACH = 5
_SLOWEST_TRIED = 2.0
_MARK = "planted by SkillForge"


def prove_copy_is_tested(
    lab: Lab, baseline: Baseline, candidates: Iterable[tuple[Entity, Sequence[TestId]]]
) -> None:
    """Plant an error in functions that those tests reach, until a test notices."""
    if baseline.copy_is_tested:
        return
    unnoticed: list[str] = []
    left_out: list[str] = []
    for entity, reaching in itertools.islice(candidates, _CANDIDATES):
        path = entity.id.path
        planted = language_for(path).with_error(source_in(lab.snapshot, path), entity, _MARK)
        if planted is None:
            continue
        tests = reaching[:_TESTS_EACH]
        # Only where none passes is the baseline needed, for the cause.
        tests = lab.verdict({}, tests, seconds=baseline.seconds(tests), fresh=True).passed or (
            baseline.stable(tests)
        )
        if not tests:
            left_out += reaching[:1]
            continue
        seconds = baseline.seconds(tests)
        verdict = lab.verdict({path: planted}, tests, seconds=seconds, max_failures=1)
        if verdict.failures or _MARK in verdict.detail:
            baseline.note_copy_is_tested()
            return
        if verdict.imported_elsewhere:
            raise SkillForgeError(
                f"The tests do not run the copy of {path}: they import "
                f"{verdict.imported_elsewhere[0]}.",
                "Remove that copy from the environment, or the sys.path entry that leads to it, "
                "and install the project with `pip install -e .`.",
            )
        unnoticed.append(entity.id)
        if len(unnoticed) == _PLANTINGS:
            break
    if unnoticed:
        raise SkillForgeError(
            f"No test failed with an error planted in {', '.join(unnoticed)}.",
            "Check that the tests run this repository's code, and that they can fail.",
        )
    if left_out:
        raise SkillForgeError(
            f"Tests that pass outside the sandbox do not pass inside it, such as {left_out[0]}.",
            " ".join(baseline.remedies()[:3]) or HOW_TO_ALLOW_ACCESS,
        )


def prove_most_tests_pass(lab: Lab, seconds_of: Mapping[TestId, float]) -> None:
    """Run a sample of the tests that pass outside the sandbox inside it."""
    tests = sample_of([test for test, seconds in seconds_of.items() if seconds <= _SLOWEST_TRIED])
    verdict = lab.verdict({}, tests, seconds=sum(seconds_of[it] for it in tests), fresh=True)
    failing = len(verdict.failures) or len(tests) - len(verdict.passed) - len(verdict.skipped)
    if are_many(failing, len(tests)) and (causes := causes_in(verdict)):
        cause, _ = commonest(causes)
        raise SkillForgeError(
            f"{failing} of {len(tests)} tests tried pass outside the sandbox, but not inside it. "
            f"The commonest cause:\n    {cause}",
            remedy_for(cause, lab),
        )
