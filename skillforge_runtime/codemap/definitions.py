"""The definitions that the map knows a file by, in any language that has a `Syntax`."""

from typing import Literal, NamedTuple

from skillforge_runtime.codemap.task_query import names_in
from skillforge_runtime.syntax import syntax_of

_MOST_LINES_BETWEEN = 6  # definitions of one name that are read as one


class Definition(NamedTuple):
    name: str  # dotted
    kind: Literal["function", "class"]
    line: int  # the one that names it
    last: int
    text: str  # for a class, without its methods


def definitions_in(path: str, content: bytes) -> list[Definition]:
    """What a function defines inside itself is part of its text."""
    syntax = syntax_of(path)
    entities = syntax.entities(path, content)
    if entities is None:
        entities = syntax.guess_entities(path, content)
    lines = syntax.decode(content).split("\n") if entities else []
    outer = []
    function_ends = 0
    for entity in entities:
        if entity.first > function_ends:
            outer.append(entity)
            function_ends = entity.last if entity.kind == "function" else function_ends
    found: dict[str, Definition] = {}
    for entity in reversed(outer):  # methods take their lines before their class does
        name, span = entity.id.name, slice(entity.first - 1, entity.last)
        is_decorated = lines[span.start].lstrip().startswith("@")
        naming = (
            number
            for number, line in enumerate(
                lines[span][: entity.body_first - span.start], entity.first
            )
            if is_decorated
            and not line.lstrip().startswith(("@", syntax.comment))
            and entity.id.short_name.strip("$#") in names_in(line)[:5]
        )
        line = next(naming, entity.first)
        # Where there are no docstrings, the comment above is the documentation.
        while syntax.comment == "//" and span.start and _is_comment(lines[span.start - 1]):
            span = slice(span.start - 1, span.stop)
        text = "\n".join(filter(None, lines[span]))
        lines[span] = [""] * len(lines[span])
        # A getter and its setter, or overloads, would otherwise take several places.
        last = entity.last
        if later := found.pop(name, None):
            text += f"\n{later.text}"
            last = later.last if later.line - last <= _MOST_LINES_BETWEEN else last
        found[name] = Definition(name, entity.kind, line, last, text)
    return list(found.values())[::-1]


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("//", "/*", "* ", "*/")) or line.strip() == "*"
