"""Which sandbox a run uses. `auto` takes the first that really starts."""

import contextlib
import functools
import logging
import shlex
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from pytest_skillforge.base import SkillForgeError, say
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.bwrap import BwrapSandbox, bwrap_problem
from pytest_skillforge.sandbox.local import LocalSandbox
from pytest_skillforge.sandbox.protocol import RunnerNeeds, Sandbox
from pytest_skillforge.settings.sandbox import SandboxSettings

Backend = Literal["bwrap", "docker", "local"]

_REMEDIES = (
    "Install bubblewrap (`apt install bubblewrap`; on Ubuntu 24.04 and later, AppArmor must allow "
    "it user namespaces), or start Docker. For code that you trust, `--sandbox local` runs in a "
    "throwaway copy with no isolation."
)


def choose_backend(settings: SandboxSettings) -> Backend:
    """The back end to use. If none isolates, asks on a terminal before it returns `local`."""
    if names_an_image(settings):
        if settings.sandbox not in ("auto", "docker"):
            raise SkillForgeError(
                f"An image cannot be used with --sandbox {settings.sandbox}.",
                "Use --sandbox docker, or leave out --image and --dockerfile.",
            )
        return "docker"
    if settings.sandbox in ("docker", "local"):
        return settings.sandbox
    if (problem := bwrap_problem()) is None:
        return "bwrap"
    if settings.sandbox == "bwrap":
        raise SkillForgeError(f"bubblewrap cannot be used: {problem}.", _REMEDIES)
    from pytest_skillforge.sandbox.docker.sandbox import docker_problem  # slow to import

    if (docker_cause := docker_problem()) is None:
        return "docker"
    cause = f"No sandbox works here. bubblewrap: {problem}. Docker: {docker_cause}."
    if _user_accepts_no_isolation(cause):
        return "local"
    raise SkillForgeError(cause, _REMEDIES)


def names_an_image(settings: SandboxSettings) -> bool:
    return bool(settings.image or settings.dockerfile)


@contextlib.contextmanager
def open_sandbox(backend: Backend, spec: SandboxSpec) -> Iterator[Sandbox]:
    if backend != "bwrap" and spec.needs.files_above and not names_an_image(spec.settings):
        _report_files_above(spec.snapshot.root, spec.needs)
    if backend == "docker":
        from pytest_skillforge.sandbox.docker.sandbox import open_docker

        with open_docker(spec) as sandbox:
            yield sandbox
    else:
        yield BwrapSandbox(spec) if backend == "bwrap" else LocalSandbox(spec)


@functools.cache  # a run opens several sandboxes, and warns once
def _report_files_above(root: Path, needs: RunnerNeeds) -> None:
    top = needs.files_above[0].parent
    cause = (
        f"{needs.name} uses {' and '.join(map(str, needs.files_above))}, above this project, "
        "and only bubblewrap shows such files to a copy."
    )
    options = shlex.join(["--repo", str(top), "--", str(root.relative_to(top))])
    next_step = f"To copy them too, end the command with `{options}`."
    if needs.fails_without_them:
        raise SkillForgeError(cause, next_step)
    logging.getLogger(__name__).warning("%s %s", cause, next_step)


def _user_accepts_no_isolation(cause: str) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    say(f"{cause}\nAltered code would run with your files and your network in reach.")
    say("Go on in a throwaway copy, without isolation? [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")
