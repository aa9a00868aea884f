"""Which functions read the state that another one changes."""

import functools
import re
from collections import defaultdict

from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.protocol import Use
from pytest_skillforge.languages.registry import is_constructor, language_for
from pytest_skillforge.repo import Snapshot, source_in
from pytest_skillforge.trace.map import TraceMap
from skillforge_runtime.base import EntityId, TestId

# What more functions read is common knowledge, and no single reader explains a failure.
_MOST_READERS = 6


class SharedState:
    def __init__(self, snapshot: Snapshot, trace: TraceMap) -> None:
        self._snapshot, self._trace = snapshot, trace
        self._uses_in = functools.cache(self._find_uses)
        self._reads = functools.cache(self._find_reads)

    def is_read_far_away(self, probe: Probe) -> bool:
        return any(use.entity.path != probe.entity.path for use in self._reads_of(probe))

    def readers(self, probe: Probe) -> dict[EntityId, set[TestId]]:
        """The other functions that read what the probe leaves unchanged, and in which tests."""
        tests: dict[EntityId, set[TestId]] = defaultdict(set)
        for use in self._reads_of(probe):
            tests[use.entity].update(self._trace.tests_running(use.entity.path, use.line))
        return tests

    def _reads_of(self, probe: Probe) -> list[Use]:
        if not probe.state or is_constructor(probe.entity):
            return []
        reads = [it for it in self._reads(probe.state) if it.entity != probe.entity]
        return reads if len({it.entity for it in reads}) <= _MOST_READERS else []

    def _find_reads(self, name: str) -> list[Use]:
        """None where the name could mean two things, as when several classes define it."""
        # Only files that spell it are parsed, so a small refresh does not parse the repository.
        word = re.split(r"(?a)\W", name.lstrip("'\""))[0].encode()
        paths = self._spelling.get(word, ()) if word else self._trace.source_paths
        uses = [use for path in paths for use in self._uses_in(path).get(name, ())]
        owners = {
            (it.entity.path, it.entity.top_name) for it in uses if it.is_own and it.kind != "read"
        }
        return [it for it in uses if it.kind == "read"] if len(owners) <= 1 else []

    @functools.cached_property
    def _spelling(self) -> dict[bytes, list[str]]:
        """For each word, the files that hold it."""
        paths = defaultdict(list)
        for path in self._trace.source_paths:
            for word in set(re.findall(rb"\w+", self._snapshot.read(path) or b"")):
                paths[word].append(path)
        return paths

    def _find_uses(self, path: str) -> dict[str, list[Use]]:
        uses = defaultdict(list)
        for use in language_for(path).uses(source_in(self._snapshot, path)):
            uses[use.name].append(use)
        return uses
