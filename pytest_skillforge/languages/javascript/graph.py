"""Which of the files that ran import which. In doubt, an import leads to more files, not fewer."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection
from functools import cache, cached_property

from pytest_skillforge.languages.analysis.facts import Fact, FileStatements, Link
from pytest_skillforge.languages.impact import TracedCode
from pytest_skillforge.languages.javascript.modules import by_ending, package_facts, resolve

_BUILT_IN = re.compile(
    "assert|async_hooks|buffer|child_process|cluster|console|constants|crypto|dgram|dns|domain"
    "|diagnostics_channel|events|fs|http[2s]?|inspector|module|net|os|path|perf_hooks|process"
    "|punycode|querystring|readline|repl|stream|string_decoder|timers|tls|tty|url|util|v8|vm"
    r"|worker_threads|zlib|\w+:.*|@jest/.*"
)
_DATA = (".json", ".css", ".scss", ".less", ".svg", ".png", ".jpg", ".html", ".txt", ".md")

Importer = tuple[str, Fact, Link]


class ImportGraph:
    def __init__(
        self, code: TracedCode, facts: Callable[[str], FileStatements], edited: Collection[str]
    ) -> None:
        self._code, self._facts = code, facts
        self._paths = frozenset({*code.paths_with(""), *edited})
        self._packages = cache(self._packages_above)
        self._in_folder = cache(self._targets)

    def targets(self, specifier: str, importer: str) -> frozenset[str]:
        return self._in_folder(specifier, posixpath.dirname(importer))

    def is_dependency(self, specifier: str, importer: str) -> bool:
        name = _package_in(specifier)
        return (
            bool(_BUILT_IN.fullmatch(name))
            or specifier.endswith(_DATA)
            or any(name in it[1] for it in self._packages(posixpath.dirname(importer)).values())
        )

    def importers(self, path: str) -> list[Importer]:
        return [it for targets, its in self._importers.items() if path in targets for it in its]

    def checks_types(self, path: str) -> bool:
        return any(it[2] for it in self._packages(posixpath.dirname(path)).values())

    @cached_property
    def _importers(self) -> dict[frozenset[str], list[Importer]]:
        found = defaultdict(list)
        for path in self._code.paths_with(""):
            for fact, link in self._facts(path).links:
                if link.specifier:
                    found[self.targets(link.specifier, path)].append((path, fact, link))
        return found

    @cached_property
    def _own_packages(self) -> dict[str, str]:
        """The folder of each."""
        folders = {*map(posixpath.dirname, self._paths)}
        return {it[0]: at for each in folders for at, it in self._packages(each).items() if it[0]}

    def _targets(self, specifier: str, folder: str) -> frozenset[str]:
        importer = posixpath.join(folder, "any")
        if specifier.startswith("."):
            found = resolve(specifier, importer, self._paths)
            package = posixpath.normpath(posixpath.join(folder, specifier)).strip(".")
            if not found and package in self._own_packages.values():
                return self._sources_in(package)
            # A built `dist/a.js` is traced as `src/a.ts`.
            return frozenset(found or self._namesakes(specifier))
        if (own := self._own_packages.get(_package_in(specifier))) is not None:
            return self._sources_in(own)
        if self.is_dependency(specifier, importer):
            return frozenset()
        return frozenset(by_ending(specifier, self._paths)) or self._sources_in("")

    def _namesakes(self, specifier: str) -> list[str]:
        return by_ending(specifier.rpartition("/")[2], self._paths)

    def _sources_in(self, folder: str) -> frozenset[str]:
        inside = (it for it in self._paths if it.startswith(posixpath.join(folder, "")))
        return frozenset(it for it in inside if not self._code.is_test_file(it))

    def _packages_above(self, folder: str) -> dict[str, tuple[str, frozenset[str], bool]]:
        own = self._code.derived(posixpath.join(folder, "package.json"), package_facts)
        above = self._packages(posixpath.dirname(folder)) if folder else {}
        return {**above, folder: own} if any(own) else above


def _package_in(specifier: str) -> str:
    return "/".join(specifier.split("/")[: 1 + specifier.startswith("@")])
