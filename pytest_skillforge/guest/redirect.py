"""Becomes `sitecustomize` where a copy cannot be mounted over the checkout.

Whatever an editable install would import from the checkout is imported from the copy.
"""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Sequence
from types import ModuleType


class Redirect:
    def __init__(self, checkout: str, copy: str) -> None:
        self._checkout = os.path.join(checkout, "")
        self._copy = copy

    def in_copy(self, path: str) -> str:
        """The copy's version of a path in the checkout, where it has one."""
        real = os.path.join(os.path.realpath(path), "")
        if not real.startswith(self._checkout):
            return path
        copied = os.path.normpath(os.path.join(self._copy, real[len(self._checkout) :]))
        return copied if os.path.exists(copied) else path

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is None:
                continue
            if spec.has_location and spec.origin:
                copied = self.in_copy(spec.origin)
                if copied != spec.origin:
                    return importlib.util.spec_from_file_location(name, copied)
            return spec
        return None


def _run_the_interpreters_own() -> None:
    here = os.path.dirname(__file__)
    spec = importlib.machinery.PathFinder.find_spec(__name__, [it for it in sys.path if it != here])
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


if __name__ == "sitecustomize":
    if "SKILLFORGE_CHECKOUT" in os.environ:
        redirect = Redirect(os.environ["SKILLFORGE_CHECKOUT"], os.environ["SKILLFORGE_COPY"])
        sys.path[:] = dict.fromkeys(map(redirect.in_copy, sys.path))
        sys.meta_path.insert(0, redirect)
    _run_the_interpreters_own()
