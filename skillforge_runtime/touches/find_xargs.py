"""File names that one program hands to another: `find -exec`, and `find | xargs`."""

from __future__ import annotations

from skillforge_runtime.touches.repo_files import MAX_FILES

_SILENT_OPTIONS = ("-print", "-print0", "-type", "f")


def found_by(words: list[str]) -> list[str]:
    """The arguments of `find` as wildcards. None, unless it goes by one name and nothing else."""
    first_test = next((at for at, word in enumerate(words) if word[:1] in "-(!"), len(words))
    tests = [word for word in words[first_test:] if word not in _SILENT_OPTIONS]
    if len(tests) != 2 or tests[0] != "-name":
        return []
    return [f"{folder}/**/{tests[1]}" for folder in words[:first_test] or ["."]]


def with_names(words: list[str], names: list[str]) -> list[str]:
    """In place of `{}`, or else at the end."""
    at = max((at for at, word in enumerate(words) if word == "{}"), default=len(words))
    return [*words[:at], *names[:MAX_FILES], *words[at + 1 :]] if names else words
