"""Running the user's suite as they would, but in a copy."""

import math
import shutil
from collections.abc import Sequence
from pathlib import Path

from pytest_skillforge.base.scratch import disk_errors
from pytest_skillforge.repo.snapshot import Snapshot
from pytest_skillforge.sandbox.backends import Backend, choose_backend, names_an_image
from pytest_skillforge.sandbox.bwrap import bwrap_problem
from pytest_skillforge.sandbox.output import finish
from pytest_skillforge.sandbox.protocol import Access, Execution
from pytest_skillforge.sandbox.session import open_session
from pytest_skillforge.settings.sandbox import SandboxSettings


def run_suite(
    snapshot: Snapshot, settings: SandboxSettings, arguments: Sequence[str], results: Path
) -> Execution:
    """`python -m pytest *arguments` on unaltered code, with the user's variables and network.

    The guest is importable as `skillforge_guest`. $SKILLFORGE_RESULTS names a folder that starts
    as a copy of `results`; what is written there ends up in `results`, even after Ctrl-C.
    """
    with open_session(_backend(settings), snapshot, settings, trusted=True) as session:
        copy, written = session.new_copy(), session.new_folder()
        with disk_errors():
            results.mkdir(parents=True, exist_ok=True)
            shutil.copytree(results, written)
        access = session.new_bytecode().access(trusted=True)
        access |= Access({"SKILLFORGE_RESULTS": str(written)}, writable=(written,))
        arguments = rebased(arguments, snapshot.root)
        command = [session.sandbox.layout.python, "-m", "pytest", *arguments]
        try:
            return finish(session.start(command, copy, access), math.inf)
        finally:
            with disk_errors():
                shutil.copytree(written, results, dirs_exist_ok=True)


def rebased(arguments: Sequence[str], root: Path) -> list[str]:
    """Absolute paths into the checkout become relative, so that they name the copy's files."""
    return ["." if it == str(root) else it.removeprefix(f"{root}/") for it in arguments]


def _backend(settings: SandboxSettings) -> Backend:
    """bubblewrap isolates nothing here: it gives the copy the checkout's path, as in later runs."""
    if names_an_image(settings):
        return choose_backend(settings)
    return "local" if settings.sandbox == "local" or bwrap_problem() else "bwrap"
