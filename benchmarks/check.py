"""`check` against the full suite and pytest-testmon, on seeded faults and real commits.

    python benchmarks/check.py CLONE [--faults 60] [--commits 30] [--together 1]

Give it a clone that you can spare, with pytest-testmon in its own `.venv`. Each edit is made to
the same traced state, and then undone. A commit is one of the latest whose change to the source
can still be reversed, so its tests stay. Times are processor times. With `--together N`, one run
of the full suite judges N edits at once, for a suite that is too slow to run for each.
"""

import argparse
import contextlib
import json
import random
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

from verdicts import probes_in

from pytest_skillforge.base import Store
from pytest_skillforge.check.selection import CheckSelection
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.repo.git import git, git_output
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.stage import stored_trace

# Writes the ids that pytest kept, and those that failed.
REPORTER = """
import json, os
kept, failed = [], []
def pytest_collection_finish(session): kept.extend(it.nodeid for it in session.items)
def pytest_runtest_logreport(report): failed.extend([report.nodeid] * report.failed)
pytest_collectreport = pytest_runtest_logreport
def pytest_unconfigure():
    with open(os.environ["REPORT"], "w") as file: json.dump([kept, failed], file)
"""
HANGS = 8  # times the suite's own time


@dataclass
class Edit:
    kind: str
    name: str
    files: dict[str, bytes]
    selected: set[str] = field(default_factory=set)
    testmon: set[str] = field(default_factory=set)
    selecting: float = 0.0
    seconds: float = 0.0
    reason: str = ""
    loads: bool = True  # else neither tool runs a test
    reported: set[str] | None = None  # the failures, where `check` ran
    failed: set[str] | None = None  # in the full suite


def timed(command, root, limit=None, **options):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    bounded = ["prlimit", f"--cpu={int(limit) + 5}", "--as=4000000000"] if limit else []
    output = subprocess.run([*bounded, *command], cwd=root, capture_output=True, **options).stdout
    return output, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


class Suite:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.scratch, self.limit = root, scratch, None
        (scratch / "reporter.py").write_text(REPORTER)
        self.check()
        self.check()  # what the first run wrote is a change too
        self.pytest("--testmon")
        self.tests, self.failing, self.seconds = self.pytest()
        self.collecting = self.pytest("--collect-only")[2]
        self.limit = HANGS * self.seconds
        self.state = [root / ".testmondata", root / ".skillforge/trace.sqlite"]
        self.state += (root / ".skillforge/check").glob("*.json")
        for file in self.state:
            shutil.copy(file, scratch / file.name)

    def pytest(self, *arguments):
        report = self.scratch / "report.json"
        report.unlink(missing_ok=True)
        variables = ["env", f"PYTHONPATH={self.scratch}", f"REPORT={report}"]
        command = [".venv/bin/python", "-m", "pytest", "-q", "--tb=no", "-p", "reporter"]
        _, seconds = timed([*variables, *command, *arguments], self.root, self.limit)
        kept, failed = json.loads(report.read_text()) if report.exists() else ([], ["no report"])
        return set(kept), set(failed), seconds

    def check(self, *arguments):
        command = [sys.executable, "-m", "pytest_skillforge.cli", "check", "--json", *arguments]
        output, seconds = timed(command, self.root, self.limit)
        return json.loads(output or "null"), seconds

    @contextlib.contextmanager
    def edited(self, files):
        originals = {path: (self.root / path).read_bytes() for path in files}
        try:
            self._write(files)
            yield
        finally:
            self._write(originals)
            for file in self.root.glob(".testmondata-*"):
                file.unlink()
            for file in self.state:
                shutil.copy(self.scratch / file.name, file)

    def _write(self, files):
        for path, content in files.items():
            file = self.root / path
            file.write_bytes(content)
            for compiled in self.root.glob(f"**/{file.stem}.cpython*.pyc"):
                if "site-packages" not in str(compiled):
                    compiled.unlink()


def faults(suite, count):
    """One decision switched off, on a line that some test runs; at most one for each function."""
    trace = stored_trace(suite.root, Settings(), Store.of(suite.root))
    functions, chance, edits = sorted(trace.reach), random.Random(0), []
    chance.shuffle(functions)
    for name in functions:
        file = source_in(Checkout(suite.root), name.path)
        reached = trace.lines_reached(name.path)
        probes = [it for it in probes_in(file) if it.entity == name and it.line in reached]
        if probes and len(edits) < count:
            probe = chance.choice(probes)
            edits.append(
                Edit("fault", f"{name}:{probe.line}", {name.path: probe.apply(file.content)})
            )
        if len(edits) == count:
            break
    return edits


