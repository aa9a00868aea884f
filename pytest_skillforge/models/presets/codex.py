"""Codex. It always reads the AGENTS.md in its own folder, so it gets a new folder."""

import functools
import json
import os
import re
import subprocess
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path

import tomlkit

from pytest_skillforge.base import SkillForgeError
from pytest_skillforge.models.backend import one_line
from pytest_skillforge.models.presets.protocol import (
    SYSTEM_PROMPT,
    HostJob,
    HostResult,
    HostStart,
    Json,
    events_in,
    last_of,
    personal_settings,
    table_of,
)
from pytest_skillforge.models.usage import consistent_usage, count_of, field_of
from skillforge_runtime.hosts import host_module

PROGRAM = "codex"
LOGIN = "Run `codex login`, with its default of keeping the login in a file, or set CODEX_API_KEY."

_CONNECTION = (
    *("model_provider", "model_providers", "openai_base_url", "chatgpt_base_url", "analytics"),
    *("forced_login_method", "forced_chatgpt_workspace_id"),
)
_NEVER = "apps plugins image_generation browser_use computer_use unbounded_connection_retries"
_NOT_BLIND = "shell_tool view_image goals sleep_tool tool_suggest model_catalog_lookup hooks"
# No setting removes the tools that a model's entry in the catalogue asks for.
_WITHOUT_TOOLS: Json = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
    "tool_mode": None,
    "multi_agent_version": None,
}


def blind(job: HostJob) -> HostStart:
    settings = {
        "model_catalog_json": str(job.folder / "models.json"),
        "model_instructions_file": str(job.folder / "system.md"),
        "project_doc_max_bytes": 0,
        "include_permissions_instructions": False,
        "include_environment_context": False,
        "skills": {"include_instructions": False, "bundled": {"enabled": False}},
        "tools": {"experimental_request_user_input": {"enabled": False}},
    }
    files = {"models.json": _catalogue(tuple(job.program)), "system.md": SYSTEM_PROMPT}
    return _start(job, ["--sandbox", "read-only"], settings, f"{_NEVER} {_NOT_BLIND}", files)


def agent(job: HostJob, hook: str) -> HostStart:
    # It is in our sandbox, and the hook is ours.
    options = ["--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"]
    hooks = json.dumps(host_module("codex").settings(hook))
    return _start(job, options, {}, _NEVER, {"hooks.json": hooks})


def outcome(events: list[Json]) -> HostResult:
    messages = [it["item"] for it in events if field_of(it, "item", "type") == "agent_message"]
    counts = last_of(events, "turn.completed").get("usage")
    names = ("input", "output", "cached_input", "cache_write_input")
    return HostResult(
        str(messages[-1].get("text") or "") if messages else "",
        str(field_of(last_of(events, "turn.failed"), "error", "message") or ""),
        consistent_usage(*(count_of(counts, f"{name}_tokens") for name in names)),
    )


def _start(
    job: HostJob,
    options: Sequence[str],
    settings: Json,
    features_off: str,
    files: Mapping[str, str],
) -> HostStart:
    own = Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex").absolute()
    config = personal_settings(own / "config.toml", *_CONNECTION, parse=tomllib.loads)
    key = field_of(config, "model_providers", str(config.get("model_provider")), "env_key")
    config |= settings | {
        "approval_policy": "never",
        "web_search": "disabled",
        "agents": {"enabled": False},
        "features": dict.fromkeys(features_off.split(), False),
    }
    if job.effort:
        config["model_reasoning_effort"] = job.effort
    arguments = ["exec", "--json", "--skip-git-repo-check", "--ephemeral", f"--model={job.model}"]
    return HostStart(
        [*arguments, *options, "-"],
        {"CODEX_HOME": str(job.folder)},
        {"config.toml": tomlkit.dumps(config), **files},
        {"auth.json": own / "auth.json"},
        re.escape(str(key or "CODEX_API_KEY")),
    )


@functools.cache
def _catalogue(program: tuple[str, ...]) -> str:
    """The program's own list of models, with no tools for any."""
    with tempfile.TemporaryDirectory() as empty:
        listing = subprocess.run(
            [*program, "debug", "models", "--bundled"],
            cwd=empty,
            env=os.environ | {"CODEX_HOME": empty},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
        )
    models = field_of(next(iter(events_in(listing.stdout)), None), "models")
    if not isinstance(models, list):
        raise SkillForgeError(
            f"Codex did not list its models: {one_line(listing.stderr) or 'no message'}.",
            "Upgrade Codex: its tools cannot be switched off without that list.",
        )
    return json.dumps({"models": [table_of(it) | _WITHOUT_TOOLS for it in models]})
