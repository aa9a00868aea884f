import pytest

from pytest_skillforge.base.errors import SkillForgeError
from pytest_skillforge.settings.loading import load_settings

TABLE = '[tool.skillforge]\ntests = 3\nmax-steps = 4\nmodel = "modèle"\nexclude = "gen/*"\n'


@pytest.fixture(autouse=True)
def no_settings_in_the_environment(monkeypatch):
    for name in ("OPENAI_BASE_URL", "SKILLFORGE_MODEL", "SKILLFORGE_TESTS"):
        monkeypatch.delenv(name, raising=False)


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text(TABLE, encoding="utf-8")
    monkeypatch.setenv("SKILLFORGE_TESTS", "5")
    monkeypatch.setenv("SKILLFORGE_MAX_STEPS", "6")
    monkeypatch.setenv("SKILLFORGE_PASS_ENV", "A, B")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    settings = load_settings(tmp_path, {"tests": 7})
    assert (settings.tests, settings.max_steps, settings.model) == (7, 6, "modèle")
    assert (settings.exclude, settings.pass_env) == (("gen/*",), ("A", "B"))
    assert settings.base_url == "http://127.0.0.1:1/v1"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_file_reads_the_same_however_it_was_saved(tmp_path, encoding):
    (tmp_path / "pyproject.toml").write_text(f"\n\n{TABLE}", encoding=encoding, newline="\r\n")
    assert load_settings(tmp_path, {}).model == "modèle"


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("test = 3", "Did you mean 'tests'?"),
        ("tests = 0", "at least 1"),
        ("tests = 'many'", "valid integer"),
        ("max-stale = 20", "at most 1"),
        ("tests = ", "line 2"),
        *(
            (f"{key} = 'x'", "may not choose")
            for key in (
                *("base-url", "model-command", "agent-command", "python", "sandbox", "image"),
                *("mount", "pass-env", "allow-network", "ray"),
            )
        ),
    ],
)
def test_a_mistake_is_named(tmp_path, line, expected):
    (tmp_path / "pyproject.toml").write_text(f"[tool.skillforge]\n{line}\n")
    with pytest.raises(SkillForgeError) as error:
        load_settings(tmp_path, {})
    assert expected in str(error.value)
