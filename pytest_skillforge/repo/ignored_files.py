"""Which of the files that are not committed a suite needs."""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from pytest_skillforge.repo.file_patterns import (
    is_leftover,
    is_secret,
    is_test_data,
    may_be_secret,
)
from skillforge_runtime.base import is_environment, walk
from skillforge_runtime.syntax import SCRIPT_EXTENSIONS

_BUILD_FOLDERS = ("build", "_build", "dist", "wheelhouse")
_BUILT = re.compile(r"\.(so(\.\d+)*|pyd|dylib|dll|mo)$|\.(egg|dist)-info/")
_BUILD_STEPS = (".c", ".cpp", ".o", ".html", ".log")  # Cython's hold the source in comments
_PROJECT_FILES = {"go.mod": (".go",), "package.json": SCRIPT_EXTENSIONS}
_RELATIVE_IMPORT = re.compile(rb"""\b(?:from|import|require)[\s(]*["'](\.\.?/[^"'\n]+)""")
_PACKAGE_NAME = re.compile(rb'"name"\s*:\s*("[^"]+")')
_ENTRY = re.compile(rb'"(?:main|module|import|require|default|\.[^"]*)"\s*:\s*"(?:\./)?([\w-]+/)')
_EMBED = re.compile(rb"(?m)^\s*//go:embed (.*)")
_LARGEST_GENERATED = 200 * 2**20


class Unwanted:
    """Whether a path that is not committed is, or is inside, something that no suite needs."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._known = {"": False}

    def __call__(self, path: str) -> bool:
        if path not in self._known:
            self._known[path] = self(posixpath.dirname(path)) or self._is_unwanted(path)
        return self._known[path]

    def _is_unwanted(self, relative: str) -> bool:
        path, name = self._root / relative, posixpath.basename(relative)
        if (is_leftover(name) and not is_test_data(relative)) or is_secret(name):
            return True
        if name in _BUILD_FOLDERS and os.path.isdir(path):
            return not any(os.path.exists(it / "__init__.py") for it in (path, path.parent))
        return is_environment(path)


def needed_of(root: Path, own: list[str], ignored: Sequence[str]) -> list[str]:
    found = {*_needed_by_python(root, own, ignored), *_needed_by_others(root, own, ignored)}
    return sorted(found.union(_built_packages(root, own)) - {*own})


def _built_packages(root: Path, own: list[str]) -> Iterator[str]:
    """The builds through which the packages of a JavaScript workspace import each other."""
    manifests = {it: content_of(root / it) for it in own if it.endswith("/package.json")}
    everything = b"".join([content_of(root / "package.json"), *manifests.values()])
    for path, content in manifests.items():
        name = _PACKAGE_NAME.search(content)
        if name and re.search(re.escape(name[1]) + rb"\s*:", everything):
            folders = {
                f"{posixpath.dirname(path)}/{os.fsdecode(it)}" for it in _ENTRY.findall(content)
            }
            for folder in (it for it in folders if not any(file.startswith(it) for file in own)):
                files = _files_below(root, folder, _is_private)
                yield from (it for it in files if not may_be_secret(posixpath.basename(it)))


def _needed_by_others(root: Path, own: list[str], ignored: Sequence[str]) -> Iterator[str]:
    """Ignored files beside Go or JavaScript code that it compiles, embeds or imports."""
    names = {posixpath.basename(path) for path in own}
    extensions = tuple(it for mark in names & {*_PROJECT_FILES} for it in _PROJECT_FILES[mark])
    sources = [path for path in own if path.endswith(extensions)]
    folders = {posixpath.dirname(path) for path in sources}
    beside = [it for it in ignored if posixpath.dirname(it.rstrip("/")) in folders]
    wanted, embedded = set(), set()
    for path in sources if beside else ():
        folder, content = posixpath.dirname(path), content_of(root / path)
        imports = _RELATIVE_IMPORT.findall(content) if not path.endswith(".go") else []
        embeds = [word for line in _EMBED.findall(content) for word in line.split()]
        wanted |= {posixpath.normpath(posixpath.join(folder, os.fsdecode(it))) for it in imports}
        embedded |= {
            posixpath.join(folder, os.fsdecode(it).strip('"`').removeprefix("all:"))
            for it in embeds
        }
    stems, unwanted = {posixpath.splitext(it)[0] for it in sources}, Unwanted(root)
    for name in beside:
        tops = (name.rstrip("/"), posixpath.splitext(name)[0])
        is_imported = any(it in tops or it.startswith(f"{tops[0]}/") for it in wanted)
        is_embedded = any(fnmatchcase(tops[0], it) or it.startswith(name) for it in embedded)
        is_compiled = name.endswith(".go") and ".go" in extensions
        # What a compiler emitted beside its source would be stale in an altered copy.
        if is_embedded or is_compiled or (is_imported and tops[1] not in stems):
            files = _files_below(root, name, _is_private if is_embedded else unwanted)
            yield from (it for it in files if not may_be_secret(posixpath.basename(it)))


def _needed_by_python(root: Path, own: list[str], ignored: Iterable[str]) -> set[str]:
    """Ignored files beside the code that were built from it, or that it mentions by name."""
    modules = [path for path in own if path.endswith(".py")]
    code_folders = {posixpath.dirname(path) for path in modules} | {"src"}
    code_trees = tuple(f"{folder}/" for folder in code_folders if folder)
    unwanted = Unwanted(root)
    candidates = {
        file: name
        for name in ignored
        if name.startswith(code_trees) or _is_importable(root, name)
        for file in _files_below(root, name, unwanted)
        if not may_be_secret(posixpath.basename(file)) or _BUILT.search(file)
    }
    unsure = {file for file in candidates if not _BUILT.search(file)}
    sources = (content_of(root / path) for path in (modules if unsure else ()))
    words = {word for source in sources for word in re.findall(rb"[\w-]+", source)}
    own_folders = {posixpath.dirname(path) for path in own}

    def is_mentioned(file: str) -> bool:
        folder = posixpath.dirname(file)
        names = [file, candidates[file], *([] if folder in own_folders else [folder])]
        return not file.endswith(_BUILD_STEPS) and any(_stem(name) in words for name in names)

    return {it for it in candidates if it not in unsure or is_mentioned(it)}


def _is_importable(root: Path, name: str) -> bool:
    """Whether it is top-level code. Data there is left out: it may be large, or private."""
    if "/" in name.rstrip("/"):
        return False
    return (
        name.endswith(".py")
        or bool(_BUILT.search(name))
        or os.path.exists(root / name / "__init__.py")
    )


def _files_below(root: Path, name: str, unwanted: Callable[[str], bool]) -> Iterator[str]:
    def keep(path: str) -> bool:
        return not unwanted(path.rstrip("/"))

    if keep(name):
        for path in walk(root, keep, start=name) if name.endswith("/") else [name]:
            if os.path.isfile(root / path) and os.path.getsize(root / path) <= _LARGEST_GENERATED:
                yield path


def _is_private(path: str) -> bool:
    """For what Go embeds, which may well be a folder named `dist`."""
    return any(is_leftover(it) or is_secret(it) for it in path.split("/"))


def _stem(path: str) -> bytes:
    return os.fsencode(posixpath.basename(path.rstrip("/")).partition(".")[0])


def content_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""
