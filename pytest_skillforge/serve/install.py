"""Adding the hook to a host's project settings, and taking it out, leaving all else as it is."""

import difflib
import json
import re
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pytest_skillforge.base import SkillForgeError, os_errors, prune, write_atomically
from pytest_skillforge.serve import json_text
from pytest_skillforge.serve.hook_command import PROGRAM, hook_command, is_ours
from skillforge_runtime.hosts import HOSTS, host_module

__all__ = ["files_with_hook", "hook_command", "installed_commands", "set_hook", "settings_files"]

Json = dict[str, Any]

_PLUGIN_COMMAND = re.compile(r'^const command =\s+(".*")', re.MULTILINE)
_NOTHING_LEFT = re.compile(r'(\s*)\{\s*("version": 1\s*)?\}\s*')


def settings_files(host: str) -> list[str]:
    """The one to commit, and the host's personal one if `install --local` can write that."""
    module = host_module(host)
    return [module.SETTINGS_FILE, *filter(None, [getattr(module, "LOCAL_FILE", None)])]


def set_hook(root: Path, host: str, command: str | None, name: str | None = None) -> str:
    """Make `command` the file's one SkillForge hook, or with None remove it. Returns the diff."""
    name = name or settings_files(host)[0]
    path = (root / name).resolve()
    before, encoding = _read(path)
    if name.endswith(".js"):
        after = _plugin(host, path, before, command)
    else:
        wanted = host_module(host).settings(command) if command else {"hooks": {}}
        after = _merged(path, before, wanted)
    if after == before:
        return ""
    if after is None and (root / name).is_symlink():
        after = "{}\n"
    if after is None:
        prune(root / name, root)
    else:
        _save(path, after.encode(encoding, "surrogateescape"))
    old, new = ((it or "").splitlines() for it in (before, after))
    return "\n".join(difflib.unified_diff(old, new, name, name, lineterm=""))


def files_with_hook(root: Path) -> list[tuple[str, str]]:
    """Each host and settings file that names the hook, whether or not the file is valid."""
    files = ((host, name) for host in HOSTS for name in settings_files(host))
    return [it for it in files if PROGRAM in (_read(root / it[1])[0] or "")]


def installed_commands(root: Path, name: str) -> list[str]:
    """SkillForge's commands in one of `settings_files`, each once."""
    text = _read(root / name)[0] or ""
    if PROGRAM not in text:
        return []
    if name.endswith(".js"):
        return [it for it in map(json.loads, _PLUGIN_COMMAND.findall(text)) if is_ours(it)]
    hooks = _parse(root / name, text, {"hooks": {}}).get("hooks", {})
    return list(dict.fromkeys(it for entries in hooks.values() for _, it in _ours_in(entries)))


def _read(path: Path) -> tuple[str | None, str]:
    """The text, or None for no file, and the encoding that gives the same bytes again."""
    if not path.exists():
        return None, "utf-8"
    with os_errors(f"read {path}", "Check the path and its permissions."):
        content = path.read_bytes()
    encoding = json.detect_encoding(content)
    try:
        return content.decode(encoding, "surrogateescape"), encoding
    except UnicodeDecodeError:
        raise SkillForgeError(f"{path} is not text.", "Fix it or delete it.") from None


def _plugin(host: str, path: Path, text: str | None, command: str | None) -> str | None:
    if text is not None and "skillforge-synth install" not in text:
        raise SkillForgeError(
            f"{path} is not the plugin that SkillForge writes.",
            "It was left as it is. Rename it, and run this again.",
        )
    if command is None:
        return None
    plugin: str = host_module(host).plugin(command)
    return text if text and text.splitlines() == plugin.splitlines() else plugin


def _merged(path: Path, text: str | None, wanted: Json) -> str | None:
    """None where no file should be left."""
    if text is None or not text.strip():
        start = "" if text is None else f"{text}\n"  # shows, on removal, that there was a file
        fresh = f"{start}{json.dumps(wanted, indent=2, ensure_ascii=False)}\n"
        return fresh if wanted["hooks"] else text
    settings, before = _parse(path, text, wanted), text
    for key in (it for it in wanted if it not in settings and wanted["hooks"]):
        text = json_text.add(text, [], wanted[key], key)
    hooks = json.loads(text).get("hooks", {})
    for event in {**hooks, **wanted["hooks"]}:
        entries, ours = hooks.get(event), wanted["hooks"].get(event, [])
        found = [keys for keys, _ in _ours_in(entries)]
        if entries is None and ours:
            text = json_text.add(text, ["hooks"], ours, event)
        elif [entries[keys[0]] for keys in found] != ours:
            for entry in ours:
                text = json_text.add(text, ["hooks", event], entry)
            for keys in reversed(found):
                text = json_text.remove(text, ["hooks", event, *keys])
    # As in `json_text.remove`, the closing bracket tells whether the user had an empty object.
    if (
        text != before
        and before.rstrip().endswith("\n}")
        and (left := _NOTHING_LEFT.fullmatch(text))
    ):
        return left[1][:-1] if left[1] else None
    return text


def _parse(path: Path, text: str, wanted: Json) -> Json:
    by_hand = (
        f"merge this into it by hand:\n{json.dumps(wanted, indent=2)}"
        if wanted["hooks"]
        else "delete the entries that run skillforge-hook by hand."
    )
    next_step = f"It was left as it is. Fix it and run this again, or {by_hand}"
    try:
        settings = json.loads(text)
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


def _ours_in(entries: object) -> Iterator[tuple[list[Any], str]]:
    """Where each of our handlers is, or its group if that holds no other, and its command."""
    # Older Gemini CLI keeps switches beside the events.
    for at, entry in enumerate(entries if isinstance(entries, list) else []):
        if not isinstance(entry, dict):
            continue
        if is_ours(command := entry.get("command") or entry.get("bash")):
            yield [at], str(command)
        elif inside := list(_ours_in(entry.get("hooks"))):
            if len(inside) == len(entry["hooks"]):
                yield [at], inside[0][1]
            else:
                yield from (([at, "hooks", *keys], it) for keys, it in inside)


def _save(path: Path, content: bytes) -> None:
    """Keep the permissions that the file had: settings can hold keys."""
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else None
    write_atomically(path, content)
    if mode is not None:
        path.chmod(mode)
