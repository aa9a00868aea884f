"""Describes what users rely on, from outside: only entry points and public modules are imported.

A description maps each section to its entries, and each entry to its facts. To describe a release,
run this with an interpreter that has that release and every extra:

    PYTHONPATH=tests RELEASE/.venv/bin/python -P -m support.surface > surface-COMMIT.json
"""

import asyncio
import contextlib
import functools
import importlib
import inspect
import json
import os
import pkgutil
import re
import shlex
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from unittest import mock

import click
import pytest
from click.testing import CliRunner

import skillforge_runtime
import skillforge_runtime.adapters
from pytest_skillforge import plugin
from pytest_skillforge.cli import main
from support import NO_PLUGINS, clean_environment, copy_fixture, git
from support.history import STATEMENTS, shop_with_history
from support.model_server import model_server
from support.student import ALLOCATE, Student, practise

# Installed scripts and users' settings name these, wherever the entry points lead later.
MODULE_PATHS = (
    "pytest_skillforge.cli:main",
    "pytest_skillforge.plugin",
    "skillforge_runtime._command:main",
)
# Objects whose keys are data, such as paths, and not names of ours.
KEYED_BY_DATA = ("files", "excluded_skills", "shown", "withheld", "warnings")
INTERNAL_VARIABLES = ("SKILLFORGE_CHECKOUT", "SKILLFORGE_COPY")


def differences(released, current):
    """Every change to a section that is not an addition, each as a sentence."""
    found = []
    for name, facts in released.items():
        if name not in current:
            found.append(f"{name} is gone")
            continue
        for fact, before in facts.items():
            now = current[name].get(fact)
            if not _COMPATIBLE.get(fact, _is_same)(before, now):
                found.append(f"{name}: {fact} was {before!r} and is {now!r}")
    return found


def _is_same(before, now):
    return before == now


def _has_more(before, now):
    return now is not None and set(before) <= set(now)


def _has_fewer(before, now):
    return now is not None and set(now) <= set(before)


def _continues(before, now):
    return now is not None and now[: len(before)] == before


_COMPATIBLE = {
    "choices": _has_more,
    "keywords": _has_more,
    "types": _has_more,
    "required": _has_fewer,
    "positional": _continues,
}


@functools.cache
def _commands():
    context = click.Context(main)
    return {name: main.get_command(context, name) for name in main.list_commands(context)}


def _in_process(root, *arguments):
    with mock.patch.dict(os.environ, clean_environment(**NO_PLUGINS), clear=True):
        return CliRunner().invoke(main, [*arguments, "--repo", str(root)], catch_exceptions=False)


def _json_output(root, *arguments):
    result = _in_process(root, *arguments, "--json")
    assert result.exit_code == 0, result.output
    return result.stdout


def _is_option(parameter):
    return isinstance(parameter, click.Option)


def commands(_folder):
    found = {}
    for name, command in {"": main, **_commands()}.items():
        title = f"skillforge-synth {name}".strip()
        arguments = [it for it in command.params if not _is_option(it)]
        # An argument is known by its place, since users never type its name.
        labels = {it: [f"argument {place}"] for place, it in enumerate(arguments, 1)}
        labels |= {it: it.opts + it.secondary_opts for it in command.params if _is_option(it)}
        found[title] = {"required": [labels[it][0] for it in command.params if it.required]}
        for parameter, names in labels.items():
            found |= {f"{title} {label}": _parameter_facts(parameter) for label in names}
    return found


def _parameter_facts(parameter):
    info = parameter.to_info_dict()
    is_flag = info.get("is_flag", False)
    facts = {"values": 0 if is_flag else parameter.nargs, "repeatable": parameter.multiple}
    if parameter.opts != ["--jobs"]:  # its default is the machine's number of cores
        default = bool(info["default"]) if is_flag else info["default"]
        facts["default"] = (list(default) or None) if isinstance(default, tuple) else default
    if isinstance(parameter.type, click.Choice):
        facts["choices"] = sorted(parameter.type.choices)
    return facts


def hook_command(folder):
    """What the usage offers, provided that the command accepts it."""

    def complaint(*arguments):
        line = [Path(sys.executable).with_name("skillforge-hook"), *arguments]
        options = {"cwd": folder, "env": clean_environment(), "capture_output": True, "text": True}
        result = subprocess.run(line, input="{}", **options)
        return result.stdout + result.stderr

    usage = complaint("--help")
    hosts = re.search(r"skillforge-hook (\S+)", usage)[1].split("|")
    found = {f"skillforge-hook {host}": {} for host in hosts if not complaint(host)}
    for flag, value, text in re.findall(r"^ +(--[\w-]+)( [A-Z]+\b)?(.*)", usage, re.MULTILINE):
        if not complaint(hosts[0], flag, *(["1"] if value else [])):
            default = re.search(r"\[default: (.*?)\]", text)
            facts = {"values": int(bool(value)), "default": default and default[1]}
            found[f"skillforge-hook {flag}"] = facts
    return found


