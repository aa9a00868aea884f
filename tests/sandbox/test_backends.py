"""Choosing the interpreter and the sandbox, and what is said when neither works."""

import io
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.sandbox.access import allowed_access, shares_a_service
from pytest_skillforge.sandbox.backends import choose_backend
from pytest_skillforge.sandbox.bwrap import hiding
from pytest_skillforge.sandbox.interpreter import find_python, inspect_interpreter
from pytest_skillforge.settings.sandbox import SandboxSettings
from support import write_files
from support.lab import make_environment, needs_of, usable


class Terminal(io.StringIO):
    def isatty(self):
        return True


def script(path, body):
    write_files(path.parent, {path.name: f"#!/bin/sh\n{body}\n"})
    path.chmod(0o755)
    return path


@pytest.fixture
def no_sandbox(tmp_path, monkeypatch):
    """bubblewrap is installed but blocked, and no Docker engine answers."""
    script(tmp_path / "bwrap", "echo 'setting up uid map: Permission denied' >&2; exit 1")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/absent.sock")


def test_auto_takes_bubblewrap_where_it_starts():
    assert usable("bwrap") == choose_backend(SandboxSettings())


@pytest.mark.parametrize("sandbox", ["auto", "bwrap"])
def test_a_blocked_bubblewrap_stops_the_run_with_the_remedies(sandbox, no_sandbox):
    with pytest.raises(SkillForgeError, match=r"(?s)uid map.*AppArmor.*--sandbox local"):
        choose_backend(SandboxSettings(sandbox=sandbox))


def test_a_terminal_is_asked_before_isolation_is_given_up(no_sandbox, monkeypatch):
    monkeypatch.setattr(sys, "stderr", Terminal())
    monkeypatch.setattr(sys, "stdin", Terminal("y\n\n"))
    assert choose_backend(SandboxSettings()) == "local"
    with pytest.raises(SkillForgeError, match="No sandbox works"):
        choose_backend(SandboxSettings())


def test_an_image_needs_docker():
    assert choose_backend(SandboxSettings(image="any")) == "docker"
    with pytest.raises(SkillForgeError, match="--sandbox docker"):
        choose_backend(SandboxSettings(image="any", sandbox="local"))


def test_the_order_of_interpreters(tmp_path, monkeypatch):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    assert find_python(tmp_path, SandboxSettings()) == Path(sys.executable)
    for name in ("venv", "active", ".venv"):
        python = script(tmp_path / name / "bin/python", "")
        monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "active"))
        assert find_python(tmp_path, SandboxSettings()) == python
    for named in ("active/bin/python", str(tmp_path / "active")):
        assert (
            find_python(tmp_path, SandboxSettings(python=named)) == tmp_path / "active/bin/python"
        )


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (None, "No such file"),
        ("echo 'libpython is missing' >&2; exit 127", "not a working Python.*libpython"),
        ("echo 7", "not a working Python"),
        ("""echo '{"version": [3, 8, 1]}'""", r"Python 3\.8; the suite needs 3\.9"),
    ],
)
def test_a_broken_interpreter_is_explained(body, message, tmp_path):
    python = script(tmp_path / "python", body) if body else tmp_path / "python"
    with pytest.raises(SkillForgeError, match=f"(?s){message}.*--python"):
        inspect_interpreter(tmp_path, SandboxSettings(python=str(python)))


def test_an_environment_without_pytest_or_without_its_python(tmp_path):
    python, site = make_environment(tmp_path / ".venv")
    (site / "borrowed.pth").unlink()
    assert inspect_interpreter(tmp_path, SandboxSettings()).python == python  # as for unittest
    with pytest.raises(SkillForgeError, match="pytest is not installed"):
        inspect_interpreter(tmp_path, SandboxSettings(), needs_of(tmp_path).package)
    write_files(site, {"_pytest/__init__.py": "", "_pytest/_version.py": "version = '6.2.5'"})
    with pytest.raises(SkillForgeError, match=r"pytest 6\.2\.5"):
        inspect_interpreter(tmp_path, SandboxSettings(), needs_of(tmp_path).package)
    python.unlink()
    python.symlink_to(tmp_path / "uninstalled")
    with pytest.raises(SkillForgeError, match="uninstalled, which is gone"):
        inspect_interpreter(tmp_path, SandboxSettings(), needs_of(tmp_path).package)


def test_the_command_that_installs_pytest_suits_the_environment(tmp_path):
    python, site = make_environment(tmp_path / "my repo" / ".venv")
    (site / "borrowed.pth").unlink()
    with pytest.raises(SkillForgeError) as caught:
        inspect_interpreter(tmp_path / "my repo", SandboxSettings(), needs_of(tmp_path).package)
    assert f"`'{python}' -m pip install" in caught.value.next_step
    with (python.parent.parent / "pyvenv.cfg").open("a") as file:
        file.write("uv = 0.9.0\n")
    with pytest.raises(SkillForgeError) as caught:
        inspect_interpreter(tmp_path / "my repo", SandboxSettings(), needs_of(tmp_path).package)
    assert f"`uv pip install --python '{python}'" in caught.value.next_step


def test_a_mount_must_exist(tmp_path):
    with pytest.raises(SkillForgeError, match="does not exist"):
        allowed_access(SandboxSettings(mount=(str(tmp_path / "typo"),)), needs_of(tmp_path))


def test_a_socket_or_the_network_is_a_shared_service(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = SandboxSettings(mount=(str(tmp_path),))
    assert not shares_a_service(settings)
    with socket.socket(socket.AF_UNIX) as service:
        service.bind("db")
    assert shares_a_service(settings)
    assert shares_a_service(SandboxSettings(allow_network=True))


def test_a_command_can_have_everything_but_the_checkout(tmp_path):
    usable("bwrap")
    write_files(tmp_path, {"repo/a.py": "hidden ", "repo/.venv/tool": "shown ", "login": "kept"})
    files = ["repo/a.py", "repo/.venv/tool", "login"]
    command = hiding([tmp_path / "repo"], ["cat", *files], shown=[tmp_path / "repo/.venv"])
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "shown kept"
