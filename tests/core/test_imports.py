"""The layers and seams of docs/architecture.md, read from every import in the source."""

import ast
import functools
import graphlib
import importlib
import re
import sys

import pytest

from support import ROOT

PIPELINE, RUNTIME = "pytest_skillforge", "skillforge_runtime"
# Lowest first. A module imports from its own folder and from the layers below it.
LAYERS = {
    PIPELINE: [
        "base guest prompts",
        "settings repo",
        "languages sandbox",
        "runners models",
        "lab trace",
        "library",
        "codemap check",
        "stages.time_limit",
        "stages.context",
        "stages.paid_work",
        "stages.measure stages.issues",
        "stages.synth stages.repair",
        "stages.replay stages.distill",
        "pipeline",
        "evaluate",
        "report serve",
        "cli plugin",
    ],
    RUNTIME: [
        "base",
        "syntax hosts",
        "skills touches",
        "search",
        "codemap",
        "hook",
        "adapters _command",
    ],
}
PYTHON = (f"{PIPELINE}.languages.python", f"{RUNTIME}.syntax.python")
PYTEST = (f"{PIPELINE}.runners.pytest", f"{PIPELINE}.guest", f"{PIPELINE}.plugin")
PYTHON_RUNNERS = (*PYTEST, f"{PIPELINE}.runners.python", f"{PIPELINE}.runners.unittest")
MODULES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for package in LAYERS
    for path in sorted((ROOT / package).rglob("*.py"))
}
_NAMED_IN_A_STRING = re.compile(rf"({PIPELINE}|{RUNTIME}|skillforge_guest)(\.\w+)+")


def is_in(name, *packages):
    return any(name == it or name.startswith(f"{it}.") for it in packages)


@functools.cache
def imports_of(module):
    """Dotted names: at the top, inside functions, for type checking, or spelled in a string."""
    path, names = MODULES[module], set()
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            names.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            above = path.relative_to(ROOT).parts[: -node.level] if node.level else ()
            base = ".".join(filter(None, (*above, node.module)))
            names.update(f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Constant) and _NAMED_IN_A_STRING.fullmatch(str(node.value)):
            names.add(node.value.replace("skillforge_guest", f"{PIPELINE}.guest"))
    return names


def module_of(name):
    while name and name not in MODULES:
        name = name.rpartition(".")[0]
    return name


def importers(*packages):
    return {it for it in MODULES if any(is_in(name, *packages) for name in imports_of(it))}


def outside(modules, *packages):
    return sorted(module for module in modules if not is_in(module, *packages))


def layer_of(module):
    package = module.partition(".")[0]
    for height, layer in enumerate(LAYERS[package]):
        for folder in layer.split():
            if is_in(module, f"{package}.{folder}"):
                return height, folder
    assert module in (package, f"{PIPELINE}.stages"), f"{module} is in no layer"
    return None


@pytest.mark.parametrize("package", LAYERS)
def test_imports_point_down(package):
    wrong = [
        (module, name)
        for module in MODULES
        if is_in(module, package) and (own := layer_of(module))
        for name in imports_of(module)
        if is_in(name, package) and (other := layer_of(module_of(name)))
        if other != own and other[0] >= own[0]
    ]
    assert wrong == []


def test_there_is_no_import_circle():
    # A runtime package's `__init__` names its exports, but loads none until the pipeline asks.
    lazy = {it for it in MODULES if "_lazy_exports" in MODULES[it].read_text()}
    graph = {it: set(map(module_of, imports_of(it))) - {"", it, *lazy} for it in MODULES}
    assert len(list(graphlib.TopologicalSorter(graph).static_order())) == len(MODULES)


def test_a_module_named_in_a_string_exists():
    for module in MODULES:
        for name in imports_of(module):
            if is_in(name, *LAYERS):
                assert name in MODULES or name.rpartition(".")[0] in MODULES, (module, name)


def test_the_pipeline_takes_only_what_the_runtime_exports():
    for module in MODULES:
        for name in imports_of(module) if is_in(module, PIPELINE) else ():
            if is_in(name, RUNTIME) and not is_in(name, *PYTHON, f"{RUNTIME}.syntax.trees"):
                package, _, export = name.rpartition(".")
                assert package.count(".") <= 1 and name not in MODULES, (module, name)
                assert re.search(rf"\b{export}\b", MODULES[package].read_text()), (module, name)
                assert hasattr(importlib.import_module(package), export), (module, name)


def test_python_stays_behind_its_seams():
    registries = (f"{PIPELINE}.languages.registry", f"{RUNTIME}.syntax")
    # This one reads the `python -c` commands of an agent, in a repository of any language.
    inline = f"{RUNTIME}.touches.inline_python"
    assert outside(importers("libcst"), *PYTHON) == []
    assert outside(importers("ast", "tokenize"), *PYTHON, *PYTHON_RUNNERS, inline) == []
    assert set(outside(importers(*PYTHON), *PYTHON, *PYTHON_RUNNERS)) <= {*registries, inline}


def test_pytest_stays_behind_its_seam():
    own = (f"{PIPELINE}.runners.pytest", f"{PIPELINE}.guest.verdicts")
    assert outside(importers("pytest", "_pytest", "pluggy"), *PYTEST) == []
    choosers = (f"{PIPELINE}.runners.registry", f"{PIPELINE}.runners.detection")
    assert outside(importers(*own), *PYTEST, *choosers) == []


def test_the_runtime_needs_only_tantivy_and_an_adapter_only_its_framework():
    frameworks = {"agents", "langchain", "langchain_core", "langgraph", "minisweagent", "openai"}
    frameworks |= {"anyio", "pydantic", "pydantic_ai"}
    for module in (it for it in MODULES if is_in(it, RUNTIME)):
        allowed = {RUNTIME, "tantivy", *sys.stdlib_module_names}
        allowed |= frameworks if is_in(module, f"{RUNTIME}.adapters") else set()
        allowed |= {"bs4"} if module == f"{RUNTIME}.base.text" else set()
        if is_in(module, f"{RUNTIME}.syntax.trees") and module != f"{RUNTIME}.syntax.trees":
            allowed |= {f"tree_sitter{it}" for it in ("", "_go", "_javascript", "_typescript")}
        assert outside(imports_of(module), *allowed) == [], module


def test_the_guest_needs_only_its_runner_and_coverage():
    guest = f"{PIPELINE}.guest"
    allowed = {guest, "pytest", "_pytest", "pluggy", "django", "coverage", *sys.stdlib_module_names}
    for module in (it for it in MODULES if is_in(it, guest)):
        assert outside(imports_of(module), *allowed) == [], module
        assert PIPELINE not in MODULES[module].read_text(), "it is copied under another name"


def test_no_class_name_is_used_twice():
    sources = (path.read_text() for path in MODULES.values())
    names = [name for text in sources for name in re.findall(r"(?m)^class ([A-Z]\w*)", text)]
    assert sorted({name for name in names if names.count(name) > 1}) == []
