"""Gemini CLI. It gets a new folder, so that the user's extensions and GEMINI.md stay out."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from pytest_skillforge.models.presets.protocol import (
    SYSTEM_PROMPT,
    HostJob,
    HostResult,
    HostStart,
    Json,
    personal_settings,
    table_of,
    total,
)
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.models.usage import consistent_usage, count_of, field_of
from skillforge_runtime.hosts import host_module

PROGRAM = "gemini"
LOGIN = "Log in by running `gemini`, or set GEMINI_API_KEY."

_LOGINS = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", ".env")


def blind(job: HostJob) -> HostStart:
    settings = {
        "tools": {"core": []},
        "skills": {"enabled": False},
        "context": {"includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    }
    start = _start(job, [], settings, {"system.md": SYSTEM_PROMPT})
    prompt = {"GEMINI_SYSTEM_MD": str(job.folder / "system.md")}
    return replace(start, variables={**start.variables, **prompt})


def agent(job: HostJob, hook: str) -> HostStart:
    settings = {"tools": {"exclude": ["google_web_search", "web_fetch"]}}
    return _start(job, ["--yolo"], settings | host_module("gemini").settings(hook), {})


def outcome(events: list[Json]) -> HostResult:
    result = next((it for it in reversed(events) if "session_id" in it), {})
    by_model = table_of(field_of(result, "stats", "models"))
    return HostResult(
        str(result.get("response") or ""),
        str(field_of(result, "error", "message") or ""),
        total(_usage(field_of(it, "tokens")) for it in by_model.values()),
        models=tuple(by_model),
    )


def _start(
    job: HostJob, options: Sequence[str], settings: Json, files: Mapping[str, str]
) -> HostStart:
    own = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini").absolute()
    personal = personal_settings(own / "settings.json", "security", "privacy")
    settings = settings | {
        "security": {"auth": table_of(field_of(personal, "security", "auth"))},
        "privacy": table_of(personal.get("privacy")),
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "experimental": {"enableAgents": False},
    }
    return HostStart(
        ["--output-format", "json", f"--model={job.model}", *options],
        {
            "GEMINI_CLI_HOME": str(job.folder),
            "GEMINI_CLI_TRUST_WORKSPACE": "true",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        },
        {".gemini/settings.json": json.dumps(settings), **files},
        {f".gemini/{name}": own / name for name in _LOGINS},
        r"GEMINI_API_KEY|GOOGLE_(API_KEY|GEMINI_BASE_URL|GENAI_\w+|CLOUD_(PROJECT|LOCATION))",
    )


def _usage(counts: object) -> Usage | None:
    written = count_of(counts, "candidates") + count_of(counts, "thoughts")
    return consistent_usage(count_of(counts, "prompt"), written, count_of(counts, "cached"), 0)
