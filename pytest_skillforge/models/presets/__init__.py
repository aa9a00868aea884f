"""Presets: an agent host's name, given as `--model-command` or `--agent-command`."""

import functools
import logging
import os
import re
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.backend import one_line
from pytest_skillforge.models.presets import claude_code, codex, copilot, gemini, opencode
from pytest_skillforge.models.presets.protocol import (
    USAGE_FILE,
    Host,
    HostJob,
    HostResult,
    HostStart,
    events_in,
)
from pytest_skillforge.settings.model import ModelSettings
from skillforge_runtime.base import same_model

log = logging.getLogger(__name__)

HOSTS: dict[str, Host] = {
    "claude-code": claude_code,
    "codex": codex,
    "gemini": gemini,
    "copilot": copilot,
    "opencode": opencode,
}

_LIMIT_REACHED = re.compile(r"(?i)usage limit|hit your.{0,20} limit|quota|credit balance")
_LARGEST_FILE = 64 * 2**20


@dataclass(frozen=True)
class Preset:
    name: str
    path: str  # of the program, as the user gave it; else empty

    @property
    def host(self) -> Host:
        return HOSTS[self.name]

    @functools.cached_property
    def program(self) -> tuple[str, ...]:
        """Its full path, after that of `node` if it is a script for Node."""
        wanted = os.path.expanduser(self.path) or self.host.PROGRAM
        if not (found := shutil.which(wanted)):
            raise SkillForgeError(
                f"The preset {self.name} found no program {wanted}.",
                f"Install it, or give its path as {self.name}:/path/to/{self.host.PROGRAM}.",
            )
        # Not any link is followed: a version manager's shim goes by the name that it is called by.
        real = os.path.realpath(found)
        if real.endswith(".js") and (node := shutil.which("node")):
            return os.path.abspath(node), real
        return (os.path.abspath(found),)

    @property
    def installation(self) -> tuple[Path, ...]:
        """What the program needs to see of the machine: itself, and the packages beside it."""
        paths = [Path(word) for word in self.program]
        packages = (it for it in paths[-1].resolve().parents[::-1] if it.name == "node_modules")
        return (next(packages, paths[-1]), *paths)

    def job(self, settings: ModelSettings, folder: Path) -> HostJob:
        return HostJob(self.program, settings.model or "", settings.reasoning_effort, folder)

    def outcome(self, output: str, job: HostJob) -> HostResult:
        """Read what the host printed, and left in the job's folder."""
        usage = read_left_file(job.folder / USAGE_FILE)
        outcome = self.host.outcome(events_in(f"{output}\n{usage}"))
        if outcome.models and not any(same_model(job.model, it) for it in outcome.models):
            _warn_once_of_the_name(self.name, job.model, outcome.models[0])
        return outcome

    def stop_at_a_limit(self, outcome: HostResult) -> None:
        if _LIMIT_REACHED.search(outcome.error):
            raise SkillForgeError(
                f"{self.name} has reached a limit of your plan: {one_line(outcome.error)}.",
                "Run the same command again when it is lifted: it carries on from there.",
            )


def preset_of(command: str | None) -> Preset | None:
    """The preset that `HOST` or `HOST:PATH` names; None for a shell command."""
    name, _, path = (command or "").partition(":")
    return Preset(name, path) if name in HOSTS else None


def prepare(start: HostStart, folder: Path) -> list[Path]:
    """Fill the job's folder. Returns the user's files that it now links to."""
    logins = {name: path for name, path in start.logins.items() if path.is_file()}
    for name in (*start.files, *logins):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
    for name, text in start.files.items():
        (folder / name).write_text(text, encoding="utf-8")
    for name, path in logins.items():
        (folder / name).symlink_to(path)
    return list(logins.values())


def read_left_file(path: Path) -> str:
    """The text of a file that an agent may have replaced with a link or a pipe; else nothing."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            is_plain = stat.S_ISREG(os.fstat(file.fileno()).st_mode)
            return file.read(_LARGEST_FILE).decode(errors="replace") if is_plain else ""
    except OSError:
        return ""


@functools.cache
def _warn_once_of_the_name(host: str, asked: str, answered: str) -> None:
    log.warning(
        "%s answered as %s, but skills and prices go by the name %s. Pass --model %s.",
        *(host, one_line(answered), asked, one_line(answered)),
    )
