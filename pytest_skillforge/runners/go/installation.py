"""The user's Go, and what of it a sandbox may see."""

import functools
import json
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import SkillForgeError

_OLDEST = 19
_SETTINGS = ("GOEXPERIMENT", "GOFLAGS", "GOMODCACHE")  # `go env -w` keeps these in the home folder
_INSTALL = "Install Go from https://go.dev/dl, and put its `bin` folder on PATH."


@dataclass(frozen=True)
class Installation:
    home: Path
    version: str
    module_cache: Path
    build_cache: Path  # the user's own, which holds the repository's compiled code
    variables: tuple[tuple[str, str], ...]

    @property
    def program(self) -> Path:
        return self.home / "bin" / "go"

    @property
    def folders(self) -> tuple[Path, ...]:
        """Debian keeps parts of it elsewhere, behind links."""
        parts = (*self.home.glob("*"), *self.home.glob("pkg/*"))
        return (self.home, *(it.resolve() for it in parts if it.is_symlink()), self.module_cache)

    def copies_of(self, modules: Iterable[str], required: bytes) -> Iterator[Path]:
        """Published versions of these modules, apart from those that are `required` to build."""
        for module in filter(None, modules):
            name = re.sub("[A-Z]", lambda it: f"!{it[0].lower()}", re.sub(r"/v\d+$", "", module))
            for pattern in (f"{name}@*", f"{name}/v[0-9]*@*"):
                for copy in self.module_cache.glob(pattern):
                    path, _, version = str(copy.relative_to(self.module_cache)).partition("@")
                    plain = re.sub("!(.)", lambda it: it[1].upper(), f"{path} {version} ")
                    if plain.encode() not in required:
                        yield copy
                        yield self.module_cache / "cache/download" / path / "@v" / f"{version}.zip"
        yield self.module_cache / "cache" / "vcs"  # whole histories


def find_go(folder: Path) -> Installation:
    """The Go that a command in this folder gets: go.mod may ask for a newer one."""
    if (program := shutil.which("go")) is None:
        raise SkillForgeError("This repository has Go tests, but `go` is not on PATH.", _INSTALL)
    settings = tuple(sorted(it for it in os.environ.items() if it[0].startswith(("GO", "HOME"))))
    return _ask(program, folder, settings)


@functools.cache
def _ask(program: str, folder: Path, _settings: object) -> Installation:
    done = subprocess.run(
        [program, "env", "-json", "GOROOT", "GOVERSION", "GOCACHE", *_SETTINGS],
        cwd=folder if folder.is_dir() else None,
        env=os.environ | {"GOPROXY": "off"},
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        raise SkillForgeError(
            f"`go env` failed in {folder}:\n    {done.stderr.strip()}",
            "Make `go test ./...` work there first. It fetches the Go that go.mod asks for, which "
            "SkillForge does not.",
        )
    found = json.loads(done.stdout)
    minor = re.search(r"go1\.(\d+)", found["GOVERSION"])
    if not minor or int(minor[1]) < _OLDEST:
        raise SkillForgeError(f"{program} is older than Go 1.{_OLDEST}.", _INSTALL)
    variables = {it: found[it] for it in _SETTINGS if found[it]}
    variables |= {"GOPROXY": "off", "GOTOOLCHAIN": "local"}
    return Installation(
        Path(found["GOROOT"]),
        found["GOVERSION"].replace("go", "Go ", 1),
        Path(found["GOMODCACHE"]),
        Path(found["GOCACHE"]),
        tuple(variables.items()),
    )
