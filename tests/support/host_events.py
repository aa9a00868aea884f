"""Events as each host of command hooks sends them."""

import json

from support.shop import ROUNDING_TASK


def claude_code(root, name, **fields):
    common = {"session_id": "s1", "transcript_path": "/logs/s1.jsonl", "cwd": str(root)}
    return common | {"hook_event_name": name} | fields


def codex(root, name, **fields):
    turn = {"model": "gpt-5-codex", "permission_mode": "default", "turn_id": "t1"}
    return claude_code(root, name, **turn | fields)


def gemini(root, name, **fields):
    return claude_code(root, name, timestamp="2026-01-01T00:00:00Z", **fields)


def cursor(root, name, **fields):
    common = {"conversation_id": "c1", "model": "default", "cursor_version": "3.0"}
    return common | {"workspace_roots": [str(root)], "hook_event_name": name} | fields


def copilot(root, **fields):
    return {"sessionId": "s1", "timestamp": 1767225600000, "cwd": str(root)} | fields


def opencode(root, name, **fields):
    return {"hook_event_name": name, "session_id": "ses_1", "cwd": str(root)} | fields


def prompt(host, root, text=ROUNDING_TASK):
    return {
        "claude-code": claude_code(root, "UserPromptSubmit", prompt=text),
        "codex": codex(root, "UserPromptSubmit", prompt=text),
        "gemini": gemini(root, "BeforeAgent", prompt=text),
        "cursor": cursor(root, "beforeSubmitPrompt", prompt=text),
        "copilot": copilot(root, prompt=text, transformedPrompt=f"Today is Monday.\n\n{text}"),
        "opencode": opencode(root, "chat.message", prompt=text),
    }[host]


def shell(host, root, command="sed -n 9,13p shop/cart.py", output=""):
    call = {"tool_input": {"command": command}}
    bash = call | {"tool_name": "Bash", "tool_use_id": "u1"}
    return {
        "claude-code": claude_code(root, "PostToolUse", **bash, tool_response={"stdout": output}),
        "codex": codex(root, "PostToolUse", **bash, tool_response=output),
        "gemini": gemini(
            root,
            "AfterTool",
            **call,
            tool_name="run_shell_command",
            tool_response={"llmContent": [{"text": output}]},
        ),
        "cursor": cursor(
            root,
            "postToolUse",
            **call,
            tool_name="Shell",
            tool_output=json.dumps({"exitCode": 0, "stdout": output}),
        ),
        "copilot": copilot(
            root,
            toolName="bash",
            toolArgs={"command": command},
            toolResult={"resultType": "success", "textResultForLlm": output},
        ),
        "opencode": opencode(
            root, "tool.execute.after", **call, tool_name="bash", tool_response=output
        ),
    }[host]


def compaction(host, root):
    return {
        "claude-code": claude_code(root, "SessionStart", source="compact"),
        "codex": codex(root, "SessionStart", source="compact"),
        "gemini": gemini(root, "PreCompress", trigger="manual"),
        "cursor": cursor(root, "preCompact", trigger="auto"),
        "copilot": copilot(root, trigger="auto", customInstructions=""),
        "opencode": opencode(root, "session.compacted"),
    }[host]
