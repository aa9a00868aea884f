"""Helpers that several test files share."""

import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
# The plugins installed for our own tests would add a second to every pytest that a test starts.
NO_PLUGINS = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def write_files(root, files):
    """Text is dedented; bytes are written as they are."""
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return root


def copy_fixture(name, folder):
    leftovers = shutil.ignore_patterns(".skillforge", "__pycache__", ".pytest_cache")
    return Path(shutil.copytree(ROOT / "fixtures" / name, folder / name, ignore=leftovers))


def clean_environment(**extra):
    foreign = (
        "SKILLFORGE_",
        "OPENAI_",
        "PYTEST_",
        "VIRTUAL_ENV",
        "CONDA_PREFIX",
        "PYTHONDONTWRITE",
    )
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    return kept | extra


def synth(root, *arguments, check=True, env=None, stdin=""):
    """Run `skillforge-synth` in a process of its own, as a user would."""
    result = subprocess.run(
        [sys.executable, "-P", "-m", "pytest_skillforge.cli", *map(str, arguments)],
        cwd=root,
        env=clean_environment(**(NO_PLUGINS | (env or {}))),
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert "Traceback (most recent call last)" not in result.stderr, result.stderr
    if check:
        assert result.returncode == 0, result.stdout + result.stderr
    return result


def git(root, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid"]
    command = ["git", *identity, *arguments]
    return subprocess.run(command, cwd=root, check=True, capture_output=True, text=True).stdout
