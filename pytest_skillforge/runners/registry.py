"""The `Runner` for a repository."""

import functools
import posixpath
from collections.abc import Callable, Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo import Checkout, Snapshot, Tree
from pytest_skillforge.runners.combined import combined
from pytest_skillforge.runners.detection import detected
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.runners.pytest.config import files_above, is_configured
from pytest_skillforge.runners.pytest.runner import PytestRunner
from pytest_skillforge.runners.unittest.project import ProjectLayout
from pytest_skillforge.runners.unittest.runner import DjangoRunner, RuntestsRunner, UnittestRunner
from pytest_skillforge.sandbox.backends import names_an_image
from pytest_skillforge.sandbox.interpreter import find_python, has_module
from pytest_skillforge.settings.sandbox import SandboxSettings
from pytest_skillforge.settings.suite import SuiteSettings

_NOT_THE_SUITE = {"vendor", "third_party", "testdata", "fixtures", "examples", "site-packages"}


def _go(tree: Tree) -> Runner:
    from pytest_skillforge.runners.go.runner import GoRunner

    return GoRunner(tree)


def _node(tree: Tree) -> Runner:
    from pytest_skillforge.runners.node.runner import NodeRunner

    return NodeRunner(tree)


def _detect_go(tree: Tree) -> Runner | None:
    from pytest_skillforge.runners.go.runner import detect

    return detect(tree)


def _detect_node(tree: Tree) -> Runner | None:
    from pytest_skillforge.runners.node.runner import detect

    return detect(tree)


RUNNERS: dict[str, Callable[[Tree], Runner]] = {
    **{it.name: it for it in (PytestRunner, UnittestRunner, DjangoRunner, RuntestsRunner)},
    "go": _go,
    "node": _node,
}
# For each language but Python: its project file, and its runner if the tree has a project in it.
# Without that file the runner is not imported, since `check` starts after every edit.
DETECTORS = {"go.mod": _detect_go, "package.json": _detect_node}


def runner_for(tree: Tree, settings: SuiteSettings | None = None) -> Runner:
    """Without `settings` it can tell tests from source, but may not be the one that runs them."""
    return combined(_chosen(tree, settings)[0])


def left_out_runners(tree: Tree, settings: SuiteSettings) -> list[SkillForgeError]:
    """Why some language's tests cannot run, where another's can."""
    return _chosen(tree, settings)[1]


def runner_named(name: str, tree: Tree) -> Runner:
    return combined([RUNNERS[it](tree) for it in name.split("+")])


def _chosen(
    tree: Tree, settings: SuiteSettings | None
) -> tuple[list[Runner], list[SkillForgeError]]:
    if settings and settings.runner != "auto":
        return [RUNNERS[settings.runner](tree)], []
    root = tree.root if isinstance(tree, Snapshot | Checkout) else None
    names = {it.rpartition("/")[2] for it in tree.paths}
    runners = [it for name, detect in DETECTORS.items() if name in names and (it := detect(tree))]
    python = _for_python(tree, root, settings)
    if not runners or _has_python_tests(python, tree):
        runners.insert(0, python)
    if len(runners) == 1 or settings is None or root is None:
        return runners, []
    if settings.pytest_args:
        return [_meant_by(runner_arguments(settings, root), runners, tree)], []
    usable, problems = [], []
    for runner in runners:
        try:
            runner.needs(root)
            usable.append(runner)
        except SkillForgeError as error:
            problems.append(error)
    return (usable, problems) if usable else (runners[:1], problems[1:])


def _for_python(tree: Tree, root: Path | None, settings: SuiteSettings | None) -> Runner:
    if root and files_above(root):
        return PytestRunner(tree)
    has = functools.partial(_has, root, settings)
    name = detected(ProjectLayout(tree), settings.pytest_args if settings else (), has)
    return RUNNERS[name](tree)


def _has_python_tests(runner: Runner, tree: Tree) -> bool:
    paths = (
        it for it in tree.paths if it.endswith(".py") and _NOT_THE_SUITE.isdisjoint(it.split("/"))
    )
    return any(map(runner.is_test_file, paths)) or is_configured(tree, tree.paths)


def _meant_by(arguments: Sequence[str], runners: Sequence[Runner], tree: Tree) -> Runner:
    """Arguments are for one runner: the first with tests in a path that they name, or the first."""
    named = {posixpath.normpath(it.partition("::")[0].removesuffix("...")) for it in arguments}
    starts = tuple(f"{it}/" for it in named)
    paths = [it for it in tree.paths if it in named or it.startswith(starts)]
    return next((it for it in runners if any(map(it.is_test_file, paths))), runners[0])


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
