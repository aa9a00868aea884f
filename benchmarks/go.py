"""The Go runner against plain `go test`: tracing, verdicts, and `check` on seeded faults.

    python benchmarks/go.py CLONE [trace] [verdicts] [check] [--faults 50]

Give it a clone that you can spare, with one module at its root. Times are by the clock, with warm
build caches.
"""

import argparse
import contextlib
import json
import posixpath
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

from verdicts import probes_in

from pytest_skillforge.base import Store
from pytest_skillforge.lab.factory import open_lab
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import Checkout, source_in, take_snapshot
from pytest_skillforge.runners.go.modules import is_of_the_project, module_path
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.stage import stored_trace

SAMPLE = 20  # tests for the slow way of tracing, and probes for the slow way to a verdict
MISTAKES = {
    r"(?<![\w.\\%])\d+\b(?![.x])": lambda it: str(int(it[0]) + 1),
    r'"(?=[A-Za-z][^"\\]*")': '"x',
    r"\biota\b": "iota + 1",
    r"\btrue\b": "false",
    r"\bfalse\b": "true",
    r" == ": " != ",
    r" != ": " == ",
}
# Where a fault is put, and how many of each ten go there.
KINDS = {"probe": 4, "statement": 1, "case": 1, "declaration": 2, "test helper": 1, "data": 1}


def timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def synth(root, *arguments):
    command = [sys.executable, "-P", "-m", "pytest_skillforge.cli", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True).stdout


def go_test(root, *arguments):
    command = ["go", "test", "-count=1", *arguments]
    return subprocess.run(command, cwd=root, capture_output=True, text=True)


def trace_of(root):
    synth(root, "trace")
    return stored_trace(root, Settings(), Store.of(root))


def compare_tracing(root):
    tests = list(trace_of(root).tests)
    _, ours = timed(lambda: synth(root, "trace", "--force", "--jobs", "1"))
    sample = random.Random(0).sample(tests, min(SAMPLE, len(tests)))
    with tempfile.TemporaryDirectory() as scratch:

        def one(test):
            flags = ["-coverpkg=./...", f"-coverprofile={scratch}/profile"]
            go_test(root, f"./{posixpath.dirname(test.path)}", f"-run=^{test.name}$", *flags)

        for test in {posixpath.dirname(it.path): it for it in sample}.values():
            one(test)  # fills the cache
        theirs = statistics.mean(timed(lambda it=it: one(it))[1] for it in sample) * len(tests)
    print(
        f"trace, the whole command: {ours:.1f} s for {len(tests)} tests; one `go test` for each: "
        f"{theirs:.0f} s (from {len(sample)}); {theirs / ours:.0f}x"
    )


def reached_probes(trace, file):
    return [it for it in probes_in(file) if it.line in trace.lines_reached(file.path)]


def compare_verdicts(root):
    trace = trace_of(root)
    path = max(trace.source_paths, key=lambda it: len(trace.lines_reached(it)))
    with take_snapshot(root) as snapshot, open_lab(snapshot, Settings()) as lab:
        file = source_in(snapshot, path)
        probes = reached_probes(trace, file)
        switched = {path: language_for(path).switched(file, probes)}

        def verdict(probe, changes, switch=0):
            tests = trace.tests_running(path, probe.line)[:1]
            seconds = trace.passing[tests[0]]
            return timed(lambda: lab.verdict(changes, tests, seconds=seconds, switch=switch))

        numbered = list(enumerate(probes, 1))
        sample = random.Random(0).sample(numbered, min(SAMPLE, len(probes)))
        for _, probe in sample:
            verdict(probe, switched)  # builds
        kept = [verdict(it, switched, number) for number, it in sample]
        built = [verdict(it, {path: it.apply(file.content)}) for _, it in sample]
    same = sum(a.outcome == b.outcome for (a, _), (b, _) in zip(kept, built, strict=True))
    ours, theirs = (statistics.median(seconds for _, seconds in it) for it in (kept, built))
    print(
        f"a verdict on one test: {ours:.3f} s switched, {theirs:.2f} s rebuilt; "
        f"{theirs / ours:.0f}x; the same outcome for {same} of {len(sample)} probes"
    )


