"""The pytest plugin. Without `--skillforge-trace` it imports nothing more and writes nothing."""

import os

import pytest

_RECORDER = "skillforge-recorder"


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("skillforge").addoption(
        "--skillforge-trace",
        action="store_true",
        help="Record the lines that each test runs, in .skillforge/.",
    )


def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    """After pytest-cov has started, and before conftest.py imports anything."""
    if getattr(early_config.known_args_namespace, "skillforge_trace", False):
        _start(early_config)


def pytest_configure(config: pytest.Config) -> None:
    """For a plugin that was loaded, or a flag that was added, by a conftest.py."""
    if config.getoption("skillforge_trace"):
        _start(config)


def _start(config: pytest.Config) -> None:
    if config.pluginmanager.has_plugin(_RECORDER):
        return
    from pytest_skillforge.guest.recording.recorder import Recorder
    from pytest_skillforge.guest.recording.recording import Recording
    from pytest_skillforge.guest.recording.repository import Repository
    from skillforge_runtime.base import STORE_FOLDER, find_root, prepare_store

    # The repository around the current folder, as for the commands, unless the tests are elsewhere.
    root, pytest_root = find_root(config.invocation_params.dir), config.rootpath.resolve()
    if not pytest_root.is_relative_to(root) and not any(
        os.path.samefile(pytest_root, above) for above in config.invocation_params.dir.parents
    ):
        root = find_root(pytest_root)
    repository = Repository(root, may_be_edited=True)
    recording = Recording(repository, os.path.join(root, STORE_FOLDER), prepare_store)
    config.pluginmanager.register(Recorder(recording), _RECORDER)
    config.add_cleanup(recording.close)
