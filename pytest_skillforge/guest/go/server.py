"""Builds test binaries, or runs them under limits, on request. One process does not do both."""

from __future__ import annotations

import math
import os
import resource
import signal
import subprocess
import tempfile
import time

from ..reaper import adopt_orphans, end_children, exit_code_of
from ..verdicts.channel import Channel, Message
from .packages import explained
from .report import BinaryReport, Ended, read_output, verbose_flag
from .suite import GoSuite

_LONGEST_ERROR = 4000


def serve() -> None:
    channel, root = Channel(), os.getcwd()
    channel.receive_setup()
    adopt_orphans()
    version = subprocess.run(["go", "version"], capture_output=True, text=True).stdout
    channel.send("ready")
    while True:
        request = channel.receive()
        suite, folder = GoSuite(*request["suite"]), request["folder"]
        if "test" in request:
            command = [
                request["binary"],
                verbose_flag(version),
                *suite.test_flags([request["test"]]),
            ]
            channel.send("done", **_test(command, root, request))
        else:
            module = suite.module_of(folder)
            command = suite.build_command(folder, request["binary"])
            request["variables"] = suite.variables(module)
            exit_code, output, _ = _run(command, os.path.join(root, module), request)
            said = explained(output, root, module)[:_LONGEST_ERROR]
            channel.send("done", exit_code=exit_code, said=said)


def _test(command: list[str], root: str, request: Message) -> Message:
    started = time.monotonic()
    exit_code, output, processor = _run(command, os.path.join(root, request["folder"]), request)
    report = BinaryReport(output, exit_code or 0, root, request["folder"])
    return {
        "ended": Ended("timeout") if exit_code is None else report.of(request["test"]),
        "outcomes": report.outcomes if request["subtests"] else {},
        "processor": processor,
        "seconds": time.monotonic() - started,
    }


def _run(command: list[str], folder: str, request: Message) -> tuple[int | None, str, float]:
    """The exit code, which is None past a limit, the output and the processor time."""
    folder, limit = os.path.normpath(folder), math.ceil(request["processor"])
    deadline = time.monotonic() + request["seconds"]
    # In a pipe, output would not end while a process that the test left holds it open.
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**os.environ, "PWD": folder, **request["variables"]},
            stdout=output,
            stderr=output,
            start_new_session=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CPU, (limit, limit)),
        )
        signal.signal(signal.SIGALRM, lambda *_: os.kill(process.pid, signal.SIGKILL))
        signal.setitimer(signal.ITIMER_REAL, request["seconds"])
        _, status, usage = os.wait4(process.pid, 0)
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        process.returncode = exit_code = exit_code_of(status)
        end_children(process.pid)
        processor = usage.ru_utime + usage.ru_stime
        is_late = processor > 0.8 * limit or time.monotonic() >= deadline
        was_stopped = exit_code == 128 + signal.SIGKILL and is_late
        return None if was_stopped else exit_code, read_output(output), processor


if __name__ == "__main__":
    serve()
