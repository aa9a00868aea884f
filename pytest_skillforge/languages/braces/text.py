"""Cutting nodes out of source, and moving lines to another depth."""

import itertools
import re
from collections import Counter
from collections.abc import Container, Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.nodes import comments_above, starts_its_line
from pytest_skillforge.languages.units import LineEdit
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import first_line, last_line
from skillforge_runtime.syntax.trees.parsing import walk

REST_OF_A_LINE = re.compile(rb"[ \t]*[,;]?[ \t]*(//[^\n]*|/\*[^\n]*\*/[ \t]*)?(\r?\n|\Z)")
_BLANK_LINE = re.compile(rb"[ \t]*\r?\n")
_SEPARATOR = re.compile(rb"\s*[,;][ \t]*")
_BOM = b"\xef\xbb\xbf"


def replaced(source: bytes, node: Node, text: bytes) -> bytes:
    return source[: node.start_byte] + text + source[node.end_byte :]


def without(source: bytes, node: Node, *, with_comments: bool = True) -> bytes:
    """Without a statement or an item of a list, its separator, and its lines if it has its own."""
    start, end = node.start_byte, node.start_byte + len((node.text or b"").rstrip())
    if (rest := REST_OF_A_LINE.match(source, end)) and starts_its_line(source, node):
        first = [*(comments_above(source, node) if with_comments else ()), node][0]
        before = source[: first.start_byte - first.start_point[1]] or _BOM * source.startswith(_BOM)
        after = source[rest.end() :]
        above = before.removeprefix(_BOM).rstrip(b" \t\r\n")
        has_gap = before[len(above) :].count(b"\n") > 1
        if (blank := _BLANK_LINE.match(after)) and (has_gap or above[-1:] in b"{(:"):
            after = after[blank.end() :]
        elif has_gap and after.lstrip()[:1] in b"})":
            before = before[: before.rindex(b"\n", 0, -1) + 1]
        return before + after
    if separator := _SEPARATOR.match(source, end):
        end = separator.end()
    elif (comma := node.prev_sibling) and comma.type == ",":
        start = comma.start_byte
    return source[:start] + source[end:]


def line_end_of(source: bytes) -> bytes:
    return b"\r\n" if source.partition(b"\n")[0].endswith(b"\r") else b"\n"


def with_line(source: bytes, number: int, text: str) -> bytes:
    """With the text as lines of its own, before that line."""
    mark, end = _BOM * source.startswith(_BOM), line_end_of(source)
    lines = source.removeprefix(_BOM).split(b"\n")
    lines.insert(number - 1, text.encode().replace(b"\n", end) + end[:-1])
    return mark + b"\n".join(lines)


def edit_to(file: SourceFile, content: bytes) -> LineEdit:
    """The one edit that gives the file this content."""
    old, new = file.lines, SourceFile(file.path, content).lines
    head = _common(old, new)
    tail = _common(old[head:][::-1], new[head:][::-1])
    return LineEdit(head + 1, len(old) - tail, tuple(new[head : len(new) - tail]))


def _common(one: Sequence[str], other: Sequence[str]) -> int:
    pairs = zip(one, other, strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))


def indent_of(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def step_of(lines: Sequence[str]) -> str:
    """One level of indentation, as these lines mostly have it. Empty if they do not show it."""
    indents = [indent_of(it) for it in lines if it.strip() and not it.lstrip().startswith("*")]
    steps = Counter(b[len(a) :] for a, b in itertools.pairwise(indents) if len(b) > len(a))
    return max(steps, key=steps.__getitem__, default="")


def lines_in_strings(node: Node) -> set[int]:
    """Those that start inside a string, where indentation is content."""
    tall = (it for it in walk(node, lambda it: first_line(it) < last_line(it)))
    strings = (it for it in tall if it.type in ("raw_string_literal", "template_string", "string"))
    return {line for it in strings for line in range(first_line(it) + 1, last_line(it) + 1)}


def indented(lines: Sequence[str], indent: str, step: str, fixed: Container[int]) -> list[str]:
    """With the first line at `indent`, and each deeper level a `step`. `fixed` are positions."""
    base = indent_of(lines[0])
    if base == indent:
        return list(lines)
    own = step_of([line for at, line in enumerate(lines) if at not in fixed])

    def moved(line: str) -> str:
        deeper = indent_of(line)[len(base) :]
        deeper = deeper.replace(own, step) if own and step else deeper
        return indent + deeper + line.lstrip(" \t") if line.strip() else ""

    return [line if at in fixed else moved(line) for at, line in enumerate(lines)]
