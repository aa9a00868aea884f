"""Small repositories, environments and labs for the tests of the sandboxes and the lab."""

import contextlib
import functools
import os
import subprocess
import sys
import time
import uuid
from dataclasses import replace
from pathlib import Path

import pytest

from pytest_skillforge.lab.factory import open_lab
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.repo.tree import Checkout
from pytest_skillforge.runners.registry import runner_arguments, runner_for
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.bwrap import bwrap_problem
from pytest_skillforge.sandbox.session import open_session
from pytest_skillforge.settings.sandbox import SandboxSettings
from skillforge_runtime.base.ids import TestId
from support.engine import engine_image

PYTHON = os.environ.get("SKILLFORGE_TEST_PYTHON", sys.executable)
BACKENDS = ["bwrap", "docker", "local"]
ISOLATING = ["bwrap", "docker"]
ORIGINAL = "original-" + "body-marker"

CALC = f'''
def double(number):
    """Twice the number."""
    return number * 2  # {ORIGINAL}
'''.lstrip()
TEST_CALC = """
import calc

def test_double():
    assert calc.double(3) == 6
"""
DOUBLE = TestId("tests/test_calc.py::test_double")


def usable(backend):
    if backend == "bwrap" and (problem := bwrap_problem()):
        pytest.skip(f"bubblewrap cannot be used: {problem}")
    return backend


def best_backend():
    return "local" if bwrap_problem() else "bwrap"


@functools.cache
def _site_of(python):
    command = [python, "-c", "import pytest, os; print(os.path.dirname(pytest.__path__[0]))"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def make_environment(folder):
    """A virtual environment that borrows pytest. Gives its interpreter and its site-packages."""
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", folder], check=True)
    (site,) = folder.glob("lib/python*/site-packages")
    (site / "borrowed.pth").write_text(_site_of(PYTHON) + "\n")
    return folder / "bin" / "python", site


def settings_for(backend=None, **options):
    if backend == "docker":
        options.setdefault("image", engine_image())
    else:
        options.setdefault("python", PYTHON)
    return SandboxSettings(sandbox=usable(backend or best_backend()), **options)


@contextlib.contextmanager
def lab_on(root, backend=None, **options):
    """Without the plugins that happen to be installed: loading them takes most of a run."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        with (
            take_snapshot(root) as snapshot,
            open_lab(snapshot, settings_for(backend, **options)) as lab,
        ):
            yield lab


def ids(*tests):
    return [TestId(test) for test in tests]


def verdict_of(lab, changes, tests, **options):
    return lab.verdict(changes, ids(*tests), **options)


def needs_of(root, settings=None):
    return runner_for(Checkout(root), settings).needs(root)


def spec_for(snapshot, settings, **options):
    return SandboxSpec(snapshot, settings, needs_of(snapshot.root, settings), **options)


def trace_with(root, settings, *arguments):
    """One traced run, the way the trace stage starts it."""
    with (
        take_snapshot(root) as snapshot,
        open_session(settings.sandbox, spec_for(snapshot, settings, trusted=True)) as session,
    ):
        arguments = runner_arguments(replace(settings, pytest_args=arguments), root)
        return runner_for(snapshot, settings).trace(session, arguments, ())


def edited(lab, path, old, new):
    source = lab.snapshot.read(path).decode()
    assert old in source
    return {path: source.replace(old, new, 1).encode()}


def contents_of(root):
    files = (path for path in root.rglob("*") if path.is_file() or path.is_symlink())
    return {it: os.readlink(it) if it.is_symlink() else it.read_bytes() for it in files}


def unique_pause():
    """An argument for `sleep` by which a test can find the processes that it started."""
    return f"300.{uuid.uuid4().int % 10**9}"


def processes_with(word):
    if not os.path.isdir("/proc/self"):
        pytest.skip("there is no /proc to look for processes in")
    found = []
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):  # it may have ended since
            if word.encode() in Path("/proc", pid, "cmdline").read_bytes().split(b"\0"):
                found.append(pid)
    return found


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    return bool(condition())


def is_reloading():
    """Opening an index can start one reload in a thread, which a truncated file would kill."""
    for name in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):
            if name.read_text().startswith("watch-callbacks"):
                return True
    return False
