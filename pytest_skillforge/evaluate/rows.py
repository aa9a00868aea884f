"""`attempts.jsonl`: a flat row for each attempt, from which every figure can be computed."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from pytest_skillforge.evaluate.records import Cost, Evaluation, Outcome

_FORMAT = 1


def rows_of(evaluation: Evaluation) -> Iterator[dict[str, Any]]:
    arms = {arm.arm: arm for arm in evaluation.arms}
    for outcome in evaluation.outcomes:
        row = dataclasses.asdict(outcome)
        task, cost = row.pop("task"), row.pop("cost")
        yield {"format": _FORMAT, "instance_id": task, **row, **cost} | {
            "model": evaluation.model,
            "split": evaluation.split,
            "skills": arms[outcome.arm].skills,
            "practice_tokens": arms[outcome.arm].practice.tokens,
        }


def outcome_of(row: Mapping[str, Any]) -> Outcome:
    own = {it.name: row[it.name] for it in dataclasses.fields(Outcome) if it.name in row}
    return Outcome(task=row["instance_id"], cost=Cost(row["tokens"], row["usd"]), **own)
