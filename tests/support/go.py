"""Go repositories for tests, which skip where there is no Go."""

import shutil

import pytest

from support import copy_fixture, git, write_files

MODULE = "module example.com/m\n\ngo 1.19\n"


def require_go(root=None):
    if shutil.which("go") is None:
        pytest.skip("needs Go on PATH")


def committed(root):
    git(root, "init", "-q")
    git(root, "add", ".")
    git(root, "commit", "-qm", "Start")
    return root


def depot(folder):
    require_go()
    return committed(copy_fixture("depot", folder))


def module(folder, files):
    require_go()
    return committed(write_files(folder / "a module", {"go.mod": MODULE, **files}))
