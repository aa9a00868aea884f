"""JavaScript projects that use the runners which `.ci/node-packages` installs."""

import json
import os
import shutil
from pathlib import Path

import pytest

from support import copy_fixture, write_files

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
