"""A model behind a shell command: prompt on stdin, reply on stdout."""

import contextlib
import logging
import os
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from pytest_skillforge.errors import SkillForgeError
from pytest_skillforge.models.backend import (
    PassingFault,
    TimedOut,
    Unreachable,
    encodable,
    one_line,
    reply_from,
)
from pytest_skillforge.models.hiding import hiding_launcher
from pytest_skillforge.models.protocol import ContextOverflow, Reply, Request
from pytest_skillforge.models.refusals import says_overflow
from pytest_skillforge.models.secrets import without_secrets
from pytest_skillforge.prompts import render

log = logging.getLogger(__name__)

_LARGEST_OUTPUT = 2**20
_SECONDS_BETWEEN_LOOKS = 0.2
_CANNOT_RUN = (126, 127)


class ModelCommand:
    def __init__(self, command: str, timeout: float, hidden: Sequence[Path]) -> None:
        self._command = command
        self._timeout = timeout
        self._hidden = hidden
        self._launcher: list[str] | None = None
        self._running: set[subprocess.Popen[bytes]] = set()
        self._has_answered = False
        self._lock = threading.Lock()

    def send(self, request: Request, reply_tokens: int) -> Reply:
        with tempfile.TemporaryDirectory(prefix="skillforge-", ignore_cleanup_errors=True) as name:
            folder = Path(name)
            prompt = render("model_command", messages=request.messages)
            (folder / "stdin").write_text(encodable(prompt) + "\n", encoding="utf-8")
            status = self._run(request, folder)
            output, errors = (_start_of(folder / stream) for stream in ("stdout", "stderr"))
            flooded = (folder / "stdout").stat().st_size > _LARGEST_OUTPUT
        if status and not flooded:
            raise self._fault(status, errors.strip() or output.strip())
        self._has_answered = True
        return reply_from(request, output, cut_off=flooded, usage=None)

    def close(self) -> None:
        for process in list(self._running):
            _kill(process)

    def _run(self, request: Request, folder: Path) -> int:
        """Through files, because a child left running would keep a pipe open."""
        empty = folder / "work"
        empty.mkdir()
        environment = {name: value for name, value in os.environ.items() if name != "OLDPWD"}
        environment |= {
            "PWD": str(empty),
            "SKILLFORGE_STAGE": request.stage,
            "SKILLFORGE_JOB": request.job,
        }
        with (
            (folder / "stdin").open("rb") as stdin,
            (folder / "stdout").open("wb") as stdout,
            (folder / "stderr").open("wb") as stderr,
        ):
            process = subprocess.Popen(
                [*self._launch_words(), "/bin/sh", "-c", self._command],
                cwd=empty,
                env=environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            )
            self._running.add(process)
            try:
                self._wait(process, stdout.fileno(), stderr.fileno())
            finally:
                _kill(process)
                self._running.discard(process)
        return process.returncode

    def _wait(self, process: subprocess.Popen[bytes], *outputs: int) -> None:
        deadline = time.monotonic() + self._timeout
        while all(os.fstat(output).st_size <= _LARGEST_OUTPUT for output in outputs):
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_SECONDS_BETWEEN_LOOKS)
                return
            if time.monotonic() > deadline:
                raise TimedOut(f"--model-command gave no reply within {self._timeout:g} s")

    def _launch_words(self) -> list[str]:
        with self._lock:
            if self._launcher is None:
                self._launcher = hiding_launcher(self._hidden, self._command)
                if not self._launcher:
                    log.warning(
                        "Without bubblewrap the checkout cannot be hidden from --model-command. "
                        "Switch off the command's own tools, so that its rewrites stay blind."
                    )
            return self._launcher

    def _fault(self, status: int, complaint: str) -> Exception:
        said = f"--model-command exited with {status}: {one_line(complaint[-300:]) or 'no message'}"
        advice = (
            "Try it by hand with a prompt on stdin. It runs in an empty folder with the checkout "
            "hidden, so give its files by absolute paths outside the repository."
        )
        if status in _CANNOT_RUN:
            return SkillForgeError(f"{said}.", advice)
        if says_overflow(complaint):
            return ContextOverflow(said)
        return PassingFault(said) if self._has_answered else Unreachable(said, advice)


def _start_of(path: Path) -> str:
    with path.open("rb") as file:
        return without_secrets(file.read(_LARGEST_OUTPUT).decode(errors="replace"))


def _kill(process: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    process.wait()
