"""The key for the endpoint, and keeping keys out of what is stored, shown or sent."""

import os
import re

SECRET_WORD = r"(?:key|token|secret|passw(?:or)?d|credentials?)"

_SECRET_NAME = re.compile(rf"(?i)(?:^|_)(?:api)?{SECRET_WORD}(?:_|$)")
_SHORTEST_SECRET = 8


def key_variable(*, azure: bool) -> str | None:
    """The variable that holds the endpoint's key."""
    names = ("SKILLFORGE_API_KEY", *["AZURE_OPENAI_API_KEY"] * azure, "OPENAI_API_KEY")
    return next((name for name in names if os.environ.get(name, "").strip()), None)


def secret_values() -> dict[str, str]:
    """The values of variables such as `*_KEY` and `*_TOKEN`, the longest first."""
    found = [(name, os.environ[name].strip()) for name in os.environ if _SECRET_NAME.search(name)]
    found.sort(key=lambda item: -len(item[1]))
    return {name: value for name, value in found if not _is_placeholder(value)}


def without_secrets(text: str) -> str:
    for name, value in secret_values().items():
        text = text.replace(value, f"[{name}]")
    return text


def _is_placeholder(value: str) -> bool:
    """Whether a key is a dummy such as `ollama`, which also occurs in ordinary text."""
    return len(value) < _SHORTEST_SECRET * (2 if value.isalpha() else 1)
