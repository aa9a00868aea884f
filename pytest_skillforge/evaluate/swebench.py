"""SWE-bench's files: tasks to read and to write, and predictions for its harness."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pytest_skillforge.base import SkillForgeError, json_values, read_user_text, write_atomically

_EXPECTED = (
    "Each line should be one JSON object with instance_id, base_commit, problem_statement and "
    "patch, and usually test_patch, FAIL_TO_PASS and PASS_TO_PASS."
)


def _as_list(value: Any) -> Any:
    """Parse a list given as JSON in a string, as the published data sets have it."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value) if value.strip() else []
    except ValueError:
        raise ValueError("it should be a list of test ids, or such a list as JSON text") from None


_Name = Annotated[
    str, BeforeValidator(lambda it: it.strip() if isinstance(it, str) else it), Field(min_length=1)
]
_Tests = Annotated[tuple[_Name, ...], BeforeValidator(_as_list)]


class Instance(BaseModel):
    model_config = ConfigDict(frozen=True, coerce_numbers_to_str=True)

    instance_id: _Name
    base_commit: _Name
    problem_statement: _Name
    patch: Annotated[str, Field(min_length=1)]
    test_patch: str = ""
    FAIL_TO_PASS: _Tests = ()
    PASS_TO_PASS: _Tests = ()
    repo: str = ""
    version: str = ""
    # How the harness runs the tests. We only pass these on.
    image: str = ""
    eval_script: str = ""
    log_parser: str = ""
    eval_type: str = ""
    # Only a practice issue has this: the bug, which is planted on the base commit.
    bug_patch: str = ""


def read_instances(path: Path) -> list[Instance]:
    """Read tasks from JSON Lines or one JSON list, as the `swebench` package does."""
    instances: dict[str, Instance] = {}
    for line, record in json_values(read_user_text(path)):
        place = f"{path}, line {line}"
        instance = _instance(place, record)
        if instances.setdefault(instance.instance_id, instance) != instance:
            raise SkillForgeError(
                f"{place}: an earlier, different task is also called {instance.instance_id!r}.",
                "Give each task an instance_id of its own.",
            )
    if not instances:
        raise SkillForgeError(f"{path} holds no tasks.", _EXPECTED)
    return list(instances.values())


def write_instances(path: Path, instances: Iterable[Instance]) -> None:
    write_lines(path, map(_as_record, instances))


def _as_record(instance: Instance) -> dict[str, Any]:
    return {
        **instance.model_dump(exclude=None if instance.bug_patch else {"bug_patch"}),
        **dict.fromkeys(("hints_text", "created_at"), ""),
        "FAIL_TO_PASS": json.dumps(instance.FAIL_TO_PASS),
        "PASS_TO_PASS": json.dumps(instance.PASS_TO_PASS),
        "environment_setup_commit": instance.base_commit,
    }


def write_predictions(path: Path, name: str, patches: Mapping[str, str]) -> None:
    records = (
        {"instance_id": task, "model_name_or_path": name, "model_patch": patch}
        for task, patch in patches.items()
    )
    write_lines(path, records)


def write_lines(path: Path, records: Iterable[object]) -> None:
    write_atomically(path, "".join(f"{json.dumps(record)}\n" for record in records).encode())


def _instance(place: str, record: Any) -> Instance:
    if isinstance(record, Exception):
        problem = getattr(record, "msg", "it is nested too deeply")
        raise SkillForgeError(f"{place} is not valid JSON: {problem}.", _EXPECTED)
    if not isinstance(record, dict):
        raise SkillForgeError(f"{place} is not a JSON object.", _EXPECTED)
    # Related data sets spell the keys in other cases, and write null for what they lack.
    spelling = {name.lower(): name for name in Instance.model_fields}
    given = {key: value for key, value in record.items() if value is not None}
    fields = {spelling.get(key.strip().lower(), key): value for key, value in given.items()}
    try:
        return Instance.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = "missing" if fault["type"] == "missing" else f"wrong: {fault['msg']}"
        raise SkillForgeError(f"{place}: {fault['loc'][0]} is {cause}.", _EXPECTED) from None
