import functools
import uuid

import docker
import pytest

from support import write_files
from support.engine import engine_image
from support.lab import CALC, TEST_CALC


@pytest.fixture
def root(tmp_path):
    files = {"src/calc/__init__.py": CALC, "tests/test_calc.py": TEST_CALC, "pyproject.toml": ""}
    return write_files(tmp_path / "repo", files | {"unique": uuid.uuid4().hex})


@pytest.fixture
def client(monkeypatch):
    """Builds get no network, and the images that a test made are removed."""
    engine_image()
    build = functools.partialmethod(docker.APIClient.build, network_mode="none")
    monkeypatch.setattr(docker.APIClient, "build", build)
    client = docker.from_env()
    ours = functools.partial(client.api.images, quiet=True, filters={"label": "skillforge.inputs"})
    before = set(ours())
    yield client
    for image in set(ours()) - before:
        client.api.remove_image(image, force=True)
    client.close()
