"""Our events, real replies and written settings, compiled against the hosts' published types.

`HOST_TYPES` names a folder whose `node_modules` has them and TypeScript: see docs/agents.md.
"""

import json
import os
import subprocess
from pathlib import Path

import pytest

from skillforge_runtime.hosts import host_module
from support.host_events import compaction, prompt, shell
from support.shop import run_hook

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif("HOST_TYPES" not in os.environ, reason="needs the hosts' npm packages"),
]


def type_errors(folder, module, typed_values):
    packages = Path(os.environ["HOST_TYPES"], "node_modules")
    lines = [f"import type * as Host from {json.dumps(str(packages / module))};"]
    for number, (name, value) in enumerate(typed_values):
        assert value
        lines.append(f"export const value{number}: {name} = {json.dumps(value)};")
    (folder / "check.ts").write_text("\n".join(lines))
    options = [
        "--noEmit",
        "--strict",
        "--skipLibCheck",
        "--target",
        "es2022",
        "--module",
        "preserve",
    ]
    command = ["node", packages / "typescript/bin/tsc", *options, "check.ts"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


def test_claude_code(shop):
    host, module = "claude-code", "@anthropic-ai/claude-agent-sdk/sdk.js"
    failure = shell(host, shop, "cat shop/prices.py") | {"hook_event_name": "PostToolUseFailure"}
    failure["error"] = str(failure.pop("tool_response"))
    events = [prompt(host, shop), shell(host, shop), failure, compaction(host, shop)]
    values = [("Host.HookInput", event) for event in events]
    values += [("Host.SyncHookJSONOutput", run_hook(shop, host, event)) for event in events]
    values += [("Pick<Host.Settings, 'hooks'>", host_module(host).settings("hook"))]
    assert type_errors(shop, module, values) == ""
    assert type_errors(shop, module, [("Host.SyncHookJSONOutput", {"additional_context": ""})])


def test_gemini(shop):
    host, module = "gemini", "@google/gemini-cli-core/dist/src/hooks/types.js"
    events = {"BeforeAgent": prompt(host, shop), "AfterTool": shell(host, shop)}
    values = [(f"Host.{name}Input", event) for name, event in events.items()]
    values += [(f"Host.{name}Output", run_hook(shop, host, it)) for name, it in events.items()]
    # JSON can hold only the values of an enum, not its members.
    handler = "Omit<Host.CommandHookConfig, 'type'> & {type: `${Host.HookType.Command}`}"
    group = f"Omit<Host.HookDefinition, 'hooks'> & {{hooks: ({handler})[]}}"
    hooks = f"Partial<Record<`${{Host.HookEventName}}`, ({group})[]>>"
    values += [(hooks, host_module(host).settings("hook")["hooks"])]
    assert type_errors(shop, module, values) == ""
    assert type_errors(shop, module, [("Host.AfterToolOutput", {"additional_context": ""})])
