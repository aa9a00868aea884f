"""`map/traced.json`: what only the pipeline knows, kept for the updates that the hook makes."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from skillforge_runtime.base.fast_json import dumps, read_json
from skillforge_runtime.codemap.stored import prepare_folder

_FORMAT = 2


class HowToTest(NamedTuple):
    path: str  # of the test's file
    name: str  # that the file must still hold; empty for a test that has none there
    commands: Sequence[str]  # the most specific first


class Traced(NamedTuple):
    tests: Mapping[str, HowToTest]  # by entity
    left_out: Sequence[str]  # files that the settings or the runner say are not source


def write_traced(store: str, tests: Mapping[str, HowToTest], left_out: Sequence[str]) -> None:
    path = os.path.join(prepare_folder(store), "traced.json")
    partial = f"{path}.{os.urandom(4).hex()}.part"
    with open(partial, "x", encoding="utf-8") as file:
        file.write(dumps({"format": _FORMAT, "tests": tests, "left_out": left_out}))
    os.replace(partial, path)


def read_traced(store: str) -> Traced:
    try:
        stored = read_json(os.path.join(store, "map", "traced.json"))
        if stored["format"] == _FORMAT:
            tests = {entity: HowToTest(*it) for entity, it in stored["tests"].items()}
            return Traced(tests, list(stored["left_out"]))
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    return Traced({}, [])
