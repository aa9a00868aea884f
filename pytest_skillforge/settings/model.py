"""Which model answers, and what it may cost."""

import re
import zlib
from dataclasses import dataclass
from pathlib import PurePath

from pytest_skillforge.settings.fields import LONGEST_WAIT, setting


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    model: str | None = setting(
        None, "The model that practises. Nothing is spent until one is named.", metavar="NAME"
    )
    base_url: str | None = setting(
        None,
        "An OpenAI-compatible endpoint.",
        metavar="URL",
        user_only=True,
        also_env="OPENAI_BASE_URL",
    )
    model_command: str | None = setting(
        None,
        "In place of an endpoint: claude-code, codex, gemini, copilot or opencode, or a shell "
        "command with the prompt on stdin and the reply on stdout.",
        metavar="CMD",
        user_only=True,
    )
    requests: int = setting(4, "Model requests in flight at a time.", minimum=1)
    request_timeout: float = setting(
        600.0, "Seconds to wait for one reply.", minimum=0.1, maximum=LONGEST_WAIT
    )
    retries: int = setting(5, "Further tries after a temporary fault of the model.", minimum=0)
    reply_tokens: int = setting(8192, "The longest reply, hidden reasoning included.", minimum=1)
    temperature: float | None = setting(None, "Default: the endpoint's own.", minimum=0)
    reasoning_effort: str | None = setting(
        None, "For reasoning models, such as `low`. Default: the endpoint's own.", metavar="LEVEL"
    )
    price_input: float | None = setting(
        None, "Dollars for a million input tokens. Default: from a table of prices.", minimum=0
    )
    price_output: float | None = setting(
        None, "Dollars for a million output tokens. Default: from the table.", minimum=0
    )
    price_cached: float | None = setting(
        None,
        "Dollars for a million cached input tokens. Default: --price-input, else from the table.",
        minimum=0,
    )
    price_cache_write: float | None = setting(
        None,
        "The same for tokens written to the cache. Default: 1.25 times --price-input, else from "
        "the table.",
        minimum=0,
    )
    budget_usd: float | None = setting(None, "Stop before this run spends more.", minimum=0)
    budget_tokens: int | None = setting(None, "Stop before this run uses more tokens.", minimum=0)

    def __post_init__(self) -> None:
        if self.model is None and self.model_command:
            object.__setattr__(self, "model", name_in(self.model_command))


def name_in(command: str) -> str:
    """A model name for a command, such that no two commands share one by chance.

    The arguments go in as a checksum: they may hold a key, and skills are committed.
    """
    own_options = re.sub(r"python[\d.]*\s+-m\s", " ", command)
    if named := re.search(r"""\s(?:-m|--model)[\s=]+["']?(\w[\w.:/@-]*)""", own_options):
        return named[1]
    words = (word.strip("'\"") for word in own_options.split() if "=" not in word)
    program = PurePath(next(words, "")).name or "command"
    checksum = zlib.crc32(command.encode(errors="replace"))
    return f"{program}-x{checksum:08x}" if len(command.split()) > 1 else program
