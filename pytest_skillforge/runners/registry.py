"""The `Runner` for a repository."""

from pathlib import Path

from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.runners.pytest.runner import PytestRunner
from pytest_skillforge.settings.suite import SuiteSettings


def runner_for(tree: Tree) -> Runner:
    return PytestRunner(tree)


def runner_arguments(settings: SuiteSettings, root: Path) -> list[str]:
    """Absolute paths into the checkout become relative, so that they name the copy's files."""
    return ["." if it == str(root) else it.removeprefix(f"{root}/") for it in settings.pytest_args]
