"""A workspace that lives on one node, and is rebuilt on another by running its commands again."""

import contextlib
import uuid
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.lab.cluster.nodes import Node, NodeLost, Nodes, retrying
from pytest_skillforge.lab.protocol import Lab, Workspace
from pytest_skillforge.repo import Changes
from pytest_skillforge.sandbox.protocol import Access, Execution


class ClusterWorkspace:
    """Its root is the checkout's path wherever the copy really is, so that commands can move."""

    def __init__(self, nodes: Nodes, here: Lab, start: Changes) -> None:
        self.root = here.snapshot.root
        self._nodes = nodes
        self._here = here
        self._start = dict(start)
        self._name = uuid.uuid4().hex
        self._history: list[tuple[str, float]] = []
        self._node: Node | None = None
        self._local: Workspace | None = None
        self._real_root = self.root
        self._resources = contextlib.ExitStack()

    def run(self, command: str, timeout: float, *, access: Access | None = None) -> Execution:
        """With `access`, it moves to this machine: an outside agent's keys and files are here."""
        if access and not self._local:
            self._move_to_driver()
        if self._local:
            if access:
                variables = {name: self._real(value) for name, value in access.variables.items()}
                access = replace(access, variables=variables)
            execution = self._local.run(self._real(command), timeout, access=access)
        else:
            execution = self._remotely(lambda: ("run", self._real(command), timeout))
        self._history.append((command, timeout))
        output = execution.output.replace(str(self._real_root), str(self.root))
        return replace(execution, output=output)

    def read(self, path: str) -> bytes | None:
        return self._local.read(path) if self._local else self._remotely(lambda: ("read", path))

    def changes(self) -> Changes:
        return dict(self._local.changes() if self._local else self._remotely(lambda: ("changes",)))

    def close(self) -> None:
        with self._resources:
            self._leave()

    def _real(self, text: str) -> str:
        return text.replace(str(self.root), str(self._real_root))

    def _remotely(self, request: Callable[[], tuple[Any, ...]]) -> Any:
        """`request` is made late, because it depends on where the copy is."""

        def attempt() -> Any:
            if self._node and self._node.lost:
                self._leave()
            with self._nodes.turn(self._node) as node:
                if node is not self._node:
                    self._open_on(node)
                return self._nodes.call(node, "use_workspace", self._name, *request())

        return retrying(attempt)

    def _open_on(self, node: Node) -> None:
        self._real_root = Path(self._nodes.call(node, "open_workspace", self._name, self._start))
        self._node = node
        self._nodes.count_workspace(node, 1)
        for command, timeout in self._history:
            self._nodes.call(node, "use_workspace", self._name, "run", self._real(command), timeout)

    def _move_to_driver(self) -> None:
        self._leave()
        self._local = self._resources.enter_context(self._here.workspace(self._start))
        self._real_root = self._local.root
        for command, timeout in self._history:
            self._local.run(self._real(command), timeout)

    def _leave(self) -> None:
        node, self._node = self._node, None
        if node:
            self._nodes.count_workspace(node, -1)
            if not node.lost:
                with contextlib.suppress(NodeLost, SkillForgeError):  # it goes with its lab
                    self._nodes.call(node, "close_workspace", self._name)
