"""The whole model-free run against the suite's own time, and what a second run costs.

    python benchmarks/measured.py path/to/marshmallow path/to/jinja
    python benchmarks/measured.py --minutes 1 path/to/networkx

Each suite needs its own `.venv`. The store is deleted afterwards. With `--minutes`, two runs are
cut short instead, to show that the second carries on and what the driver's memory comes to.
"""

import argparse
import os
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base.funnel import FUNNELS
from pytest_skillforge.base.store import Store
from pytest_skillforge.repo import Checkout
from pytest_skillforge.stages.measure.records import STAGE
from pytest_skillforge.trace.file_roles import FileRoles

ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if name != "PYTHONDONTWRITEBYTECODE" and not name.startswith("SKILLFORGE_")
}
# The command line, followed by its own peak memory: that of its children is not the driver's.
DRIVER = """
import atexit, resource, sys
from pytest_skillforge.cli import main
unit = 2**20 if sys.platform == "darwin" else 2**10
atexit.register(lambda: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // unit))
main()
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: int
    counts: dict[str, int]

    @property
    def probes(self) -> int:
        return self.counts.get("probes run", 0)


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
    """The quicker of two runs, since the first one writes the bytecode."""
    command = [str(suite / ".venv/bin/python"), "-m", "pytest", "-q"]
    return min(run_command(command, suite, worst_exit=1)[0] for _ in range(2))


def skillforge(suite: Path, *arguments: str) -> Run:
    seconds, output = run_command(
        [sys.executable, "-P", "-c", DRIVER, *arguments, "--jobs=2"], suite
    )
    funnel = Store.of(suite).records(FUNNELS).get("latest")
    assert funnel is not None
    counts = {row.label: row.count for row in funnel.rows if row.stage == STAGE}
    return Run(seconds, int(output.split()[-1]), counts)


def committed_share(suite: Path) -> float:
    checkout = Checkout(suite)
    sources = filter(FileRoles(checkout).is_source, checkout.paths)
    skills = filter(Path.is_file, (Store.of(suite).folder / "skills").rglob("*"))
    source_bytes = sum((suite / it).stat().st_size for it in sources)
    return sum(it.stat().st_size for it in skills) / source_bytes


def whole_run(suite: Path) -> list[str]:
    plain = suite_seconds(suite)
    first, second = skillforge(suite, "run"), skillforge(suite, "run")
    return [
        f"{first.counts['functions that tests reach']}",
        f"{first.probes}",
        f"{first.counts['measured skills']}",
        f"{committed_share(suite):.2%}",
        f"{plain:.1f} s",
        f"{first.seconds:.1f} s",
        f"{first.seconds / plain:.1f}x",
        f"{second.seconds:.1f} s, {second.probes} probes",
    ]


def cut_short(suite: Path, minutes: float) -> list[str]:
    runs = [skillforge(suite, "run", f"--max-minutes={minutes}") for _ in range(2)]
    cells = [f"{runs[0].counts['functions that tests reach']}"]
    for run in runs:
        left = run.counts.get("functions not probed yet (--max-minutes)", 0)
        cells.append(f"{run.seconds:.0f} s, {run.probes} probes, {left} functions left")
    return [*cells, f"{max(run.megabytes for run in runs)} MB"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suites", nargs="+", type=suite_without_a_store)
    parser.add_argument("--minutes", type=float, help="cut two runs short after this long")
    options = parser.parse_args()
    heads = (
        "Suite | Functions | First run | Next run | Driver's peak memory"
        if options.minutes
        else "Suite | Functions | Probes | Skills | Store / source | pytest | First run | Ratio "
        "| Second run"
    )
    print(f"| {heads} |\n|---|{'--:|' * heads.count('|')}")
    for suite in options.suites:
        try:
            cells = cut_short(suite, options.minutes) if options.minutes else whole_run(suite)
        finally:
            shutil.rmtree(Store.of(suite).folder, ignore_errors=True)
        print(f"| {suite.name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
