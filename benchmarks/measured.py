"""The whole model-free run against the suite's own time, and what a second run costs.

    python benchmarks/measured.py path/to/marshmallow path/to/jinja
    python benchmarks/measured.py --deeper 60 path/to/sphinx
    python benchmarks/measured.py --shares 0.1,0.3 path/to/django

Each suite needs its own `.venv`. The store is deleted afterwards. With `--deeper`, the second run
gets that many minutes to finish the pass. With `--shares`, those shares of the test files are
traced, mapped and planned for, but not probed, to show how time and memory grow.
"""

import argparse
import os
import random
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base.funnel import FUNNELS
from pytest_skillforge.base.store import Store
from pytest_skillforge.repo import Checkout
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.file_roles import FileRoles
from pytest_skillforge.trace.stage import SELECTIONS

# On a busy machine, `local` lets all processor time be counted, and a high limit lets a pass end.
KEPT = ("SKILLFORGE_SANDBOX", "SKILLFORGE_MAX_MINUTES")
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE" and (name in KEPT or not name.startswith("SKILLFORGE_"))
}
# The command line, followed by its own peak memory: that of its children is not the driver's. Their
# processor time does count, though the kernel loses that of a run in bubblewrap's own process ids.
DRIVER = """
import atexit, os, resource, sys
from pytest_skillforge.cli import main
unit = 2**20 if sys.platform == "darwin" else 2**10
peak = lambda: resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // unit
atexit.register(lambda: print(sum(os.times()[:4]), peak()))
main()
"""
NOT_PROBED = "functions not probed yet (--max-minutes)"


@dataclass(frozen=True)
class Run:
    seconds: float
    processor: float
    megabytes: int
    counts: dict[str, int]

    @property
    def probes(self) -> int:
        return self.counts.get("probes run", 0)

    def __str__(self) -> str:
        left = self.counts.get(NOT_PROBED, 0)
        return (
            f"{self.seconds:.1f} s ({self.processor:.1f} s of processor), {self.probes} probes, "
            f"{self.counts['measured skills']} skills" + f", {left} functions left" * bool(left)
        )


def suite_without_a_store(text: str) -> Path:
    suite = Path(text).resolve()
    if Store.of(suite).folder.exists():
        raise argparse.ArgumentTypeError(f"{suite} has a store, which this would delete.")
    return suite


def run_command(command: list[str], suite: Path, worst_exit: int = 0) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=suite, env=ENVIRONMENT, capture_output=True, text=True)
    if not 0 <= done.returncode <= worst_exit:
        sys.exit(f"A command failed in {suite}:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - start, done.stdout


def suite_seconds(suite: Path) -> float:
    """The quicker of two runs, since the first one writes the bytecode. A long one runs once."""
    command = runner_for(Checkout(suite), Settings()).suite_command(())
    shell = ["sh", "-c", f'PATH="$PWD/.venv/bin:$PATH"; {command}']
    first = run_command(shell, suite, worst_exit=1)[0]
    return first if first > 60 else min(first, run_command(shell, suite, worst_exit=1)[0])


def skillforge(suite: Path, command: str, *arguments: str) -> Run:
    driver = [sys.executable, "-P", "-c", DRIVER]
    seconds, output = run_command([*driver, command, "--jobs=2", *arguments], suite)
    funnel = Store.of(suite).records(FUNNELS).get("latest")
    assert funnel is not None
    processor, megabytes = output.split()[-2:]
    return Run(
        seconds, float(processor), int(megabytes), {it.label: it.count for it in funnel.rows}
    )


def committed_share(suite: Path) -> float:
    checkout = Checkout(suite)
    sources = filter(FileRoles(checkout).is_source, checkout.paths)
    skills = filter(Path.is_file, (Store.of(suite).folder / "skills").rglob("*"))
    source_bytes = sum((suite / it).stat().st_size for it in sources)
    return sum(it.stat().st_size for it in skills) / source_bytes


def two_runs(suite: Path, deeper: float | None) -> list[str]:
    plain, first = suite_seconds(suite), skillforge(suite, "run")
    second = skillforge(suite, "run", *([f"--max-minutes={deeper}"] if deeper else []))
    return [
        f"{first.counts['functions that tests reach']}",
        f"{plain:.1f} s",
        f"{first}",
        f"{first.seconds / plain:.1f}x",
        f"{second}",
        f"{committed_share(suite):.2%}",
        f"{max(first.megabytes, second.megabytes)} MB",
    ]


def parts(suite: Path, shares: list[float]) -> Iterator[list[str]]:
    """The whole suite first, which tells what files it selects."""
    files: list[str] = []
    for share in sorted({1.0, *shares}, reverse=True):
        chosen = random.Random(0).sample(files, round(share * len(files)))
        run = skillforge(suite, "run", "--max-minutes=0", "--", *sorted(chosen))
        selections = Store.of(suite).records(SELECTIONS).all()
        files = files or sorted({test.path for it in selections for test in it.tests})
        shutil.rmtree(Store.of(suite).folder)
        counts = (str(run.counts[it]) for it in ("tests", "functions that tests reach"))
        yield [f"{share:.0%}", *counts, f"{run.processor:.0f} s", f"{run.megabytes} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="+", type=suite_without_a_store)
    parser.add_argument("--deeper", type=float, help="the second run's --max-minutes")
    parser.add_argument("--shares", type=lambda text: list(map(float, text.split(","))))
    options = parser.parse_args()
    heads = (
        "Share | Tests | Functions | Processor time"
        if options.shares
        else "Functions | Plain | First run | Ratio | Second run | Store / source"
    )
    print(f"| Suite | {heads} | Driver's peak memory |\n|---|{'--:|' * (heads.count('|') + 2)}")
    for suite in options.suites:
        try:
            shares = options.shares
            for cells in parts(suite, shares) if shares else [two_runs(suite, options.deeper)]:
                print(f"| {suite.name} | {' | '.join(cells)} |", flush=True)
        finally:
            shutil.rmtree(Store.of(suite).folder, ignore_errors=True)


if __name__ == "__main__":
    main()
