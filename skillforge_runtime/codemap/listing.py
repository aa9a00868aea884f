"""The files of a repository that belong in its map."""

import contextlib
import os
import posixpath
import subprocess
import tomllib
from fnmatch import fnmatchcase
from functools import cache

from skillforge_runtime.base.paths import NOT_SOURCE, read_file, walk
from skillforge_runtime.codemap.file_roles import PathRoles
from skillforge_runtime.syntax import syntax_of

_LARGEST_FILE = 2_000_000
_MOST_FOLDERS = 20_000  # without git, the root may be a home folder
_GIT_SECONDS = 10


def own_files(root: str) -> list[str]:
    """Every file that is not ignored, but for those whose name would not fit in a line."""
    paths = _listed_by_git(root) or _walked(root)
    return sorted({it for it in paths if it.isprintable() and "::" not in it})


def sources_among(root: str, paths: list[str]) -> list[str]:
    """Without tests, vendored and generated code, and links."""

    @cache
    def read(path: str) -> bytes:
        return read_file(os.path.join(root, path), _LARGEST_FILE) or b""

    def is_test_file(path: str) -> bool:
        return syntax_of(path).is_test_file(path, read)

    roles = PathRoles(paths, read, is_test_file, _excluded(read("pyproject.toml")))
    known = set(paths)
    return [
        path
        for path in paths
        if (comment := syntax_of(path).comment)
        and not (is_test_file(path) or roles.is_in_test_folder(path))
        and not (path.endswith(".pyi") and path[:-1] in known)  # a stub beside its module
        and not os.path.islink(os.path.join(root, path))
        and not roles.is_set_aside(path, comment)
        and read(path)
    ]


def _excluded(pyproject: bytes) -> list[str]:
    with contextlib.suppress(ValueError, KeyError, TypeError):
        globs = tomllib.loads(pyproject.decode("utf-8-sig"))["tool"]["skillforge"]["exclude"]
        return [globs] if isinstance(globs, str) else list(map(str, globs))
    return []


def _listed_by_git(root: str) -> list[str]:
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"]
    # In a git hook, these name the repository that runs it.
    environment = {key: it for key, it in os.environ.items() if not key.startswith("GIT_")}
    try:
        listed = subprocess.check_output(
            command,
            cwd=root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_GIT_SECONDS,
        )
    except (OSError, subprocess.SubprocessError):
        return []
    return os.fsdecode(listed).split("\0")[:-1]


def _walked(root: str) -> list[str]:
    """Without git, which alone knows all of `.gitignore`: here `*` also matches a slash."""

    @cache
    def rules_in(folder: str) -> list[str]:
        content = read_file(os.path.join(root, folder, ".gitignore")) or b""
        return [it.strip() for it in content.decode("utf-8-sig", "replace").splitlines()][::-1]

    def keep(path: str) -> bool:
        bare = folder = path.rstrip("/")
        name = posixpath.basename(bare)
        if path != bare and (name in NOT_SOURCE or name.startswith(".")):
            return False
        while folder:
            folder = posixpath.dirname(folder)
            for rule in rules_in(folder):
                glob = rule.removeprefix("!").removeprefix("**/").rstrip("/")
                subject = bare[len(folder) :].lstrip("/") if "/" in glob else name
                if fnmatchcase(subject, glob.lstrip("/")) and (path != bare or rule[-1:] != "/"):
                    return rule.startswith("!")
        return True

    return list(walk(root, keep, max_folders=_MOST_FOLDERS))
