"""What tokens cost: the user's prices, else those of a table. An unknown price is never zero."""

import contextlib
import functools
import re
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from pytest_skillforge.models.protocol import Message, Reply, Usage
from pytest_skillforge.settings.model import ModelSettings

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_CHARACTERS_PER_TOKEN = 4
_CACHE_WRITE_FACTOR = 1.25  # of the input price, at OpenAI and Anthropic


@dataclass(frozen=True)
class Prices:
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float
    cache_write: float
    source: str

    def cost(self, usage: Usage) -> float:
        plain = usage.input_tokens - usage.cached_tokens - usage.cache_write_tokens
        return (
            plain * self.input
            + usage.cached_tokens * self.cached
            + usage.cache_write_tokens * self.cache_write
            + usage.output_tokens * self.output
        ) / 1e6

    def most(self, usage: Usage) -> float:
        """The cost if every input token is of the dearest kind."""
        dearest = max(self.input, self.cached, self.cache_write)
        return (usage.input_tokens * dearest + usage.output_tokens * self.output) / 1e6


def prices_of(settings: ModelSettings, prompt_tokens: int = 0) -> Prices | None:
    """The prices for a prompt of that size, which some providers raise for a long one."""
    read, written = settings.price_input, settings.price_output
    if read is not None and written is not None:
        prices = Prices(read, written, read, read, "your settings")
    elif listed := _listed(settings, prompt_tokens):
        prices = listed
        if _given(settings):
            prices = replace(listed, source=f"your settings and {listed.source}")
    else:
        return None
    if read is not None:
        prices = replace(prices, cached=read, cache_write=read * _CACHE_WRITE_FACTOR)
    return replace(prices, **_given(settings))


def has_own_prices(settings: ModelSettings) -> bool:
    """Whether the user's prices stand in for what a provider or an agent reports."""
    return bool(_given(settings)) and prices_of(settings) is not None


def cost_of(usage: Usage, settings: ModelSettings) -> float | None:
    """Dollars for the sum of some requests, taken to be short ones; None if a price is unknown."""
    prices = prices_of(settings)
    return prices.cost(usage) if prices else None


def cost_of_reply(reply: Reply, settings: ModelSettings, *, is_sum: bool = False) -> float | None:
    """Dollars at the user's prices, else as the provider billed them, else at the table's."""
    if reply.billed is not None and not has_own_prices(settings):
        return reply.billed
    prices = prices_of(settings, 0 if is_sum else reply.usage.input_tokens)
    return prices.cost(reply.usage) if prices else None


def format_cost(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    if 0 < cost < 0.0001:
        return "<$0.0001"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def estimate_tokens(*texts: str | Message) -> int:
    characters = sum(len(text if isinstance(text, str) else text.content) for text in texts)
    return -(-characters // _CHARACTERS_PER_TOKEN)


def _given(settings: ModelSettings) -> dict[str, Any]:
    names = ("input", "output", "cached", "cache_write")
    return {it: price for it in names if (price := getattr(settings, f"price_{it}")) is not None}


def _listed(settings: ModelSettings, prompt_tokens: int) -> Prices | None:
    url = None if settings.model_command else settings.base_url
    if not (settings.model and (found := _look_up(settings.model, url))):
        return None
    import genai_prices
    from genai_prices.types import TieredPrices

    provider, model = found
    listed = model.get_prices(datetime.now(UTC))

    def price(name: str) -> float:
        value = getattr(listed, name)
        if isinstance(value, TieredPrices):
            passed = [tier.price for tier in value.tiers if prompt_tokens > tier.start]
            value = passed[-1] if passed else value.base
        return float(value or 0)

    read, written = price("input_mtok"), price("output_mtok")
    if not (read and written):  # the table does not tell a free model from an unpriced one
        return None
    source = f"genai-prices {genai_prices.__version__} for {model.id} at {provider.name}"
    cached, cache_write = price("cache_read_mtok"), price("cache_write_mtok")
    return Prices(read, written, cached or read, cache_write or read, source)


@functools.cache
def _look_up(model: str, url: str | None) -> "tuple[Provider, ModelInfo] | None":
    """The entry of the provider at that URL. Behind a proxy or a command, that of the maker."""
    from genai_prices.data_snapshot import get_snapshot

    table, provider = get_snapshot(), None
    with contextlib.suppress(LookupError):
        provider = table.find_provider(None, None, url)
    # Without a context size, as in `NAME[1m]`, or the prefix that Google's model list has.
    name = re.sub(r"\[\w+\]$|^models/", "", model)
    with contextlib.suppress(LookupError):
        # "litellm" makes the table read a name of the form PROVIDER/MODEL.
        return table.find_provider_model(name, provider, None if provider else "litellm", None)
    return None
