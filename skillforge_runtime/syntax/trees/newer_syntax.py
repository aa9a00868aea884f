"""Valid code that its grammar cannot read, rewritten with every offset kept."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tree_sitter import Node


class _Gap(NamedTuple):
    pattern: bytes  # its group is replaced
    start: bytes  # by this, and then spaces
    is_misread: Callable[[Node], bool]  # given the token there


def _is_code(token: Node) -> bool:
    return token.type not in ("comment", "string_fragment", "jsx_text")


def _is_in_error(token: Node) -> bool:
    return token.type == "identifier" and token.parent is not None and token.parent.has_error


def _is_no_key(token: Node) -> bool:
    members = ("property_signature", "pair", "pair_pattern", "public_field_definition")
    return _is_code(token) and not (token.parent and token.parent.type in members)


_GO = (_Gap(rb"\b(new|make)\(", b"&", _is_in_error),)  # with a value, where it expects a type
_TYPESCRIPT = (
    _Gap(rb"(?:[<,]|\*/|\n)[ \t]*((?:in )?out |in )(?=[A-Z]\w*\s*([,>=]|extends))", b"", _is_code),
    _Gap(rb"export (type) \*", b"", _is_code),
    _Gap(rb"<\s*typeof (import\([^()]*\))", b"_", _is_code),
    # A member of that name, in code without semicolons
    _Gap(rb"\n[ \t]*([ \t]in)\??:", b";in", _is_no_key),
)
_GAPS = {"go": _GO, "typescript": _TYPESCRIPT, "tsx": _TYPESCRIPT}


def readable(dialect: str, source: bytes, first_try: Node) -> bytes:
    """`first_try` tells code from comments and strings, even where it has errors."""
    plainer = bytearray(source)
    for gap in _GAPS.get(dialect, ()):
        for found in re.finditer(gap.pattern, source):
            start, end = found.span(1)
            token = first_try.descendant_for_byte_range(start + 1, start + 2)
            if token and gap.is_misread(token):
                plainer[start:end] = gap.start + re.sub(rb"\S", b" ", found[1][len(gap.start) :])
    return bytes(plainer)
