"""Why many tests fail: the commonest cause in a verdict, and what to do about it."""

import os
import re
import shlex
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

from pytest_skillforge.repo import Snapshot
from pytest_skillforge.runners.verdict import Failure, Verdict
from skillforge_runtime.base import shortened

T = TypeVar("T")

_SHARE = 0.1
_FEW = 2
_SAMPLE = 24
_LONGEST_CAUSE = 240
_PARTICULARS = re.compile(r"""'[^']*'|"[^"]*"|\d+""")
_EXCEPTION = re.compile(
    r"(?m)^(?:E +)?((?:\w+\.)*[A-Z]\w*(?:Error|Exception|Configured|Ready)\b.*)"
)
_NO_MODULE = re.compile(r"No module named '([\w.]+)'")
_NO_FILE = re.compile(
    r"(?:No such file or directory|not exist|not found): '([^']+)'"
    r"|ENOENT: [^']*'([^']+)'|Cannot find module '(/[^']+)'"  # Node
    r"|\b(?:open|stat) (\S+): no such file"  # Go
)
_NO_PACKAGE = re.compile(r"Cannot find (?:module|package) '((?:@[\w.-]+/)?\w[\w.-]*)")
_REMEDIES = {
    r"ImproperlyConfigured|AppRegistryNotReady|no such table|Database access not allowed": (
        "Django is not set up as the tests expect. Name the project's own runner with --runner, "
        "or set DJANGO_SETTINGS_MODULE and install pytest-django."
    ),
    r"FixtureLookupError|fixture '\w+' not found|async def function": (
        "Install the runner's plugin that these tests need, or name another environment with "
        "--python."
    ),
    r"[Cc]onnection ?refused|ECONNREFUSED|could not connect|Can't connect": (
        "Start the service that they use."
    ),
    r"\bgit\b": (
        "The copy's git has one commit, with no contents or remotes. Leave out the tests that need "
        "more, with arguments after `--`."
    ),
    r"KeyError: '[A-Z][A-Z0-9_]+'|environment variable": (
        "Set the variable that they read, and name it with --pass-env. A .env file is not copied."
    ),
    r"^(ImportError|AttributeError: module)": (
        "A package may have the wrong version. Name the project's own environment with --python."
    ),
}


def are_many(failing: int, total: int) -> bool:
    """Whether that is a fault of the set-up, rather than the few failures that suites live with."""
    return failing > 0 and (2 * failing >= total or (failing > _FEW and failing >= _SHARE * total))


def sample_of(items: Sequence[T]) -> Sequence[T]:
    return items[:: -(-len(items) // _SAMPLE) or 1]


def causes_in(verdict: Verdict) -> list[str]:
    """One line for each failure, or else for what stopped the run."""
    if verdict.failures:
        return [cause_of(it) for it in verdict.failures]
    raised = _EXCEPTION.findall(verdict.detail)
    stopped = raised[-1] if raised else f"{verdict.reason}: {verdict.detail}"
    return [one_line(stopped)] if verdict.reason not in ("", "missing test", "skipped") else []


def cause_of(failure: Failure) -> str:
    name = f"{failure.exception}: "
    return one_line(name + failure.message.removeprefix(name))


def one_line(text: str) -> str:
    return shortened(text.strip().partition("\n")[0], _LONGEST_CAUSE)


def commonest(causes: Iterable[str]) -> tuple[str, int]:
    """The commonest cause, and how many are like it but for names and numbers."""
    kinds: dict[str, Counter[str]] = {}
    for cause in causes:
        kinds.setdefault(_PARTICULARS.sub("", cause), Counter())[cause] += 1
    kind = max(kinds.values(), key=Counter.total)
    return kind.most_common(1)[0][0], kind.total()


def missing_files(said: str) -> list[str]:
    return ["".join(it) for it in _NO_FILE.findall(said)]


def remedy_in_copy(cause: str, snapshot: Snapshot, python: str) -> str | None:
    """For a failure of unaltered code, which has the user's variables and network."""
    paths = missing_files(cause)
    if module := _NO_MODULE.search(cause):
        name = module[1].replace(".", "/")
        paths = [f"{folder}{name}{end}" for folder in ("", "src/") for end in (".py", "")]
    for path in paths:
        inside = os.path.relpath(snapshot.root / path, snapshot.root).rpartition(
            f"/copy/{snapshot.root.name}/"  # where a local copy is
        )[2]
        if _is_left_out(Path(inside), snapshot):
            flag = f"--mount {shlex.quote(str(snapshot.root / inside))}"
            return f"The copy leaves out {inside}. Let it in with {flag}."
    if module:
        return f"Install {module[1]} for {python}, or name another environment with --python."
    if package := _NO_PACKAGE.search(cause):
        return f"Install the project's packages, or build {package[1]} if it is one of its own."
    return next((it for sign, it in _REMEDIES.items() if re.search(sign, cause)), None)


def _is_left_out(path: Path, snapshot: Snapshot) -> bool:
    is_inside = ".." not in path.parts
    return is_inside and (snapshot.root / path).exists() and not (snapshot.tree / path).exists()
