"""Hiding the source from a trusted command, which keeps its home folder, keys and network."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path


def hiding_launcher(hidden: Sequence[Path], command: str) -> list[str]:
    """The words to put before a command line; none where bubblewrap does not start."""
    bwrap = shutil.which("bwrap")
    if bwrap is None:
        return []
    folders = sorted({folder.resolve() for folder in hidden if folder.is_dir()})
    words = [bwrap, "--dev-bind", "/", "/", "--die-with-parent"]
    for folder in folders:
        words += ["--tmpfs", str(folder)]
    for environment in _environments_used_by(command):
        if any(folder in environment.parents for folder in folders):
            words += ["--ro-bind", str(environment), str(environment)]
    # A process namespace ends the command's children with it. Some containers allow none.
    for extra in (["--unshare-pid", "--proc", "/proc"], []):
        trial = subprocess.run([*words, *extra, "true"], capture_output=True, cwd="/")
        if trial.returncode == 0:
            return [*words, *extra]
    return []


def _environments_used_by(command: str) -> set[Path]:
    """A tool installed in the repository's own `.venv` must still start."""
    programs = (shutil.which(word.strip("'\"")) for word in command.split())
    folders = {Path(program).parent.parent.resolve() for program in programs if program}
    return {folder for folder in folders if (folder / "pyvenv.cfg").is_file()}
