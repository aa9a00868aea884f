"""The image that a run uses: the user's own, one from their Dockerfile, or one that we build."""

import shutil
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path

import docker
from docker.errors import NotFound

from pytest_skillforge.base import (
    SkillForgeError,
    digest,
    disk_errors,
    progress,
    read_user_text,
    remove,
)
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.docker.engine import engine_errors
from pytest_skillforge.sandbox.docker.packages import packages_of
from pytest_skillforge.sandbox.interpreter import guest_script

INPUTS_LABEL = "skillforge.inputs"
_ENVIRONMENT = "/opt/skillforge-suite"
_DOCKERFILE = f"""\
FROM {{base}}
USER 0
COPY . /skillforge-build
RUN ["python3", "/skillforge-build/install_packages.py", "/skillforge-build", "{_ENVIRONMENT}"]
"""


def image_for(
    client: docker.DockerClient, spec: SandboxSpec, folder: Path
) -> tuple[str, str | None]:
    """The image's id, and its interpreter where that is known. `folder` is for a build's files."""
    settings = spec.settings
    if settings.image and settings.dockerfile:
        raise SkillForgeError("--image and --dockerfile both name an image.", "Leave one out.")
    if settings.image:
        return _present(client, settings.image), settings.python
    if settings.dockerfile:
        return _from_dockerfile(client, spec.snapshot, settings.dockerfile, folder), settings.python
    return _from_packages(client, spec, folder), f"{_ENVIRONMENT}/bin/python"


def _present(client: docker.DockerClient, name: str) -> str:
    with engine_errors(f"get the image {name}", f"Check the name, or run `docker pull {name}`."):
        try:
            return str(client.images.get(name).id)
        except NotFound:
            with progress(f"Pulling {name}"):
                return str(client.images.pull(name).id)


def _from_dockerfile(
    client: docker.DockerClient, snapshot: Snapshot, name: str, folder: Path
) -> str:
    path = Path(name).expanduser()
    text = read_user_text(path if path.exists() else snapshot.root / path)
    prepare = partial(shutil.copytree, snapshot.tree, folder, symlinks=True)
    tag = f"skillforge-dockerfile:{digest(str(snapshot.root), name)[:16]}"
    fix = "Fix the Dockerfile. If it needs BuildKit, build it yourself and use --image."
    return _built(client, tag, digest(text, snapshot.digest), text, folder, prepare, fix)


def _from_packages(client: docker.DockerClient, spec: SandboxSpec, folder: Path) -> str:
    interpreter = spec.interpreter()
    base = spec.settings.base_image or "python:{}.{}-slim".format(*interpreter.version)
    packages = packages_of(spec.snapshot, interpreter)
    script = guest_script("container/install_packages.py")

    def prepare() -> None:
        for path, origin in packages.files.items():
            (folder / "site" / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(origin, folder / "site" / path)
        folder.mkdir(exist_ok=True)
        (folder / "compiled.txt").write_text("\n".join(packages.compiled))
        (folder / "install_packages.py").write_text(script)

    states = ((path, origin.stat()) for path, origin in sorted(packages.files.items()))
    files = (f"{path} {state.st_size} {state.st_mtime_ns}" for path, state in states)
    inputs = digest(_present(client, base), script, *packages.compiled, *files)
    tag = f"skillforge-suite:{digest(str(interpreter.python), base)[:16]}"
    fix = "Use a --base-image with python3 and pip, or bring your own with --dockerfile or --image."
    return _built(client, tag, inputs, _DOCKERFILE.format(base=base), folder, prepare, fix)


def _built(
    client: docker.DockerClient,
    tag: str,
    inputs: str,
    dockerfile: str,
    folder: Path,
    prepare: Callable[[], object],
    fix: str,
) -> str:
    """The image under `tag`, built anew unless it was made from the same inputs."""
    with engine_errors("build the image", fix):
        if found := client.api.images(quiet=True, filters={"label": f"{INPUTS_LABEL}={inputs}"}):
            return str(found[0])
        with disk_errors():
            prepare()
            (folder / "Dockerfile.skillforge").write_text(dockerfile)
        said: deque[str] = deque(maxlen=15)
        with progress("Building the image"):
            steps = client.api.build(
                str(folder),
                tag=tag,
                dockerfile="Dockerfile.skillforge",
                labels={INPUTS_LABEL: inputs},
                rm=True,
                forcerm=True,
                decode=True,
                timeout=None,
            )
            for step in steps:
                said.extend(str(step.get("stream") or step.get("error") or "").strip().splitlines())
                if "error" in step:
                    raise SkillForgeError("\n".join(("Building the image failed:", *said)), fix)
        remove(folder)
        return str(client.images.get(tag).id)
