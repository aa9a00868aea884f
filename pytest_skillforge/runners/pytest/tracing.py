"""The command that traces with pytest, and what to say when it finds no test."""

import os
import shlex
from collections.abc import Iterable, Sequence

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.runners.protocol import Pace, TracedRun
from pytest_skillforge.runners.pytest.config import files_above
from pytest_skillforge.runners.tracing import trace_with
from pytest_skillforge.sandbox.session import SandboxSession
from pytest_skillforge.sandbox.working_copy import WorkingCopy
from skillforge_runtime.base import TestId

_PLUGIN = ("-p", "skillforge_guest.recording.trace_plugin")
# After the user's own, so that one failure or one broken file does not end the trace.
_OVERRIDES = ("--maxfail=0", "--continue-on-collection-errors", "--color=no", "--tb=short")
_BAD_USAGE = 4  # pytest's exit code


def trace(
    session: SandboxSession,
    arguments: Sequence[str],
    current: Iterable[TestId],
    pace: Pace | None = None,
) -> TracedRun:
    def variables(copy: WorkingCopy) -> dict[str, str]:
        if not (session.sandbox.name == "bwrap" and files_above(session.snapshot.root)):
            return {}
        # pytest keeps its cache beside its settings, which are outside the copy.
        cache = shlex.join(["-o", f"cache_dir={copy.scratch / 'tmp' / 'cache'}"])
        return {"PYTEST_ADDOPTS": f"{os.environ.get('PYTEST_ADDOPTS', '')} {cache}"}

    command = traced_command(session.sandbox.layout.python, arguments)
    return trace_with(session, command, current, pace, variables)


def traced_command(python: str, arguments: Sequence[str]) -> list[str]:
    return [python, "-m", "pytest", *_PLUGIN, *arguments, *_OVERRIDES]


def why_no_tests(run: TracedRun, arguments: Sequence[str], program: str) -> SkillForgeError:
    if arguments and run.execution.exit_code == _BAD_USAGE:
        return SkillForgeError(
            f"pytest stopped before collecting:\n{run.ending}",
            f"Check the arguments after `--`, and that pytest works with {program}.",
        )
    if run.selected is None or run.uncollected or run.execution.exit_code not in (0, 5):
        return SkillForgeError(
            f"pytest could not collect the tests:\n{run.ending}",
            f"Make pytest work with {program}, or name the interpreter that has pytest and the "
            "suite's dependencies with --python.",
        )
    if arguments:
        return SkillForgeError(
            f"No tests match `{' '.join(arguments)}`.", "Check the arguments after `--`."
        )
    return SkillForgeError(
        "pytest found no tests.",
        "SkillForge learns from tests. Run it in the repository (or pass --repo), and name the "
        "tests after `--` if pytest does not find them by itself.",
    )
