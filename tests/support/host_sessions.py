"""Scripted conversations with a real host: its tool calls, and what its model was sent."""

import json
import threading
from dataclasses import dataclass, field

from support import write_files
from support.host_programs import host_environment, program, run_offline
from support.host_server import Call, Reply, host_server

SUBTASK = "Look at one file for me, and report back."
# Each approves the project, its hooks and its tool calls, as a user would at the first start.
_START = {
    "claude-code": ["--allowedTools", "Read,Edit,Bash,Agent", "-p"],
    "codex": ["exec", "--trust", "--dangerously-bypass-hook-trust", "-s", "danger-full-access"],
    "gemini": ["--yolo", "-p"],
    "copilot": ["--allow-all", "-p"],
    "opencode": ["run", "--title", "Test"],
}
_TRUST = {"GEMINI_CLI_TRUST_WORKSPACE": "true", "COPILOT_ALLOW_ALL": "true"}
_RESUME = {
    "claude-code": ["--continue", *_START["claude-code"]],
    "codex": [*_START["codex"], "resume", "--last"],
    "gemini": ["--resume", "latest", *_START["gemini"]],
    "copilot": ["--continue", *_START["copilot"]],
    "opencode": [*_START["opencode"], "--continue"],
}


def read(host, path):
    return {
        "claude-code": Call("Read", {"file_path": str(path)}),
        "codex": Call("exec_command", {"cmd": f'cat "{path}"', "login": False}),
        "gemini": Call("read_file", {"file_path": str(path)}),
        "copilot": Call("view", {"path": str(path)}),
        "opencode": Call("read", {"filePath": str(path)}),
    }[host]


def edit(host, path, old, new):
    """`old` and `new` are whole lines."""
    strings = {"file_path": str(path), "old_string": old, "new_string": new}
    patch = f"*** Begin Patch\n*** Update File: {path}\n@@\n-{old}\n+{new}\n*** End Patch"
    return {
        "claude-code": Call("Edit", strings),
        "codex": Call("apply_patch", patch),
        "gemini": Call("replace", strings | {"instruction": "Change the line."}),
        "copilot": Call("edit", {"path": str(path), "old_str": old, "new_str": new}),
        "opencode": Call("edit", {"filePath": str(path), "oldString": old, "newString": new}),
    }[host]


def run(host, command):
    described = {"command": command, "description": "Run it"}
    return {
        "claude-code": Call("Bash", described),
        "codex": Call("exec_command", {"cmd": command, "login": False}),
        "gemini": Call("run_shell_command", described),
        "copilot": Call("bash", described),
        "opencode": Call("bash", {"command": command}),
    }[host]


def delegate(host):
    task = {"description": "Look", "prompt": SUBTASK}
    return {
        "claude-code": Call("Agent", task | {"run_in_background": False}),
        "codex": Call("spawn_agent", {"message": SUBTASK}, "multi_agent_v1"),
        "gemini": Call("invoke_agent", {"agent_name": "generalist", "prompt": SUBTASK}),
        "copilot": Call(
            "task", task | {"name": "look", "agent_type": "general-purpose", "mode": "sync"}
        ),
        "opencode": Call("task", task | {"subagent_type": "general"}),
    }[host]


def filling_the_context(call):
    """The same call, from a model that reports a full context: the host then compacts it."""
    return Reply(call, read=990_000)


@dataclass
class Script:
    """Makes these calls in turn, and keeps the text of each request that asked for one."""

    calls: list
    subagent_calls: list
    main: list = field(default_factory=list)
    subagent: list = field(default_factory=list)
    only_summarises: bool = False
    summaries: int = 0
    said: str = ""  # by the host, to its user
    _reported: threading.Event = field(default_factory=threading.Event)

    def __call__(self, request):
        if self.only_summarises or not request.tools:
            self.summaries += 1
            return "<summary><state_snapshot>Work is under way.</state_snapshot></summary>"
        if SUBTASK in request.text and "(main task)" not in request.text:
            self.subagent.append(request.text)
            if self.subagent_calls:
                return self.subagent_calls.pop(0)
            self._reported.set()
            ending = Call("complete_task", {"result": {"response": "Done."}})
            return ending if ending.tool in request.tools else "Done."
        if SUBTASK in request.text and (self.subagent or self.subagent_calls):
            assert self._reported.wait(60)  # Codex does not wait for its subagent
        self.main.append(request.text)
        return self.calls.pop(0) if self.calls else "Done."


def converse(host, folder, home, task, calls=(), *, subagent_calls=(), resume=False):
    """Run the host once, to its end, in `folder`. Returns the `Script`."""
    script = Script([*calls], [*subagent_calls], only_summarises=task == "/compact")
    prompt = task if script.only_summarises else f"{task} (main task)"
    with host_server(script) as server:
        variables = host_environment(host, home, server.url) | _TRUST
        if host == "opencode":
            _spare_opencode_its_download(folder, home)
        command = [program(host), *(_RESUME if resume else _START)[host], prompt]
        result = run_offline(command, server, cwd=folder, env=variables)
    script.said = result.stdout + result.stderr
    assert not (script.calls or script.subagent_calls), "the host stopped early"
    return script


def _spare_opencode_its_download(folder, home):
    """Before it loads any plugin, it installs a package of types that ours does not use."""
    lock = json.dumps({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}})
    projects = [it / ".opencode" for it in (folder, *folder.parents)]
    for place in (home / ".config/opencode", *filter(lambda it: it.is_dir(), projects)):
        write_files(place, {"node_modules/.keep": "", "package-lock.json": lock})
