"""The Ray actor on each node: an ordinary lab, over that node's own copy of the snapshot."""

import contextlib
import threading
from dataclasses import replace
from typing import Any

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.scratch import scratch_folder
from pytest_skillforge.lab.cluster.payload import NodePayload, unpack
from pytest_skillforge.lab.machine import MachineLab
from pytest_skillforge.lab.protocol import Workspace
from pytest_skillforge.repo.patches import Changes


class NodeActor:
    def __init__(self, payload: NodePayload, jobs: int) -> None:
        self._payload = payload
        self._jobs = jobs
        self._lab: MachineLab | None = None
        self._opening = threading.Lock()
        self._resources = contextlib.ExitStack()
        self._workspaces: dict[str, tuple[Workspace, contextlib.ExitStack]] = {}

    def serve(self, method: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> Any:
        """A `SkillForgeError` is returned: Ray's wrapper for exceptions would garble it."""
        try:
            target = self if hasattr(self, method) else self._opened()
            return getattr(target, method)(*arguments, **options)
        except SkillForgeError as error:
            return error

    def open_workspace(self, name: str, changes: Changes) -> str:
        """Open a workspace and return its root."""
        resources = contextlib.ExitStack()
        workspace = resources.enter_context(self._opened().workspace(changes))
        self._workspaces[name] = workspace, resources
        return str(workspace.root)

    def use_workspace(self, name: str, method: str, *arguments: Any) -> Any:
        return getattr(self._workspaces[name][0], method)(*arguments)

    def close_workspace(self, name: str) -> None:
        self._workspaces.pop(name)[1].close()

    def close(self) -> None:
        with self._opening:
            self._resources.close()

    def _opened(self) -> MachineLab:
        with self._opening:
            if self._lab is None:
                folder = self._resources.enter_context(scratch_folder())
                snapshot, settings = unpack(self._payload, folder)
                self._lab = MachineLab(snapshot, replace(settings, jobs=self._jobs))
                self._resources.callback(self._lab.close)
            return self._lab
