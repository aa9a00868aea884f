"""What a run depends on besides the code that it ran: the other files, the packages, the options.

The driver works each of these out again, to see whether it still holds.
"""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence

from .records import COMMAND, FILE, INSTALLED, TREE, digest_of
from .repository import NOT_LISTED, is_listed, read_file

_SET_IN_GIT_HOOKS = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE")
# These choose tests, spread them or shape the report. They change no test's outcome.
_NEUTRAL = re.compile(
    r"-[qvxsl]+|-[kmnr].*|--(quiet|verbose|verbosity|exitfirst|failfast|maxfail|tb|color|durations"
    r"|deselect|ignore|ignore-glob|numprocesses|dist|parallel|lf|ff|no-header|no-cov|junit-?xml"
    r"|tag|exclude-tag|noinput|keepdb|skillforge-\w+)(=.*)?|-p ?(no:cacheprovider|.*skillforge.*)"
)


def paths_in(root: str) -> list[str]:
    """Every file that git does not ignore, or every file where there is no git."""
    variables = {name: it for name, it in os.environ.items() if name not in _SET_IN_GIT_HOOKS}
    command = "git --no-optional-locks -c core.fsmonitor=false ls-files -zco --exclude-standard"
    try:
        output = subprocess.run(
            command.split(), cwd=root, env=variables, capture_output=True
        ).stdout
    except OSError:
        output = b""
    listed = {*os.fsdecode(output).split("\0")} - {""} or {""}
    environments = tuple(it[:-10] for it in listed if it.endswith("/pyvenv.cfg"))
    paths: list[str] = []
    for path in listed:
        if is_listed(path) and not path.startswith(environments):
            place = os.path.join(root, path)
            paths += _walk(root, place) if os.path.isdir(place) else [path]
    return sorted(paths)


def pack_listing(digests: Mapping[str, str]) -> bytes:
    return json.dumps({path: it for path, it in sorted(digests.items()) if it}).encode()


def command_digest(root: str, python: str, arguments: Sequence[str]) -> str:
    """Of the interpreter, and the options that can change an outcome."""
    words = [*shlex.split(os.environ.get("PYTEST_ADDOPTS", "")), *arguments]
    options = []
    for word, following in zip(words, [*words[1:], "-"]):
        names_tests = os.path.exists(os.path.join(root, following.partition("::")[0]))
        is_value = not (following[:1] == "-" or "=" in word or names_tests)
        option = f"{word} {following}" if is_value else word
        if word[:1] == "-" and not (_NEUTRAL.fullmatch(word) or _NEUTRAL.fullmatch(option)):
            options.append(option)
    settings = os.environ.get("DJANGO_SETTINGS_MODULE")
    return digest_of(ascii((os.path.realpath(os.path.dirname(python)), options, settings)).encode())


def of_checkout(root: str, arguments: Sequence[str]) -> tuple[dict[str, str], dict[str, bytes]]:
    """For a run that no driver started: the conditions, and the listing behind one of them."""
    listing = pack_listing({it: digest_of(read_file(f"{root}/{it}")) for it in paths_in(root)})
    tree = digest_of(listing)
    return {TREE: tree, COMMAND: command_digest(root, sys.executable, arguments)}, {tree: listing}


def stamp_of(marked: str) -> str:
    """Of a `FILE` or an `INSTALLED` folder outside the repository. Empty where there is none."""
    try:
        if marked.startswith(FILE):
            status = os.stat(marked[len(FILE) :])
            return f"{status.st_size} {status.st_mtime_ns}"
        names = os.listdir(marked[len(INSTALLED) :])
    except OSError:
        return ""
    packages = sorted(it for it in names if it.endswith((".dist-info", ".egg-info", ".pth")))
    return digest_of(ascii(packages).encode()) if packages else ""


def _walk(root: str, start: str) -> Iterator[str]:
    for folder, folders, files in () if os.path.islink(start) else os.walk(start):
        is_environment = "pyvenv.cfg" in files or "conda-meta" in folders
        folders[:] = [it for it in folders if it not in NOT_LISTED and not is_environment]
        for name in () if is_environment else files:
            yield os.path.relpath(os.path.join(folder, name), root).replace(os.sep, "/")
