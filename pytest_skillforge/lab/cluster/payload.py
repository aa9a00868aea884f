"""What a node is sent, once: the snapshot's files and the settings, free of this machine's disk."""

import io
import os
import tarfile
from dataclasses import dataclass, replace
from importlib import metadata
from pathlib import Path

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.base.files import read_user_text
from pytest_skillforge.base.scratch import disk_errors
from pytest_skillforge.repo.snapshot import Snapshot
from pytest_skillforge.runners.registry import runner_for
from pytest_skillforge.sandbox.access import allowed_access
from pytest_skillforge.sandbox.backends import names_an_image
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.settings.sandbox import SandboxSettings


@dataclass(frozen=True)
class NodePayload:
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
    allowed = allowed_access(settings, runner_for(snapshot).needs(snapshot.root))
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
