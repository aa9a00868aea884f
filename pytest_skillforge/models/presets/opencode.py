"""opencode. It gets new folders, so that the user's plugins and AGENTS.md stay out."""

import json
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from pytest_skillforge.models.presets.protocol import (
    SYSTEM_PROMPT,
    HostJob,
    HostResult,
    HostStart,
    Json,
    last_of,
    personal_settings,
    total,
)
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.models.usage import amount_of, count_of, field_of
from skillforge_runtime.hosts import host_module

PROGRAM = "opencode"
LOGIN = "Run `opencode auth login`, or name the provider's key with --agent-env."

# Without these, it installs its plugin package from npm into each new folder, and waits for that.
_LOCK = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
_INSTALLED = {"opencode/package-lock.json": json.dumps(_LOCK), "opencode/node_modules/.keep": ""}


def blind(job: HostJob) -> HostStart:
    plain = {"mode": "primary", "prompt": SYSTEM_PROMPT, "permission": {"*": "deny"}}
    switches = ("PROJECT_CONFIG", "CLAUDE_CODE", "EXTERNAL_SKILLS")
    return _start(job, ["--pure", "--agent", "plain"], {"agent": {"plain": plain}}, switches, {})


def agent(job: HostJob, hook: str) -> HostStart:
    denied = dict.fromkeys(("webfetch", "websearch", "codesearch", "task"), "deny")
    plugin = {"opencode/plugins/skillforge.js": host_module("opencode").plugin(hook)}
    return _start(job, ["--auto"], {"permission": denied}, (), plugin)


def outcome(events: list[Json]) -> HostResult:
    steps = [it.get("part") for it in events if it.get("type") == "step_finish"]
    error = last_of(events[-1:], "error").get("error")
    return HostResult(
        str(field_of(last_of(events, "text"), "part", "text") or ""),
        str(field_of(error, "data", "message") or error or ""),
        total(_usage(field_of(it, "tokens")) for it in steps),
        sum(amount_of(it, "cost") for it in steps) or None,
    )


def _start(
    job: HostJob,
    options: Sequence[str],
    settings: Json,
    off: Sequence[str],
    files: Mapping[str, str],
) -> HostStart:
    config, data = (
        Path(os.environ.get(f"XDG_{kind}_HOME") or Path.home() / default, "opencode").absolute()
        for kind, default in (("CONFIG", ".config"), ("DATA", ".local/share"))
    )
    named = Path(os.environ.get("OPENCODE_CONFIG", ""))
    for path in (config / "opencode.json", config / "opencode.jsonc", named):
        settings = settings | personal_settings(path, "provider")
    provider = re.sub(r"\W", "_", job.model.partition("/")[0].upper())
    keys = [f"{provider}_API_KEY", *re.findall(r"\{env:(\w+)\}", json.dumps(settings))]
    # With a title, it does not pay for another request to make one up.
    arguments = ["run", "--format", "json", "--title", "SkillForge", f"--model={job.model}"]
    return HostStart(
        [*arguments, *job.effort_as("--variant"), *options],
        # The last moves ~/.opencode, and leaves the home folder to the providers' own logins.
        dict.fromkeys(("XDG_CONFIG_HOME", "XDG_DATA_HOME", "OPENCODE_TEST_HOME"), str(job.folder))
        | {"OPENCODE_CONFIG": "", "OPENCODE_CONFIG_DIR": str(job.folder / "opencode")}
        | {f"OPENCODE_DISABLE_{it}": "1" for it in ("AUTOUPDATE", *off)},
        {
            "opencode/opencode.json": json.dumps(settings | {"snapshot": False}),
            **_INSTALLED,
            **files,
        },
        {"opencode/auth.json": data / "auth.json"},
        "|".join([r"OPENCODE_DISABLE_\w+", *keys]),
    )


def _usage(counts: object) -> Usage:
    hits, writes = (count_of(field_of(counts, "cache"), it) for it in ("read", "write"))
    written = count_of(counts, "output") + count_of(counts, "reasoning")
    return Usage(count_of(counts, "input") + hits + writes, written, hits, writes)