def installed_hooks(folder):
    """The file that `install` writes for each host, and the call in it."""
    found = {}
    for host in _commands()["install"].params[0].type.choices:
        root = folder / host
        root.mkdir()
        assert _in_process(root, "install", host).exit_code == 0
        for file in filter(Path.is_file, root.rglob("*")):
            for call in re.findall(r"skillforge[-_][\w.-]+ [\w-]+", file.read_text()):
                found[f"{file.relative_to(root).as_posix()} runs {call}"] = {}
    return found


def pytest_options(_folder):
    parser = mock.create_autospec(pytest.Parser, instance=True)
    plugin.pytest_addoption(parser)
    calls = parser.addoption.call_args_list + parser.getgroup("").addoption.call_args_list
    named = [(flag, call) for call in calls for flag in call.args]
    named += [(f"ini {call.args[0]}", call) for call in parser.addini.call_args_list]
    return {
        name: {fact: call.kwargs.get(fact) for fact in ("action", "nargs", "default")}
        for name, call in named
    }


def settings(folder):
    """The keys that `[tool.skillforge]` accepts, and the variables that are looked up."""

    def accepts(key, value):
        (folder / "pyproject.toml").write_text(f"[tool.skillforge]\n{key} = {json.dumps(value)}\n")
        return _in_process(folder, "status").exit_code == 0

    with _variables_read() as variables:
        assert _in_process(folder, "status").exit_code == 0
        skillforge_runtime.SkillHook(folder).on_command("ls")
    found = {name: {} for name in variables if name.startswith(("SKILLFORGE_", "OPENAI_"))}

    assert not accepts("no-such-setting", 1)
    options = [it for command in _commands().values() for it in command.params if _is_option(it)]
    for key, value in {it.opts[0].removeprefix("--"): _valid_value(it) for it in options}.items():
        for spelling in {key, key.replace("-", "_")}:
            if accepts(spelling, value):
                found[f"[tool.skillforge] {spelling}"] = {}
    return found


def _valid_value(option):
    if option.multiple:
        return ["text"]
    default = option.to_info_dict()["default"]
    if isinstance(default, bool | int | float | str):
        return default
    return {"integer": 1000, "float": 1.0}.get(option.type.name, "text")


@contextlib.contextmanager
def _variables_read():
    names, environment = set(), type(os.environ)
    look_up = environment.__getitem__

    def record(self, name):
        try:
            return look_up(self, name)
        except KeyError:  # Those that are set would also be seen in a copy of the environment.
            names.add(name)
            raise

    with (
        mock.patch.dict(os.environ, clean_environment(), clear=True),
        mock.patch.object(environment, "__getitem__", record),
    ):
        yield names


def _json_keys(title, output):
    """Each key with the JSON types of its values, as `title .outer[].inner`."""
    types = {}

    def visit(path, value):
        if value is not None:
            kinds = {bool: "boolean", str: "string", list: "array", dict: "object"}
            types.setdefault(path, set()).add(kinds.get(type(value), "number"))
        types.setdefault(path, set())
        if isinstance(value, list):
            for item in value:
                if isinstance(item, dict | list):
                    visit(f"{path}[]", item)
        elif isinstance(value, dict):
            is_data = path.rpartition(".")[2] in KEYED_BY_DATA
            for key, item in value.items():
                visit(f"{path}.{'*' if is_data else key}", item)

    assert output, f"{title} printed nothing"
    for line in output.splitlines():
        visit("", json.loads(line))
    return {f"{title} {path}": {"types": sorted(it)} for path, it in types.items() if path}


def practice_output(folder):
    """The `--json` keys of the commands that read what a run has stored."""
    root = copy_fixture("ledger", folder)
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    with model_server(Student()) as server:
        options = ["--focus", ALLOCATE, "--no-measured", "--price-input=1", "--price-output=1"]
        practise(
            root, server, *options, "--", "tests/test_money.py", env={"SKILLFORGE_API_KEY": "dummy"}
        )
    is_sent = server.requests[0].headers["authorization"] == "Bearer dummy"
    found = {"SKILLFORGE_API_KEY": {}} if is_sent else {}
    skillforge_runtime.SkillHook(root, model="student").on_file("src/ledger/money.py")

    output = functools.partial(_json_output, root)
    for name in ("spans", "issues", "skills", "status"):
        found |= _json_keys(name, output(name))
    found |= _json_keys("search", output("search", "allocate splits money", "--model=student"))
    skill = json.loads(output("skills").splitlines()[0])["id"]
    return found | _json_keys("skills --pin", output("skills", "--pin", skill))


def eval_output(folder):
    """The `--json` keys of `eval`, and the variables that it gives to the user's commands."""
    root = folder / "shop"
    split = shop_with_history(root)["split"]
    seen = {flag: folder / flag for flag in ("--model-command", "--agent-command")}
    record = {flag: f"env >> {shlex.quote(str(file))}" for flag, file in seen.items()}
    plan = ["--arm=measured", "--max-tasks=1", "--model=solver"]
    plan += ["--model-command", f"{record['--model-command']}; echo '{STATEMENTS['discounted']}'"]
    plan += ["--agent-command", record["--agent-command"]]

    found = {}
    for title, arguments in {
        "eval": plan,
        "eval --dry-run": [*plan, "--dry-run"],
        "eval --retrieval-only": ["--retrieval-only"],
    }.items():
        output = _json_output(root, "eval", "--split", split, "--sandbox=local", *arguments)
        found |= _json_keys(title, output)
    for flag, file in seen.items():
        names = set(re.findall(r"^(SKILLFORGE_\w+)=", file.read_text(), re.MULTILINE))
        found |= {f"{flag} gets {name}": {} for name in names.difference(INTERNAL_VARIABLES)}
    return found


