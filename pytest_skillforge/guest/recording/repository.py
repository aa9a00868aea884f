"""Which file names are the repository's code, and what those files held when they ran."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterable
from io import FileIO
from os.path import realpath, split
from struct import pack

from .records import UNKNOWN, Span, digest_of, make_span

CONFIG_FILES = (
    "conftest.py",
    "pyproject.toml",
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "setup.cfg",
    "tox.ini",
)
NOT_LISTED = {".git", ".hg", ".skillforge", ".hypothesis", ".pytest_cache", "__pycache__"}
NOT_LISTED |= {".mypy_cache", ".ruff_cache", ".tox", ".nox", "node_modules"}
_OWN_FOLDER = os.path.dirname(__file__) + os.sep
_INSTALL_FOLDERS = ("site-packages", "dist-packages")


class Repository:
    def __init__(
        self, root: str, *, may_be_edited: bool, extensions: tuple[str, ...] = (".py",)
    ) -> None:
        self._extensions = extensions
        self.root = os.path.realpath(root)
        self.outdated_installs: set[str] = set()
        self._prefix = os.path.join(self.root, "")
        self._started = time.time() if may_be_edited else float("inf")
        installs = [entry for entry in sys.path if os.path.basename(entry) in _INSTALL_FOLDERS]
        self._installs = tuple(os.path.join(entry, "") for entry in installs)
        self._foreign = (*self._installs, os.path.dirname(os.__file__) + os.sep, _OWN_FOLDER)
        self._source_folders = self._top_level_names()
        self._paths: dict[str, str | None] = {}
        self._folders: dict[str, str | None] = {}
        self._digests: dict[str, str] = {}
        self._contents: dict[str, bytes] = {}
        self._spans: dict[tuple[str, bytes], Span] = {}

    def may_hold(self, filename: str) -> bool:
        """Whether the file may be the repository's. Uses strings only: tests may mock the rest."""
        if not filename.endswith(".py"):
            return False
        return not filename.startswith(self._foreign) or bool(self._original_of(filename))

    def path_of(self, filename: str) -> str | None:
        """From the root, with forward slashes. None for a file that is not the repository's."""
        if filename not in self._paths:
            self._paths[filename] = self._resolve(filename)
        return self._paths[filename]

    def place_of(self, filename: str) -> str | None:
        """The same for any file or folder, which need not exist."""
        folder, name = split(filename)
        if name in ("", ".", "..") or filename == self.root:
            folder, name = filename, ""
        if folder not in self._folders:
            real = realpath(folder) + os.sep
            path = real[len(self._prefix) :].replace(os.sep, "/")
            is_ours = real.startswith(self._prefix) and "-packages/" not in path
            self._folders[folder] = path if is_ours and is_listed(path) else None
        above = self._folders[folder]
        return None if above is None else (above + name).rstrip("/")

    def span(self, path: str, lines: tuple[int, ...] = ()) -> Span:
        # Packed: kept as numbers, the keys would outweigh all else, and slow garbage collection.
        key = path, pack(f"{len(lines)}i", *lines)
        span = self._spans.get(key)
        if span is None:
            numbers = sorted(lines)
            if numbers and numbers[0] < 1:  # an empty module reports 0, and code with no line -1
                numbers = sorted({max(line, 1) for line in numbers})
            span = self._spans[key] = make_span(path, self.digest(path), numbers)
        return span

    def digest(self, path: str) -> str:
        """The digest of the file as it was when this run first met it."""
        if path not in self._digests:
            filename = self._prefix + path
            content = read_file(filename)
            digest = digest_of(content)
            if content is not None and self._started < os.stat(filename).st_mtime <= time.time():
                digest = UNKNOWN
            elif content is not None and path.endswith(self._extensions):
                self._contents[digest] = content
            self._digests[path] = digest
        return self._digests[path]

    def exists(self, path: str) -> bool:
        return os.path.exists(self._prefix + path)

    def take_contents(self, spans: Iterable[Span]) -> dict[str, bytes]:
        """The text behind these spans, each file once."""
        digests = {span.digest for span in spans if span.lines} & self._contents.keys()
        return {digest: self._contents.pop(digest) for digest in digests}

    def _resolve(self, filename: str) -> str | None:
        if original := self._original_of(filename):
            content = read_file(self._prefix + original)
            if content is None:
                return None
            if content != read_file(filename):
                self.outdated_installs.add(filename)
                self._digests[original] = UNKNOWN
            return original
        real = os.path.realpath(os.path.join(self.root, filename))
        if not real.startswith(self._prefix) or not os.path.isfile(real):
            return None
        parts = real[len(self._prefix) :].split(os.sep)
        return None if any(part in _INSTALL_FOLDERS for part in parts) else "/".join(parts)

    def _original_of(self, filename: str) -> str | None:
        """For a plain install of this repository, the file that was installed."""
        for install in self._installs:
            if filename.startswith(install):
                path = filename[len(install) :].replace("\\", "/")
                folder = self._source_folders.get(path.partition("/")[0])
                return None if folder is None else folder + path
        return None

    def _top_level_names(self) -> dict[str, str]:
        """Each importable name, with the folder that holds it."""
        found = {}
        for folder in ("", "lib/", "src/"):
            if os.path.isdir(self._prefix + folder):
                for name in os.listdir(self._prefix + folder):
                    path = self._prefix + folder + name
                    if name.endswith(".py") or os.path.isfile(os.path.join(path, "__init__.py")):
                        found[name] = folder
        return found


def is_listed(path: str) -> bool:
    """Not what a tool keeps for itself."""
    return NOT_LISTED.isdisjoint(path.split("/"))


def read_file(filename: str) -> bytes | None:
    try:
        with FileIO(filename) as file:
            return file.readall()
    except OSError:
        return None
