"""A Vitest or Jest project: the cost of a trace, and `check` against full runs on seeded faults.

    python benchmarks/node.py CLONE [--faults 50] [--together 1] [--run 50] [--sample 10]

Give it a clone that you can spare, with its packages installed, and for Vitest a coverage
provider. The trace is set against the runner's own coverage run, and against a process with
coverage for each test, judged from a sample. Each fault is made to the same traced state, and then
undone. The runner's own JSON report says what a full run finds. Times are processor times.
"""

import argparse
import contextlib
import json
import random
import re
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from check import HANGS, Edit, batches, timed
from verdicts import probes_in

from pytest_skillforge.base import Store
from pytest_skillforge.check.selection import CheckSelection
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.runners.node.runner import NodeRunner
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.stage import stored_trace
from skillforge_runtime.base import TestId

SYNTH = [sys.executable, "-m", "pytest_skillforge.cli"]


class Suite:
    def __init__(self, root: Path, scratch: Path) -> None:
        self.root, self.scratch, self.limit = root, scratch, None
        self.runner = NodeRunner(Checkout(root))
        [suite] = self.runner.project.suites
        self.is_jest = suite.runner == "jest"
        self.store = root / ".skillforge"

    def timed(self, command):
        """No limit on address space: V8 reserves far more than it uses."""
        bounded = ["prlimit", f"--cpu={int(self.limit) + 5}"] if self.limit else []
        return timed([*bounded, *command], self.root)

    def typed(self, command, *options):
        """Without npx, whose own start is no part of the runner's time."""
        line = " ".join([command.replace("npx ", "node_modules/.bin/"), *options])
        return self.timed(["sh", "-c", line])[1]

    def with_coverage(self, command):
        """With no transforms kept, as in the copy that a trace runs in."""
        folder = tempfile.mkdtemp(dir=self.scratch)
        jest = [f"--coverageDirectory={folder}/report", f"--cacheDirectory={folder}"]
        options = jest if self.is_jest else [f"--coverage.reportsDirectory={folder}"]
        return self.typed(command, "--coverage", *options)

    def full_run(self):
        report = self.scratch / "report.json"
        report.unlink(missing_ok=True)
        options = ["--json", "--ci", "--coverage=false"] if self.is_jest else ["--reporter=json"]
        seconds = self.typed(self.runner.suite_command(()), *options, f"--outputFile={report}")
        if not report.exists():
            return {"no report"}, seconds
        failed = set()
        for file in json.loads(report.read_text())["testResults"]:
            path = str(Path(file["name"]).relative_to(self.root))
            tests = [it for it in file["assertionResults"] if it["status"] == "failed"]
            failed |= {
                key_of("::".join([path, *it["ancestorTitles"], it["title"]])) for it in tests
            }
            failed |= {path} if file["status"] == "failed" and not tests else set()
        return failed, seconds

    def check(self):
        output, seconds = self.timed([*SYNTH, "check", "--json"])
        return json.loads(output or "null"), seconds

    @contextlib.contextmanager
    def edited(self, files):
        originals = {path: (self.root / path).read_bytes() for path in files}
        state = [self.store / "trace.sqlite", *self.store.glob("check/*.json")]
        originals |= {file: file.read_bytes() for file in state}
        try:
            for path, content in files.items():
                (self.root / path).write_bytes(content)
            yield
        finally:
            for path, content in originals.items():
                (self.root / path).write_bytes(content)


def key_of(test):
    """Ids spell some characters of a title differently."""
    path, _, name = test.partition("::")
    return path + "::" * bool(name) + re.sub(r"::|[][()\u2237\u21b5\ufffd\x00-\x1f]", "_", name)


