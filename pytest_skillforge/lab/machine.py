"""The lab on this machine."""

import contextlib
import os
import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from pytest_skillforge.base import digest
from pytest_skillforge.lab.protocol import Workspace
from pytest_skillforge.lab.workspace import CopyWorkspace
from pytest_skillforge.repo import Changes, Snapshot
from pytest_skillforge.runners.protocol import Verdicts
from pytest_skillforge.runners.registry import runner_arguments, runner_for, suite_of
from pytest_skillforge.runners.verdict import Verdict
from pytest_skillforge.sandbox.access import SandboxSpec, allowed_access, shares_a_service
from pytest_skillforge.sandbox.backends import choose_backend
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.sandbox.session import SandboxSession, open_session
from pytest_skillforge.settings.sandbox import SandboxSettings
from skillforge_runtime.base import TestId

_SECONDS_TO_WIND_DOWN = 5


def conditions_of(snapshot: Snapshot, settings: SandboxSettings) -> str:
    python = find_python(snapshot.root, settings)
    packages = sorted(python.parent.parent.glob("lib/python*/*-packages/*-info"))
    allowed = [name for name in settings.pass_env if name in os.environ], settings.mount
    image = settings.image, settings.dockerfile, settings.base_image
    sandbox = settings.sandbox, settings.allow_network, settings.memory_mb, settings.ray
    runner = runner_for(snapshot, settings)
    needs = runner.needs(snapshot.root)
    above = (file.read_bytes() for file in needs.files_above)
    chosen = repr((python, packages, allowed, image, sandbox, suite_of(runner, settings)))
    return digest(snapshot.digest, *above, chosen, *(it.stamp for it in needs.toolchains))


class MachineLab:
    def __init__(self, snapshot: Snapshot, settings: SandboxSettings) -> None:
        self.snapshot = snapshot
        self.conditions = conditions_of(snapshot, settings)
        self._runner = runner_for(snapshot, settings)
        self._spec = SandboxSpec(snapshot, settings, self._runner.needs(snapshot.root))
        self.variables = frozenset(allowed_access(settings, self._spec.needs).variables)
        self._jobs = 1 if shares_a_service(settings) else settings.jobs
        self._turn = threading.Semaphore(self._jobs)
        self._opening = threading.Lock()
        self._resources = contextlib.ExitStack()
        self._opened: tuple[SandboxSession, Verdicts] | None = None

    def verdict(
        self,
        changes: Changes,
        tests: Sequence[TestId],
        *,
        seconds: float,
        fresh: bool = False,
        max_failures: int | None = None,
        switch: int = 0,
    ) -> Verdict:
        if not tests:
            return Verdict("inconclusive", reason="missing test", detail="No test was named.")
        _, pool = self._open()
        with self._turn:
            return pool.verdict(changes, tests, seconds, fresh, max_failures, switch)

    def outcomes(
        self, changes: Changes, paths: Sequence[str], *, timeout: float
    ) -> Mapping[TestId, bool]:
        _, pool = self._open()
        with self._turn:
            return pool.outcomes(changes, paths, timeout)

    @contextlib.contextmanager
    def workspace(self, changes: Changes) -> Iterator[Workspace]:
        session, _ = self._open()
        workspace = CopyWorkspace(session, changes, self._turn, self._spec.needs.toolchains)
        with contextlib.closing(workspace):
            yield workspace

    def fallbacks(self) -> Counter[str]:
        """How often a fork was declined, by reason."""
        return Counter(self._opened[1].fallbacks if self._opened else ())

    def close(self) -> None:
        """Stop all runs and remove the copies. After Ctrl-C, waits for threads that use them."""
        with self._resources:
            if self._opened:
                self._opened[0].close()
                for _ in range(self._jobs):
                    self._turn.acquire(timeout=_SECONDS_TO_WIND_DOWN / self._jobs)
                self._turn.release(self._jobs)

    def _open(self) -> tuple[SandboxSession, Verdicts]:
        with self._opening:
            if self._opened is None:
                backend = choose_backend(self._spec.settings)
                session = self._resources.enter_context(open_session(backend, self._spec))
                arguments = runner_arguments(self._spec.settings, self.snapshot.root)
                self._opened = session, self._runner.verdicts(session, arguments)
            self._opened[0].check_open()
            return self._opened
