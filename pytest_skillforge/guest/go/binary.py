"""A test binary with coverage, and what one start of it ran and read."""

from __future__ import annotations

import contextlib
import functools
import os
import posixpath
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from ..recording.external import Ran
from ..recording.repository import Repository, read_file
from . import without_bom
from .packages import Package, explained, run_go
from .report import BinaryReport, read_output
from .suite import GoSuite

Counts = set[bytes]  # the profile's lines for the blocks that ran, each with how often


class Started(NamedTuple):
    report: BinaryReport
    seconds: float
    counts: Counts
    files: Ran


class Binary:
    def __init__(
        self, repository: Repository, suite: GoSuite, linked: Sequence[Package], verbose: str
    ) -> None:
        self._repository, self._suite, self._verbose = repository, suite, verbose
        self._folders = {it.import_path: it.folder for it in linked}
        self._scratch = tempfile.TemporaryDirectory(prefix="skillforge-go-")
        self._folder = self._path = ""
        self._block = functools.lru_cache(maxsize=2**16)(self._read_block)

    def build(self, package: Package, *, vet: bool) -> str:
        """What stopped the build, or nothing."""
        suite, root = self._suite, self._repository.root
        self._folder, module = package.folder, suite.module_of(package.folder)
        self._path = f"{self._scratch.name}/{posixpath.basename(package.import_path)}.test"
        is_racing = "-race" in " ".join([*suite.build_flags, os.environ.get("GOFLAGS", "")])
        # Counts, so that a test's own lines can be told from those that ran as the process began.
        flags = [f"-covermode={'atomic' if is_racing else 'count'}"]
        flags.append(f"-coverpkg={','.join(self._folders)}")
        command = suite.build_command(package.folder, self._path, *flags, vet=vet)
        done = run_go(command, root, suite, module)
        if "invalid BOM" in done.stderr + done.stdout:
            mend = f'-toolexec="{sys.executable}" -IS "{without_bom.__file__}"'
            done = run_go([*command[:-1], mend, command[-1]], root, suite, module)
        if not done.returncode:
            return ""
        return explained(done.stderr + done.stdout, root, module) or "`go test -c` failed."

    def start(self, names: Sequence[str]) -> Started:
        """Runs those tests; with none, only what comes before any."""
        root, scratch = self._repository.root, self._scratch.name
        folder = os.path.normpath(os.path.join(root, self._folder))
        profile, log = f"{scratch}/profile", f"{scratch}/log"
        flags = [self._verbose, f"-test.coverprofile={profile}", f"-test.testlogfile={log}"]
        command = [self._path, *flags, "-test.timeout=10m", *self._suite.test_flags(names)]
        with tempfile.TemporaryFile() as output:
            started = perf_counter()
            exit_code = subprocess.call(
                command,
                cwd=folder,
                env={**os.environ, "PWD": folder},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            seconds = perf_counter() - started
            report = BinaryReport(read_output(output), exit_code, root, self._folder)
        # After its header, the profile has a line for each block. Most end with a count of 0.
        pieces = _taken(profile).partition(b"\n")[2].split(b" 0\n")
        ran = (line for it in pieces if b"\n" in it for line in it.split(b"\n")[:-1])
        return Started(report, seconds, set(ran), self._files(_taken(log).splitlines(), folder))

    def lines(self, counts: Counts, without: Counts) -> dict[str, set[int]]:
        lines: dict[str, set[int]] = {}
        for path, numbers in filter(None, map(self._block, counts - without)):
            lines.setdefault(path, set()).update(numbers)
        return lines

    def close(self) -> None:
        self._scratch.cleanup()

    def _read_block(self, line: bytes) -> tuple[str, range] | None:
        file, _, place = os.fsdecode(line).rpartition(":")  # path:line.column,line.column ...
        package, _, name = file.rpartition("/")
        if package not in self._folders:
            return None
        first, last = (int(it.partition(".")[0]) for it in place.split(","))
        return posixpath.join(self._folders[package], name), range(first, last + 1)

    def _files(self, log: Sequence[bytes], folder: str) -> Ran:
        """From the log by which `go test` judges its own cache. It counts a start as an `open`."""
        read, listed, partial = set(), set(), ""
        for line in log:
            action, _, name = os.fsdecode(line).partition(" ")
            file = os.path.normpath(os.path.join(folder, name))
            if action == "chdir":
                folder = file
            elif action in ("open", "stat"):
                path, is_folder = self._repository.place_of(file), os.path.isdir(file)
                if action == "open" and not is_folder and _is_program(file):
                    partial = "subprocess"
                if path is not None and not is_folder:
                    read.add(path)
                elif path is not None and action == "open":
                    listed.add(path)
        return Ran(read=read, listed=listed, partial=partial)


def _taken(file: str) -> bytes:
    """Its content. It is removed, since a process that panics writes none."""
    content = read_file(file) or b""
    with contextlib.suppress(FileNotFoundError):
        os.unlink(file)
    return content


def _is_program(file: str) -> bool:
    if not (os.path.isfile(file) and os.access(file, os.X_OK)):
        return False
    with contextlib.suppress(OSError), open(file, "rb") as stream:
        return stream.read(4).startswith((b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe"))
    return True
