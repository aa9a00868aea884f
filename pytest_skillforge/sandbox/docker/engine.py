"""The Docker engine: reaching it, and making sure that no container of ours stays behind."""

import contextlib
import logging
import os
import socket
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import docker
from docker.errors import APIError, DockerException, NotFound

from pytest_skillforge.base import SkillForgeError

OWNER_LABEL = "skillforge.owner"
RUN_LABEL = "skillforge.run"
_SECONDS_TO_REMOVE = 20
_SECONDS_TO_ANSWER = 120

log = logging.getLogger(__name__)


def connect() -> docker.DockerClient:
    try:
        client = docker.from_env(timeout=_SECONDS_TO_ANSWER, max_pool_size=64)
        client.ping()
    except (DockerException, OSError) as error:
        where = os.environ.get("DOCKER_HOST") or "its usual socket"
        denied = "PermissionError" in repr(error)
        raise SkillForgeError(
            f"No Docker engine answers at {where}{': permission denied' if denied else ''}.",
            "Start Docker (or join the `docker` group), or point DOCKER_HOST at an engine on this "
            "machine.",
        ) from None
    return client


@contextlib.contextmanager
def engine_errors(doing: str, next_step: str = "Check that Docker is running.") -> Iterator[None]:
    try:
        yield
    except (DockerException, OSError) as error:
        said = str(getattr(error, "explanation", None) or error).strip().rstrip(".")
        raise SkillForgeError(f"Docker could not {doing}: {said}.", next_step) from None


class Engine:
    """Containers are labelled with `folder`, which exists for as long as their run is alive."""

    def __init__(self, client: docker.DockerClient, folder: Path) -> None:
        self.client = client
        self._folder = folder
        self._owner = f"{os.getuid()}@{socket.gethostname()}"
        # To a rootless engine, root is the user who started it.
        is_rootless = "name=rootless" in (client.info().get("SecurityOptions") or ())
        self._user = "0:0" if is_rootless else f"{os.getuid()}:{os.getgid()}"

    def create(self, image: str, command: list[str], host: dict[str, Any], **options: Any) -> str:
        """A container of the host's user, with no privileges and by default no network."""
        defaults: dict[str, Any] = {
            "network_mode": "none",
            "cap_drop": ["ALL"],
            "security_opt": ["no-new-privileges", "label=disable"],
        }
        created = self.client.api.create_container(
            image,
            entrypoint=command[:1],
            command=command[1:],
            user=self._user,
            labels={OWNER_LABEL: self._owner, RUN_LABEL: str(self._folder)},
            healthcheck={"test": ["NONE"]},
            stop_signal="SIGKILL",
            host_config=self.client.api.create_host_config(**(defaults | host)),
            **options,
        )
        return str(created["Id"])

    def remove(self, container: str) -> None:
        """Remove a container and wait until it is gone. The engine may be removing it too."""
        deadline = time.monotonic() + _SECONDS_TO_REMOVE
        while True:
            try:
                return self.client.api.remove_container(container, v=True, force=True)
            except NotFound:
                return None
            except (DockerException, OSError) as error:
                if not isinstance(error, APIError) or time.monotonic() > deadline:
                    return log.warning("Cannot remove the container %.12s: %s", container, error)
                time.sleep(0.05)

    def sweep(self, *, own: bool) -> None:
        """Remove this run's containers, or else those of this user's runs that are over."""
        with contextlib.suppress(DockerException, OSError):  # the next run sweeps again
            wanted = {"label": f"{OWNER_LABEL}={self._owner}"}
            for container in self.client.api.containers(all=True, filters=wanted):
                run = Path(container["Labels"].get(RUN_LABEL, ""))
                if run == self._folder if own else not run.exists():
                    self.remove(container["Id"])
