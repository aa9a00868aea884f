"""Warm verdicts against new processes: how much faster they are, and whether they agree.

    python benchmarks/verdicts.py speed REPOSITORY... [--probes 100]
    python benchmarks/verdicts.py agreement REPOSITORY... [--probes 1000]

Each repository needs its own `.venv`, and is only read. The probes are a seeded sample, shared
evenly among the repositories; each runs the ten tests that reach its line most specifically.
"""

import argparse
import contextlib
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base.funnel import Funnel
from pytest_skillforge.base.parallel import run_all
from pytest_skillforge.base.scratch import scratch_folder
from pytest_skillforge.base.store import Store
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.machine import MachineLab
from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.repo.tree import source_in
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.sandbox.installs import source_folders
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.sandbox.working_copy import new_stamp
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.trace.stage import ensure_trace

TESTS_EACH = 10


def probes_in(file):
    functions = dict.fromkeys(it.id for it in file.entities if it.kind == "function")
    language = language_for(file.path)
    return [probe for it in functions for probe in language.probes(file, it, range(sys.maxsize))]


@dataclass(frozen=True)
class Case:
    probe: Probe
    path: str
    content: bytes
    tests: list[str]
    seconds: float

    def verdict(self, lab, *, fresh):
        return lab.verdict({self.path: self.content}, self.tests, seconds=self.seconds, fresh=fresh)


@contextlib.contextmanager
def sampled(root, count, settings):
    with (
        take_snapshot(root) as snapshot,
        scratch_folder() as folder,
        contextlib.closing(MachineLab(snapshot, settings)) as lab,
    ):
        store = Store(folder / "store")
        trace = ensure_trace(snapshot, settings, store, Funnel())
        baseline = Baseline(lab, store, Funnel(), trace.passing)
        probes = [
            (path, probe)
            for path in trace.source_paths
            for probe in probes_in(source_in(snapshot, path))
            if trace.tests_running(path, probe.line)
        ]
        random.Random(0).shuffle(probes)
        cases = []
        for path, probe in probes:
            reaching = trace.tests_running(path, probe.line)[:TESTS_EACH]
            if len(cases) < count and (tests := baseline.stable(reaching)):
                content = probe.apply(snapshot.read(path))
                cases.append(Case(probe, path, content, tests, baseline.seconds(tests)))
        yield lab, cases, folder


class PlainRunner:
    """The peer: the runner's command, with the change on disk, no sandbox, and warm bytecode."""

    def __init__(self, snapshot, settings, folder):
        self.snapshot = snapshot
        self.copy = Path(shutil.copytree(snapshot.tree, folder / "plain", symlinks=True))
        self.python = find_python(snapshot.root, settings)
        self.runner = runner_for(snapshot, settings)
        self.variables = os.environ | {
            "PATH": f"{self.python.parent}{os.pathsep}{os.environ['PATH']}",
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(folder / "bytecode"),
            "PYTHONPATH": os.pathsep.join(source_folders(snapshot)),
        }

    def run(self, tests):
        command = ["sh", "-c", self.runner.command(tests)]
        if self.runner.name == "pytest":
            command = [self.python, "-m", "pytest", "-q", "--tb=no", *tests]
        subprocess.run(command, cwd=self.copy, env=self.variables, capture_output=True, timeout=120)

    def time(self, case):
        file = self.copy / case.path
        file.write_bytes(case.content)
        os.utime(file, (new_stamp(),) * 2)
        seconds, _ = timed(self.run, case.tests)
        shutil.copy2(self.snapshot.tree / case.path, file)
        return seconds


def timed(work, *arguments, **options):
    started = time.perf_counter()
    result = work(*arguments, **options)
    return time.perf_counter() - started, result


def speed(roots, count, settings):
    print("| Suite | Probes | Run warm | Verdict | New process | Ratio | Fallback | Mean ratio |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for root in roots:
        with sampled(root, count, settings) as (lab, cases, folder):
            plain = PlainRunner(lab.snapshot, settings, folder)
            plain.run(sorted({it.tests[0] for it in cases}))
            # The first pass starts the servers. An endless loop would only time the limit.
            cases = [it for it in cases if it.verdict(lab, fresh=False).outcome != "inconclusive"]
            ours, peers, fallbacks = [], [], []
            for case in cases:
                seconds, verdict = timed(case.verdict, lab, fresh=False)
                ours.append(seconds)
                fallbacks += [] if verdict.warm else [seconds]
                peers.append(plain.time(case))
        median, peer = statistics.median(ours), statistics.median(peers)
        fallback = f"{statistics.median(fallbacks) * 1000:.0f} ms" if fallbacks else "-"
        print(
            f"| {root.name} | {len(cases)} | {len(cases) - len(fallbacks)} "
            f"| {median * 1000:.0f} ms | {peer * 1000:.0f} ms | {peer / median:.1f}x "
            f"| {fallback} | {sum(peers) / sum(ours):.1f}x |",
            flush=True,
        )
    print("\nTimes are medians. Verdict and both ratios include the probes that fell back.")


def essence(verdict):
    failures = [(it.test, it.exception, it.frames[-1:]) for it in verdict.failures]
    return verdict.outcome if verdict.outcome == "inconclusive" else (verdict.passed, failures)


def summary(verdict):
    failures = [f"{it.test} {it.exception}" for it in verdict.failures]
    return " ".join(
        [verdict.outcome, verdict.reason, f"({len(verdict.passed)} passed)", *failures[:1]]
    )


def agreement(roots, count, settings):
    print("| Suite | Probes | Warm | Passed | Failed | Inconclusive | Same outcome | Same detail |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    notes, fallbacks = [], Counter()
    for root in roots:
        with sampled(root, count, settings) as (lab, cases, _):

            def both(case, lab=lab):
                return case.verdict(lab, fresh=False), case.verdict(lab, fresh=True)

            pairs = run_all(root.name, both, cases, settings.jobs)
            fallbacks += lab.fallbacks()
        outcomes = Counter(fresh.outcome for _, fresh in pairs)
        differing = [
            (it, a, b) for it, (a, b) in zip(cases, pairs, strict=True) if essence(a) != essence(b)
        ]
        print(
            f"| {root.name} | {len(pairs)} | {sum(warm.warm for warm, _ in pairs)} "
            f"| {outcomes['passed']} | {outcomes['failed']} | {outcomes['inconclusive']} "
            f"| {sum(warm.outcome == fresh.outcome for warm, fresh in pairs)} "
            f"| {len(pairs) - len(differing)} |",
            flush=True,
        )
        notes += [
            f"- {case.path}:{case.probe.line} without {case.probe.description}: "
            f"warm {summary(warm)}; fresh {summary(fresh)}"
            for case, warm, fresh in differing
        ]
    print("\nSame detail: each test has the same result, exception and innermost frame.\n")
    notes += [f"- {times} fell back: {reason}" for reason, times in fallbacks.most_common()]
    print("\n".join(notes))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("question", choices=["speed", "agreement"])
    parser.add_argument("repositories", nargs="+", type=Path)
    parser.add_argument("--probes", type=int, help="in all")
    parser.add_argument("--sandbox", default="auto", choices=["auto", "bwrap", "docker", "local"])
    parser.add_argument("--tests", nargs="+", default=(), help="a part of the suite")
    options = parser.parse_args()
    answer, probes = (speed, 100) if options.question == "speed" else (agreement, 1000)
    count = (options.probes or probes) // len(options.repositories)
    settings = SandboxSettings(sandbox=options.sandbox, pytest_args=tuple(options.tests))
    answer(options.repositories, count, settings)


if __name__ == "__main__":
    main()
