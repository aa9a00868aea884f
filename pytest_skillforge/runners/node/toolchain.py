"""Node and the installed packages: what a sandbox must show, and what is missing."""

import functools
import json
import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, digest
from pytest_skillforge.guest.node.suite import HOOKS, INSTALL_RECORDS, NODE_TEST, Suite
from pytest_skillforge.runners.node.project import NodeProject, is_supported
from pytest_skillforge.runners.node.scripts import IN_A_BROWSER
from pytest_skillforge.sandbox.protocol import Toolchain

WITHOUT_TESTS = "`search` and the hook's pointers work without running tests."
SUPPORTED = "SkillForge runs Vitest, Jest, Mocha and node:test, in Node."
_OLDEST = {"node": 20, "vitest": 2, "jest": 29, "mocha": 10}
_INSTALLERS = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
_CACHES = (".cache", ".vite", ".vite-temp", ".vitest-cache", ".experimental-vitest-cache", ".tmp")


def problem_with(suite: Suite, root: Path) -> SkillForgeError | None:
    """Why this suite cannot run."""
    where = os.path.join(suite.folder, "package.json")
    if not is_supported(suite):
        why = "runs them in a browser" if suite.runner in IN_A_BROWSER else "is not supported"
        return SkillForgeError(
            f"The tests of {where} use {suite.runner}, which {why}.",
            f"{SUPPORTED} Name one in a `test` script. {WITHOUT_TESTS}",
        )
    if suite.runner == NODE_TEST:
        return None
    if not (package := suite.package(str(root))):
        return SkillForgeError(
            f"The tests of {where} need {suite.runner}, which is in no node_modules folder.",
            f"{how_to_install(suite, root)} {WITHOUT_TESTS}",
        )
    return _too_old(suite.runner, _version_in(Path(package)))


def how_to_install(suite: Suite, root: Path) -> str:
    start = root / suite.folder
    folders = [it for it in (start, *start.parents) if it.is_relative_to(root)]
    if any((it / ".pnp.cjs").exists() for it in folders):
        return (
            "Plug'n'Play is not supported: set `nodeLinker: node-modules` in .yarnrc.yml, then "
            "run `yarn install`."
        )
    tools = (tool for it in folders for lock, tool in _INSTALLERS.items() if (it / lock).exists())
    place = f" in {suite.folder}" if suite.folder else ""
    return f"Run `{next(tools, 'npm')} install`{place}."


def toolchain_of(project: NodeProject, root: Path) -> Toolchain:
    node, version = _node(shutil.which("node"), root)
    around = Suite("", NODE_TEST).module_folders(str(root))
    inside = (root / it / "node_modules" for it in project.packages)
    folders = list(dict.fromkeys([*map(Path, around), *filter(Path.is_dir, inside)]))
    behind_links = [it.resolve() for it in folders if it.is_symlink()]
    prefix, guard = node.parent.parent, Path(HOOKS, "read-only.cjs")
    hidden = [folder / name for folder in folders for name in _CACHES]
    hidden += _installed_copies(project, folders)
    records = (folder / name for folder in folders for name in INSTALL_RECORDS)
    quoted = json.dumps(str(guard), ensure_ascii=False)
    options = f"{os.environ.get('NODE_OPTIONS', '')} --require={quoted}"
    for_vitest = ("NODE_OPTIONS", options.strip()), ("VITEST_FS_MODULE_CACHE", "false")
    uses_vite = any(it.runner == "vitest" for it in project.suites)
    return Toolchain(
        node,
        f"Node {version}",
        (*_parts_of(prefix, node), *folders, *behind_links, *[guard] * uses_vite),
        tuple(it for it in hidden if it.exists()),
        (("npm_config_update_notifier", "false"), *for_vitest * uses_vite),
        digest(version, *(it.read_bytes() for it in records if it.is_file())),
    )


def _parts_of(prefix: Path, node: Path) -> list[Path]:
    """Node's libraries and npx, but no more of a prefix that may be the user's `~/.local`."""
    links = (node.with_name(it) for it in ("npm", "npx"))
    parts = (prefix / "lib/node_modules/npm", *links, *prefix.glob("lib/*.so*"))
    return (
        [prefix]
        if (prefix / "conda-meta").is_dir()
        else [it for it in parts if it.exists() and not it.is_relative_to("/usr")]
    )


@functools.cache
def _node(program: str | None, root: Path) -> tuple[Path, str]:
    """Asked in the project, since a version manager's shim chooses by folder."""
    remedy = f"Install Node {_OLDEST['node']} or later, and put it on PATH. {WITHOUT_TESTS}"
    if program is None:
        raise SkillForgeError("The tests need Node, and `node` is not on PATH.", remedy)
    command = [program, "-p", "process.execPath + '\\n' + process.versions.node"]
    answer = subprocess.run(command, cwd=root, capture_output=True, text=True)
    if answer.returncode:
        raise SkillForgeError(
            f"{shlex.quote(program)} does not start: {answer.stderr.strip()}", remedy
        )
    path, version = answer.stdout.splitlines()[-2:]
    if problem := _too_old("node", version):
        raise problem
    return Path(path), version


def _too_old(name: str, version: str) -> SkillForgeError | None:
    major = version.partition(".")[0]
    if not major.isdigit() or int(major) >= _OLDEST[name]:
        return None
    return SkillForgeError(
        f"The tests run with {name} {version}, which is too old.",
        f"Upgrade to {name} {_OLDEST[name]} or later. {WITHOUT_TESTS}",
    )


def _version_in(package: Path) -> str:
    try:
        return str(json.loads((package / "package.json").read_bytes())["version"])
    except (OSError, ValueError, KeyError):
        return ""


def _installed_copies(project: NodeProject, folders: list[Path]) -> Iterator[Path]:
    """Of the project's own packages. A workspace's link is none: it leads to the sandbox's copy."""
    for package in project.packages.values():
        name = str(package.get("name") or "")
        for folder in folders if name else ():
            for place in (folder / name, folder / ".pnpm/node_modules" / name):
                is_installed = "node_modules" in place.resolve().parts
                if is_installed and _version_in(place) == package.get("version"):
                    yield place
