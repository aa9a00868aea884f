"""The built wheel holds the whole product, and works far from the checkout."""

import json
import subprocess
import sys
import zipfile

import pytest

from support import ROOT, clean_environment, copy_fixture

pytestmark = pytest.mark.slow
PACKAGES = ("pytest_skillforge", "skillforge_runtime")


def run(folder, *command, stdin=""):
    environment = clean_environment()
    environment.pop("PYTHONPATH", None)
    result = subprocess.run(
        command, cwd=folder, env=environment, input=stdin, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_wheel_installs_and_builds_skills_for_the_fixture(tmp_path):
    uv, environment = (sys.executable, "-m", "uv", "--no-config"), tmp_path / "outil séparé"
    run(ROOT, *uv, "build", "--python", sys.executable, "--out-dir", tmp_path)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    files = (it for package in PACKAGES for it in (ROOT / package).rglob("*") if it.is_file())
    assert shipped == {it.relative_to(ROOT).as_posix() for it in files if it.suffix != ".pyc"}
    assert {f"{package}/py.typed" for package in PACKAGES} <= shipped

    run(tmp_path, *uv, "venv", "--python", sys.executable, environment)
    run(tmp_path, *uv, "pip", "install", "--compile-bytecode", "--python", environment, wheel)
    root, scripts = copy_fixture("ledger", tmp_path / "mes données"), environment / "bin"
    assert "skillforge: traced" in run(root, scripts / "pytest", "--skillforge-trace")
    output = run(root, scripts / "skillforge-synth", "run", "--sandbox", "local")
    assert "probes that broke tests" in output
    assert "is now told" in output
    run(root, scripts / "skillforge-synth", "report")
    assert "money.py" in (root / ".skillforge/report.html").read_text(encoding="utf-8")
    event = {"hook_event_name": "UserPromptSubmit", "session_id": "one", "cwd": str(root)}
    prompt = json.dumps(event | {"prompt": "Sharing a bill raises LedgerError: unbalanced"})
    assert "src/ledger/" in run(root, scripts / "skillforge-hook", "claude-code", stdin=prompt)
