"""Reading token counts, which each provider reports in its own way."""

from typing import Any

from pytest_skillforge.models.protocol import Usage


def usage_of(usage: object) -> Usage | None:
    """The `usage` object of a chat completion, a response or an Anthropic message."""
    details = field_of(usage, "prompt_tokens_details") or field_of(usage, "input_tokens_details")
    # Anthropic's own counts. Its `input_tokens` leaves them out; a gateway's `prompt_tokens` not.
    hits, writes = (count_of(usage, f"cache_{it}_input_tokens") for it in ("read", "creation"))
    read = count_of(usage, "prompt_tokens") or (
        count_of(usage, "input_tokens") + (0 if details else hits + writes)
    )
    cached = (
        count_of(details, "cached_tokens")
        or count_of(usage, "prompt_cache_hit_tokens", "cached_tokens")
        or hits
    )
    writes = count_of(details, "cache_write_tokens", "cache_creation_input_tokens") or writes
    written = count_of(usage, "completion_tokens", "output_tokens")
    # Some providers count hidden reasoning in the total alone, and charge for it as output.
    written = max(written, count_of(usage, "total_tokens") - read)
    return consistent_usage(read, written, cached, writes)


def consistent_usage(read: int, written: int, cached: int, cache_writes: int) -> Usage | None:
    """A usage whose parts fit in its input; None if nothing was counted."""
    cached = min(cached, read)
    usage = Usage(read, written, cached, min(cache_writes, read - cached))
    return usage if usage.tokens else None


def billed_in(usage: object) -> float | None:
    """The dollars that a gateway such as OpenRouter says it charged."""
    cost = amount_of(usage, "cost")
    if field_of(usage, "is_byok"):  # then that is only its fee, and the provider bills the rest
        upstream = amount_of(field_of(usage, "cost_details"), "upstream_inference_cost")
        return cost + upstream if upstream else None
    return cost or None


def field_of(record: object, *path: str) -> Any:
    for name in path:
        record = record.get(name) if isinstance(record, dict) else None
    return record


def amount_of(record: object, name: str) -> float:
    value = field_of(record, name)
    return value if isinstance(value, int | float) and 0 <= value < 1e12 else 0


def count_of(record: object, *names: str) -> int:
    """The first of these counts that is there and not zero."""
    return next(filter(None, (int(amount_of(record, name)) for name in names)), 0)
