"""Go's names for tests. The subtest `TestParse/empty` is `path::TestParse[empty]` here."""

import functools
from collections.abc import Iterable, Sequence

from pytest_skillforge.guest.go.functions import KINDS, GoFunction, functions_in, text_of
from pytest_skillforge.guest.go.packages import is_test
from pytest_skillforge.repo import Tree
from pytest_skillforge.runners.go.modules import is_of_the_project
from skillforge_runtime.base import TestId


def go_name(test: TestId) -> str:
    return "/".join(filter(None, (test.short_name, test.parameters)))


def id_for(path: str, name: str) -> TestId:
    test, _, subtest = name.partition("/")
    return TestId(f"{path}::{test}[{subtest}]" if subtest else f"{path}::{test}")


def cases_in(tree: Tree, path: str) -> Sequence[GoFunction]:
    return _cases(tree.read(path))


@functools.lru_cache(maxsize=256)  # each test of a file asks
def _cases(content: bytes | None) -> Sequence[GoFunction]:
    return tuple(it for it in functions_in(text_of(content)) if it.kind in KINDS)


def names_of(test: TestId, tree: Tree) -> set[str]:
    return {test, go_name(test)}


def files_of(names: Iterable[str], likely: Iterable[str], tree: Tree) -> list[str]:
    """A published name does not say its package, so the `likely` files come first."""
    names = list(names)
    found = [TestId(it).path for it in names if is_test(it.partition("::")[0])]
    wanted = {it.partition("/")[0] for it in names if it.startswith(KINDS)}
    wanted -= {it.name for path in filter(is_test, likely) for it in cases_in(tree, path)}
    for path in filter(is_test, tree.paths) if wanted else ():
        if is_of_the_project(path) and any(it.name in wanted for it in cases_in(tree, path)):
            found.append(path)
    return found
