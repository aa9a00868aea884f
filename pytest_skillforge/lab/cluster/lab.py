"""A lab on a Ray cluster. Only test runs and commands travel: the key and the store stay here."""

import contextlib
import importlib.util
import logging
import os
import socket
import threading
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.lab.cluster.actor import pack
from pytest_skillforge.lab.machine import MachineLab
from pytest_skillforge.lab.protocol import Lab, Workspace
from pytest_skillforge.repo import Changes, Snapshot
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.sandbox.access import shares_a_service
from pytest_skillforge.settings.sandbox import SandboxSettings
from skillforge_runtime.base import TestId

if TYPE_CHECKING:
    from pytest_skillforge.lab.cluster.nodes import Nodes

_SECONDS_TO_CONNECT = 10
_ADDRESS_FORMS = "Use HOST:PORT or `auto` on a node of the cluster, and ray://HOST:PORT elsewhere."
_connecting = threading.Lock()


@contextlib.contextmanager
def open_cluster_lab(snapshot: Snapshot, settings: SandboxSettings) -> Iterator[Lab]:
    """Connects at once, so that a wrong address costs nothing. Nodes are set up when first used."""
    _connect(settings.ray or "auto")
    from pytest_skillforge.lab.cluster.nodes import Nodes

    jobs = 1 if shares_a_service(settings) else settings.jobs
    with (
        contextlib.closing(MachineLab(snapshot, settings)) as here,
        contextlib.closing(Nodes(lambda: pack(snapshot, settings), jobs)) as nodes,
    ):
        yield ClusterLab(nodes, here)


class ClusterLab:
    def __init__(self, nodes: "Nodes", here: Lab) -> None:
        self.snapshot = here.snapshot
        self.conditions = here.conditions
        self.variables = here.variables
        self._nodes = nodes
        self._here = here

    def verdict(self, changes: Changes, tests: Sequence[TestId], **options: Any) -> Verdict:
        verdict: Verdict = self._nodes.anywhere("verdict", dict(changes), list(tests), **options)
        return verdict

    def outcomes(
        self, changes: Changes, paths: Sequence[str], *, timeout: float
    ) -> Mapping[TestId, bool]:
        return dict(self._nodes.anywhere("outcomes", dict(changes), list(paths), timeout=timeout))

    @contextlib.contextmanager
    def workspace(self, changes: Changes) -> Iterator[Workspace]:
        from pytest_skillforge.lab.cluster.workspace import ClusterWorkspace

        with contextlib.closing(ClusterWorkspace(self._nodes, self._here, changes)) as workspace:
            yield workspace


def _connect(address: str) -> None:
    """Join the cluster, once for the process. Never starts one."""
    if not importlib.util.find_spec("ray"):
        raise SkillForgeError(
            "--ray needs Ray.", "Run `pip install '.[ray]'` in your clone of SkillForge."
        )
    if address != "auto":
        _check_that_it_answers(address)
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    # Under `uv run`, Ray would upload the whole working folder, secrets included.
    os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
    import ray

    with _connecting:
        try:
            if not ray.is_initialized():
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except ray.exceptions.AuthenticationError:
            raise SkillForgeError(
                f"The Ray cluster at {address} refused us.",
                "Set RAY_AUTH_MODE=token, and RAY_AUTH_TOKEN to the cluster's token.",
            ) from None
        except (ConnectionError, ImportError, RuntimeError, ValueError) as error:
            raise SkillForgeError(
                f"Cannot join the Ray cluster at {address}: {' '.join(str(error).split())[:400]}",
                f"Its versions of Ray and Python must be the same as here. {_ADDRESS_FORMS}",
            ) from None


def _check_that_it_answers(address: str) -> None:
    """Ray itself would go on trying for minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    if not host or not port.isdecimal() or int(port) > 65535:
        raise SkillForgeError(f"--ray {address} is not an address.", _ADDRESS_FORMS)
    try:
        socket.create_connection((host.strip("[]"), int(port)), _SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise SkillForgeError(
            f"Nothing answers at {address}: {getattr(error, 'strerror', None) or error}.",
            "Start the cluster with `ray start --head`, or check the address.",
        ) from None
