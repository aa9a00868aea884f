"""For `doctor`: send events through each installed hook as its host would, and read the replies."""

import json
import os
import re
import shlex
import subprocess
import time
import uuid
from collections.abc import Callable
from functools import partial
from pathlib import Path

from pytest_skillforge.base import SkillForgeError, Store
from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.repo import folders_above, git_output, prefix_of
from pytest_skillforge.serve.hook_command import PROGRAM, QUIET, how_to_link, run_in_shell
from pytest_skillforge.serve.install import files_with_hook, installed_commands
from skillforge_runtime.base import STORE_FOLDER, main_checkout, store_for_hook, stores_of
from skillforge_runtime.hook import summarise_log
from skillforge_runtime.hosts import DOCTOR, TIMEOUT_SECONDS, host_module

_NOT_FOUND = 127


def hook_checks(root: Path) -> dict[str, Callable[[], str]]:
    """By title. Each says what came back, or raises."""
    return {f"hook in {it}": partial(_check, root, host, it) for host, it in files_with_hook(root)}


def hook_stores(root: Path) -> list[str]:
    """With those of the worktrees, where much of an agent's work is done."""
    checkouts = [str(root)]
    if not main_checkout(root):
        listed = os.fsdecode(git_output(root, "worktree", "list", "--porcelain") or b"")
        tops = re.findall(r"^worktree (.*)", listed, re.MULTILINE)[1:]
        checkouts += [os.path.normpath(os.path.join(it, prefix_of(root))) for it in tops]
    return [store for checkout in dict.fromkeys(checkouts) for store in stores_of(checkout)]


def _check(root: Path, host: str, name: str) -> str:
    commands = installed_commands(root, name)
    if not commands:
        return "not tried: the command is your own"
    # A hook that is installed in a subfolder serves the store above it.
    stores = {it: Path(store_for_hook(str(it))) for it in (root, *folders_above(root))}
    home = next((it for it in stores if (stores[it] / "skills").is_dir()), root)
    store = stores[home]
    prompt, shell_command = _likely_to_match(root, home, store)
    started, session = time.time() - 0.001, f"{DOCTOR}-{uuid.uuid4().hex}"
    common = {"session_id": session, "cwd": str(root)}
    events = [it | common for it in host_module(host).examples(prompt, shell_command)]
    replies = [_send(commands[0], root, host, json.dumps(it)) for it in events]
    if not store.is_dir():
        raise SkillForgeError(
            f"It runs, but is silent without a {STORE_FOLDER}/.", "Run `skillforge-synth run`."
        )
    log = summarise_log(store, doctor_since=started)
    if failures := [it for it in log.warnings if "failed" in it]:
        raise SkillForgeError(failures[0], f"Delete {store}/index and {store}/map, both caches.")
    came = log.hosts[DOCTOR].shown() if DOCTOR in log.hosts else "text"
    lines = [f"a task and `{shell_command}` brought {came if any(replies) else 'nothing'}"]
    if not (store / "skills").is_dir():
        lines.append("There are no skills, so only a task that bears on some code gets pointers.")
    if log.withheld and not log.shown:
        lines.append(f"Withheld: {', '.join(log.withheld)}.")
    lines += log.warnings
    if QUIET in commands[0] and "--git-common-dir" not in commands[0]:
        lines.append(f"For worktrees, renew the command: `skillforge-synth install {host}`.")
    if host not in summarise_log(store, *hook_stores(home)).hosts:
        lines.append(f"The agent itself has not called yet. {host_module(host).NEXT_STEP}")
    return "\n        ".join(lines)


def _likely_to_match(root: Path, home: Path, store: Path) -> tuple[str, str]:
    """A task and a command that should bring skills, where there are any."""
    enabled = (it for it in SkillLibrary(Store(store), home).skills() if not it.disabled)
    usable = [it.skill for it in with_freshness(enabled, home) if it.freshness != "stale"]
    usable.sort(key=lambda it: bool(it.model))  # those that serve every model come first
    task = next((it for it in usable if it.kind == "global"), next(iter(usable), None))
    read = next((it for it in usable if it.kind == "local"), None)
    words = ["cat", os.path.relpath(home / read.entity.path, root)] if read else ["ls"]
    prompt = f"{task.entity.name} {task.text}" if task else "Describe this repository."
    return prompt, shlex.join(words)


def _send(command: str, root: Path, host: str, event: str) -> str:
    """The reply. The command's own silencing of errors is taken off."""
    reinstall = f"Run `skillforge-synth install {host}` again."
    try:
        result = run_in_shell(command.removesuffix(QUIET), root, event)
    except subprocess.TimeoutExpired:
        raise SkillForgeError(
            f"No reply came within the host's {TIMEOUT_SECONDS} seconds.",
            "Run `skillforge-synth search TEXT` once, to build the index and the map.",
        ) from None
    if result.returncode == _NOT_FOUND:
        raise SkillForgeError(
            f"Its command cannot find {PROGRAM}, so the agent gets nothing.", how_to_link()
        )
    if result.returncode or result.stderr.strip():
        said = result.stderr.strip().rpartition("\n")[2] or f"exit code {result.returncode}"
        raise SkillForgeError(f"It failed: {said}", reinstall)
    return result.stdout
