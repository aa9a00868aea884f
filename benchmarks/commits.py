"""What `refresh` costs after each of a repository's latest commits, beside the first run.

    python benchmarks/commits.py path/to/sqlparse [--commits 12]

Give it a clone that you can spare, with its own `.venv`: it checks out older commits, and the
store is deleted afterwards. Only commits that change Python files count.
"""

import argparse
import shutil
import statistics
from pathlib import Path

from measured import skillforge, suite_without_a_store

from pytest_skillforge.base import Store
from pytest_skillforge.repo.git import git


def committed(suite: Path) -> dict[Path, bytes]:
    return {it: it.read_bytes() for it in (Store.of(suite).folder / "skills").rglob("*.toml")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("suite", type=suite_without_a_store)
    parser.add_argument("--commits", type=int, default=12)
    options = parser.parse_args()
    suite, head = options.suite, git(options.suite, "rev-parse", "HEAD").decode().strip()
    listing = ("rev-list", f"-{options.commits + 1}", "--first-parent", "HEAD", "--", "*.py")
    oldest, *later = git(suite, *listing).decode().split()[::-1]
    try:
        git(suite, "checkout", "--quiet", "--detach", oldest)
        first, runs, changed = skillforge(suite, "run"), [], 0
        for commit in later:
            before = committed(suite)
            git(suite, "checkout", "--quiet", "--detach", commit)
            runs.append(skillforge(suite, "refresh"))
            changed += committed(suite) != before
    finally:
        git(suite, "checkout", "--quiet", "--detach", head)
        shutil.rmtree(Store.of(suite).folder, ignore_errors=True)
    print(f"| {suite.name} | Seconds | Probes |\n|---|--:|--:|")
    print(f"| The first run | {first.seconds:.1f} | {first.probes} |")
    for label, summary in (("median", statistics.median), ("worst", max)):
        seconds, probes = summary(it.seconds for it in runs), summary(it.probes for it in runs)
        cells = f"{seconds:.1f} ({seconds / first.seconds:.0%}) | {probes:g} "
        cells += f"({probes / first.probes:.1%})"
        print(f"| `refresh`, {label} of {len(runs)} commits | {cells} |")
    print(f"\n{changed} of them changed a skill file.")


if __name__ == "__main__":
    main()
