import pytest

from support.shop import make_shop


@pytest.fixture(autouse=True)
def _no_hook_variables(monkeypatch):
    monkeypatch.delenv("SKILLFORGE_STORE", raising=False)
    monkeypatch.delenv("SKILLFORGE_HOOK_LOG", raising=False)


@pytest.fixture
def shop(tmp_path):
    return make_shop(tmp_path / "repository")
