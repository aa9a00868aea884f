"""One traced run of pytest in a copy of the repository."""

import importlib.util
import json
import math
import os
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, disk_errors
from pytest_skillforge.guest.recording.records import (
    COLLECTION,
    PLAN,
    RUNNING,
    Result,
    Share,
    Trace,
    digest_of,
    ids,
    make_span,
)
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.database_errors import open_database
from pytest_skillforge.runners.protocol import TracedRun
from pytest_skillforge.runners.pytest.config import files_above
from pytest_skillforge.sandbox.process import finish
from pytest_skillforge.sandbox.protocol import Access
from pytest_skillforge.sandbox.session import SandboxSession
from skillforge_runtime.base import TestId

_PLUGIN = ("-p", "skillforge_guest.recording.trace_plugin")
# After the user's own, so that one failure or one broken file does not end the trace.
_OVERRIDES = ("--maxfail=0", "--continue-on-collection-errors", "--color=no", "--tb=short")
_BAD_USAGE = 4  # pytest's exit code


def trace(
    session: SandboxSession, arguments: Sequence[str], current: Iterable[TestId]
) -> TracedRun:
    copy, folder = session.new_copy(), session.new_folder()
    with disk_errors():
        folder.mkdir()
        plan = {"current": list(current), "spare_coverage": _coverage_folder()}
        (folder / PLAN).write_text(json.dumps(plan))
    access = session.new_bytecode().access(trusted=True)
    variables = {"SKILLFORGE_RESULTS": str(folder)}
    if session.sandbox.name == "bwrap" and files_above(session.snapshot.root):
        # pytest keeps its cache beside its settings, which are outside the copy.
        cache = shlex.join(["-o", f"cache_dir={copy.scratch / 'tmp' / 'cache'}"])
        variables["PYTEST_ADDOPTS"] = f"{os.environ.get('PYTEST_ADDOPTS', '')} {cache}"
    access |= Access(variables, writable=(folder,))
    command = [session.sandbox.layout.python, "-m", "pytest", *_PLUGIN, *arguments, *_OVERRIDES]
    execution = finish(session.start(command, copy, access), math.inf)
    if not (folder / COLLECTION).exists():
        return TracedRun(execution, None)
    collection = json.loads((folder / COLLECTION).read_bytes())
    with open_database(folder) as database:
        records = database.read()
        records.sources = database.sources({span.digest for span in records.spans.values()})
    running = {int(file.read_bytes() or -1) for file in folder.glob(RUNNING + "*")}
    for test, path, position in collection["selected"]:
        if position in running:
            _add_crash(records, session.snapshot, TestId(test), path, position)
    selected = tuple(dict.fromkeys(TestId(test) for test, _, _ in collection["selected"]))
    return TracedRun(
        execution, selected, records, tuple(collection["errors"]), collection["whole_files"]
    )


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


def _coverage_folder() -> str | None:
    """Our own coverage, whose C tracer a suite on the same Python can borrow."""
    spec = importlib.util.find_spec("coverage")
    return str(Path(spec.origin).parent) if spec and spec.origin else None


def _add_crash(batch: Trace, snapshot: Snapshot, test: TestId, path: str, position: int) -> None:
    span = make_span(path, digest_of(snapshot.read(path)))
    batch.spans[span.id] = span
    batch.shares[span.id] = Share(ids(), environment="crashed")
    batch.results[test] = Result(
        test, path, position, "crashed", 0.0, "f", "", ids([span.id]), ids(), span.id
    )