def faults_by_kind(root, trace):
    """Each is a path, a line and a function that gives the file's new content."""
    tree, found = Checkout(root), {kind: [] for kind in KINDS}
    for path in filter(is_of_the_project, tree.paths):
        if not path.endswith(".go"):
            continue
        file, is_test = source_in(tree, path), path.endswith("_test.go")
        reached = trace.lines_reached(path)
        for probe in [] if is_test else reached_probes(trace, file):
            found["probe"].append((path, probe.line, probe.apply))
        functions = [it for it in file.entities if it.kind == "function"]
        code = re.sub(r"(?s)/\*.*?\*/", lambda it: "\n" * it[0].count("\n"), file.content.decode())
        for number, line in enumerate(code.split("\n"), 1):
            around = next((it for it in functions if it.first <= number <= it.last), None)
            if is_test:
                is_own = around and around.id.name.startswith(("Test", "Example", "Benchmark"))
                kind = None if is_own else "test helper"
            elif around is None or around.id.name.startswith("init"):
                kind = "declaration"
            elif line.strip().startswith("case "):
                kind = "case"
            else:
                kind = "statement" if number in reached else None
            is_code = not re.fullmatch(r'\s*(import )?(\w+ )?"[\w./-]+"', line)
            for pattern in MISTAKES if kind and is_code else ():
                if re.search(pattern, line.partition("//")[0]):
                    found[kind].append((path, number, mistake(number, pattern)))
    for path in tree.paths:
        if re.search(r"(^|/)(testdata|_test)/", path):
            found["data"].append((path, 1, lambda it: it[: len(it) // 2]))
    return found


def mistake(number, pattern):
    def apply(content):
        lines = content.decode().split("\n")
        lines[number - 1] = re.sub(pattern, MISTAKES[pattern], lines[number - 1], count=1)
        return "\n".join(lines).encode()

    return apply


def chosen_faults(root, trace, count):
    """A file first and then a line, so that one long table does not get them all."""
    found, chance = faults_by_kind(root, trace), random.Random(0)
    kinds = [kind for kind, share in KINDS.items() for _ in range(share)]
    for kind in kinds * count:
        if found[kind] and count:
            path = chance.choice(sorted({it[0] for it in found[kind]}))
            fault = chance.choice([it for it in found[kind] if it[0] == path])
            found[kind].remove(fault)
            count -= 1
            yield kind, *fault


@contextlib.contextmanager
def edited(root, path, apply):
    """Each edit is made to the same traced state."""
    original = (root / path).read_bytes()
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(root / ".skillforge", f"{scratch}/store", symlinks=True)
        try:
            (root / path).write_bytes(apply(original))
            yield
        finally:
            (root / path).write_bytes(original)
            shutil.rmtree(root / ".skillforge")
            shutil.move(f"{scratch}/store", root / ".skillforge")


def full_run(root, limit):
    """Whether it failed, and the folder and name of each failing test."""
    done = go_test(root, "-json", "./...", limit)
    events = (json.loads(it) for it in done.stdout.splitlines() if it.startswith("{"))
    module = module_path(Checkout(root), "")
    return done.returncode != 0, {
        (it["Package"].removeprefix(module).lstrip("/"), it["Test"].partition("/")[0])
        for it in events
        if it["Action"] == "fail" and "Test" in it
    }


def compare_checks(root, count):
    trace = trace_of(root)
    limit = f"-timeout={round(30 + 10 * max(trace.passing.values()))}s"
    synth(root, "check", "--", limit)
    if full_run(root, limit)[0]:
        sys.exit("`go test ./...` fails before any fault.")
    tally, shares, ratios = Counter(), [], []
    for kind, path, line, apply in chosen_faults(root, trace, count):
        with edited(root, path, apply):
            output, ours = timed(lambda: synth(root, "check", "--json", "--", limit))
            (fails, failed), theirs = timed(lambda: full_run(root, limit))
        found = json.loads(output)
        reported = {(posixpath.dirname(it), it.partition("::")[2]) for it in found["failed"]}
        notices = bool(reported or found["error"])
        # A build that fails, or a run that hangs, names no test: then any failure will do.
        missed = sorted(failed - reported) or ["the run"] * (fails and not notices)
        tally.update(faults=1, failing=fails, missed=bool(missed), false=notices and not fails)
        tally.update(unbuilt=fails and not failed)
        shares.append(len(found["selected"]) / found["total"])
        ratios.append(ours / theirs)
        counts = f"{len(found['selected'])} selected, {len(reported)} failed, {len(failed)} in all"
        print(kind, f"{path}:{line}", counts, *missed and ["MISSED", *missed], file=sys.stderr)
    print(
        f"{tally['faults']} faults; {tally['failing']} fail `go test ./...` ({tally['unbuilt']} "
        f"with no test named); check missed a failure in {tally['missed']}, and failed alone in "
        f"{tally['false']}; medians: {statistics.median(shares):.0%} of the tests, "
        f"{statistics.median(ratios):.0%} of the time"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("clone", type=lambda it: Path(it).resolve())
    parser.add_argument("parts", nargs="*", default=["trace", "verdicts", "check"])
    parser.add_argument("--faults", type=int, default=50)
    options = parser.parse_args()
    parts = {
        "trace": compare_tracing,
        "verdicts": compare_verdicts,
        "check": lambda root: compare_checks(root, options.faults),
    }
    for part in options.parts:
        parts[part](options.clone)


if __name__ == "__main__":
    main()
