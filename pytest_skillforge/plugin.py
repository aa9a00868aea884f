"""The pytest plugin. Without one of its flags it imports nothing more and writes nothing."""

import os
import sys
from collections.abc import Generator

import pytest

_RECORDER = "skillforge-recorder"
_PLAN = "SKILLFORGE_CHECK_PLAN"  # so that the workers of xdist all make the same choice


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("skillforge")
    group.addoption(
        "--skillforge-trace",
        action="store_true",
        help="Record the lines that each test runs, in .skillforge/.",
    )
    group.addoption(
        "--skillforge-check",
        action="store_true",
        help="Run only the tests that the edits since their last traced run can affect.",
    )


@pytest.hookimpl(hookwrapper=True, tryfirst=True, specname="pytest_load_initial_conftests")
def pytest_start_check(early_config: pytest.Config) -> Generator[None, None, None]:
    """Before pytest-cov starts, whose threshold a part of the suite could not meet."""
    if getattr(early_config.known_args_namespace, "skillforge_check", False):
        _check(early_config)
    yield


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """After pytest-cov has started, and before conftest.py imports anything."""
    if getattr(early_config.known_args_namespace, "skillforge_trace", False):
        _trace(early_config)


def pytest_configure(config: pytest.Config) -> None:
    """For a plugin that was loaded, or a flag that was added, by a conftest.py."""
    if config.getoption("skillforge_check"):
        _check(config)
    if config.getoption("skillforge_trace"):
        _trace(config)


def _trace(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin(_RECORDER) or _is_run_by_skillforge(config):
        return
    from pytest_skillforge.guest.recording.conditions import of_checkout
    from pytest_skillforge.guest.recording.recorder import Recorder
    from pytest_skillforge.guest.recording.recording import Recording
    from pytest_skillforge.guest.recording.repository import Repository
    from skillforge_runtime.base import STORE_FOLDER, prepare_store

    root = _root(config)
    repository = Repository(root, may_be_edited=True)
    conditions = of_checkout(root, config.invocation_params.args)
    recording = Recording(repository, os.path.join(root, STORE_FOLDER), prepare_store)
    recording.note(*conditions)
    config.pluginmanager.register(Recorder(recording), _RECORDER)
    config.add_cleanup(recording.close)


def _check(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin(_RECORDER) or _is_run_by_skillforge(config):
        return
    import subprocess
    import tempfile

    from pytest_skillforge.guest.recording.plan import Plan
    from pytest_skillforge.guest.recording.trace_plugin import follow
    from skillforge_runtime.base import STORE_FOLDER, prepare_store

    root = _root(config)
    if not (os.environ.get("PYTEST_XDIST_WORKER") and os.environ.get(_PLAN)):
        folder = tempfile.TemporaryDirectory(prefix="skillforge-check-")
        config.add_cleanup(folder.cleanup)
        command = [
            sys.executable,
            "-P",
            "-m",
            "pytest_skillforge.check.for_pytest",
            root,
            folder.name,
        ]
        chosen = subprocess.run(
            [*command, *config.invocation_params.args], capture_output=True, text=True
        )
        if chosen.returncode:
            print(f"skillforge: running every test. {chosen.stderr.strip()}", file=sys.stderr)
            return
        prepare_store(os.path.join(root, STORE_FOLDER))
        os.environ[_PLAN] = folder.name
        config.add_cleanup(lambda: os.environ.__delitem__(_PLAN))
        recording = follow(config, Plan(folder.name), root)
        recording.notices += [f"widened: {it}." for it in chosen.stdout.splitlines() if it]
    else:
        follow(config, Plan(os.environ[_PLAN]), root)


def _is_run_by_skillforge(config: pytest.Config) -> bool:
    """With a flag in `addopts`. Then the command has its own plan."""
    return any(
        str(it).startswith("skillforge_guest") for it, _ in config.pluginmanager.list_name_plugin()
    )


def _root(config: pytest.Config) -> str:
    """The repository around the current folder, unless the tests are elsewhere."""
    from skillforge_runtime.base import find_root

    root, pytest_root = find_root(config.invocation_params.dir), config.rootpath.resolve()
    if not pytest_root.is_relative_to(root) and not any(
        os.path.samefile(pytest_root, above) for above in config.invocation_params.dir.parents
    ):
        return find_root(pytest_root)
    return root
