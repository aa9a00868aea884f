"""What per-test lines cost: ours against plain pytest, coverage's contexts and pytest-testmon.

    python benchmarks/tracer.py --python VENV/bin/python jinja networkx:networkx/classes

The interpreter needs pytest-skillforge, pytest-cov, pytest-testmon and the suites (editable).
Below 3.11, where the first cannot be installed, it gets the plugin of `skillforge-synth trace`.
Every run starts with no stored data, so storing is included. Clocks cannot tell 1.00x from
1.02x; `--instructions` can, but it does not see cache misses, so it flatters every tracer.
"""

import argparse
import functools
import json
import math
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from statistics import geometric_mean, median

GUEST = Path(__file__).resolve().parent.parent / "pytest_skillforge/guest"
PLUGINS = ("skillforge", "pytest_cov", "pytest-testmon")
PLAIN, OURS, CONTEXTS = "plain", "--skillforge-trace", "--cov-context=test"
VALGRIND = ("valgrind", "--tool=cachegrind", "--cache-sim=no")
# Each variant loads its own plugin alone.
VARIANTS = {
    PLAIN: (None, []),
    "flag absent": ("skillforge", []),
    OURS: ("skillforge", [OURS]),
    CONTEXTS: ("pytest_cov", ["--cov=.", CONTEXTS, "--cov-report="]),
    "--testmon": ("pytest-testmon", ["--testmon-noselect"]),
}


class RunFailed(SystemExit):
    pass


def suite_argument(text: str) -> tuple[Path, list[str]]:
    folder, _, arguments = text.partition(":")
    if Path(folder, ".skillforge").exists():
        raise argparse.ArgumentTypeError(f"{folder} has a store, which this would delete.")
    return Path(folder).resolve(), shlex.split(arguments)


@functools.cache
def takes_the_flag(python: str) -> bool:
    return not subprocess.call([python, "-Sc", "import sys; sys.exit(sys.version_info < (3, 11))"])


def plan_a_trace(suite: Path, data: Path) -> dict[str, str]:
    """The variables that the guest's plugin needs."""
    (data / "skillforge_guest").symlink_to(GUEST)
    (store := suite / ".skillforge").mkdir()
    (store / "plan.json").write_text(json.dumps({"current": [], "spare_coverage": None}))
    return {"PYTHONPATH": str(data), "SKILLFORGE_RESULTS": str(store)}


def run_variant(
    python: str,
    suite: Path,
    arguments: list[str],
    variant: str,
    data: Path,
    launcher: Sequence[str] = (),
) -> None:
    """Leaves the peers' data in `data`, and ours in the suite."""
    plugin, flags = VARIANTS[variant]
    (data / "coveragerc").write_text("[run]\ncore = ctrace\n")  # sysmon has no contexts
    environment = {
        **{name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"},
        "COVERAGE_FILE": str(data / "coverage"),
        "COVERAGE_RCFILE": str(data / "coveragerc"),
        "TESTMON_DATAFILE": str(data / "testmon"),
        "PYTHONHASHSEED": "0",
    }
    if variant == OURS and not takes_the_flag(python):
        flags = ["-pskillforge_guest.recording.trace_plugin"]
        environment |= plan_a_trace(suite, data)
    others = [f"-pno:{name}" for name in PLUGINS if name != plugin]
    command = [*launcher, python, "-m", "pytest", "-q", *others, *flags, *arguments]
    done = subprocess.run(command, cwd=suite, env=environment, capture_output=True, text=True)
    if done.returncode > 1 or (variant == OURS and "skillforge: traced" not in done.stdout):
        said = done.stdout[-2000:] + done.stderr
        raise RunFailed(f"{shlex.join(command)} failed in {suite}:\n{said}")


def child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(
    options: argparse.Namespace, suite: Path, arguments: list[str], variant: str, *, count: bool
) -> float:
    """In billions of instructions if they are counted, else in seconds."""
    clock = child_cpu_seconds if options.cpu or options.together else time.perf_counter
    with tempfile.TemporaryDirectory() as data:
        counts = Path(data, "counts")
        launcher = [*VALGRIND, f"--cachegrind-out-file={counts}"] if count else []
        started = clock()
        try:
            run_variant(options.python, suite, arguments, variant, Path(data), launcher)
            if count:
                return int(counts.read_text().rpartition("summary:")[2]) / 1e9
            return clock() - started
        finally:
            if variant == OURS:
                shutil.rmtree(suite / ".skillforge", ignore_errors=True)


def cost_or_nan(
    options: argparse.Namespace, suite: Path, arguments: list[str], variant: str
) -> float:
    try:
        return cost_of(options, suite, arguments, variant, count=options.instructions)
    except RunFailed as failure:
        if VARIANTS[variant][0] in (None, "skillforge"):
            raise
        print(failure, file=sys.stderr)  # a peer's crash is a result too
        return math.nan


def rounds_of(
    options: argparse.Namespace, suite: Path, arguments: list[str]
) -> list[dict[str, float]]:
    cost_of(options, suite, arguments, OURS, count=False)  # fills the bytecode caches
    variants, cost = options.variants, functools.partial(cost_or_nan, options, suite, arguments)
    with ProcessPoolExecutor(len(variants) if options.together else 1) as pool:
        costs = (pool.map(cost, variants) for _ in range(options.rounds))
        return [dict(zip(variants, it, strict=True)) for it in costs]


def cell(ratios: Sequence[float]) -> str:
    """The geometric mean of those that could be measured."""
    known = [ratio for ratio in ratios if not math.isnan(ratio)]
    if not known:
        return "crashes"
    return f"{geometric_mean(known):.2f}x" + f" (of {len(known)})" * (len(known) < len(ratios))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="+", type=suite_argument, metavar="FOLDER[:PYTEST_ARGS]")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--rounds", type=int, default=3, help="The median of these counts.")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine.")
    parser.add_argument(
        "--together",
        action="store_true",
        help="CPU time, with all variants at once on one core: other load then slows them alike.",
    )
    parser.add_argument("--instructions", action="store_true", help="Count them, with valgrind.")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    if options.together:
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    options.variants = list(VARIANTS)[: 3 if options.no_peers else None]
    compared = options.variants[1:]
    unit = "G instructions" if options.instructions else "s"

    version = subprocess.check_output([options.python, "-V"], text=True).strip()
    print(f"| {version} | plain pytest | {' | '.join(f'`{name}`' for name in compared)} |")
    print("|---" + "|--:" * len(options.variants) + "|")
    rows = []
    for suite, arguments in options.suites:
        rounds = rounds_of(options, suite, arguments)
        rows.append([median(it[variant] / it[PLAIN] for it in rounds) for variant in compared])
        plain = median(it[PLAIN] for it in rounds)
        cells = " | ".join(cell([ratio]) for ratio in rows[-1])
        name = " ".join([suite.name, *arguments])
        print(f"| {name} | {plain:.2f} {unit} | {cells} |", flush=True)
    means = " | ".join(map(cell, zip(*rows, strict=True)))
    print(f"| geometric mean | | {means} |")


if __name__ == "__main__":
    main()
