"""The `Runner` for a repository."""

import functools
from collections.abc import Callable
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo import Checkout, Snapshot, Tree
from pytest_skillforge.runners.detection import detected
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.runners.pytest.config import files_above
from pytest_skillforge.runners.pytest.runner import PytestRunner
from pytest_skillforge.runners.unittest.project import ProjectLayout
from pytest_skillforge.runners.unittest.runner import DjangoRunner, RuntestsRunner, UnittestRunner
from pytest_skillforge.sandbox.backends import names_an_image
from pytest_skillforge.sandbox.interpreter import find_python, has_module
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.settings.suite import SuiteSettings

RUNNERS: dict[str, Callable[[Tree], Runner]] = {
    it.name: it for it in (PytestRunner, UnittestRunner, DjangoRunner, RuntestsRunner)
}


def runner_for(tree: Tree, settings: SuiteSettings | None = None) -> Runner:
    """Without `settings` it can tell tests from source, but may not be the one that runs them."""
    if settings and settings.runner != "auto":
        return RUNNERS[settings.runner](tree)
    root = tree.root if isinstance(tree, Snapshot | Checkout) else None
    if root and files_above(root):
        return PytestRunner(tree)
    has = functools.partial(_has, root, settings)
    return RUNNERS[detected(ProjectLayout(tree), settings.pytest_args if settings else (), has)](
        tree
    )


def runner_arguments(settings: SuiteSettings, root: Path) -> list[str]:
    """Absolute paths into the checkout become relative, so that they name the copy's files."""
    return ["." if it == str(root) else it.removeprefix(f"{root}/") for it in settings.pytest_args]


def suite_of(runner: Runner, settings: SuiteSettings) -> tuple[str, ...]:
    """What says which tests run and how, for the keys of stored results. pytest's has no name."""
    name = () if runner.name == PytestRunner.name else (f"--runner={runner.name}",)
    return (*name, *settings.pytest_args)


def _has(root: Path | None, settings: SuiteSettings | None, module: str) -> bool:
    """Yes where the interpreter cannot be asked. Whoever starts it will say what is wrong."""
    if root is None or settings is None:
        return True
    if isinstance(settings, SandboxSettings) and (
        settings.sandbox == "docker" or names_an_image(settings)
    ):
        return True
    try:
        return has_module(find_python(root, settings), root, module)
    except SkillForgeError:
        return True
