"""Suggesting the flag that a test needs, from its failure in the sandbox."""

import functools
import os
import re
import shlex
from pathlib import Path

from pytest_skillforge.lab.protocol import Lab
from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.causes import missing_files
from pytest_skillforge.sandbox.protocol import HOME

HOW_TO_ALLOW_ACCESS = (
    "The sandbox has no network, and none of your variables or files. If tests need some, let "
    "them in with --pass-env NAME, --mount PATH or --allow-network."
)
_NETWORK = re.compile(
    r"gaierror|URLError|Connect(ion)?(Refused)?Error|name resolution|Network is unreachable"
    r"|\b(ECONNREFUSED|ENOTFOUND|EAI_AGAIN)\b|dial (tcp|udp)"
    r"|Connection refused|could not connect|\b(network|internet|offline)\b",
    re.IGNORECASE,
)
_READ_VARIABLE = re.compile(
    rb"""(?:(?:environ\.get\(|env(?:iron)?\[|[gG]etenv\(|LookupEnv\()\s*['"]|process\.env\.)(\w+)"""
)
_COMMON_VARIABLES = ("PATH", "HOME", "USER", "LANG", "PWD", "SHELL", "TERM", "TMPDIR")
_MAX_VARIABLES = 3


def remedy_for(said: str, lab: Lab) -> str:
    if flag := _flag_for(said, lab.snapshot.root):
        return f"Some tests that pass outside the sandbox seem to need {flag}."
    last_line = said.strip().splitlines()[-1][:200]
    if said.startswith(("collection error", "compile error", "crash")):
        return f"Some tests could not be loaded in the sandbox ({last_line}). {_guess(lab)}"
    if said.startswith("missing test"):
        return "Some tests have other ids in the sandbox: their parameters vary from run to run."
    if any(name.startswith("/tmp/") for name in missing_files(said)):
        return "Some tests read a temporary file that, it seems, an earlier test must write."
    return _guess(lab)


@functools.lru_cache(1)
def _variables_read_in(snapshot: Snapshot) -> frozenset[str]:
    sources = (snapshot.read(path) or b"" for path in snapshot.paths if language_of(path))
    return frozenset(it.decode() for source in sources for it in _READ_VARIABLE.findall(source))


def _guess(lab: Lab) -> str:
    """Suggest the withheld variables that the code reads: a failure need not name them."""
    read = _variables_read_in(lab.snapshot)
    withheld = read.intersection(os.environ).difference(lab.variables, _COMMON_VARIABLES)
    if not withheld:
        return HOW_TO_ALLOW_ACCESS
    flags = " ".join(f"--pass-env {name}" for name in sorted(withheld)[:_MAX_VARIABLES])
    return f"The code reads variables that are set here: try {flags}. {HOW_TO_ALLOW_ACCESS}"


def _flag_for(said: str, root: Path) -> str | None:
    for name in re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", said):
        if name in os.environ and name not in _COMMON_VARIABLES:
            return f"--pass-env {name}"
    for named in missing_files(said):
        path = root / named.replace(HOME, str(Path.home()), 1)
        if os.path.exists(path):
            return f"--mount {shlex.quote(str(path))}"
    return "--allow-network" if _NETWORK.search(said) else None
