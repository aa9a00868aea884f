"""The Go modules of a repository, found without running `go`."""

import posixpath
import re
from collections.abc import Iterator

from pytest_skillforge.guest.go.functions import text_of
from pytest_skillforge.repo import Tree

_NOT_THE_PROJECT = {"fixtures", "node_modules", "testdata", "third_party", "vendor"}
_USE = re.compile(r"(?m)^\s*use\s*(?:\(([^)]*)\)|(.+))")
_MODULE = re.compile(r'(?m)^\s*module\s+"?([^\s"]+)')


def modules_in(tree: Tree) -> dict[str, bool]:
    """Each module's folder, and whether the workspace around it leaves it out."""
    workspaces = {folder: _used(tree, folder) for folder in _folders_with(tree, "go.work")}
    modules = {}
    for folder in _folders_with(tree, "go.mod"):
        around = [it for it in workspaces if not it or f"{folder}/".startswith(f"{it}/")]
        modules[folder] = bool(around) and (folder or ".") not in workspaces[max(around, key=len)]
    return modules


def module_path(tree: Tree, folder: str) -> str:
    found = _MODULE.search(text_of(tree.read(posixpath.join(folder, "go.mod"))))
    return found[1] if found else ""


def is_of_the_project(path: str) -> bool:
    """Not in a folder that `./...` passes over, nor in one of other people's code."""
    return not any(it in _NOT_THE_PROJECT or it[0] in "._" for it in path.split("/")[:-1])


def _folders_with(tree: Tree, name: str) -> Iterator[str]:
    for path in tree.paths:
        if path.endswith(name) and posixpath.basename(path) == name and is_of_the_project(path):
            yield posixpath.dirname(path)


def _used(tree: Tree, folder: str) -> set[str]:
    text = re.sub("//.*", "", text_of(tree.read(posixpath.join(folder, "go.work"))))
    names = (
        line.strip().strip('"`') for it in _USE.findall(text) for line in "".join(it).split("\n")
    )
    return {posixpath.normpath(posixpath.join(folder, it)) for it in names if it}
