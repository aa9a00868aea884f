"""How a suite is started. The driver makes one of these, and the guest gets it as JSON."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import NamedTuple


class Program(NamedTuple):
    """Paths are from the repository's root, which is `""`."""

    entry: Sequence[str]  # what follows `python`, such as `manage.py test` or `-m unittest`
    folder: str = ""  # where that is typed
    options: Sequence[str] = ()
    selection: Sequence[str] = ()  # the arguments that say where the tests are
    import_roots: Sequence[str] = ("",)  # the folders from which test modules are named
    uses_django: bool = False
    installs_apps: bool = False  # only those whose tests are named, as Django's own suite does

    @classmethod
    def from_json(cls, text: str) -> Program:
        return cls(*json.loads(text))

    def to_json(self) -> str:
        return json.dumps(self)

    def import_root_of(self, path: str) -> str:
        above = [it for it in self.import_roots if path.startswith(it + "/")]
        return max(above, key=len, default="")

    def label_of(self, path: str) -> str:
        """The dotted name of a file or a package."""
        inside = path[len(self.import_root_of(path)) :].strip("/")
        return inside.removesuffix(".py").removesuffix("/__init__").replace("/", ".")
