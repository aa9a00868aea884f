"""A model behind a shell command: prompt on stdin, reply on stdout."""

import contextlib
import logging
import os
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from pytest_skillforge.base import SkillForgeError, disk_errors, live_folders
from pytest_skillforge.models.backend import TemporaryFault, TimedOut, Unreachable, one_line
from pytest_skillforge.models.completions import reply_from
from pytest_skillforge.models.http_errors import says_overflow
from pytest_skillforge.models.protocol import ContextOverflow, Reply, Request
from pytest_skillforge.models.secrets import without_secrets
from pytest_skillforge.prompts import render
from pytest_skillforge.sandbox.bwrap import bwrap_problem, hiding

log = logging.getLogger(__name__)

_LARGEST_OUTPUT = 2**20
_POLL_SECONDS = 0.2
_CANNOT_RUN = (126, 127)
_ADVICE = (
    "Try it by hand with a prompt on stdin. It runs in an empty folder with the checkout hidden, "
    "so give its files by absolute paths outside the repository."
)


class CommandRun(NamedTuple):
    status: int
    output: str
    errors: str
    too_large: bool

    @property
    def complaint(self) -> str:
        return self.errors.strip() or self.output.strip()


class ModelCommand:
    def __init__(self, command: str, timeout: float, hidden: Sequence[Path]) -> None:
        self._command = command
        self._timeout = timeout
        self._hidden = hidden
        self._running: set[subprocess.Popen[bytes]] = set()
        self._has_answered = False

    def send(self, request: Request, reply_tokens: int) -> Reply:
        words, shown = ["/bin/sh", "-c", self._command], _environments_used_by(self._command)
        ran = self._ask(request, words, {}, shown)
        if ran.status and not ran.too_large:
            raise self._fault(ran.status, ran.complaint, _ADVICE)
        self._has_answered = True
        return reply_from(request, ran.output, cut_off=ran.too_large, usage=None)

    def close(self) -> None:
        for process in list(self._running):
            _kill(process)

    def _ask(
        self,
        request: Request,
        words: list[str],
        variables: Mapping[str, str],
        shown: Sequence[Path],
    ) -> CommandRun:
        """Run a command on the prompt. It is trusted, so it keeps its home, keys and network."""
        if self._can_hide:
            words = hiding([*self._hidden, *live_folders()], words, shown=shown)
        variables = {**variables, "SKILLFORGE_STAGE": request.stage, "SKILLFORGE_JOB": request.job}
        # Files, because a child left running would keep a pipe open; nameless, so none is left.
        with (
            disk_errors(),
            tempfile.TemporaryFile() as stdin,
            tempfile.TemporaryFile() as stdout,
            tempfile.TemporaryFile() as stderr,
        ):
            prompt = render("model_command", messages=request.messages)
            stdin.write(f"{prompt}\n".encode(errors="replace"))
            stdin.seek(0)
            status = self._run(words, variables, stdin, stdout, stderr)
            return CommandRun(status, _start_of(stdout), _start_of(stderr), _is_too_large(stdout))

    def _run(self, words: list[str], variables: Mapping[str, str], *streams: IO[bytes]) -> int:
        stdin, stdout, stderr = streams
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as empty:
            environment = {name: value for name, value in os.environ.items() if name != "OLDPWD"}
            environment |= variables
            process = subprocess.Popen(
                words,
                cwd=empty,
                env=environment | {"PWD": empty},
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            self._running.add(process)
            try:
                self._wait(process, stdout, stderr)
            finally:
                _kill(process)
                self._running.discard(process)
        return process.returncode

    def _wait(self, process: subprocess.Popen[bytes], *outputs: IO[bytes]) -> None:
        deadline = time.monotonic() + self._timeout
        while not any(map(_is_too_large, outputs)):
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_POLL_SECONDS)
                return
            if time.monotonic() > deadline:
                raise TimedOut(f"--model-command gave no reply within {self._timeout:g} s")

    @cached_property
    def _can_hide(self) -> bool:
        if problem := bwrap_problem():
            log.warning(
                "The checkout cannot be hidden from --model-command (bubblewrap: %s). "
                "Switch off the command's own tools, so that its rewrites stay blind.",
                problem,
            )
        return problem is None

    def _fault(self, status: int, error: str, advice: str) -> Exception:
        message = f"--model-command exited with {status}: {one_line(error[-300:]) or 'no message'}"
        if status in _CANNOT_RUN:
            return SkillForgeError(f"{message}.", advice)
        if says_overflow(error):
            return ContextOverflow(message)
        return TemporaryFault(message) if self._has_answered else Unreachable(message, advice)


def _environments_used_by(command: str) -> list[Path]:
    """The virtual environments that the command's programs are in, which must stay visible."""
    programs = (shutil.which(word.strip("'\"")) for word in command.split())
    folders = {Path(program).absolute().parent.parent for program in programs if program}
    return [folder for folder in folders if (folder / "pyvenv.cfg").is_file()]


def _start_of(output: IO[bytes]) -> str:
    output.seek(0)
    return without_secrets(output.read(_LARGEST_OUTPUT).decode(errors="replace"))


def _is_too_large(output: IO[bytes]) -> bool:
    return os.fstat(output.fileno()).st_size > _LARGEST_OUTPUT


def _kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
