"""Which files are source code, and which are tests or configuration."""

from collections.abc import Sequence
from functools import cached_property

from pytest_skillforge.languages.protocol import Language
from pytest_skillforge.languages.registry import language_among
from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.protocol import Runner
from pytest_skillforge.runners.registry import runner_for
from skillforge_runtime.codemap import PathRoles


class FileRoles:
    """What each path of a repository is for. A path need not exist yet."""

    def __init__(
        self, tree: Tree, exclude: Sequence[str] = (), runner: Runner | None = None
    ) -> None:
        self.runner = runner or runner_for(tree)
        self.is_test_file = self.runner.is_test_file
        self._tree = tree
        self._exclude = exclude
        self._sources: dict[str, bool] = {}

    def is_test_or_config(self, path: str) -> bool:
        """Tests, their helpers and data, and whatever changes how they run."""
        return (
            self.runner.is_config(path)
            or self.is_test_file(path)
            or self._roles.is_in_test_folder(path)
        )

    def language_of(self, path: str) -> Language | None:
        """None also for a language that no test here runs: to the tests, such a file is data."""
        return language_among(self.runner.extensions, path)

    def is_source(self, path: str) -> bool:
        if path not in self._sources:
            self._sources[path] = (
                not path.startswith("<")  # a mark in a trace
                and (language := self.language_of(path)) is not None
                and not self.is_test_or_config(path)
                and not self._roles.is_set_aside(path, language.comment)
            )
        return self._sources[path]

    @cached_property
    def _roles(self) -> PathRoles:
        return PathRoles(self._tree.paths, self._tree.read, self.is_test_file, self._exclude)
