"""Skills and the trace on request, for agents that speak MCP. Every answer reads today's files."""

import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations
from pydantic import Field

from pytest_skillforge.base import SkillForgeError, Store
from pytest_skillforge.check.output import as_text
from pytest_skillforge.check.stage import check
from pytest_skillforge.codemap.search import search
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.library.targets import target_in
from pytest_skillforge.settings.suite import SuiteSettings
from pytest_skillforge.trace.stage import stored_trace
from skillforge_runtime.base import EntityId
from skillforge_runtime.hook import format_skill, skills_at
from skillforge_runtime.search import Audience
from skillforge_runtime.skills import is_entity_name
from skillforge_runtime.syntax import SourceFiles
from skillforge_runtime.touches import Touch

Limit = Annotated[int, Field(ge=1, le=50, description="At most this many.")]
Line = Annotated[int | None, Field(ge=1)]
Since = Annotated[str | None, Field(description="Also cover the changes since this git revision.")]
Seconds = Annotated[
    float | None, Field(gt=0, description="Run only the likeliest failures, for about this long.")
]
Target = Annotated[
    str, Field(description="A file, or a function or class as `path/to/file.py::Class.method`.")
]


def build_server(root: Path, settings: SuiteSettings, model: str | None) -> MCPServer:
    server = MCPServer(
        "skillforge",
        instructions="Notes on this repository's habits and pitfalls, and which tests run which "
        "code. Search at the start of a task, and ask about a function before changing it. "
        "After an edit, `check` runs the tests that it can affect.",
        version=version("pytest-skillforge"),
        log_level="WARNING",
    )
    tool = server.tool(annotations=ToolAnnotations(read_only_hint=True, open_world_hint=False))
    store, audience = Store.of(root), Audience(model)
    library = SkillLibrary(store, root)

    @tool
    def search_skills(query: str, limit: Limit = 5) -> str:
        """Find notes and code in this repository from a task, an error message or a traceback."""
        matches, pointers = search(root, query, audience, limit)
        lines = [f"- {it.describe()}\n" for it in pointers]
        return "".join([*map(format_skill, matches), *lines]) or "No note is relevant to that."

    @tool
    def skills_for_path(
        path: Target, first_line: Line = None, last_line: Line = None, limit: Limit = 10
    ) -> str:
        """What to respect when changing a file, some of its lines, a class or a function."""
        target = _existing(root, path)
        try:
            skills = library.skills()
        except SkillForgeError as error:
            raise ToolError(str(error)) from None
        first, last = sorted((first_line or 1, last_line or sys.maxsize))
        touch = Touch(target.path, ((first, last),), "read")
        matches = [
            it
            for it in skills_at(str(root), touch, skills, audience)
            if it.entity.is_within(target) or target.is_within(it.entity)
        ]
        place = f"those lines of {target}" if first_line or last_line else target
        return _listed(list(map(format_skill, matches)), limit) or f"There are no notes on {place}."

    @tool
    def tests_for_entity(entity: Target, limit: Limit = 20) -> str:
        """The passing tests that run a function, class or file, the most specific first."""
        target = _existing(root, entity)
        try:
            trace = stored_trace(root, settings, store, with_outdated=True)
        except SkillForgeError as error:
            raise ToolError(str(error)) from None
        if not trace.tests and not trace.outdated:
            raise ToolError("No trace is stored. Run `skillforge-synth trace` first.")
        tests = _listed([f"{test}\n" for test in trace.tests_reaching(target)], limit)
        answer = tests or f"No traced test runs {target}.\n"
        if trace.outdated:
            answer += "The code has changed since some tests ran. `check` runs those again."
        return answer

    @server.tool(name="check", annotations=ToolAnnotations(destructive_hint=False))
    def check_edits(
        since: Since = None, stop_at_first_failure: bool = False, seconds: Seconds = None
    ) -> str:
        """Run the tests that the edits in the working tree can affect, and report failures."""
        try:
            result = check(root, settings, since, stop_first=stop_at_first_failure, seconds=seconds)
        except SkillForgeError as error:
            raise ToolError(str(error)) from None
        return as_text(result, root, model)

    return server


def _existing(root: Path, name: str) -> EntityId:
    target = target_in(root, name)
    path, dotted = target.path, target.name
    file = SourceFiles(root).file(path) if is_entity_name(path) else None
    if file is None:
        raise ToolError(f"{name} is not a file of this repository. Give its path from the root.")
    if dotted and file.parses and not file.has(dotted):
        raise ToolError(f"{path} has no {dotted}. It defines: {', '.join(file.names[:40])}.")
    return target


def _listed(items: Sequence[str], limit: int) -> str:
    more = f"... and {len(items) - limit} more.\n" if len(items) > limit else ""
    return "".join(items[:limit]) + more
