"""What per-test lines cost: ours against plain pytest, coverage's contexts and pytest-testmon.

    python benchmarks/tracer.py --python VENV/bin/python jinja networkx:networkx/classes

The interpreter needs pytest-skillforge, pytest-cov, pytest-testmon and the suites (editable).
Every run starts with no stored data, so storing is included.
"""

import argparse
import os
import resource
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

PLUGINS = ("skillforge", "pytest_cov", "pytest-testmon")
PLAIN, OURS, CONTEXTS = "plain", "--skillforge-trace", "--cov-context=test"
# Each variant loads its own plugin alone.
VARIANTS = {
    PLAIN: (None, []),
    "flag absent": ("skillforge", []),
    OURS: ("skillforge", [OURS]),
    CONTEXTS: ("pytest_cov", ["--cov=.", CONTEXTS, "--cov-report="]),
    "--testmon": ("pytest-testmon", ["--testmon-noselect"]),
}


def suite_argument(text: str) -> tuple[Path, list[str]]:
    folder, _, arguments = text.partition(":")
    if Path(folder, ".skillforge").exists():
        raise argparse.ArgumentTypeError(f"{folder} has a store, which this would delete.")
    return Path(folder).resolve(), shlex.split(arguments)


def run_variant(python: str, suite: Path, arguments: list[str], variant: str, data: Path) -> None:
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
    others = [f"-pno:{name}" for name in PLUGINS if name != plugin]
    command = [python, "-m", "pytest", "-q", *others, *flags, *arguments]
    done = subprocess.run(command, cwd=suite, env=environment, capture_output=True, text=True)
    if done.returncode > 1 or (variant == OURS and "skillforge: traced" not in done.stdout):
        sys.exit(f"{shlex.join(command)} failed in {suite}:\n{done.stdout[-2000:]}{done.stderr}")


def child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def best_seconds(
    options: argparse.Namespace, suite: Path, arguments: list[str]
) -> dict[str, float]:
    clock = child_cpu_seconds if options.cpu else time.perf_counter
    best = dict.fromkeys(options.variants, float("inf"))
    for variant in [PLAIN, *options.variants * options.rounds]:  # the first also fills the caches
        with tempfile.TemporaryDirectory() as data:
            started = clock()
            try:
                run_variant(options.python, suite, arguments, variant, Path(data))
                best[variant] = min(best[variant], clock() - started)
            finally:
                shutil.rmtree(suite / ".skillforge", ignore_errors=True)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="+", type=suite_argument, metavar="FOLDER[:PYTEST_ARGS]")
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--rounds", type=int, default=3, help="The best of these counts.")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a busy machine.")
    parser.add_argument("--no-peers", action="store_true")
    options = parser.parse_args()
    options.variants = list(VARIANTS)[: 3 if options.no_peers else None]
    compared = options.variants[1:]

    version = subprocess.check_output([options.python, "-V"], text=True).strip()
    print(f"| {version} | plain pytest | {' | '.join(f'`{name}`' for name in compared)} |")
    print("|---" + "|--:" * len(options.variants) + "|")
    rows = []
    for suite, arguments in options.suites:
        best = best_seconds(options, suite, arguments)
        rows.append([best[variant] / best[PLAIN] for variant in compared])
        cells = " | ".join(f"{ratio:.2f}x" for ratio in rows[-1])
        print(
            f"| {' '.join([suite.name, *arguments])} | {best[PLAIN]:.2f} s | {cells} |", flush=True
        )
    means = " | ".join(f"{geometric_mean(column):.2f}x" for column in zip(*rows, strict=True))
    print(f"| geometric mean | | {means} |")


if __name__ == "__main__":
    main()