def faults(suite, count):
    """One decision switched off, on a line that some test runs. A function may get several."""
    trace, edits = stored_trace(suite.root, Settings(), Store.of(suite.root)), []
    for path in sorted({it.path for it in trace.reach}):
        file, reached = source_in(Checkout(suite.root), path), trace.lines_reached(path)
        probes = (it for it in probes_in(file) if it.line in reached)
        edits += [
            Edit("fault", f"{it.entity}:{it.line}", {path: it.apply(file.content)}) for it in probes
        ]
    return random.Random(0).sample(edits, min(count, len(edits)))


def time_the_trace(suite, sample):
    shutil.rmtree(suite.store, ignore_errors=True)
    ours = timed([*SYNTH, "trace"], suite.root)[1]
    spans = timed([*SYNTH, "spans", "--json"], suite.root)[0].splitlines()
    tests = [TestId(json.loads(it)["test"]) for it in spans]
    theirs = suite.with_coverage(suite.runner.suite_command(()))
    commands = (suite.runner.command([it]) for it in random.Random(0).sample(tests, sample))
    each = statistics.mean(map(suite.with_coverage, commands))
    print(
        f"{len(tests)} tests. Trace: {ours:.1f} s, {ours / theirs:.2f}x the runner's coverage run"
    )
    print(f"A process for each test takes {each * len(tests) / ours:.0f}x as long", flush=True)


def seed_faults(suite, count, together, most_run):
    suite.check()
    suite.full_run()  # both now have their transforms
    failing, whole = suite.full_run()
    total, suite.limit = suite.check()[0]["total"], HANGS * whole
    edits = faults(suite, count)
    for edit in edits[most_run:]:
        with suite.edited(edit.files):
            edit.selected = set(CheckSelection(suite.root, Settings()).due)
        edit.reported = {key_of(it.without_parameters) for it in edit.selected}
        edit.reported |= {it.path for it in edit.selected}
    for edit in edits[:most_run]:
        with suite.edited(edit.files):
            found, edit.seconds = suite.check()
        edit.selected = set(found["selected"]) if found else set()
        if found and not found["error"]:
            edit.reported = {key_of(TestId(it).without_parameters) for it in found["failed"]}
        print(edit.name, len(edit.selected), f"{edit.seconds:.1f} s", file=sys.stderr, flush=True)
    missed = runs = breaking = 0
    # A fault that hangs or stops `check` is noticed, and would do the same to a full run.
    for batch in batches([it for it in edits if it.reported is not None], together):
        with suite.edited({path: it for edit in batch for path, it in edit.files.items()}):
            failed = suite.full_run()[0] - failing
            # A run that hangs names no test: then `check` need only not pass.
            found = suite.check()[0] if "no report" in failed else None
        if "no report" in failed and (not found or found["failed"] or found["error"]):
            batch[0].reported.add("no report")
        if unnoticed := failed.difference(*(it.reported for it in batch)):
            print("Missed:", [it.name for it in batch], sorted(unnoticed)[:5], file=sys.stderr)
        missed, runs, breaking = missed + bool(unnoticed), runs + 1, breaking + bool(failed)
    stopped = sum(it.reported is None for it in edits)
    print(f"{len(edits)} faults: {stopped} hung or stopped `check`")
    print(f"{breaking} of {runs} full runs failed; check missed a failure in {missed}")
    share = statistics.median(len(it.selected) for it in edits) / total
    time = statistics.median(it.seconds for it in edits[:most_run]) / whole
    print(f"In the median it ran {share:.0%} of {total} tests, in {time:.0%} of a full run's time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=lambda it: Path(it).resolve())
    parser.add_argument("--faults", type=int, default=50)
    parser.add_argument("--together", type=int, default=1, help="Faults judged by one full run.")
    parser.add_argument("--run", type=int, default=50, help="For later faults, only select.")
    parser.add_argument("--sample", type=int, default=10, help="0 leaves the trace untimed.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        suite = Suite(options.clone, Path(scratch))
        if options.sample:
            time_the_trace(suite, options.sample)
        if options.faults:
            seed_faults(suite, options.faults, options.together, options.run)


if __name__ == "__main__":
    main()
