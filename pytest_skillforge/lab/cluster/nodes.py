"""The nodes of a Ray cluster: which takes the next piece of work, and which have been lost."""

import contextlib
import functools
import logging
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.lab.cluster.actor import NodeActor, NodePayload

_SECONDS_BETWEEN_REFRESHES = 2
_SECONDS_WITHOUT_NODES = 60
_SECONDS_TO_CLOSE = 30
_LOSSES_OF_ONE_NODE = 2
_ATTEMPTS = 5
_SET_UP = "Every node needs SkillForge with Ray, a sandbox, and the suite's interpreter or image."

log = logging.getLogger(__name__)


class NodeLost(Exception):
    """The work may be tried again elsewhere."""


def retrying(attempt: Callable[[], Any]) -> Any:
    """Try again when a node is lost, but not forever: the work itself may bring nodes down."""
    for _ in range(_ATTEMPTS):
        try:
            return attempt()
        except NodeLost as lost:
            why = str(lost)
    raise SkillForgeError(
        f"One piece of work lost its node {_ATTEMPTS} times: {why}",
        f"Check the nodes' memory against --memory-mb and --jobs. {_SET_UP}",
    )


@dataclass(eq=False)
class Node:
    id: str
    name: str
    slots: int
    actor: Any = None  # made when the node is first given work
    busy: int = 0
    workspaces: int = 0
    lost: bool = False


class Nodes:
    """Thread-safe. At most `jobs` pieces of work at a time, and on a node one for each CPU."""

    def __init__(self, pack: Callable[[], NodePayload], jobs: int) -> None:
        self._payload = functools.cache(lambda: ray.put(pack()))
        self._jobs = jobs
        self._nodes: dict[str, Node] = {}
        self._losses: list[str] = []
        self._last_failure = "it has no node with a CPU"
        self._refreshed = -float("inf")
        self._busy = 0
        self._closed = False
        self._changed = threading.Condition()

    @contextlib.contextmanager
    def turn(self, wanted: Node | None = None) -> Iterator[Node]:
        """Waits for a free slot, on `wanted` or else on the least loaded node."""
        with self._changed:
            node = self._wait_for_slot(wanted)
            node.actor = node.actor or self._actor_on(node)
            node.busy += 1
            self._busy += 1
        try:
            yield node
        finally:
            with self._changed:
                node.busy -= 1
                self._busy -= 1
                self._changed.notify_all()

    def call(self, node: Node, method: str, *arguments: Any, **options: Any) -> Any:
        try:
            result = ray.get(node.actor.serve.remote(method, arguments, options))
        except RayError as error:
            self._check_open()
            if isinstance(error, RayTaskError):
                raise SkillForgeError(
                    f"On the node {node.name}: {_last_line(error)}", _SET_UP
                ) from None
            self._lose(node, _last_line(error))
            raise NodeLost(_last_line(error)) from None
        if isinstance(result, SkillForgeError):
            raise SkillForgeError(f"On the node {node.name}: {result.cause}", result.next_step)
        return result

    def anywhere(self, method: str, *arguments: Any, **options: Any) -> Any:
        def attempt() -> Any:
            with self.turn() as node:
                return self.call(node, method, *arguments, **options)

        return retrying(attempt)

    def count_workspace(self, node: Node, change: int) -> None:
        """A workspace stays on its node, so it weighs on it even between commands."""
        with self._changed:
            node.workspaces += change

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            actors = [node.actor for node in self._nodes.values() if node.actor]
        if actors:
            with contextlib.suppress(RayError):
                closing = [actor.close.remote() for actor in actors]
                ray.wait(closing, num_returns=len(closing), timeout=_SECONDS_TO_CLOSE)
                for actor in actors:
                    ray.kill(actor)

    def _wait_for_slot(self, wanted: Node | None) -> Node:
        deadline = time.monotonic() + _SECONDS_WITHOUT_NODES
        while True:
            self._check_open()
            self._refresh()
            if wanted and wanted.lost:
                raise NodeLost(self._last_failure)
            nodes = [wanted] if wanted else self._nodes.values()
            free = [it for it in nodes if it.busy < it.slots]
            if free and self._busy < self._jobs:
                return min(
                    free, key=lambda it: ((it.busy + it.workspaces) / it.slots, not it.actor)
                )
            if self._nodes:
                deadline = time.monotonic() + _SECONDS_WITHOUT_NODES
            elif time.monotonic() > deadline:
                raise SkillForgeError(
                    f"The Ray cluster cannot run anything: {self._last_failure}.",
                    f"Add a node, then run the same command again to carry on. {_SET_UP}",
                )
            self._changed.wait(_SECONDS_BETWEEN_REFRESHES)

    def _refresh(self) -> None:
        """Nodes may join and leave while a run is under way."""
        if time.monotonic() - self._refreshed < _SECONDS_BETWEEN_REFRESHES:
            return
        try:
            described = ray.nodes()  # type: ignore[no-untyped-call]
        except (RayError, ConnectionError) as error:
            raise SkillForgeError(
                f"The Ray cluster stopped answering: {_last_line(error)}",
                "Start it, then run the same command again to carry on.",
            ) from None
        self._refreshed = time.monotonic()
        for it in described:
            slots = min(int(it["Resources"].get("CPU", 0)), self._jobs)
            if not it["Alive"]:
                if node := self._nodes.get(it["NodeID"]):
                    self._lose(node, "Ray reports it dead")
            elif slots and self._losses.count(it["NodeID"]) < _LOSSES_OF_ONE_NODE:
                name = f"{it['NodeManagerAddress']} ({it['NodeID'][:8]})"
                self._nodes.setdefault(it["NodeID"], Node(it["NodeID"], name, slots))

    def _actor_on(self, node: Node) -> Any:
        # It reserves no CPU: several labs may be open at once, and would wait for each other.
        options = ray.remote(NodeActor).options(
            num_cpus=0,
            max_concurrency=node.slots + 2,
            scheduling_strategy=NodeAffinitySchedulingStrategy(node.id, soft=False),
        )
        return options.remote(self._payload(), node.slots)

    def _lose(self, node: Node, why: str) -> None:
        with self._changed:
            if node.lost:
                return
            node.lost = True
            del self._nodes[node.id]
            self._losses.append(node.id)
            self._last_failure = f"the node {node.name} was lost ({why})"
            self._refreshed = -float("inf")  # others may have gone with it
            self._changed.notify_all()
        if node.actor:
            log.warning("The node %s was lost; its work is run again.", node.name)
            with contextlib.suppress(RayError):
                ray.kill(node.actor)

    def _check_open(self) -> None:
        if self._closed:
            raise SkillForgeError("The run was stopped.", "Run the same command again to carry on.")


def _last_line(error: Exception) -> str:
    return (str(error).strip().splitlines() or [type(error).__name__])[-1][:300]
