"""The real agent hosts, run with no account against `support.host_server`.

`HOST_PROGRAMS` names the folder that `.ci/host-programs` filled. Only those copies are run, each
with a new home folder, a dummy key, none of this process's variables and no network but loopback.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support import write_files

PROGRAMS = {
    "claude-code": "claude",
    "codex": "codex",
    "gemini": "gemini",
    "copilot": "copilot",
    "opencode": "opencode",
}
MODELS = {
    "claude-code": "claude-sonnet-5",
    "codex": "gpt-5.5",
    "gemini": "gemini-2.5-pro",
    "copilot": "scripted-model",
    "opencode": "scripted/scripted-model",
}
DUMMY_KEY = "dummy-key"

needs_hosts = pytest.mark.skipif(
    "HOST_PROGRAMS" not in os.environ or not shutil.which("bwrap"),
    reason="needs bubblewrap, and the agent hosts that .ci/host-programs installs",
)

# In the new network namespace: listen on the server's port, hand the socket out, become the host.
_LAUNCHER = """
import os, socket, sys
with socket.socket(fileno=int(sys.argv[1])) as out:
    with socket.create_server(("127.0.0.1", int(sys.argv[2]))) as listening:
        socket.send_fds(out, [b"."], [listening.fileno()])
os.execv(sys.argv[3], sys.argv[3:])
"""


def program(host):
    return Path(os.environ["HOST_PROGRAMS"], "node_modules", ".bin", PROGRAMS[host]).absolute()


def host_environment(host, home, url):
    """Write the host's personal settings into `home`, and return all of its variables."""
    variables, files = _set_up(host, url)
    write_files(home, files | {"tmp/.keep": ""})
    tools = dict.fromkeys(str(Path(shutil.which(it)).parent) for it in ("node", "git", "sh"))
    common = {"HOME": str(home), "TMPDIR": str(home / "tmp"), "PATH": os.pathsep.join(tools)}
    return common | {"LANG": "C.UTF-8", "SHELL": "/bin/bash", "DO_NOT_TRACK": "1"} | variables


def _set_up(host, url):
    match host:
        case "claude-code":
            return {
                "ANTHROPIC_BASE_URL": url,
                "ANTHROPIC_API_KEY": DUMMY_KEY,
                "ANTHROPIC_MODEL": MODELS[host],
                "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
                "DISABLE_AUTOUPDATER": "1",
                "DISABLE_TELEMETRY": "1",
            }, {}
        case "codex":
            config = f"""
                model = "{MODELS[host]}"
                model_provider = "scripted"
                check_for_update_on_startup = false
                analytics.enabled = false
                features.plugins = false

                [model_providers.scripted]
                name = "scripted"
                base_url = "{url}/v1"
                wire_api = "responses"
                env_key = "SCRIPTED_API_KEY"
            """
            return {"SCRIPTED_API_KEY": DUMMY_KEY}, {".codex/config.toml": config}
        case "gemini":
            settings = {
                "security": {"auth": {"selectedType": "gemini-api-key"}},
                "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
                "privacy": {"usageStatisticsEnabled": False},
                "model": {"name": MODELS[host]},
            }
            return {
                "GOOGLE_GEMINI_BASE_URL": url,
                "GEMINI_API_KEY": DUMMY_KEY,
                "GEMINI_CLI_NO_RELAUNCH": "true",  # or it starts twice
            }, {".gemini/settings.json": json.dumps(settings)}
        case "copilot":
            return {
                "COPILOT_OFFLINE": "true",
                "COPILOT_AUTO_UPDATE": "false",
                "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
                "COPILOT_PROVIDER_API_KEY": DUMMY_KEY,
                "COPILOT_MODEL": MODELS[host],
            }, {}
        case "opencode":
            provider = {
                "npm": "@ai-sdk/openai-compatible",
                "options": {"baseURL": f"{url}/v1", "apiKey": DUMMY_KEY},
                "models": {"scripted-model": {"limit": {"context": 200_000, "output": 8_000}}},
            }
            config = {"model": MODELS[host], "provider": {"scripted": provider}}
            return {
                "OPENCODE_DISABLE_AUTOUPDATE": "1",
                "OPENCODE_DISABLE_MODELS_FETCH": "1",
                "OPENCODE_DISABLE_DEFAULT_PLUGINS": "1",
                "OPENCODE_DISABLE_LSP_DOWNLOAD": "1",
            }, {".config/opencode/opencode.json": json.dumps(config)}


def start_offline(command, server, *, nests=False, **options):
    """A `Popen` whose only network is a loopback of its own, with `server` at its usual port.

    A command that `nests` a sandbox of its own needs the machine's /proc to mount a new one.
    """
    ours, theirs = socket.socketpair()
    isolation = ["--dev-bind", "/", "/", "--unshare-net"]
    isolation += [] if nests else ["--proc", "/proc", "--unshare-pid"]
    launcher = [sys.executable, "-ISc", _LAUNCHER, theirs.fileno(), server.server_port]
    line = [shutil.which("bwrap"), *isolation, "--die-with-parent", *launcher, *command]
    with ours:
        with theirs:
            process = subprocess.Popen(list(map(str, line)), pass_fds=[theirs.fileno()], **options)
        _, (descriptor,), *_ = socket.recv_fds(ours, 1, 1)

    def accept():
        with socket.socket(fileno=descriptor) as listening:
            listening.settimeout(0.5)
            while process.returncode is None:
                try:
                    server.process_request(*listening.accept())
                except TimeoutError:
                    continue

    threading.Thread(target=accept, daemon=True).start()
    return process


def run_offline(command, server, *, cwd, env, stdin="", check=True, nests=False):
    """Run a host, or a command that starts one, to its end. `command[0]` is a full path."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    env = env | {"PWD": str(cwd)}
    options = {"cwd": cwd, "env": env, "text": True, "nests": nests}
    with start_offline(command, server, **options, **pipes) as process:
        try:
            output, errors = process.communicate(stdin, timeout=300)
        finally:
            process.kill()
    assert not (check and process.returncode), f"exit {process.returncode}: {output}{errors}"
    return subprocess.CompletedProcess(command, process.returncode, output, errors)
