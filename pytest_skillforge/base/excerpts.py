"""Shortening text for prompts. Stored replies are found by their prompts, so keep this stable."""

import re

_VOLATILE = re.compile(
    r"(?<= at 0x)[0-9a-f]+|(?<=/pytest-)\d+|(?<=/tmp)\w{8}\b|(?<= id=')\d+(?='>)"
)


def excerpt(text: str, limit: int) -> str:
    """For prose and code: mostly the start, with the mark in the line."""
    text = text.strip("\n").rstrip()
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]} [... {len(text) - head - tail} characters cut ...] {text[-tail:]}"


def clipped(text: str, limit: int) -> str:
    """For output: as much of the end as of the start, with the mark on a line of its own."""
    half = limit // 2
    mark = f"\n[... {len(text) - 2 * half:,} characters cut ...]\n"
    return text if len(text) <= limit + len(mark) else text[:half] + mark + text[-half:]


def without_volatile(text: str) -> str:
    """With `...` for what differs between two runs: addresses, mocks' ids and temporary names."""
    return _VOLATILE.sub("...", text)
