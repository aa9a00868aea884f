"""Compiled libraries that last from run to run, with none of the repository's own code.

Without them each sandbox would compile the standard library again. They are built outside any
sandbox, and a sandbox gets a cache of its own with links to them, which it cannot write through.
"""

import contextlib
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable, Collection, Iterable
from pathlib import Path

import filelock

from pytest_skillforge.base import digest, disk_errors, progress
from pytest_skillforge.guest.go.packages import is_local, list_module, objects_in, run_go
from pytest_skillforge.guest.go.suite import GoSuite
from pytest_skillforge.runners.go.installation import Installation

_IN_HOME = "Library/Caches/go-build" if sys.platform == "darwin" else ".cache/go-build"


class Libraries:
    def __init__(self, go: Installation, root: Path) -> None:
        self._go, self._root = go, root
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        caches = Path(home, "skillforge", "go-build-1", digest(str(go.home), go.version))
        # Another project's dependency may be this one, so only the standard library is shared.
        self._standard, self._modules = caches / "standard", caches / digest(str(root))
        self._warmed: set[tuple[str, ...]] = set()

    def folders(self, has_dependencies: bool) -> tuple[Path, ...]:
        """For a sandbox to show. They are made now, since it may start before `warm`."""
        with contextlib.suppress(OSError):
            for folder in (self._standard, *[self._modules] * has_dependencies):
                folder.mkdir(parents=True, exist_ok=True)
        return self._standard, self._modules

    def warm(self, suite: GoSuite) -> None:
        """Compile what the repository imports, unless an earlier run has."""
        if (flags := tuple(suite.build_flags)) in self._warmed:
            return
        # With nowhere to keep them, each sandbox compiles for itself.
        with contextlib.suppress(OSError):
            for module in suite.modules:
                self._warm_for(suite, module)
        self._warmed.add(flags)

    def link_into(self, cache: Path) -> None:
        with disk_errors():
            _link(self._standard, cache)
            _link(self._modules, cache)

    def furnish(self, suite: GoSuite, home: Path) -> None:
        self.warm(suite)
        self.link_into(home / _IN_HOME)

    def _warm_for(self, suite: GoSuite, module: str) -> None:
        program, variables = str(self._go.program), dict(self._go.variables)
        output = list_module(str(self._root), suite, module, program, variables).stdout
        listed = {it["ImportPath"]: it for it in objects_in(output) if "Error" not in it}
        own = {name for name, it in listed.items() if is_local(it)}
        standard = {name for name, it in listed.items() if it.get("Standard")}
        imported = {
            name for it in listed.keys() - standard for name in listed[it].get("Imports", ())
        }
        # Those that are vendored have no folder of their module, and are compiled where they lie.
        others = {
            f"{name} {it['Module']['Dir']}"
            for name, it in listed.items()
            if "Dir" in it.get("Module", {}) and own.isdisjoint([name, *it.get("Deps", ())])
        }

        def go(cache: Path, folder: str, words: list[str], at: str = "") -> None:
            run_go([program, *words], folder, suite, at, variables | {"GOCACHE": str(cache)})

        def test_standard(names: Collection[str]) -> None:
            """A test, so that the runner and what vet knows of these packages are kept too."""
            with tempfile.TemporaryDirectory() as folder:
                imports = "".join(f'import _ "{it}"\n' for it in names)
                Path(folder, "go.work").write_text("go 1.19\nuse .\n")
                Path(folder, "go.mod").write_text("module libraries\ngo 1.19\n")
                Path(folder, "a_test.go").write_text(f"package libraries\n{imports}")
                flags = [it for it in suite.build_flags if not it.startswith("-mod")]
                go(self._standard, folder, ["test", "-mod=readonly", *flags])

        def build_others(names: Collection[str]) -> None:
            _link(self._standard, self._modules)
            words = ["build", *suite.build_flags, *(it.partition(" ")[0] for it in names)]
            go(self._modules, str(self._root), words, module)

        public = {it for it in imported & standard if "internal" not in it.split("/")}
        self._keep(self._standard, suite, public | {"testing"}, test_standard)
        self._keep(self._modules, suite, others, build_others)

    def _keep(
        self, cache: Path, suite: GoSuite, names: set[str], build: Callable[[Collection[str]], None]
    ) -> None:
        if not names:
            return
        settings = (*suite.build_flags, repr(self._go.variables), os.environ.get("CGO_ENABLED", ""))
        record = cache / f"{digest(*settings)}.json"
        cache.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(cache / "lock"):
            known: Iterable[str] = ()
            with contextlib.suppress(OSError, ValueError):
                known = json.loads(record.read_bytes())
            if new := sorted(names.difference(known)):
                _put_off_trimming(cache)
                what = "Go's standard library" if cache == self._standard else "Go dependencies"
                with progress(f"Compiling {what}, to keep for later runs"):
                    build(new)
                record.write_text(json.dumps(sorted({*known, *new})))


def _link(source: Path, cache: Path) -> None:
    cache.mkdir(parents=True, exist_ok=True)
    for folder in source.glob("??"):
        (cache / folder.name).mkdir(exist_ok=True)
        for name in os.listdir(folder):
            with contextlib.suppress(FileExistsError):
                os.symlink(f"{folder}/{name}", f"{cache}/{folder.name}/{name}")
    _put_off_trimming(cache)


def _put_off_trimming(cache: Path) -> None:
    """Once a day `go` removes the entries that look unused, as those that it cannot touch do."""
    (cache / "trim.txt").write_text(str(int(time.time())))
