"""What `show` says of a class or function: its place, tests, callers and skills."""

import difflib
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from textwrap import indent

from pytest_skillforge.base import SkillForgeError, Store
from pytest_skillforge.codemap.callers import callers_of
from pytest_skillforge.library.display import listing_of
from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.targets import target_in
from pytest_skillforge.repo import Checkout, source_in
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.stage import stored_trace
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import Entity

_MOST_TESTS = 5


def describe_definition(root: Path, settings: Settings, target: str) -> str:
    entity, checkout, store = target_in(root, target), Checkout(root), Store.of(root)
    found = _definitions(checkout, entity)
    lines: dict[str, list[str]] = defaultdict(list)
    for call in callers_of(entity, checkout, settings.exclude):
        lines[call.caller].append(str(call.line))
    skills = with_freshness(SkillLibrary(store, root).skills(), root)
    sections = {
        "Tests that reach it": _tests(stored_trace(root, settings, store), entity),
        "Called by (calls through an object, as in `book.post()`, may be missing)": [
            f"{caller}  (line{'s' * (len(its) > 1)} {', '.join(its)})"
            for caller, its in lines.items()
        ],
        "Skills": [listing_of(it).rstrip() for it in skills if it.entity.is_within(entity)],
    }
    place = ", ".join(f"{it.first}-{it.last}" for it in found)
    texts = {title: indent("\n".join(rows), "    ") for title, rows in sections.items() if rows}
    head = f"{entity}  ({found[0].kind}, lines {place})"
    return "\n\n".join([head, *(f"{title}:\n{text}" for title, text in texts.items())])


def _definitions(checkout: Checkout, entity: EntityId) -> Sequence[Entity]:
    if entity.path not in checkout.paths:
        raise SkillForgeError(
            f"The repository has no file {entity.path}.", "Write it as path/from/root.py::name."
        )
    file = source_in(checkout, entity.path)
    if not file.parses:
        raise SkillForgeError(f"{entity.path} does not parse.", "Fix its syntax first.")
    if found := file.definitions(entity.name):
        return found
    close = [it for it in file.names if it.endswith(f".{entity.name}")]
    close += difflib.get_close_matches(entity.name, file.names, n=1)
    raise SkillForgeError(
        f"{entity.path} defines no class or function {entity.name!r}.",
        f"Did you mean {entity.path}::{close[0]}?" if close else "Write a method as Class.method.",
    )


def _tests(trace: TraceMap, entity: EntityId) -> list[str]:
    tests = trace.tests_reaching(entity)
    rows: list[str] = [*tests[:_MOST_TESTS]]
    if more := len(tests) - len(rows):
        rows.append(f"and {more:,} more: `skillforge-synth spans --entity {entity}`")
    if trace.outdated:
        rows.append("The trace is out of date, so some may be missing: `skillforge-synth trace`.")
    elif not trace.tests:
        rows.append("Unknown until you run `skillforge-synth trace`.")
    elif entity.path not in trace.source_paths or trace.is_part_of_a_test(entity):
        return []  # the trace is not asked about it
    return rows or ["None of the passing tests that were traced."]
