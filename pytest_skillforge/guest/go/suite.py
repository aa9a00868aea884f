"""The modules of a repository, and what the user's arguments to `go test` ask for."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Mapping, Sequence

_BUILD_SWITCHES = {"asan", "buildvcs", "msan", "race", "trimpath"}
_BUILD_VALUES = {"asmflags", "gcflags", "ldflags", "mod", "modfile", "pgo", "tags"}
_TEST_SWITCHES = {"short"}
_TEST_VALUES = {"cpu", "parallel", "timeout"}
# These shape the report or spread the work, which is done here in another way.
_IGNORED_SWITCHES = {"a", "cover", "failfast", "fullpath", "json", "v", "x"}
_IGNORED_VALUES = {"count", "covermode", "coverpkg", "coverprofile", "p", "shuffle"}
_VALUES = {*_BUILD_VALUES, *_TEST_VALUES, *_IGNORED_VALUES, "run", "skip", "vet"}


class GoSuite:
    def __init__(self, modules: Mapping[str, bool], arguments: Sequence[str]) -> None:
        """`modules` has each module's folder, and whether a workspace above it leaves it out."""
        self.modules = modules
        self.patterns: list[str] = []  # of packages
        self.build_flags: list[str] = []
        self.typed_flags: list[str] = []  # for a command shown with other packages and tests
        self._test_flags: list[str] = []
        self._values: dict[str, str] = {}
        self._read(list(arguments))

    @property
    def filters(self) -> list[str]:
        return [f"-{it}={self._values[it]}" for it in ("run", "skip") if it in self._values]

    def module_of(self, folder: str) -> str:
        while folder and folder not in self.modules:
            folder = posixpath.dirname(folder)
        return folder

    def variables(self, module: str) -> dict[str, str]:
        return {"GOWORK": "off"} if self.modules.get(module) else {}

    def package_argument(self, folder: str) -> str:
        """How a command in its module names the package."""
        inside = folder[len(self.module_of(folder)) :].lstrip("/")
        return f"./{inside}" if inside else "."

    def has_package(self, folder: str, import_path: str = "") -> bool:
        def matches(pattern: str) -> bool:
            words = re.escape(posixpath.normpath(pattern))
            regex = words.replace(r"/\.\.\.", "(/.*)?").replace(r"\.\.\.", ".*")
            return any(re.fullmatch(regex, it) for it in (folder or ".", import_path))

        return not self.patterns or any(map(matches, self.patterns))

    def has_test(self, name: str) -> bool:
        run, skip = self._values.get("run", ""), self._values.get("skip", "")
        is_skipped = skip and "/" not in skip and re.search(skip, name)
        return bool(re.search(run.partition("/")[0], name)) and not is_skipped

    def build_command(self, folder: str, binary: str, *flags: str, vet: bool = False) -> list[str]:
        """To run in the package's module."""
        checks = self._values.get("vet", "") if vet else "off"
        # Debugging tables are much of a link's time. A later -ldflags replaces this one.
        quick = [] if "-ldflags" in os.environ.get("GOFLAGS", "") else ["-ldflags=-w"]
        flags = (*flags, *quick, *self.build_flags, *[f"-vet={checks}"] * bool(checks))
        return ["go", "test", "-c", "-o", binary, *flags, self.package_argument(folder)]

    def test_flags(self, names: Sequence[str]) -> list[str]:
        """For a test binary. They come last, since the user's may end with plain words."""
        pattern = pattern_for(names)
        if subtests := "/" not in pattern and self._values.get("run", "").partition("/")[2]:
            pattern += f"/{subtests}"
        skip = [f"-test.skip={self._values['skip']}"] if "skip" in self._values else []
        return [f"-test.run={pattern}", "-test.paniconexit0", *skip, *self._test_flags]

    def _read(self, words: list[str]) -> None:
        while words:
            word = words.pop(0)
            name, equals, value = word.lstrip("-").removeprefix("test.").partition("=")
            if not word.startswith("-"):
                self.patterns.append(word)
            elif name == "args":
                self._test_flags += words
                self.typed_flags += [word, *words]
                return
            elif name in _VALUES:
                self._values[name] = value = value if equals or not words else words.pop(0)
                self._sort(name, f"={value}")
            elif name in (*_BUILD_SWITCHES, *_TEST_SWITCHES, *_IGNORED_SWITCHES):
                self._sort(name, equals + value)
            else:  # a flag of the tests' own, which takes the next word, as with `go test`
                has_value = not equals and words and not words[0].startswith(("-", "./"))
                own = [word, words.pop(0)] if has_value else [word]
                self._test_flags += own
                self.typed_flags += own

    def _sort(self, name: str, value: str) -> None:
        if name in _BUILD_SWITCHES or name in _BUILD_VALUES:
            self.build_flags.append(f"-{name}{value}")
        elif name in _TEST_SWITCHES or name in _TEST_VALUES:
            self._test_flags.append(f"-test.{name}{value}")
        elif name != "vet":
            return
        self.typed_flags.append(f"-{name}{value}")


def pattern_for(names: Sequence[str]) -> str:
    """For `-run`. A name may be a subtest's; among several names, its whole test runs."""
    if len(names) == 1:
        return "/".join(f"^{_quoted(it)}$" for it in names[0].split("/"))
    tests = list(dict.fromkeys(it.partition("/")[0] for it in names))
    return f"^{tests[0]}$" if len(tests) == 1 else f"^({'|'.join(tests)})$"


def _quoted(name: str) -> str:
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", name)
