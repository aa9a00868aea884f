"""Tracing small projects, with the interpreter that SKILLFORGE_TEST_PYTHON names."""

import functools
import math
import os
import subprocess
import sys

import pytest

from pytest_skillforge.base.funnel import Funnel
from pytest_skillforge.base.store import Store
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.stage import ensure_trace, stored_trace
from support import ROOT, clean_environment

FLAG = "--skillforge-trace"
KEEP_BYTECODE = {"SKILLFORGE_KEEP_BYTECODE": "1"}
PYPROJECT = {"pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['.']\n"}

suite_python = os.environ.get("SKILLFORGE_TEST_PYTHON", sys.executable)


@functools.cache
def holds(condition, python=suite_python):
    code = f"import sys, pytest; from importlib.util import find_spec; sys.exit(not ({condition}))"
    return subprocess.run([python, "-c", code]).returncode == 0


def needs(*modules):
    """Skips, but not where an interpreter was named: that one must have everything."""
    for module in modules:
        if "SKILLFORGE_TEST_PYTHON" not in os.environ:
            pytest.importorskip(module)


def plugin_python():
    """The flag needs SkillForge itself, and so Python 3.11."""
    return suite_python if holds("sys.version_info >= (3, 11)") else sys.executable


def start_pytest(root, *arguments, python_options=(), env=None):
    """Only the plugins that `-p` names are loaded, besides ours."""
    extra = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTHONPATH": str(ROOT), **(env or {})}
    ours = ["-p", "pytest_skillforge.plugin"]
    return subprocess.Popen(
        [plugin_python(), *python_options, "-m", "pytest", "-q", *ours, *map(str, arguments)],
        cwd=root,
        env=clean_environment(**extra),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )


def run_pytest(root, *arguments, expect=0, **options):
    process = start_pytest(root, *arguments, **options)
    output, _ = process.communicate()
    assert process.returncode == expect, output
    return output


def stored(root):
    return stored_trace(root, Settings(), Store.of(root))


def trace(root, *pytest_args, force=False, python=suite_python, jobs=1, deadline=math.inf):
    """The map as of now, and the funnel's rows by label."""
    funnel = Funnel()
    settings = Settings(python=python, pytest_args=pytest_args, jobs=jobs)
    with pytest.MonkeyPatch.context() as patch, take_snapshot(root) as snapshot:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        store = Store.of(root)
        selected = ensure_trace(
            snapshot, settings, store, funnel, force=force, deadline=deadline
        ).tests
    # The snapshot is gone, and a map reads files as it is asked.
    result = stored(root)
    assert set(selected) <= set(result.tests)
    return result, {row.label: row for row in funnel.record().rows}


def functions(trace, test):
    return {entity.partition("::")[2] for entity in trace.entities_of(test)}


def whole_map(trace):
    return {test: (record.outcome, trace.lines_of(test)) for test, record in trace.tests.items()}
