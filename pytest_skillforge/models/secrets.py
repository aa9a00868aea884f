"""The key for the endpoint, and keeping keys out of what is stored, shown or sent."""

import os
import re

KEY_VARIABLES = ("SKILLFORGE_API_KEY", "OPENAI_API_KEY")
_SECRET_NAME = re.compile(r"(KEY|TOKEN|SECRET|PASSWORD|CREDENTIALS?)$", re.IGNORECASE)
_SHORTEST_SECRET = 8
_SHORTEST_SECRET_OF_LETTERS = 16


def key_variable() -> str | None:
    """The variable that holds the endpoint's key."""
    return next((name for name in KEY_VARIABLES if os.environ.get(name, "").strip()), None)


def without_secrets(text: str) -> str:
    """Replace the values of variables such as `*_KEY` and `*_TOKEN` by their names."""
    for name, value in os.environ.items():
        if _SECRET_NAME.search(name) and not _is_placeholder(value := value.strip()):
            text = text.replace(value, f"[{name}]")
    return text


def _is_placeholder(value: str) -> bool:
    """Local servers take keys like `none` or `ollama`, which also occur in ordinary text."""
    return len(value) < (_SHORTEST_SECRET_OF_LETTERS if value.isalpha() else _SHORTEST_SECRET)
