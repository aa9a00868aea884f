"""Running our own code where a preset can reach only the scripted server."""

import json
import pickle
import shlex
import sys

from support import ROOT, write_files
from support.host_programs import host_environment, program, run_offline

LOGIN = "dummy-login-0123456789-0123456789"

_CALL = """
import importlib.util, pickle, sys
sys.path.append(sys.argv[1])
path, name, arguments = pickle.loads(bytes.fromhex(sys.stdin.read()))
spec = importlib.util.spec_from_file_location("test", path)
spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
try:
    result = getattr(module, name)(*arguments)
except Exception as error:
    result = f"{type(error).__name__}: {error}"
print(pickle.dumps(result).hex())
"""


def preset(host):
    """By its full path, so that no other copy of the host can be found."""
    return f"{host}:{program(host)}"


def user_environment(host, home, server):
    """The variables of a user who has logged in to the host, with `LOGIN`, and has no API key."""
    env = host_environment(host, home, server.url)
    env = {name: value for name, value in env.items() if not name.endswith("_API_KEY")}
    match host:
        case "claude-code":
            env["CLAUDE_CODE_OAUTH_TOKEN"] = LOGIN
        case "codex":
            path = home / ".codex/config.toml"
            key = 'env_key = "SCRIPTED_API_KEY"'
            path.write_text(path.read_text().replace(key, "requires_openai_auth = true"))
            write_files(home, {".codex/auth.json": json.dumps({"OPENAI_API_KEY": LOGIN})})
        case "gemini":
            write_files(home, {".gemini/.env": f"GEMINI_API_KEY={LOGIN}\n"})
        case "copilot":  # its own login needs GitHub
            env["COPILOT_PROVIDER_BEARER_TOKEN"] = LOGIN
        case "opencode":
            path = home / ".config/opencode/opencode.json"
            config = json.loads(path.read_text())
            del config["provider"]["scripted"]["options"]["apiKey"]
            path.write_text(json.dumps(config))
            login = {"scripted": {"type": "api", "key": LOGIN}}
            write_files(home, {".local/share/opencode/auth.json": json.dumps(login)})
    return env


def call_offline(server, env, function, *arguments):
    """The result of a test module's function, or its exception as text; and what was logged."""
    call = pickle.dumps((function.__code__.co_filename, function.__name__, arguments)).hex()
    command = [sys.executable, "-c", _CALL, ROOT / "tests"]
    result = run_offline(command, server, cwd=env["HOME"], env=env, stdin=call, nests=True)
    return pickle.loads(bytes.fromhex(result.stdout)), result.stderr


def offered_tools(request):
    """Also those that Codex puts among the messages."""
    items = request.body.get("input", ())
    return request.tools + [it["tools"] for it in items if it.get("type") == "additional_tools"]


def scripted_host(folder, script="", **fields):
    """A preset whose program runs `script`, and then prints a result as Claude Code does."""
    counts = {"inputTokens": 100, "outputTokens": 10}
    counts |= {"cacheReadInputTokens": 600, "cacheCreationInputTokens": 300}
    result = {"type": "result", "result": "Done.", "total_cost_usd": 0.25}
    result |= {"modelUsage": {"scripted": counts}} | fields
    path = folder / "claude"
    path.write_text(f"#!/bin/sh\n{script}\necho {shlex.quote(json.dumps(result))}\n")
    path.chmod(0o755)
    return f"claude-code:{path}"
