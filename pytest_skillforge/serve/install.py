"""Adding the hook to a host's project settings, and taking it out, leaving all else as it is."""

import difflib
import json
import re
import shlex
import stat
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pytest_skillforge.base import SkillForgeError, os_errors, read_user_text, write_atomically
from skillforge_runtime.hosts import host_module

Json = dict[str, Any]

# What `hook_command` writes, or a bare call; never a command of the user's that does more.
_OURS = re.compile(
    r"""(PATH="[^"]*" )?(\S*|["'][^"']*)\bskillforge-hook(\.exe)?["']?( ('[^']*'|[^;&|'])*)?"""
    r"(\|\| true)?"
)
_PROJECT_FOLDERS = {
    "claude-code": ["${CLAUDE_PROJECT_DIR:-.}"],
    # Codex runs hooks where it was started, which may be below the root.
    "codex": [".", "$(git rev-parse --show-toplevel 2>/dev/null || echo .)"],
}
_EMPTY_SETTINGS: tuple[Json, ...] = ({}, {"version": 1})


def hook_command(host: str, arguments: Sequence[str]) -> str:
    """The shell command of a hook. It is portable, and does nothing without SkillForge."""
    for argument in arguments:
        # Gemini CLI replaces its variables before any shell sees the quotes.
        if "$" in argument or not argument.isprintable():
            raise SkillForgeError(
                f"{argument!r} cannot be written into a hook's command.",
                "Pass the model's plain name with --model.",
            )
    folders = ":".join(f"{it}/.venv/bin" for it in _PROJECT_FOLDERS.get(host, ["."]))
    call = shlex.join(["skillforge-hook", host, *arguments])
    return f'PATH="$PATH:{folders}" {call} 2>/dev/null || true'


def set_hook(root: Path, host: str, command: str | None) -> str:
    """Make `command` the host's one SkillForge hook, or with None remove it. Returns the diff."""
    name = host_module(host).SETTINGS_FILE
    path = (root / name).resolve()
    before = read_user_text(path) if path.exists() else ""
    wanted = host_module(host).settings(command) if command else {"hooks": {}}
    settings = _parse(path, before, wanted)
    merged = _merge(settings, wanted)
    if merged == settings:
        return ""
    if merged in _EMPTY_SETTINGS and not (root / name).is_symlink():
        after = ""
        _delete(path)
    else:
        after = _render(merged, like=before)
        _save(path, after)
    lines = difflib.unified_diff(before.splitlines(), after.splitlines(), name, name, lineterm="")
    return "\n".join(lines)


def _parse(path: Path, text: str, wanted: Json) -> Json:
    by_hand = (
        f"merge this into it by hand:\n{json.dumps(wanted, indent=2)}"
        if wanted["hooks"]
        else "delete the entries that run skillforge-hook by hand."
    )
    next_step = f"It was left as it is. Fix it and run this again, or {by_hand}"
    try:
        settings = json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise SkillForgeError(
            f"{path}, line {error.lineno}: not plain JSON ({error.msg}).", next_step
        ) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(
        isinstance(hooks.get(event, []), list) for event in wanted["hooks"]
    ):
        raise SkillForgeError(
            f'{path} should be an object whose "hooks" maps each event to a list.', next_step
        )
    return dict(settings)


def _merge(settings: Json, wanted: Json) -> Json:
    hooks = dict(settings.get("hooks", {}))
    for event in {**hooks, **wanted["hooks"]}:
        entries, ours = hooks.get(event, []), wanted["hooks"].get(event, [])
        if not isinstance(entries, list):  # older Gemini CLI keeps switches beside the events
            continue
        others = _without_ours(entries)
        if [entry for entry in entries if entry not in others] != ours:
            hooks[event] = others + ours
            if not hooks[event]:
                del hooks[event]
    if hooks == settings.get("hooks", {}):
        return settings
    merged = {key: value for key, value in wanted.items() if key not in settings and key != "hooks"}
    merged |= settings | {"hooks": hooks}
    return {key: value for key, value in merged.items() if key != "hooks" or value}


def _without_ours(entries: list[Any]) -> list[Any]:
    kept = []
    for entry in entries:
        if isinstance(entry, dict) and isinstance(group := entry.get("hooks"), list) and group:
            if others := _without_ours(group):
                kept.append(entry | {"hooks": others})
        elif not (isinstance(entry, dict) and _OURS.fullmatch(str(entry.get("command")))):
            kept.append(entry)
    return kept


def _render(settings: Json, like: str) -> str:
    indent = re.search(r'^([ \t]+)"', like, re.MULTILINE)
    text = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False)
    return text if like and not like.endswith("\n") else f"{text}\n"


def _save(path: Path, text: str) -> None:
    """Write the file with the line ends and permissions that it had: settings can hold keys."""
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    if mode is not None and b"\r\n" in path.read_bytes():
        text = text.replace("\n", "\r\n")
    write_atomically(path, text.encode(errors="backslashreplace"))
    if mode is not None:
        path.chmod(mode)


def _delete(path: Path) -> None:
    with os_errors(f"remove {path}", "Check the permissions of its folder."):
        path.unlink()
        if not any(path.parent.iterdir()):
            path.parent.rmdir()
