"""When much of a suite fails in the copy: how much, the commonest cause, and the remedy."""

from collections.abc import Sequence
from dataclasses import dataclass

from pytest_skillforge.base import progress
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.causes import (
    are_many,
    causes_in,
    commonest,
    remedy_in_copy,
    sample_of,
)
from pytest_skillforge.runners.combined import part_for
from pytest_skillforge.runners.registry import runner_arguments
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.stored import open_trusted
from skillforge_runtime.base import TestId

_FAILING = ("failed", "error", "crashed")
_FILES_TRIED = 3


@dataclass(frozen=True)
class Diagnosis:
    cause: str
    remedy: str


def diagnose(
    snapshot: Snapshot,
    settings: SandboxSettings,
    trace: TraceMap,
    uncollected: Sequence[str],
    python: str,
) -> Diagnosis | None:
    """None for a suite with few failures. Otherwise a sample of them is run again."""
    ran = [it for it in trace.tests.values() if it.outcome != "skipped"]
    failing = [it for it in ran if it.outcome in _FAILING]
    files = len({it.path for it in trace.tests}.union(uncollected))
    counts = {
        f"{len(failing):,} of {len(ran):,} tests fail": (len(failing), len(ran)),
        f"{len(uncollected):,} of {files:,} test files cannot be loaded": (len(uncollected), files),
    }
    if not (findings := [text for text, count in counts.items() if are_many(*count)]):
        return None
    summary = f"{' and '.join(findings)} in SkillForge's copy of the repository."
    arguments = runner_arguments(settings, snapshot.root)
    if are_many(len(uncollected), files):  # what they lack may well fail the others too
        batches = [[TestId(f"{path}::any")] for path in uncollected[:_FILES_TRIED]]
        example = TestId(uncollected[0])
    else:
        survivors = [it for it in failing if it.outcome != "crashed"]
        batches = [[it.id for it in sample_of(survivors or failing)]]
        example = batches[0][0]
    seconds = sum(it.seconds for it in failing if it.id in batches[0])
    with (
        progress("Finding why tests fail"),
        open_trusted(snapshot, trace.runner, settings) as session,
    ):
        runs = trace.runner.verdicts(session, arguments)
        verdicts = [runs.verdict({}, tests, seconds, True, None) for tests in batches]
    tried, causes = sum(map(len, batches)), [it for run in verdicts for it in causes_in(run)]
    if 2 * sum(len(it.passed) for it in verdicts) > tried:
        return Diagnosis(
            f"{summary} Most of {tried} tried again pass without the rest of the suite.",
            "An earlier test leaves something behind. Fix it, or leave it out with arguments "
            "after `--`.",
        )
    remedy = None
    if causes:
        cause, count = commonest(causes)
        share = f", in {count} of {tried} tried again" if len(causes) > 1 else ""
        summary += f" The commonest cause{share}:\n    {cause}"
        remedy = remedy_in_copy(cause, snapshot, python)
    choices = "the tests or runner with `--` or --runner"
    if ".py" in part_for(trace.runner, example.path).extensions:
        choices = "the tests, runner or environment with `--`, --runner or --python"
    return Diagnosis(
        summary,
        remedy
        or f"Run `{trace.runner.command([example], arguments)}` in the checkout. If it fails there "
        f"too, fix that, or choose {choices}. If it passes, let in the ignored files that it "
        "needs with --mount.",
    )
