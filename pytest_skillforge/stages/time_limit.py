"""When the work that needs no model must stop."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from pytest_skillforge.base.deadline import load_factor
from pytest_skillforge.repo import Tree
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.stage import tracing_jobs
from skillforge_runtime.syntax import SourceFile

_SHORTEST_DEFAULT = 120.0  # seconds; enough for the whole pass over a small library
_SAMPLE_BYTES = 100_000
# In times of one parse of all source, which follows the repository's size and the machine's speed.
_PARSES_AFTER_TRACING = 14  # storing the trace, the code map and twins
_PARSES_AFTER_PROBING = 4  # writing skills, and removing the copies
_SECONDS_TO_START_AND_END = 2.0


@dataclass(frozen=True)
class TimeLimit:
    """Moments are those of `time.monotonic`.

    With a model only probing is cut short, since paid work is planned from the whole trace.
    """

    settings: Settings
    started: float
    parse_seconds: float = 0.0

    @property
    def for_reading(self) -> float:
        """For all work but test runs."""
        return math.inf if self.settings.model else self._before_the_end(_PARSES_AFTER_PROBING)

    @property
    def for_tracing(self) -> float:
        return math.inf if self.settings.model else self._before_the_end(_PARSES_AFTER_TRACING)

    def for_probing(self, suite_seconds: float) -> float:
        """By default as long from now as tracing takes, so all ends within 3x the suite's time."""
        settings, now = self.settings, time.monotonic()
        if settings.has_time_limit:
            return self._before_the_end(_PARSES_AFTER_PROBING) if settings.max_minutes else now
        seconds = min(suite_seconds / tracing_jobs(settings), 60 * settings.max_minutes)
        return max(now + seconds, self.started + _SHORTEST_DEFAULT)

    def _before_the_end(self, parses: int) -> float:
        seconds = 60 * self.settings.max_minutes
        if not (self.settings.has_time_limit and seconds):
            return math.inf
        kept_back = _SECONDS_TO_START_AND_END + parses * self.parse_seconds
        return self.started + seconds - min(kept_back * load_factor(), seconds / 2)


def seconds_to_parse(tree: Tree, paths: Sequence[str]) -> float:
    """Processor time, from a sample."""
    files = [SourceFile(path, tree.read(path) or b"") for path in paths]
    size = sum(len(it.content) for it in files)
    sample = files[:: size // _SAMPLE_BYTES + 1]
    started = time.process_time()
    parsed = sum(len(it.content) for it in sample if it.parses)
    return (time.process_time() - started) * size / max(parsed, min(size, _SAMPLE_BYTES), 1)
