"""The probes of a folder compiled in together, so that trying one of them builds nothing."""

import itertools
import posixpath
import threading
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.repo import Changes, Tree, source_in

_MOST_PROBES = 1000  # in one build, whose files are copied for every run


@dataclass(frozen=True, eq=False)
class Build:
    tree: Tree
    probes: tuple[Probe, ...]  # file by file

    def switch_for(self, probe: Probe) -> int:
        return self.probes.index(probe) + 1

    @cached_property
    def changes(self) -> Changes:
        """Empty in a language that needs no build."""
        changes, first = {}, 1
        for path, group in itertools.groupby(self.probes, lambda it: it.entity.path):
            probes = list(group)
            if content := language_for(path).switched(source_in(self.tree, path), probes, first):
                changes[path] = content
            first += len(probes)
        return changes


class Switches:
    """Thread-safe."""

    def __init__(self, tree: Tree, probes: Iterable[Probe]) -> None:
        self._builds: dict[Probe, Build] = {}
        self._lock = threading.Lock()
        ordered = sorted(probes, key=lambda it: (_folder_of(it), it.entity.path, it.start))
        for _, group in itertools.groupby(ordered, _folder_of):
            while some := tuple(itertools.islice(group, _MOST_PROBES)):
                self._add(Build(tree, some))

    def build_for(self, probe: Probe) -> Build | None:
        """None where the probe must be put in by itself."""
        with self._lock:
            build = self._builds.get(probe)
            return build if build and probe.entity.path in build.changes else None

    def split(self, build: Build) -> None:
        """For one that does not work. The halves without the probe to blame will."""
        with self._lock:
            if self._builds.get(build.probes[0]) is build:
                for probe in build.probes:
                    del self._builds[probe]
                middle = len(build.probes) // 2
                for half in (build.probes[:middle], build.probes[middle:]) if middle else ():
                    self._add(Build(build.tree, half))

    def _add(self, build: Build) -> None:
        self._builds.update(dict.fromkeys(build.probes, build))


def _folder_of(probe: Probe) -> tuple[str, str]:
    """With the language, since a build is one runner's."""
    path = probe.entity.path
    return posixpath.dirname(path), language_for(path).name
