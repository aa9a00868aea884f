"""Which model answers, and what it may cost."""

from dataclasses import dataclass

from pytest_skillforge.settings.fields import setting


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
    requests: int = setting(4, "Model requests in flight at a time.", minimum=1)
    request_timeout: float = setting(600.0, "Seconds to wait for one reply.", minimum=0.1)
    budget_usd: float | None = setting(None, "Stop before spending more than this.", minimum=0)
    budget_tokens: int | None = setting(None, "Stop before using more tokens.", minimum=0)
