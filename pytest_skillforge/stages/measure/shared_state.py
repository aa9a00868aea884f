"""Which functions read the state that another one changes."""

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
        self._trace = trace
        self._reads: dict[str, list[Use]] = defaultdict(list)
        self._owners: dict[str, set[EntityId]] = defaultdict(set)
        for path in trace.source_paths:
            for use in language_for(path).uses(source_in(snapshot, path)):
                if use.kind == "read":
                    self._reads[use.name].append(use)
                elif use.is_own:
                    self._owners[use.name].add(EntityId.of(path, use.entity.top_name))

    def is_read_far_away(self, probe: Probe) -> bool:
        return any(use.entity.path != probe.entity.path for use in self._reads_of(probe))

    def readers(self, probe: Probe, test: TestId) -> list[Use]:
        """One for each other function in which the test reads what the probe leaves unchanged."""
        lines = self._trace.lines_of(test)
        ran = (it for it in self._reads_of(probe) if it.line in lines.get(it.entity.path, ()))
        return list({use.entity: use for use in ran}.values())

    def _reads_of(self, probe: Probe) -> list[Use]:
        """None where the name could mean two things, as when several classes define it."""
        if is_constructor(probe.entity) or len(self._owners.get(probe.state, ())) > 1:
            return []
        reads = [it for it in self._reads.get(probe.state, ()) if it.entity != probe.entity]
        return reads if len({it.entity for it in reads}) <= _MOST_READERS else []
