"""The Ray actor on each node: an ordinary lab, over that node's own copy of the snapshot."""

import contextlib
import io
import os
import tarfile
import threading
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from pytest_skillforge.base import SkillForgeError, disk_errors, read_user_text, scratch_folder
from pytest_skillforge.lab.machine import MachineLab
from pytest_skillforge.lab.protocol import Workspace
from pytest_skillforge.repo import Changes, Snapshot
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.sandbox.access import allowed_access
from pytest_skillforge.sandbox.backends import names_an_image
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.settings.sandbox import SandboxSettings


@dataclass(frozen=True)
class NodePayload:
    """What a node is sent, once: the snapshot's files and the settings."""

    version: str
    snapshot: Snapshot  # its tree is the driver's
    archive: bytes
    settings: SandboxSettings
    variables: dict[str, str]  # those that a sandbox on the driver would get, and no others
    dockerfile: str | None


def pack(snapshot: Snapshot, settings: SandboxSettings) -> NodePayload:
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz", compresslevel=1) as tar:
        for path in snapshot.paths:
            tar.add(snapshot.tree / path, path, recursive=False)
    allowed = allowed_access(settings, runner_for(snapshot, settings).needs(snapshot.root))
    python = settings.python
    is_a_bare_name = python and os.sep not in python and not (snapshot.root / python).exists()
    if not (names_an_image(settings) or is_a_bare_name):
        python = str(find_python(snapshot.root, settings))
    dockerfile = None
    if settings.dockerfile:
        named = Path(settings.dockerfile).expanduser()
        dockerfile = read_user_text(named if named.exists() else snapshot.root / named)
    # Not the settings of a subclass: they may name an endpoint or a command.
    own = {name: getattr(settings, name) for name in SandboxSettings.__dataclass_fields__}
    own |= {"ray": None, "python": python, "mount": tuple(map(str, allowed.readable))}
    settings = SandboxSettings(**own)
    return NodePayload(
        _version(), snapshot, archive.getvalue(), settings, dict(allowed.variables), dockerfile
    )


def unpack(payload: NodePayload, folder: Path) -> tuple[Snapshot, SandboxSettings]:
    if payload.version != _version():
        raise SkillForgeError(
            f"SkillForge is {_version()} there and {payload.version} here.",
            "Install the same version on every node.",
        )
    settings = payload.settings
    with disk_errors(), tarfile.open(fileobj=io.BytesIO(payload.archive)) as tar:
        (folder / "tree").mkdir()
        tar.extraction_filter = lambda member, _: member  # our own archive: keep links and modes
        tar.extractall(folder / "tree")
        if payload.dockerfile is not None:
            (folder / "Dockerfile").write_text(payload.dockerfile)
            settings = replace(settings, dockerfile=str(folder / "Dockerfile"))
    for name in settings.pass_env:
        os.environ.pop(name, None)
    os.environ.update(payload.variables)
    return replace(payload.snapshot, tree=folder / "tree"), settings


def _version() -> str:
    return metadata.version("pytest-skillforge")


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
