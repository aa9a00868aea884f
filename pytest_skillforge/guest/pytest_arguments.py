"""The paths that pytest collects from."""

from __future__ import annotations

import os

import pytest


def make_relative(config: pytest.Config) -> None:
    """pytest takes a `[` in the name of any folder above for the start of a test's parameters.

    With no argument it starts from the absolute path of the current folder.
    """
    here = os.path.join(config.invocation_params.dir, "")
    if "[" in here:
        config.args[:] = [
            it[len(here) :] or "." if f"{it}{os.sep}".startswith(here) else it for it in config.args
        ]
