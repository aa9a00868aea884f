"""Our lines for each test against coverage.py's contexts, by kind of difference.

Differences of no known kind are listed on stderr.
Takes the interpreter and the suites of `tracer.py`, and runs in SkillForge's own environment.
"""

import argparse
import shutil
import sys
import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from coverage import CoverageData
from tracer import CONTEXTS, OURS, run_variant, suite_argument

from pytest_skillforge.base.store import Store
from pytest_skillforge.guest.recording.database import Database
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.stage import stored_trace
from skillforge_runtime.syntax.python.parsing import definitions, parse

Lines = set[tuple[str, int]]
COLUMNS = ("tests", "identical", "import", "wide fixture", "cache hit", "varies", "other")


def contexts(python: str, suite: Path, arguments: list[str]) -> dict[str, Lines]:
    found: dict[str, Lines] = defaultdict(set)
    with tempfile.TemporaryDirectory() as folder:
        run_variant(python, suite, arguments, CONTEXTS, Path(folder))
        data = CoverageData(str(Path(folder, "coverage")))
        data.read()
        for filename in data.measured_files():
            path = Path(filename).relative_to(suite).as_posix()
            for line, names in data.contexts_by_lineno(filename).items():
                for name in names:
                    found[name.rpartition("|")[0]].add((path, max(line, 1)))
        data.close()
    return found


def cached_lines(suite: Path, paths: list[str]) -> Lines:
    found: Lines = set()
    for path in paths:
        source = (suite / path).read_bytes()
        if b"cache" in source and (module := parse(source)):
            text = source.splitlines()
            for _, node in definitions(module):
                if any(b"cache" in text[it.lineno - 1] for it in node.decorator_list):
                    found |= {(path, line) for line in range(node.lineno, node.end_lineno + 1)}
    return found


def compare(python: str, suite: Path, arguments: list[str]) -> Counter[str]:
    with tempfile.TemporaryDirectory() as folder:
        run_variant(python, suite, arguments, OURS, Path(folder))
    trace, raw = (
        stored_trace(suite, Settings(), Store.of(suite)),
        Database(suite / ".skillforge").read(),
    )
    oracle, again = contexts(python, suite, arguments), contexts(python, suite, arguments)
    source_paths, cached = set(trace.source_paths), cached_lines(suite, list(trace.source_paths))
    comparable = [test for test in trace.tests if test in oracle]  # some ids hold the time of day
    counts = Counter(tests=len(comparable))
    for test in comparable:
        ours = {(path, line) for path, lines in trace.lines_of(test).items() for line in lines}
        theirs = {it for it in oracle[test] if it[0] in source_paths}
        shared = (
            raw.spans[id]
            for it in raw.fixtures_of(raw.results[test])
            for id in raw.shares[it].spans
        )
        reasons = {
            "import": {it for it in theirs - ours if trace.ran_at_import(*it)},
            "wide fixture": {(it.path, line) for it in shared for line in it.lines} - theirs,
            "cache hit": cached - theirs,
            "varies": oracle[test] ^ again[test],  # between two runs of coverage itself
        }
        left = ours ^ theirs
        counts["identical"] += not left
        for reason, lines in reasons.items():
            counts[reason] += bool(left & lines)
            left -= lines
        if left:
            counts["other"] += 1
            sample = [("+" if it in ours else "-") + f"{it[0]}:{it[1]}" for it in sorted(left)[:4]]
            print(test, len(left), *sample, file=sys.stderr)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("suites", nargs="+", type=suite_argument, metavar="FOLDER[:PYTEST_ARGS]")
    parser.add_argument("--python", default=sys.executable)
    options = parser.parse_args()
    print(f"| suite | {' | '.join(COLUMNS)} |\n|---{'|--:' * len(COLUMNS)}|")
    for suite, arguments in options.suites:
        try:
            counts = compare(options.python, suite, arguments)
        finally:
            shutil.rmtree(suite / ".skillforge", ignore_errors=True)
        cells = " | ".join(str(counts[column]) for column in COLUMNS)
        print(f"| {' '.join([suite.name, *arguments])} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
