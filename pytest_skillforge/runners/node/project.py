"""The suites of a tree, and which of its files are tests or their configuration."""

import json
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

from pytest_skillforge.guest.node.suite import EXTENSIONS, NODE_TEST, Suite
from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.node import scripts

_NOT_THE_PROJECT = re.compile(
    r"(^|/)(node_modules|vendor|third_party|examples?|templates?|playgrounds?|_*fixtures?_*"
    r"|testdata|dist|build)/"
)
_TEST_NAME = re.compile(r"([._-](test|spec)|(^|/)test(-[^/]*)?)\.\w+$")
_TEST_FOLDER = re.compile(r"(^|/)(__tests__|tests?|specs?)/")
_DEFINES_TESTS = re.compile(rb"(?m)^\s*(await )?(describe|suite|it|test)(\.\w+)*\s*[(`]")
_CONFIG_NAME = re.compile(
    r"package(-lock)?\.json|(pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?)|\.(npm|yarn)rc.*"
    r"|[jt]sconfig.*\.json|\.(babel|swc|mocha)rc.*|mocha\.opts|\.pnp\..*|setup-?[tT]ests?\..*"
    r"|(vite|vitest|jest|babel)([.-].*)?[.-](config|workspace|projects|setup|preset)(\..*)?"
)
_HOOKS = re.compile(
    r"""\b(?:setupFiles\w*|global(?:Setup|Teardown)|require|file|import|runner|testEnvironment"""
    r"""|snapshotSerializers)["']?\s*:\s*(\[[^\]]*\]|(?:\n\s*- .*)+|.*)"""
)
_FILE_NAME = re.compile(r"[\w@.-]+(?:/[\w@.-]+)*")


class NodeProject:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree

    @cached_property
    def packages(self) -> Mapping[str, Mapping[str, Any]]:
        """By folder, the outermost first."""
        paths = (it for it in self.tree.paths if posixpath.basename(it) == "package.json")
        own = sorted((it for it in paths if not _NOT_THE_PROJECT.search(it)), key=len)
        return {posixpath.dirname(it): _parsed(self.tree.read(it)) for it in own}

    @cached_property
    def suites(self) -> Sequence[Suite]:
        """Each package that names a runner has one, if it has tests. Not all can be run."""
        found: list[Suite] = []
        for folder, package in self.packages.items():
            is_covered = any(it.holds(f"{folder}/") and is_supported(it) for it in found)
            if is_covered and _TEST_FOLDER.search(f"{folder}/"):
                continue
            if suite := self._suite_of(folder, package, is_covered):
                found.append(suite)
        code = [it for it in self.tree.paths if not _NOT_THE_PROJECT.search(it)]
        suites = []
        for suite in found:
            inside = (f"{it.folder}/" for it in found if it != suite and is_supported(it))
            suite = suite._replace(elsewhere=tuple(filter(suite.holds, inside)))
            if any(suite.holds(it) and self.is_test_file(it) for it in code):
                suites.append(suite)
        return suites

    def is_test_file(self, path: str) -> bool:
        if not path.endswith(EXTENSIONS) or self._is_named_as_config(path):
            return False
        if _TEST_NAME.search(path):
            return True
        return bool(
            _TEST_FOLDER.search(path) and _DEFINES_TESTS.search(self.tree.read(path) or b"")
        )

    def is_config(self, path: str) -> bool:
        return self._is_named_as_config(path) or path in self._hooks

    def exists(self, folder: str, path: str) -> bool:
        return posixpath.normpath(posixpath.join(folder, path)) in self._places

    def _suite_of(self, folder: str, package: Mapping[str, Any], is_covered: bool) -> Suite | None:
        own = {name: it for name, it in _table(package, "scripts").items() if isinstance(it, str)}
        suite = scripts.suite_in(own, folder, lambda it: self.exists(folder, it))
        if suite or is_covered:
            return suite
        needed = {*_table(package, "devDependencies"), *_table(package, "dependencies")}
        if runner := next((it for it in scripts.RUNNERS if it in needed), None):
            return Suite(folder, runner)
        whole = Suite(folder, NODE_TEST)
        tests = (it for it in self.tree.paths if whole.holds(it) and self.is_test_file(it))
        if NODE_TEST.encode() in (self.tree.read(next(tests, "")) or b""):
            return whole
        others = (Suite(folder, name) for it, name in scripts.UNSUPPORTED.items() if it in needed)
        return next(others, None)

    @staticmethod
    def _is_named_as_config(path: str) -> bool:
        """A file in `__mocks__` stands in for a module without being imported."""
        return bool(_CONFIG_NAME.fullmatch(posixpath.basename(path))) or "/__mocks__/" in f"/{path}"

    @cached_property
    def _hooks(self) -> set[str]:
        """The files that the runner's options and configuration have it load."""
        found = set()
        for folder, name in self._named():
            path = posixpath.normpath(posixpath.join(folder, name))
            found |= {path + it for it in ("", *EXTENSIONS)} & self._files
        return found

    def _named(self) -> Iterator[tuple[str, str]]:
        for suite in self.suites:
            for option in (*suite.node_options, *suite.options):
                yield suite.folder, option.rpartition("=")[2]
        for path in self.tree.paths:
            folder, name = posixpath.split(path)
            if name == "package.json":
                own = self.packages.get(folder, {})
                text = json.dumps([own.get("jest"), own.get("mocha")], indent=0)
            elif _CONFIG_NAME.fullmatch(name) and re.match(r"vite|jest|\.mocha", name):
                text = (self.tree.read(path) or b"").decode(errors="replace")
            else:
                continue
            for value in _HOOKS.findall(text):
                yield from ((folder, it) for it in _FILE_NAME.findall(value))

    @cached_property
    def _files(self) -> set[str]:
        return set(self.tree.paths)

    @cached_property
    def _places(self) -> set[str]:
        folders = (it[:at] for it in self.tree.paths for at, mark in enumerate(it) if mark == "/")
        return {".", *self.tree.paths, *folders}


def is_supported(suite: Suite) -> bool:
    return suite.runner in (*scripts.RUNNERS, NODE_TEST)


def _parsed(content: bytes | None) -> Mapping[str, Any]:
    """Node itself reports one that is not valid."""
    try:
        package = json.loads(content or b"")
    except ValueError:
        return {}
    return package if isinstance(package, dict) else {}


def _table(package: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return table if isinstance(table := package.get(key), dict) else {}
