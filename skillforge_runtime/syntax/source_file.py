"""The working tree's files as they are now, each parsed once for as long as it stays the same."""

import os

from skillforge_runtime.syntax.fingerprint import fingerprint_of, is_python
from skillforge_runtime.syntax.python.parsing import parse_module, split_name


class SourceFile:
    def __init__(self, path: str, content: bytes) -> None:
        self.path = path
        self.content = content
        self._fingerprints: dict[str, str | None] = {}
        self._names: tuple[str, ...] | None = None
        self._parses = True

    @property
    def names(self) -> tuple[str, ...]:
        """The dotted names of its classes and functions."""
        if self._names is None:
            parsed = parse_module(self.content) if is_python(self.path) else None
            self._parses = parsed is not None or not is_python(self.path)
            self._names = tuple(dict(parsed.definitions)) if parsed else ()
        return self._names

    @property
    def parses(self) -> bool:
        return bool(self.names) or self._parses

    def fingerprint(self, dotted: str) -> str | None:
        if dotted not in self._fingerprints:
            self._fingerprints[dotted] = fingerprint_of(self.entity(dotted), self.content)
        return self._fingerprints[dotted]

    def entity(self, dotted: str) -> str:
        return f"{self.path}::{dotted}" if dotted else self.path


class SourceFiles:
    def __init__(self, root: str | os.PathLike[str]) -> None:
        self.root = os.fspath(root)
        self._known: dict[str, SourceFile] = {}

    def file(self, path: str) -> SourceFile | None:
        """Compares content, since an edit can keep both the size and the time of a file."""
        location = os.path.join(self.root, path)
        if not os.path.isfile(location):
            return None
        try:
            with open(location, "rb") as opened:
                content = opened.read()
        except OSError:
            return None
        known = self._known.get(path)
        if known is None or known.content != content:
            known = self._known[path] = SourceFile(path, content)
        return known

    def fingerprint(self, entity: str) -> str | None:
        path, dotted = split_name(entity)
        file = self.file(path)
        return file.fingerprint(dotted) if file else None
