import dataclasses

import pytest

from pytest_skillforge.base.store import Store
from pytest_skillforge.lab.factory import open_lab
from pytest_skillforge.models.factory import open_model
from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.attempt import attempt
from support import write_files
from support.lab import settings_for
from support.model_server import model_server
from support.till import FILES, TASK

SETTINGS = Settings(model="scripted")


@pytest.fixture(scope="package")
def root(tmp_path_factory):
    return write_files(tmp_path_factory.mktemp("till"), FILES)


@pytest.fixture(scope="package")
def lab(root):
    with take_snapshot(root) as snapshot, open_lab(snapshot, settings_for(jobs=2)) as lab:
        yield lab


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def repair(lab, store):
    """Makes an attempt against a scripted model. `repair.requests` are those of the last one."""

    def run(answer=None, *, task=TASK, job="job", hook=None, lab=lab, **changed):
        with model_server(answer) as server:
            run.requests = server.requests
            settings = dataclasses.replace(SETTINGS, base_url=server.url, **changed)
            with open_model(settings, store) as model:
                return attempt(
                    task, job=job, lab=lab, model=model, store=store, settings=settings, hook=hook
                )

    return run