def mcp_tools(folder):
    mcp = pytest.importorskip("mcp")
    program = Path(sys.executable).with_name("skillforge-synth")
    server = mcp.StdioServerParameters(command=str(program), args=["mcp", "--repo", str(folder)])

    async def list_tools():
        async with mcp.Client(server) as client:
            return (await client.list_tools()).tools

    found = {}
    for tool in asyncio.run(list_tools()):
        found[tool.name] = {"required": tool.input_schema.get("required", [])}
        for name, schema in tool.input_schema["properties"].items():
            types = sorted(it["type"] for it in schema.get("anyOf", [schema]))
            found[f"{tool.name}({name})"] = {"types": types, "default": schema.get("default")}
    return found


def signature_facts(title, function):
    parameters = inspect.signature(function).parameters.values()
    named = [it for it in parameters if it.kind not in (it.VAR_POSITIONAL, it.VAR_KEYWORD)]
    found = {
        title: {
            "async": inspect.iscoroutinefunction(function),
            "positional": [it.name for it in named if it.kind != it.KEYWORD_ONLY],
            "keywords": [it.name for it in named if it.kind != it.POSITIONAL_ONLY],
            "required": [it.name for it in named if it.default is it.empty],
        }
    }
    for it in parameters:
        if it not in named:
            found[f"{title}({it.kind.description})"] = {}
        elif it.default is not it.empty:
            found[f"{title}({it.name})"] = {"default": repr(it.default)}
    return found


def _public_classes(module):
    """With the methods that we define; those of a framework change with the framework."""
    found = {}
    for name in module.__all__:
        public, title = getattr(module, name), f"{module.__name__}.{name}"
        if not inspect.isclass(public):
            found |= signature_facts(title, public) if callable(public) else {title: {}}
            continue
        for method, function in inspect.getmembers(public, inspect.isfunction):
            is_public = method in ("__init__", "__call__") or not method.startswith("_")
            if is_public and function.__module__.startswith("skillforge_runtime"):
                found |= signature_facts(f"{title}.{method}", function)
    return found


def skill_hook(_folder):
    return _public_classes(skillforge_runtime)


def _adapter(name, framework, folder):
    # Importing mini-swe-agent makes a folder for its settings, and prints a greeting.
    quiet = {"MSWEA_GLOBAL_CONFIG_DIR": str(folder), "MSWEA_SILENT_STARTUP": "1"}
    with mock.patch.dict(os.environ, quiet):
        pytest.importorskip(framework)
        return _public_classes(importlib.import_module(f"skillforge_runtime.adapters.{name}"))


def packaging(_folder):
    file = Path(skillforge_runtime.__file__).parents[1] / "pyproject.toml"
    project = tomllib.loads(file.read_text(encoding="utf-8"))["project"]
    names = [f"distribution {project['name']}"]
    names += [f"extra {name}" for name in project["optional-dependencies"]]
    for group, entries in {"script": project["scripts"], **project["entry-points"]}.items():
        names += [f"{group} {name}" for name, path in entries.items() if pkgutil.resolve_name(path)]
    names += [f"import {path}" for path in MODULE_PATHS if pkgutil.resolve_name(path)]
    adapters = pkgutil.iter_modules(skillforge_runtime.adapters.__path__)
    names += [f"adapter {it.name}" for it in adapters if not it.name.startswith("_")]
    return {name: {} for name in names}


_FRAMEWORKS = {
    "langchain": "langchain",
    "mini_swe_agent": "minisweagent",
    "openai_agents": "agents",
    "pydantic_ai": "pydantic_ai",
}
# Each takes an empty folder.
SECTIONS = {
    "commands": commands,
    "hook-command": hook_command,
    "installed-hooks": installed_hooks,
    "pytest-options": pytest_options,
    "settings": settings,
    "practice-output": practice_output,
    "eval-output": eval_output,
    "mcp-tools": mcp_tools,
    "skill-hook": skill_hook,
    "packaging": packaging,
    **{f"adapter-{it}": functools.partial(_adapter, it, _FRAMEWORKS[it]) for it in _FRAMEWORKS},
}


def _print_description():
    """As JSON with one entry a line."""
    blocks = []
    for section, describe in SECTIONS.items():
        with tempfile.TemporaryDirectory() as folder:
            entries = sorted(describe(Path(folder)).items())
        lines = ",\n".join(f"    {json.dumps(name)}: {json.dumps(it)}" for name, it in entries)
        blocks.append(f'  "{section}": {{\n{lines}\n  }}')
    print("{\n" + ",\n".join(blocks) + "\n}")


if __name__ == "__main__":
    _print_description()
