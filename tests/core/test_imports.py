"""The layers of docs/architecture.md: a module imports only from its own layer and those below."""

import ast
import sys

from support import ROOT

LAYERS = [
    {"errors", "excerpts", "files", "funnel", "parallel", "patches", "progress", "prompts"}
    | {"settings", "snapshot", "store", "scratch", "python_source", "tree"},
    {"sandbox"},
    {"lab"},
    {"trace"},
    {"library", "models"},
    {"context", "paid_work"},
    {"measure"},
    {"synth"},
    {"repair"},
    {"distill"},
    {"pipeline"},
    {"evaluate"},
    {"report", "installer"},
    {"cli", "plugin"},
]
HEIGHT = {name: height for height, layer in enumerate(LAYERS) for name in layer} | {"guest": 0}


def imports_under(folder):
    for path in sorted((ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((path.relative_to(ROOT), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield from (
                    (path.relative_to(ROOT), f"{node.module}.{it.name}") for it in node.names
                )


def strangers(folder, allowed):
    allowed = allowed | sys.stdlib_module_names
    return [
        (path, name) for path, name in imports_under(folder) if name.split(".")[0] not in allowed
    ]


def test_stages_depend_one_way():
    upward = [
        (str(path), name)
        for path, name in imports_under("pytest_skillforge")
        if name.startswith("pytest_skillforge.")
        and HEIGHT[name.split(".")[1]] > HEIGHT[path.parts[1].removesuffix(".py")]
    ]
    assert upward == []


def test_the_runtime_needs_only_tantivy_and_an_adapter_only_its_framework():
    frameworks = {"agents", "langchain", "langchain_core", "langgraph", "minisweagent", "openai"}
    frameworks |= {"anyio", "pydantic", "pydantic_ai"}
    for path, name in strangers("skillforge_runtime", {"skillforge_runtime", "tantivy"}):
        assert path.parts[1] == "adapters"
        assert name.split(".")[0] in frameworks


def test_the_guest_needs_only_pytest_and_coverage():
    assert strangers("pytest_skillforge/guest", {"pytest", "_pytest", "pluggy", "coverage"}) == []
