"""What the stages after the trace work with."""

from dataclasses import dataclass

from pytest_skillforge.base.funnel import Funnel
from pytest_skillforge.base.store import Store
from pytest_skillforge.lab.baseline import Baseline
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.repo.snapshot import Snapshot
from pytest_skillforge.settings import Settings
from pytest_skillforge.trace.map import TraceMap


@dataclass(frozen=True)
class Context:
    settings: Settings
    store: Store
    snapshot: Snapshot
    trace: TraceMap
    lab: Lab
    baseline: Baseline
    funnel: Funnel
