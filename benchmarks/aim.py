"""How often later fixes land in the functions that practice would choose.

    python benchmarks/aim.py PATH SPLIT [--tests N ...] [--issues FILE PROJECT] [-- PYTEST_ARGS]

PATH is a clone whose environment runs the suite at SPLIT; the commits from there to its HEAD are
the later fixes. FILE is as in `retrieval.py`: its issues are scored too, and each is given as
`--task`. The trace of the split is kept in the clone's `.skillforge/eval/`.
"""

import argparse
import json
import sys
from collections.abc import Collection, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_skillforge.base import Funnel, SkillForgeError
from pytest_skillforge.evaluate.aim import evaluate_aim
from pytest_skillforge.evaluate.later_fixes import later_fixes
from pytest_skillforge.evaluate.stage import open_split
from pytest_skillforge.repo import history, source_in
from pytest_skillforge.settings.loading import load_settings
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.focus import Focus
from pytest_skillforge.trace.file_roles import FileRoles
from skillforge_runtime.base import EntityId

Issues = list[tuple[str, set[EntityId]]]


def read_issues(context: Context, file: Path, project: str) -> Issues:
    """The project's issues whose fix changed a definition that the split has."""
    issues = []
    for row in map(json.loads, file.read_text().splitlines()):
        fixed = {
            EntityId.of(path, name)
            for path, names in row["fixed"].items()
            for name in names
            if row["repo"].endswith(project) and name in source_in(context.snapshot, path).names
        }
        if fixed:
            issues.append((row["problem_statement"], fixed))
    return issues


def print_row(
    context: Context, tests: int, kind: str, fixes: Sequence[Collection[EntityId]]
) -> None:
    it = evaluate_aim(replace(context, settings=replace(context.settings, tests=tests)), fixes)
    shares = (it.aimed_at, it.baseline_aimed_at, it.baseline_aimed_at_equal_lines, it.tested)
    counts = " | ".join(f"{round((share or 0) * len(fixes))} ({share:.0%})" for share in shares)
    size = f"{tests} | {it.planned_functions} | {it.planned_lines}"
    print(f"| {len(fixes)} {kind} | {size} | {counts} |", flush=True)


def holds_the_fix(context: Context, text: str, fixed: set[EntityId]) -> bool:
    try:
        focus = Focus(replace(context, settings=replace(context.settings, task=text)))
    except SkillForgeError:
        return False
    return not fixed.isdisjoint(focus.of_task)


def main() -> None:
    end = [*sys.argv, "--"].index("--")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("path", type=Path)
    parser.add_argument("split")
    parser.add_argument("--tests", type=int, nargs="+", default=[20])
    parser.add_argument("--issues", nargs=2, metavar=("FILE", "PROJECT"))
    options = parser.parse_args(sys.argv[1:end])
    root = options.path.resolve()
    settings = load_settings(root, {"pytest_args": sys.argv[end + 1 :]})
    split = history.resolve_split(root, options.split)
    with open_split(root, settings, Funnel(), split) as context:
        is_test = FileRoles(context.snapshot).is_test_or_config
        fixes = [
            fix.functions for fix in later_fixes(root, split, is_test, context.runner.extensions)
        ]
        file, project = options.issues or (None, "")
        issues = read_issues(context, Path(file), project) if file else []
        print("| Fixes | Features | Functions | Lines | Plan | Largest | Equal lines | Tested |")
        for tests in options.tests:
            print_row(context, tests, "commits", fixes)
            if issues:
                print_row(context, tests, "issues", [fixed for _, fixed in issues])
        if issues:
            # A task is matched in the files at the root, which must be those of the split.
            at_split = replace(context.snapshot, root=context.snapshot.tree)
            hits = sum(holds_the_fix(replace(context, snapshot=at_split), *it) for it in issues)
            print(f"--task holds a fixed function for {hits} of {len(issues)} issues")


if __name__ == "__main__":
    main()
