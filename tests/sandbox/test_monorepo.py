"""A project that takes its environment, settings and fixtures from the folders above it."""

import sys
from pathlib import Path

import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.lab.machine import conditions_of
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.sandbox.interpreter import find_python
from pytest_skillforge.settings.sandbox import SandboxSettings
from support import git, write_files
from support.lab import (
    CALC,
    DOUBLE,
    contents_of,
    edited,
    lab_on,
    needs_of,
    settings_for,
    trace_with,
)

FILES = {
    "pyproject.toml": """
        [tool.pytest.ini_options]
        filterwarnings = ["error"]
        markers = ["quick"]
    """,
    "conftest.py": "import pytest\n@pytest.fixture\ndef three(): return 3",
    "notes.txt": "private",
    "libs/one/pyproject.toml": "[project]",
    "libs/one/calc.py": CALC,
    "libs/one/tests/test_calc.py": """
        import calc, pytest

        @pytest.mark.quick
        def test_double(three):
            assert calc.double(three) == 6
    """,
}


@pytest.fixture
def project(tmp_path):
    git(write_files(tmp_path / "mono", FILES), "init", "-q")
    return tmp_path / "mono/libs/one"


def test_bubblewrap_shows_the_settings_and_conftest_above_and_nothing_else(project):
    with lab_on(project, "bwrap") as lab:
        for fresh in (True, False):
            assert lab.verdict({}, [DOUBLE], seconds=0, fresh=fresh).outcome == "passed"
        broken = edited(lab, "calc.py", "* 2", "* 3")
        assert lab.verdict(broken, [DOUBLE], seconds=0).outcome == "failed"
        with lab.workspace({}) as workspace:
            shown = workspace.run("ls -A ../..", 60).output.split()
            assert sorted(shown) == ["conftest.py", "libs", "pyproject.toml"]


def test_a_change_above_the_project_outdates_what_was_known_of_its_tests(project):
    with take_snapshot(project) as snapshot:
        before = conditions_of(snapshot, SandboxSettings())
        assert conditions_of(snapshot, SandboxSettings()) == before
        (project / "../../conftest.py").write_text("")
        assert conditions_of(snapshot, SandboxSettings()) != before


def test_the_suite_writes_nothing_above_the_project(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    before = contents_of(tmp_path / "mono")
    result = trace_with(project, settings_for("bwrap")).execution
    assert result.exit_code == 0, result.output
    assert contents_of(tmp_path / "mono") == before


def test_another_sandbox_stops_for_a_conftest_above(project):
    fix = r"(?s)conftest\.py.*--repo \S+mono -- libs/one"
    with pytest.raises(SkillForgeError, match=fix), lab_on(project, "local") as lab:
        lab.verdict({}, [DOUBLE], seconds=0)


def test_another_sandbox_warns_of_settings_above(project, caplog):
    (project / "../../conftest.py").rename(project / "conftest.py")
    with lab_on(project, "local") as lab:
        assert lab.verdict({}, [DOUBLE], seconds=0, fresh=True).outcome == "passed"
    assert "pyproject.toml, above this project" in caplog.text


@pytest.mark.parametrize(
    "own",
    [
        {"pytest.ini": ""},
        {"setup.cfg": b"[tool:pytest]\r\n"},
        {"pyproject.toml": b"\xef\xbb\xbf[tool.pytest]\n"},
        {".git": "gitdir: elsewhere"},
    ],
)
def test_a_project_with_its_own_settings_or_history_takes_nothing(own, project):
    files = needs_of(project).files_above
    assert [it.name for it in files] == ["pyproject.toml", "conftest.py"]
    assert needs_of(write_files(project, own)).files_above == ()


def test_the_environment_is_looked_for_up_to_the_top_of_the_repository(
    project, tmp_path, monkeypatch
):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    write_files(tmp_path, {".venv/bin/python": ""})
    assert find_python(project, SandboxSettings()) == Path(sys.executable)
    write_files(tmp_path, {"mono/.venv/bin/python": ""})
    assert find_python(project, SandboxSettings()) == tmp_path / "mono/.venv/bin/python"
