"""Cost from the prices that the user configured. An unknown price is never taken for zero."""

from pytest_skillforge.models.protocol import Message, Usage
from pytest_skillforge.settings.model import ModelSettings

_CHARACTERS_PER_TOKEN = 4


def cost_of(usage: Usage, settings: ModelSettings) -> float | None:
    """Dollars, or None while a price is unknown."""
    if settings.price_input is None or settings.price_output is None:
        return None
    cached_price = settings.price_input if settings.price_cached is None else settings.price_cached
    return (
        (usage.input_tokens - usage.cached_tokens) * settings.price_input
        + usage.cached_tokens * cached_price
        + usage.output_tokens * settings.price_output
    ) / 1e6


def format_cost(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def estimate_tokens(*texts: str | Message) -> int:
    characters = sum(len(text if isinstance(text, str) else text.content) for text in texts)
    return -(-characters // _CHARACTERS_PER_TOKEN)
