"""Proof, before anything is paid for, that the tests run the copy and not some other code."""

import itertools
from collections.abc import Iterable, Sequence

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.lab.remedies import HOW_TO_ALLOW_ACCESS
from skillforge_runtime.syntax.python.parsing import Entity, parse, split_name

_CANDIDATES = 40
_PLANTINGS = 5  # a test may expect any exception at all, or swallow it
_TESTS_EACH = 5
_MARK = "planted by SkillForge"


def prove_copy_is_tested(
    lab: Lab, baseline: Baseline, candidates: Iterable[tuple[Entity, Sequence[str]]]
) -> None:
    """Plant a `raise` in functions that those tests reach, until a test notices."""
    if baseline.copy_is_tested:
        return
    unnoticed: list[str] = []
    left_out: list[str] = []
    for entity, reaching in itertools.islice(candidates, _CANDIDATES):
        path, _ = split_name(entity.name)
        planted = _with_raise(lab.snapshot.read(path) or b"", entity)
        if planted is None:
            continue
        tests = baseline.stable(reaching[:_TESTS_EACH])
        if not tests:
            left_out += reaching[:1]
            continue
        seconds = baseline.seconds(tests)
        verdict = lab.verdict({path: planted}, tests, seconds=seconds, fresh=True, max_failures=1)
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
        unnoticed.append(entity.name)
        if len(unnoticed) == _PLANTINGS:
            break
    if unnoticed:
        raise SkillForgeError(
            f"No test failed with a `raise` planted in {', '.join(unnoticed)}.",
            "Check that the tests run this repository's code, and that they can fail.",
        )
    if left_out:
        raise SkillForgeError(
            f"Tests that pass outside the sandbox do not pass inside it, such as {left_out[0]}.",
            " ".join(baseline.remedies()[:3]) or HOW_TO_ALLOW_ACCESS,
        )


def _with_raise(source: bytes, entity: Entity) -> bytes | None:
    lines = source.splitlines(keepends=True)
    if not entity.first < entity.body_first <= len(lines):
        return None
    first = lines[entity.body_first - 1]
    indent = first[: len(first) - len(first.lstrip())]
    lines.insert(entity.body_first - 1, indent + f"raise RuntimeError({_MARK!r})\n".encode())
    planted = b"".join(lines)
    return planted if parse(planted) else None
