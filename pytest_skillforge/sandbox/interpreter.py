"""Choosing the interpreter that runs the suite, and asking it where its code lives."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Any

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.repo import folders_above
from pytest_skillforge.sandbox.protocol import Requirement
from pytest_skillforge.settings.suite import SuiteSettings
from skillforge_runtime.base import main_checkout

_ANOTHER = "name another interpreter with --python"


@dataclass(frozen=True)
class Interpreter:
    python: Path  # its own links are not followed: they make it a virtual environment
    version: tuple[int, ...]
    prefixes: tuple[Path, ...]
    path: tuple[Path, ...]  # sys.path
    editable: tuple[Path, ...]  # the folders of projects installed in editable mode
    mapped: tuple[Path, ...]  # packages that an editable finder serves
    user_base: str  # where `pip install --user` puts packages


def find_python(root: Path, settings: SuiteSettings) -> Path:
    """The first of `--python`, `.venv`, the active one, `venv`, a monorepo's `.venv`, the main
    checkout's for a worktree, and ours.
    """
    if settings.python:
        named = Path(settings.python).expanduser()
        if os.sep not in settings.python and not named.is_dir():
            named = Path(shutil.which(settings.python) or named)
        elif not os.path.lexists(named) and os.path.lexists(root / named):
            named = root / named
        return (named / "bin" / "python" if named.is_dir() else named).absolute()
    active = (os.environ.get(name) for name in ("VIRTUAL_ENV", "CONDA_PREFIX"))
    nearby = (root / "venv", *(folder / ".venv" for folder in folders_above(root)))
    if main := main_checkout(root):
        nearby += tuple(it / ".venv" for it in (Path(main), *folders_above(Path(main))))
    for environment in (root / ".venv", *(Path(it) for it in active if it), *nearby):
        if os.path.lexists(python := environment / "bin" / "python"):
            return python
    return Path(sys.executable)


def inspect_interpreter(
    root: Path, settings: SuiteSettings, package: Requirement | None = None
) -> Interpreter:
    """Describe the interpreter. Raises unless it starts, is recent enough and has `package`."""
    python = find_python(root, settings)
    facts = _describe(python, root, package.version_file.partition("/")[0] if package else "")
    version = tuple(facts["version"])
    if version < (3, 9):
        raise SkillForgeError(
            f"{python} is Python {version[0]}.{version[1]}; the suite needs 3.9 or later.",
            f"Upgrade it, or {_ANOTHER}.",
        )
    if package:
        _require(python, package, facts["origin"])
    paths = {
        key: tuple(dict.fromkeys(Path(os.path.normpath(root / it)) for it in facts[key]))
        for key in ("prefixes", "path", "editable", "mapped")
    }
    executable = Path(facts["executable"])  # behind any shim
    return Interpreter(executable, version, user_base=facts["user_base"], **paths)


def has_module(python: Path, root: Path, module: str) -> bool:
    return bool(_describe(python, root, module).get("origin"))


def guest_script(path: str) -> str:
    """The text of a script in `guest/`."""
    return resources.files("pytest_skillforge.guest").joinpath(path).read_text()


def _describe(python: Path, root: Path, module: str) -> Any:
    script = guest_script("describe_interpreter.py")
    # The working folder is the root, for version managers' shims; no module of it may be imported.
    script = f"import sys; sys.path[:] = filter(None, sys.path)\n{script}"
    fix = f"Make the environment again, or {_ANOTHER}."
    try:
        result = subprocess.run(
            [python, "-B", "-c", script, module],
            cwd=root if root.is_dir() else None,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            errors="replace",
            timeout=60,
        )
    except OSError as error:
        broken_link = python.is_symlink() and not python.exists()
        why = f"it links to {python.resolve()}, which is gone" if broken_link else error.strerror
        raise SkillForgeError(f"Cannot run the interpreter {python}: {why}.", fix) from None
    except subprocess.TimeoutExpired:
        raise SkillForgeError(f"The interpreter {python} hangs as it starts.", fix) from None
    for line in reversed(result.stdout.splitlines()):
        with contextlib.suppress(ValueError, TypeError):
            if "version" in (facts := json.loads(line)):
                return facts
    said = result.stderr.strip().splitlines()[-1:] or [f"exit code {result.returncode}"]
    raise SkillForgeError(f"{python} is not a working Python interpreter: {said[0]}", fix)


def _require(python: Path, package: Requirement, origin: str | None) -> None:
    name, oldest = package.name, package.oldest
    install = f"Run `{_install_command(python, name)}`, or {_ANOTHER}."
    if origin is None:
        raise SkillForgeError(f"{name} is not installed for {python}.", install)
    with contextlib.suppress(OSError):
        text = Path(origin).with_name(Path(package.version_file).name).read_text()
        found = re.search(r"version = ['\"](([1-9]\d*)\.[\w.]+)", text)
        if found and int(found[2]) < oldest:
            raise SkillForgeError(
                f"{python} has {name} {found[1]}; {oldest} or later is needed.", install
            )


def _install_command(python: Path, name: str) -> str:
    """An environment that uv made has no pip."""
    with contextlib.suppress(OSError):
        if re.search(rb"^uv *=", (python.parent.parent / "pyvenv.cfg").read_bytes(), re.MULTILINE):
            return shlex.join(["uv", "pip", "install", "--python", str(python), "-U", name])
    return shlex.join([str(python), "-m", "pip", "install", "-U", name])
