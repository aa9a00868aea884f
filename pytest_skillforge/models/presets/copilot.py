"""GitHub Copilot CLI. It gets a new folder, so that the user's hooks and servers stay out."""

import json
import os
from pathlib import Path

from pytest_skillforge.base import read_user_text
from pytest_skillforge.models.presets.protocol import (
    USAGE_FILE,
    HostJob,
    HostResult,
    HostStart,
    Json,
    last_of,
    table_of,
    total,
)
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.models.usage import consistent_usage, count_of, field_of
from skillforge_runtime.hosts import host_module

PROGRAM = "copilot"
LOGIN = "Set COPILOT_GITHUB_TOKEN to a token with the permission Copilot Requests."

_TOOLS = "bash,read_bash,stop_bash,list_bash,view,create,edit,apply_patch,grep,rg,glob"


def blind(job: HostJob) -> HostStart:
    files = {"settings.json": json.dumps({"disableAllHooks": True})}
    # It says whose login to take from the keychain.
    account = Path(os.environ.get("COPILOT_HOME") or Path.home() / ".copilot", "config.json")
    if account.is_file():
        files["config.json"] = read_user_text(account)
    # An empty list would allow every tool.
    options = ["--available-tools=none", "--no-custom-instructions"]
    return HostStart([*_arguments(job), *options], {"COPILOT_HOME": str(job.folder)}, files)


def agent(job: HostJob, hook: str) -> HostStart:
    return HostStart(
        [*_arguments(job), f"--available-tools={_TOOLS}", "--allow-all-tools", "--allow-all-paths"],
        {"COPILOT_HOME": str(job.folder)},
        {"hooks/skillforge.json": json.dumps(host_module("copilot").settings(hook))},
        passed=r"COPILOT_(GITHUB_TOKEN|GH_HOST|OFFLINE|PROVIDER_\w+)|GH_HOST",
    )


def outcome(events: list[Json]) -> HostResult:
    by_model = table_of(events[-1].get("modelMetrics")) if events else {}
    failed = last_of(events, "result").get("exitCode") != 0
    error = field_of(last_of(events, "session.error"), "data", "message")
    return HostResult(
        str(field_of(last_of(events, "assistant.message"), "data", "content") or ""),
        str(error) if error and failed else "",
        total(_usage(field_of(it, "usage")) for it in by_model.values()),
        models=tuple(by_model),
    )


def _arguments(job: HostJob) -> list[str]:
    return [
        *(f"--model={job.model}", *job.effort_as("--reasoning-effort")),
        *("--output-format", "json", "--stream", "off"),
        *("--usage-output-file", str(job.folder / USAGE_FILE)),
        *("--disable-builtin-mcps", "--no-ask-user", "--no-auto-update", "--no-remote-export"),
    ]


def _usage(counts: object) -> Usage | None:
    names = ("input", "output", "cacheRead", "cacheWrite")
    return consistent_usage(*(count_of(counts, f"{name}Tokens") for name in names))
