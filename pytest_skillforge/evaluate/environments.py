"""An interpreter for each version of the project, and a lab for each interpreter."""

import contextlib
import threading
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.lab.factory import open_lab
from pytest_skillforge.sandbox.backends import names_an_image
from pytest_skillforge.sandbox.interpreter import find_python, inspect_interpreter
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.context import Context


class Interpreters:
    """The values of `--python-for`, each VERSION=PATH."""

    def __init__(self, root: Path, settings: Settings, choices: Sequence[str]) -> None:
        if choices and names_an_image(settings):
            raise SkillForgeError(
                "--python-for cannot be used with an image, which has one interpreter.",
                "Evaluate the tasks of each version with an image of its own.",
            )
        self._by_pattern: list[tuple[str, str]] = []
        for choice in choices:
            pattern, _, path = choice.partition("=")
            if not (pattern and path):
                raise SkillForgeError(
                    f"--python-for takes VERSION=PATH, not {choice!r}.",
                    "For example: --python-for '4.*=envs/4/bin/python'.",
                )
            chosen = replace(settings, python=path)
            inspect_interpreter(root, chosen)
            self._by_pattern.append((pattern, str(find_python(root, chosen))))

    def of(self, version: str) -> str | None:
        """The first that matches. None stands for the interpreter of the split."""
        return next((path for it, path in self._by_pattern if fnmatchcase(version, it)), None)


class Environments(contextlib.ExitStack):
    """Where tasks are tried and graded: with the whole suite, however little of it is traced."""

    def __init__(self, split: Context, runner_arguments: tuple[str, ...]) -> None:
        super().__init__()
        self.split = split
        self._settings = replace(split.settings, pytest_args=runner_arguments)
        self._opened = {split.settings: split}
        self._lock = threading.Lock()

    def of(self, python: str | None) -> Context:
        settings = replace(self._settings, python=python or self._settings.python)
        with self._lock:
            if settings not in self._opened:
                lab = self.enter_context(open_lab(self.split.snapshot, settings))
                self._opened[settings] = replace(self.split, settings=settings, lab=lab)
            return self._opened[settings]