def commits(suite, count):
    root, edits = suite.root, []
    is_source = CheckSelection(root, Settings()).roles.is_source
    for commit in (
        git(root, "rev-list", "--no-merges", "-600", "HEAD", "--", "*.py").decode().split()
    ):
        names = git(
            root, "diff-tree", "-r", "--no-commit-id", "--name-only", "--diff-filter=M", commit
        )
        paths = [it for it in names.decode().split("\n") if it and is_source(it)]
        patch = git(root, "diff", f"{commit}^", commit, "--", *paths) if paths else b""
        if (
            len(edits) < count
            and patch
            and git_output(root, "apply", "-R", stdin=patch) is not None
        ):
            edits.append(
                Edit("commit", commit[:10], {it: (root / it).read_bytes() for it in paths})
            )
            git(root, "apply", stdin=patch)
        if len(edits) == count:
            break
    return edits


def measure(suite, edit, most_run):
    with suite.edited(edit.files):
        started = time.process_time()
        selection = CheckSelection(suite.root, Settings())
        edit.selected, edit.reason = set(selection.due), selection.reason
        edit.selecting = time.process_time() - started
        seconds = {test: it.seconds for test, it in selection.records.items()}
        share = sum(seconds.get(it, 0) for it in edit.selected) / sum(seconds.values())
        edit.seconds = share * suite.seconds
        edit.testmon, uncollected, _ = suite.pytest("--testmon", "--collect-only")
        edit.loads = not uncollected - suite.failing
        if share <= most_run:
            found, edit.seconds = suite.check()
            if found:
                edit.selected, edit.reported = set(found["selected"]), set(found["failed"])
                edit.reported |= {"no report"} if found["error"] else set()


def batches(edits, size):
    """Edits to different files, with like numbers of tests, so that none hides behind another."""
    groups = []
    for edit in sorted(edits, key=lambda it: len(it.selected)):
        fits = (
            it
            for it in groups
            if len(it) < size and all(edit.files.keys().isdisjoint(e.files) for e in it)
        )
        if group := next(fits, None):
            group.append(edit)
        else:
            groups.append([edit])
    return groups


def judge(suite, batch):
    """Returns the failures that `check` missed, and those that testmon missed."""
    with suite.edited({path: it for edit in batch for path, it in edit.files.items()}):
        failed = suite.pytest()[1] - suite.failing
    for edit in batch:
        edit.failed = failed
    ours = set().union(*(it.selected if it.reported is None else it.reported for it in batch))
    # A run that hangs or cannot collect names no test: then any failure will do.
    unnamed = {it for it in failed if "::" not in it}
    hangs = any(it.reported is None or it.reported - suite.failing for it in batch)
    theirs = set().union(*(it.testmon for it in batch))
    return failed - ours - (unnamed if hangs else set()), failed - theirs - unnamed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=lambda it: Path(it).resolve())
    parser.add_argument("--faults", type=int, default=60)
    parser.add_argument("--commits", type=int, default=30)
    parser.add_argument("--together", type=int, default=1)
    parser.add_argument(
        "--most-run",
        type=float,
        default=1.0,
        help="Estimate the time of a check above this share of the suite.",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(options.clone, Path(scratch))
        print(
            f"{len(suite.tests)} tests, {suite.seconds:.1f} s; collection {suite.collecting:.2f} s",
            flush=True,
        )
        edits = [*faults(suite, options.faults), *commits(suite, options.commits)]
        for edit in edits:
            measure(suite, edit, options.most_run)
            cells = (
                len(edit.selected),
                len(edit.testmon),
                f"{edit.selecting:.2f} s",
                f"{edit.seconds:.1f} s",
            )
            print(edit.name, *cells, edit.reason, file=sys.stderr, flush=True)
        missed = missed_by_testmon = breaking = 0
        right = []
        # A selection of every test can miss nothing, and would hide what another misses.
        judged = [it for it in edits if options.together == 1 or not it.selected >= suite.tests]
        for batch in batches(judged, options.together):
            ours, theirs = judge(suite, batch)
            if ours:
                print(
                    "Missed:",
                    [it.name for it in batch],
                    sorted(ours)[:5],
                    file=sys.stderr,
                    flush=True,
                )
            missed, missed_by_testmon = missed + bool(ours), missed_by_testmon + bool(theirs)
            breaking += bool(batch[0].failed)
            right += [] if theirs else batch
        right += [it for it in edits if it not in judged]
        right = [it for it in right if it.loads]
    print(
        f"{breaking} full runs failed; check missed a test in {missed}, testmon {missed_by_testmon}"
    )
    print("| Edits | testmon right | Our tests | Its tests | No more than its | Time | Selecting |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    for kind in ("fault", "commit"):
        own, fair = ([it for it in group if it.kind == kind] for group in (edits, right))
        if own:
            cells = [
                f"{len(own)} {kind}s",
                len(fair),
                f"{statistics.mean(len(it.selected) for it in fair):.0f}",
                f"{statistics.mean(len(it.testmon) for it in fair):.0f}",
                sum(len(it.selected) <= len(it.testmon) for it in fair),
                f"{statistics.median(it.seconds for it in own) / suite.seconds:.0%}",
                f"{statistics.median(it.selecting for it in own) / suite.collecting:.0%}",
            ]
            print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
