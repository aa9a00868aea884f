"""From what a test said as it failed in the sandbox, the flag that would let it in."""

import os
import re
import shlex
from pathlib import Path

from pytest_skillforge.sandbox.protocol import HOME

ALL_HOLES = (
    "The sandbox has no network, and none of your variables or files. If tests need some, let "
    "them in with --pass-env NAME, --mount PATH or --allow-network."
)
_NETWORK = re.compile(
    r"gaierror|URLError|Connect(ion)?(Refused)?Error|name resolution|Network is unreachable"
    r"|Connection refused|could not connect|\b(network|internet|offline)\b",
    re.IGNORECASE,
)


def remedy_for(said: str, root: Path) -> str:
    if flag := _flag_for(said, root):
        return f"Some tests that pass outside the sandbox seem to need {flag}."
    last_line = said.strip().splitlines()[-1][:200]
    if said.startswith(("collection error", "crash")):
        return f"pytest could not load some tests in the sandbox ({last_line}). {ALL_HOLES}"
    if said.startswith("missing test"):
        return "Some tests have other ids in the sandbox: their parameters vary from run to run."
    return ALL_HOLES


def _flag_for(said: str, root: Path) -> str | None:
    for name in re.findall(r"\b[A-Z][A-Z0-9_]{2,}\b", said):
        if name in os.environ and name not in ("PATH", "HOME", "USER", "LANG", "PWD"):
            return f"--pass-env {name}"
    for named in re.findall(r"(?:No such file or directory|not exist|not found): '([^']+)'", said):
        path = root / named.replace(HOME, str(Path.home()), 1)
        if os.path.exists(path):
            return f"--mount {shlex.quote(str(path))}"
    return "--allow-network" if _NETWORK.search(said) else None
