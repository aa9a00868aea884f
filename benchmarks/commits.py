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
    figures = [
        (it.seconds, it.processor, it.counts["traced now"], it.probes) for it in [first, *runs]
    ]
    print(f"| {suite.name} | Seconds | Processor seconds | Tests traced | Probes |")
    print(f"|---{'|--:' * 4}|\n| The first run | {' | '.join(f'{it:.4g}' for it in figures[0])} |")
    for label, summary in (("least", min), ("median", statistics.median), ("worst", max)):
        columns = zip(map(summary, zip(*figures[1:], strict=True)), figures[0], strict=True)
        cells = " | ".join(f"{it:.3g} ({it / whole:.0%})" for it, whole in columns)
        print(f"| `refresh`, {label} of {len(runs)} commits | {cells} |")
    print(f"\n{changed} of them changed a skill file.")


if __name__ == "__main__":
    main()
