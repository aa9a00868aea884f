"""One definition as the map stored it, and whether that is still true. Light to import."""

import os
import zlib

from skillforge_runtime.base.paths import read_file


def checksum_of(content: bytes) -> str:
    return f"{len(content)} {zlib.crc32(content)}"


class Pointer:
    def __init__(self, stored: str) -> None:
        self.stored = stored
        fields = stored.split("\0")
        self.path, self.name, self.kind, lines, self.checksum, calls, name, text = fields[:8]
        self.entity = f"{self.path}::{self.name}"
        self.line, self.last = int(lines.partition("-")[0]), int(lines.rpartition("-")[2])
        self.calls = calls.split()  # bare names
        self.name_words, self.words = name.split(), text.split()
        # The commands that test it, the most specific first. Empty without a trace.
        self._test_path, self._test_name, *self.commands = fields[8:] or ["", ""]
        self.score = 0.0
        self.outdated = False  # its file has changed since the map was written

    def place(self) -> str:
        """With its last line, so that it can be read without a guess."""
        return f"{self.entity}, line {self.line}" + f" to {self.last}" * (self.last > self.line)

    def describe(self) -> str:
        """For a search, with the most specific command."""
        test = f"; test: {self.commands[0]}" if self.commands else ""
        return f"{self.entity}, line {self.line}{test}"

    def confirm(self, root: str) -> bool:
        """Correct the line and the commands by today's files. False if the definition is gone."""
        content = read_file(os.path.join(root, self.path))
        self.outdated = content is None or checksum_of(content) != self.checksum
        if self.outdated:
            from skillforge_runtime.codemap.definitions import definitions_in

            found = {it.name: it for it in definitions_in(self.path, content or b"")}
            if self.name not in found:
                return False
            self.line, self.last = found[self.name].line, found[self.name].last
        if self.commands:
            tests = read_file(os.path.join(root, self._test_path))
            if tests is None or not _has_name(tests, self._test_name.encode()):
                self.commands = []
        return True


def _has_name(content: bytes, name: bytes) -> bool:
    """As a whole name: `test_a` has not survived in `test_all`."""
    rests = content.split(name)[1:] if name else [b""]
    return any(not it[:1].isalnum() and it[:1] != b"_" for it in rests)
