"""What went into a run, what came out, and why the rest did not."""

import threading
from dataclasses import dataclass, replace

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.store import Format

_EXAMPLES = 3


@dataclass(frozen=True)
class Row:
    stage: str
    label: str
    count: int
    dropped: bool = False
    examples: tuple[str, ...] = ()


@dataclass(frozen=True)
class FunnelRecord:
    rows: tuple[Row, ...] = ()
    notes: tuple[str, ...] = ()

    def over(self, earlier: "FunnelRecord | None") -> "FunnelRecord":
        """This run's rows, and the earlier rows of the stages that it did not run."""
        ran = {row.stage for row in self.rows}
        before = earlier.rows if earlier else ()
        order = list(dict.fromkeys(row.stage for row in (*before, *self.rows)))
        rows = (*self.rows, *(row for row in before if row.stage not in ran))
        return FunnelRecord(tuple(sorted(rows, key=lambda row: order.index(row.stage))), self.notes)


# One record, under the key "latest": the most recent rows of each stage.
FUNNELS = Format("funnel", FunnelRecord)


class Funnel:
    """Counts that the stages add to, from any thread. Rows keep the order of first mention."""

    def __init__(self) -> None:
        self._rows: dict[tuple[str, str], Row] = {}
        self._notes: dict[str, None] = {}
        self._lock = threading.Lock()
        self.alarm: SkillForgeError | None = None  # what spoils the run, to be said before all else
        self.work_is_left = False  # the budget or a failed request left some for a later run
        self.requests_failed = False
        self.trace_is_cut_off = False
        self.unprobed = 0  # functions for which the time limit left no time

    def count(self, stage: str, label: str, count: int = 1) -> None:
        """Count what went in or came out: `count("synth", "practice issues")`."""
        self._add(Row(stage, label, count))

    def drop(self, stage: str, reason: str, *examples: str, count: int | None = None) -> None:
        """Count what was left out: `count` if given, else the examples, else one."""
        total = max(len(examples), 1) if count is None else count
        if total:
            self._add(Row(stage, reason, total, dropped=True, examples=examples))

    def note(self, text: str) -> None:
        """Add a sentence to print under the funnel, such as a remedy."""
        with self._lock:
            self._notes[text] = None

    def record(self) -> FunnelRecord:
        with self._lock:
            return FunnelRecord(tuple(self._rows.values()), tuple(self._notes))

    def _add(self, row: Row) -> None:
        with self._lock:
            known = self._rows.get((row.stage, row.label), Row(row.stage, row.label, 0))
            examples = tuple(sorted({*known.examples, *row.examples})[:_EXAMPLES])
            count = known.count + row.count
            self._rows[row.stage, row.label] = replace(row, count=count, examples=examples)
