"""JavaScript projects that use the runners which `.ci/node-packages` installs."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import pytest

from pytest_skillforge.repo.snapshot import take_snapshot
from pytest_skillforge.runners.node.runner import NodeRunner
from pytest_skillforge.sandbox.access import SandboxSpec
from pytest_skillforge.sandbox.session import open_session
from support import copy_fixture, write_files
from support.lab import settings_for

SCRIPTS = {"vitest": "vitest run", "jest": "jest", "mocha": "mocha", "node:test": "node --test"}


def install(root):
    """Give a project its `node_modules`, or skip."""
    if not (shutil.which("node") and (folder := os.environ.get("NODE_PACKAGES"))):
        pytest.skip("needs Node, and NODE_PACKAGES: the folder that .ci/node-packages filled")
    (root / "node_modules").symlink_to(Path(folder, "node_modules").resolve())
    return root


def package(script, **more):
    return json.dumps({"private": True, "scripts": {"test": script}, **more})


def project(root, files):
    return install(write_files(root, files))


def parcels(folder):
    return install(copy_fixture("parcels", folder))


@contextlib.contextmanager
def opened(root, *, trusted=False, sandbox=None):
    """The project's runner, and a sandbox for it."""
    settings = settings_for(sandbox) if sandbox else settings_for()
    with take_snapshot(root) as snapshot:
        runner = NodeRunner(snapshot)
        spec = SandboxSpec(snapshot, settings, runner.needs(snapshot.root), trusted)
        with open_session(settings.sandbox, spec) as session:
            yield runner, session


class Traced:
    """One trace of a project. Tests are named by the end of their ids."""

    def __init__(self, root, arguments=()):
        self.root = root
        with opened(root, trusted=True) as (runner, session):
            self.run = runner.trace(session, arguments, ())
        self.results = {id.partition("::")[2]: it for id, it in self.run.records.results.items()}
        self.outcomes = {name: it.outcome for name, it in self.results.items()}

    def spans(self, name):
        records, result = self.run.records, self.results[name]
        shared = (id for it in result.fixtures for id in records.shares[it].spans)
        return [records.spans[id] for id in (*result.spans, *shared)]

    def lines(self, name, path):
        return {line for it in self.spans(name) if it.path == path for line in it.lines}

    def marked(self, name, mark):
        return {it.path[len(mark) :] for it in self.spans(name) if it.path.startswith(mark)}
