"""Claude Code."""

import json

from pytest_skillforge.models.presets.protocol import (
    SYSTEM_PROMPT,
    HostJob,
    HostResult,
    HostStart,
    Json,
    last_of,
    table_of,
    total,
)
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.models.usage import amount_of, count_of
from skillforge_runtime.hosts import host_module

PROGRAM = "claude"
LOGIN = "Set CLAUDE_CODE_OAUTH_TOKEN (from `claude setup-token`) or ANTHROPIC_API_KEY."

_TOOLS = "Bash,Read,Edit,Write,Glob,Grep"


def blind(job: HostJob) -> HostStart:
    # It keeps its own folder, since its login may be in the keychain under that folder's name.
    options = ["--safe-mode", "--tools", "", "--system-prompt", SYSTEM_PROMPT]
    return HostStart([*_arguments(job), *options])


def agent(job: HostJob, hook: str) -> HostStart:
    permissions = ["--permission-mode", "dontAsk", "--tools", _TOOLS, "--allowedTools", _TOOLS]
    return HostStart(
        [*_arguments(job), *permissions],
        {"CLAUDE_CONFIG_DIR": str(job.folder), "CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"},
        {"settings.json": json.dumps(host_module("claude-code").settings(hook))},
        passed=r"ANTHROPIC_\w+|CLAUDE_CODE_(OAUTH_TOKEN|DISABLE_\w+)|DISABLE_TELEMETRY",
    )


def outcome(events: list[Json]) -> HostResult:
    result = last_of(events, "result")
    by_model, text = table_of(result.get("modelUsage")), str(result.get("result") or "")
    return HostResult(
        text,
        (text or str(result.get("errors"))) if result.get("is_error") else "",
        total(map(_usage, by_model.values())),
        amount_of(result, "total_cost_usd") or None,
        tuple(by_model),
    )


def _arguments(job: HostJob) -> list[str]:
    return [
        *("--print", "--output-format", "json", f"--model={job.model}", *job.effort_as("--effort")),
        *("--strict-mcp-config", "--no-session-persistence", "--disable-slash-commands"),
    ]


def _usage(counts: object) -> Usage:
    hits, writes = (count_of(counts, f"cache{it}InputTokens") for it in ("Read", "Creation"))
    read = count_of(counts, "inputTokens") + hits + writes
    return Usage(read, count_of(counts, "outputTokens"), hits, writes)
