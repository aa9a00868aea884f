import contextlib

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.models import paid
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.settings.model import ModelSettings
from support.model_server import model_server


@pytest.fixture(autouse=True)
def no_keys_and_short_pauses(monkeypatch):
    for name in ("OPENAI_API_KEY", "SKILLFORGE_API_KEY", "AZURE_OPENAI_API_KEY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(paid, "_FIRST_PAUSE", 0.001)


@pytest.fixture
def store(tmp_path):
    (tmp_path / "repo").mkdir()
    return Store.of(tmp_path / "repo")


@pytest.fixture
def serve(store):
    """Opens a scripted server and a model on it. Every model of one test shares the store."""
    with contextlib.ExitStack() as stack:

        def start(answer, path="/v1", **settings):
            server = stack.enter_context(model_server(answer))
            url = server.url.removesuffix("/v1") + path
            settings = ModelSettings(**{"model": "scripted", "base_url": url} | settings)
            return stack.enter_context(open_model(settings, store)), server

        yield start
