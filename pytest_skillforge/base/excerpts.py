"""Shortening text for prompts. Stored replies are found by their prompts, so keep this stable."""

import re
from collections.abc import Iterable

_VOLATILE = re.compile(
    r"(?<= at 0x)[0-9a-f]+|(?<=/pytest-)\d+|(?<=/tmp)\w{8}\b|(?<= id=')\d+(?='>)"
)


def excerpt(text: str, limit: int) -> str:
    """Shorten prose or code, keeping mostly its start. The cut is marked inline."""
    text = text.strip("\n").rstrip()
    if len(text) <= limit:
        return text
    head, tail = limit * 2 // 3, limit // 3
    return f"{text[:head]} [... {len(text) - head - tail} characters cut ...] {text[-tail:]}"


def clipped(text: str, limit: int) -> str:
    """Shorten output, keeping its start and end. The cut is marked on a line of its own."""
    half = limit // 2
    mark = f"\n[... {len(text) - 2 * half:,} characters cut ...]\n"
    return text if len(text) <= limit + len(mark) else text[:half] + mark + text[-half:]


def without_volatile(text: str) -> str:
    """Put `...` for what differs between runs: addresses, mocks' ids and temporary names."""
    return _VOLATILE.sub("...", text)


def line_ranges(lines: Iterable[int]) -> list[list[int]]:
    """Inclusive `[first, last]` for each run of consecutive lines."""
    ranges: list[list[int]] = []
    for line in sorted(lines):
        if ranges and ranges[-1][1] == line - 1:
            ranges[-1][1] = line
        else:
            ranges.append([line, line])
    return ranges
