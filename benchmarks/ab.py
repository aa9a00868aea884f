"""The figures of an A/B study, from one row for each attempt.

    python benchmarks/ab.py [ROWS ...] [--save FILE]

ROWS are `attempts.jsonl` files that `eval` wrote, for any number of repositories; the default is
results/ab.jsonl. `--save` joins them into one, in which an attempt stands once.
"""

import argparse
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pytest_skillforge.evaluate.metrics import arm_figures, compare
from pytest_skillforge.evaluate.records import ArmFigures, Cost, Outcome
from pytest_skillforge.evaluate.rows import outcome_of
from pytest_skillforge.evaluate.summary import describe_arms, describe_comparison
from pytest_skillforge.evaluate.swebench import write_lines

Row = Mapping[str, Any]

# In each group, every later arm is compared with the first, on the tasks that all of them have.
GROUPS = (("none", "map", "full"), ("map", "full"), ("control", "full"))


def figures(rows: Sequence[Row], arms: Sequence[str]) -> tuple[list[ArmFigures], list[Outcome]]:
    tasks_of = [{it["instance_id"] for it in rows if it["arm"] == arm} for arm in arms]
    shared = [it for it in rows if all(it["instance_id"] in tasks for tasks in tasks_of)]
    outcomes = [outcome_of(it) for it in shared if it["arm"] in arms]
    found = []
    for arm in arms if outcomes else ():
        own = [it for it in shared if it["arm"] == arm]
        practice = sum({it["split"]: it["practice_tokens"] for it in own}.values())
        skills = max(it["skills"] for it in own)
        found.append(arm_figures(arm, outcomes, skills, Cost(practice, None)))
    return found, outcomes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).with_name("results") / "ab.jsonl"
    parser.add_argument("rows", nargs="*", type=Path, default=[default])
    parser.add_argument("--save", type=Path)
    options = parser.parse_args()
    read = (json.loads(line) for path in options.rows for line in path.read_bytes().splitlines())
    rows = list({json.dumps(it, sort_keys=True): it for it in read}.values())
    if len({(it["instance_id"], it["arm"], it["repeat"]) for it in rows}) < len(rows):
        parser.error("some tasks were tried under two set-ups; give the rows of one study")
    if options.save:
        write_lines(options.save, rows)
    present = {it["arm"] for it in rows}
    for group in GROUPS:
        names = [it for it in group if it in present]
        arms, outcomes = figures(rows, names)
        if len(arms) < 2 or names[0] != group[0]:
            continue
        print(f"## {', '.join(names)}: {len({it.task for it in outcomes})} tasks\n")
        print(describe_arms(arms), end="\n\n")
        for arm, comparison in zip(arms[1:], compare(arms, outcomes), strict=True):
            weighs = arm.practice.tokens > arms[0].practice.tokens
            print(describe_comparison(comparison, len(arms) - 1, weighs), end="\n\n")


if __name__ == "__main__":
    main()
