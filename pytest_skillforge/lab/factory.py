"""Opening the lab that the settings name: on this machine, or on a cluster."""

import contextlib
from collections.abc import Iterator

from pytest_skillforge.lab.machine import MachineLab
from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.settings.sandbox import SandboxSettings


@contextlib.contextmanager
def open_lab(snapshot: Snapshot, settings: SandboxSettings) -> Iterator[Lab]:
    """Nothing is copied or started until the first run."""
    if settings.ray:
        from pytest_skillforge.lab.cluster.lab import open_cluster_lab

        with open_cluster_lab(snapshot, settings) as lab:
            yield lab
    else:
        with contextlib.closing(MachineLab(snapshot, settings)) as lab:
            yield lab
