"""The shell command that `install` writes into a host's settings, and recognising it there."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, os_errors
from skillforge_runtime.hosts import TIMEOUT_SECONDS

PROGRAM = "skillforge-hook"
QUIET = " 2>/dev/null || true"

_WORD = r"""(?:[^\s;&|'"`()\\]|\\.|'[^']*'|"[^"]*")+"""
_SEARCH = f"command -v {PROGRAM} >/dev/null || "
# What any release wrote, or a bare call; never a command of the user's that does more.
_OURS = re.compile(
    rf'(?:PATH="[^"]*"; {re.escape(_SEARCH)}\{{ .* \}} 2>/dev/null; |PATH="[^"]*" )?'
    rf"(?P<program>{_WORD})(?: +{_WORD})*(?: *\|\| true)?"
)


def hook_command(host: str, arguments: Sequence[str], inside: str = "") -> str:
    """A portable command that does nothing without SkillForge.

    It looks on the PATH and in the project's `.venv`. Only then does it start git, to look in the
    checkout's and the main checkout's. `inside` is the project's path from the checkout's top.
    """
    for argument in arguments:
        # Gemini CLI replaces its variables before any shell sees the quotes.
        if "$" in argument or not argument.isprintable():
            raise SkillForgeError(
                f"{argument!r} cannot be written into a hook's command.",
                "Pass the model's plain name with --model.",
            )
    project = "${CLAUDE_PROJECT_DIR:-.}" if host == "claude-code" else "."
    below = [re.sub(r'[\\"$`]', r"\\\g<0>", inside), ""] if inside else [""]
    folders = ":".join(f"{top}/{it}.venv/bin" for top in ("$top", "${git%/.git}") for it in below)
    return (
        f'PATH="$PATH:{project}/.venv/bin"; {_SEARCH}'
        "{ top=$(git rev-parse --show-toplevel) && git=$(git rev-parse --git-common-dir) && "
        f'PATH="$PATH:{folders}"; }} 2>/dev/null; {shlex.join([PROGRAM, host, *arguments])}{QUIET}'
    )


def run_in_shell(
    command: str, root: Path, event: str = "", **variables: str
) -> subprocess.CompletedProcess[str]:
    """As a host would that was started in `root`."""
    with os_errors("start sh", "The hook's command needs a POSIX shell."):
        return subprocess.run(
            [shutil.which("sh") or "/bin/sh", "-c", command],
            cwd=root,
            env=os.environ | {"CLAUDE_PROJECT_DIR": str(root), **variables},
            input=event,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=TIMEOUT_SECONDS,
        )


def finds_program(command: str, root: Path, path: str) -> bool:
    """Whether a command from `hook_command` has anything to run, with this PATH."""
    search = command.partition(f"; {PROGRAM} ")[0]
    try:
        return not run_in_shell(f"{search}; command -v {PROGRAM}", root, PATH=path).returncode
    except SkillForgeError:
        return False


def how_to_link() -> str:
    program = shlex.quote(str(Path(sys.executable).with_name(PROGRAM)))
    return f"Link it into a folder on the PATH, as in `ln -s {program} ~/.local/bin/`."


def is_ours(command: object) -> bool:
    found = _OURS.fullmatch(command.strip()) if isinstance(command, str) else None
    return bool(found and re.search(rf"""(^|[/\\'"]){PROGRAM}(\.exe)?["']?$""", found["program"]))
