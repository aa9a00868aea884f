"""A repository's packages, as `go list` describes them."""

from __future__ import annotations

import json
import os
import posixpath
import re
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .suite import GoSuite

Listed = Mapping[str, Any]

_OTHER_FILES = ("CFiles", "CXXFiles", "HFiles", "SFiles", "SysoFiles", "EmbedFiles")
_FIELDS = (
    "Dir,ImportPath,Name,Module,Standard,DepOnly,ForTest,Imports,Deps,Error,GoFiles,"
    "CgoFiles,IgnoredGoFiles,TestGoFiles,XTestGoFiles,TestEmbedFiles,XTestEmbedFiles"
)
_POSITION = re.compile(r"(?m)^(\s*(?:vet: )?)([^\s:][^:\n]*\.(?:go|s|c|mod))(?=:\d)")
_NOISE = re.compile(r"(?m)^(# |FAIL\b|go: downloading ).*\n?")
_REMEDIES = {
    "GOPROXY=off": "Run `go mod download`{}: SkillForge itself downloads nothing.",
    "missing go.sum entry|updates to go.mod needed": "Run `go mod tidy`{}.",
    "inconsistent vendoring": "Run `go mod vendor`{}.",
}


class Package(NamedTuple):
    """Paths are from the root."""

    folder: str
    import_path: str
    sources: Sequence[str]
    data: Sequence[str]  # other files that decide what is compiled
    tests: Sequence[str]
    test_data: Sequence[str]
    links: Sequence[str]  # the import paths of all that its test binary holds
    error: str


class PackageList:
    def __init__(self, root: str, suite: GoSuite) -> None:
        self._root = root
        self.chosen: list[Package] = []
        self.own: dict[str, Package] = {}  # by import path; also those that are only imported
        self.outside: dict[str, list[str]] = {}  # files of modules that a folder elsewhere replaces
        self.errors: dict[str, str] = {}  # by go.mod, for modules that cannot be listed
        for module in suite.modules:
            done = list_module(root, suite, module)
            if done.returncode:
                self.errors[posixpath.join(module, "go.mod")] = explained(done.stderr, root, module)
            else:
                self._add(suite, module, {it["ImportPath"]: it for it in objects_in(done.stdout)})

    def linked_by(self, package: Package) -> list[Package]:
        return [self.own[it] for it in package.links if it in self.own]

    def _add(self, suite: GoSuite, module: str, listed: Mapping[str, Listed]) -> None:
        for name, it in listed.items():
            is_made = "ForTest" in it or (name.endswith(".test") and name[:-5] in listed)
            if is_made or not is_local(it):
                continue
            folder = os.path.relpath(it["Dir"], self._root)
            if folder.split("/")[0] == "..":
                self.outside[name] = _files(it["Dir"], it, "GoFiles", "CgoFiles", *_OTHER_FILES)
                continue
            folder = "" if folder == "." else folder
            binary = listed.get(f"{name}.test", it)
            held = (it, binary, *(listed.get(one, {}) for one in binary.get("Deps", ())))
            said = dict.fromkeys(_error_of(one) for one in held if "Error" in one)
            ignored = _files(folder, it, "IgnoredGoFiles")
            embedded = _files(folder, it, "TestEmbedFiles", "XTestEmbedFiles")
            package = Package(
                folder,
                name,
                _files(folder, it, "GoFiles", "CgoFiles"),
                _files(folder, it, *_OTHER_FILES) + [it for it in ignored if not is_test(it)],
                _files(folder, it, "TestGoFiles", "XTestGoFiles"),
                [*embedded, *filter(is_test, ignored)],
                sorted({name, *map(plain_name, binary.get("Deps", ()))}),
                explained("\n".join(said), self._root, module),
            )
            self.own.setdefault(name, package)
            if not it.get("DepOnly") and suite.has_package(folder, name):
                self.chosen.append(package)


def list_module(
    root: str, suite: GoSuite, module: str, program: str = "go", variables: Mapping[str, str] = {}
) -> subprocess.CompletedProcess[str]:
    fields = ",".join((_FIELDS, *_OTHER_FILES))
    command = [program, "list", "-e", "-deps", "-test", f"-json={fields}", *suite.build_flags]
    return run_go([*command, "./..."], root, suite, module, variables)


def run_go(
    command: Sequence[str],
    root: str,
    suite: GoSuite,
    module: str,
    variables: Mapping[str, str] = {},
) -> subprocess.CompletedProcess[str]:
    folder = os.path.normpath(os.path.join(root, module))
    # The index of packages trusts sizes and times, and all files of a copy have one time.
    own = {"PWD": folder, "GODEBUG": "goindex=0", **suite.variables(module), **variables}
    return subprocess.run(
        command,
        cwd=folder,
        env={**os.environ, **own},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )


def objects_in(output: str) -> Iterator[Listed]:
    return map(json.loads, re.findall(r"(?ms)^\{$.*?^\}$", output))


def is_local(package: Listed) -> bool:
    """Whether it is in a folder that people edit, and not in the module cache or `vendor`."""
    module = package.get("Module", {})
    module = module.get("Replace", module)
    return "Dir" in package and "Dir" in module and "Version" not in module


def is_test(path: str) -> bool:
    return path.endswith("_test.go")


def plain_name(import_path: str) -> str:
    """`go list` adds the test binary to the name of a package that is compiled again for it."""
    return import_path.partition(" ")[0]


def explained(output: str, root: str, module: str) -> str:
    """What `go` said in that module, with paths from the root, and a remedy if one is known."""

    def from_root(it: re.Match[str]) -> str:
        return it[1] + os.path.relpath(os.path.join(root, module, it[2]), root)

    text = _POSITION.sub(from_root, _NOISE.sub("", output)).strip()
    return f"{text}\n{remedy_for(text, module)}".strip()


def remedy_for(text: str, module: str) -> str:
    remedy = next((it for sign, it in _REMEDIES.items() if re.search(sign, text)), "")
    return remedy.format(f" in {module}" if module else "")


def _error_of(package: Listed) -> str:
    error, name = package["Error"], plain_name(package["ImportPath"])
    is_named = "Dir" in package or name in error["Err"]
    return ": ".join(filter(None, (error["Pos"], "" if is_named else name, error["Err"])))


def _files(folder: str, package: Listed, *fields: str) -> list[str]:
    return [posixpath.join(folder, name) for it in fields for name in package.get(it, ())]
