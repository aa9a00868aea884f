"""The line and exception tables of Python 3.9 to 3.11. Offsets count code units of two bytes."""

from __future__ import annotations

import re
import sys
from typing import Any

from .hits import UNMOCKED_BUILTINS

globals().update(UNMOCKED_BUILTINS)

_LONGEST_PAIR = 254  # bytes of code
_NO_LINE = 128
# The first byte of a location has the top bit set, then four bits of form and three of length.
_LOCATION = re.compile(rb"[\x80-\xff][\x00-\x7f]*")
_NUMBER = re.compile(rb"[\x40-\x7f\xc0-\xff]*[\x00-\x3f\x80-\xbf]")
_SAME_LINE, _NO_COLUMNS, _LONG = 10, 13, 14


def line_starts(code: Any) -> dict[int, int | None]:
    """The offsets at which the line changes, in order."""
    starts: dict[int, int | None] = {}
    if sys.version_info >= (3, 10):
        last = -1
        for start, _, line in code.co_lines():
            if line != last:
                starts[start >> 1] = last = line
        return starts
    # Unlike `dis`, 3.9 itself counts steps that cancel out as a start.
    offset = 0
    starts[0] = line = code.co_firstlineno
    for size, step in zip(code.co_lnotab[::2], code.co_lnotab[1::2]):
        offset += size
        if step:
            starts[offset >> 1] = line = line + (step - 256 if step > 127 else step)
    return starts


def handlers_of(code: Any) -> list[int]:
    """Before 3.11 there is no table: instructions name the handlers."""
    return _numbers(code.co_exceptiontable)[2::4] if sys.version_info >= (3, 11) else []


def moved_tables(code: Any, moved: list[int]) -> dict[str, Any]:
    """Arguments for `code.replace`, given the new place of each offset and of the end."""
    if sys.version_info >= (3, 11):
        return {
            "co_linetable": _moved_locations(code.co_linetable, moved),
            "co_exceptiontable": _moved_handlers(code.co_exceptiontable, moved),
        }
    name = "co_linetable" if sys.version_info >= (3, 10) else "co_lnotab"
    return {name: _moved_pairs(getattr(code, name), moved)}


def _moved_pairs(table: bytes, moved: list[int]) -> bytes:
    """Each pair is a length of code and a step in lines: after it in 3.9, before it in 3.10."""
    pairs: list[int] = []
    old = new = 0
    for size, step in zip(table[::2], table[1::2]):
        old += size
        size = 2 * moved[min(old >> 1, len(moved) - 1)] - new
        new += size
        while size > _LONGEST_PAIR:
            size -= _LONGEST_PAIR
            if sys.version_info >= (3, 10):
                pairs += _LONGEST_PAIR, step
                step = step if step == _NO_LINE else 0
            else:
                pairs += _LONGEST_PAIR, 0
        pairs += size, step
    return bytes(pairs)


def _moved_locations(table: bytes, moved: list[int]) -> bytes:
    locations = _LOCATION.findall(table)
    end = 0
    for index, location in enumerate(locations):
        start, size = end, (location[0] & 7) + 1
        end += size
        if moved[end] - moved[start] != size:
            locations[index] = _resized(location, moved[end] - moved[start])
    return b"".join(locations)


def _resized(location: bytes, size: int) -> bytes:
    form, rest = location[0] >> 3 & 15, location[1:]
    first = bytes((128 | form << 3 | min(size, 8) - 1,)) + rest
    if size <= 8:
        return first
    # The remainder has the same position, so it must not step to another line again.
    if form in (_NO_COLUMNS, _LONG):
        rest = _NUMBER.sub(b"\0", rest, 1)
    elif _SAME_LINE < form < _NO_COLUMNS:
        form = _SAME_LINE
    return first + _resized(bytes((128 | form << 3,)) + rest, size - 8)


def _moved_handlers(table: bytes, moved: list[int]) -> bytes:
    numbers = iter(_numbers(table))
    result = bytearray()
    for start, size, handler, depth in zip(numbers, numbers, numbers, numbers):
        entry = len(result)
        for number in moved[start], moved[start + size] - moved[start], moved[handler], depth:
            for shift in range((number.bit_length() - 1) // 6 * 6, 0, -6):
                result.append(number >> shift & 63 | 64)
            result.append(number & 63)
        result[entry] |= 128
    return bytes(result)


def _numbers(table: bytes) -> list[int]:
    """Six bits to a byte, highest first; the seventh says that more follow."""
    numbers, number = [], 0
    for byte in table:
        number = number << 6 | byte & 63
        if not byte & 64:
            numbers.append(number)
            number = 0
    return numbers
