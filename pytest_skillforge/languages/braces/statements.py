"""Splitting code into statements and the heads and ends of blocks. It may be a fragment."""

import itertools
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.nodes import BLOCKS, STRINGS, SUITES, ancestors, holds
from pytest_skillforge.languages.statements import LogicalLine
from skillforge_runtime.syntax.trees.grammar import first_line, last_line, text_of
from skillforge_runtime.syntax.trees.parsing import Parsed, parse, walk

# A line break between two children of one of these ends a statement.
_LISTS = (
    {"ERROR", "class_body", "switch_body", "interface_body", "enum_body", "field_declaration_list"}
    | {"interface_type", "const_declaration", "var_spec_list", "labeled_statement"}
    | {"expression_switch_statement", "type_switch_statement", "select_statement"}
    | {"expression_case", "type_case", "communication_case", "default_case"}
    | SUITES
    | BLOCKS
)
_WHOLE = STRINGS | {"comment", "template_string", "regex"}
_IMPORT = re.compile(r"import [^(.]|import \( '|(const|let|var) [^=]+ = require \(")
_CHECK = re.compile(r"(await )?(expect \(|(assert|require) [.(] (?!'))")
_DEFINED = re.compile(r"(?:(?:export|const|let|var|static|readonly) )*([\w$#]+) (?:[^=(]* )?= ")


def statements_of(dialect: Dialect, lines: Sequence[str], first: int) -> Iterator[LogicalLine]:
    tree = _parsed(dialect, "\n".join(lines))
    tokens = [
        it
        for it in walk(tree.root, lambda it: it.type not in _WHOLE)
        if (it.type in _WHOLE or not it.child_count)
        and text_of(it).strip()
        and 1 < first_line(it) <= 1 + len(lines)
    ]
    heads = {first_line(it.node) for it in tree.definitions}
    starts = [at for at in range(len(tokens)) if not at or _is_a_break(*tokens[at - 1 : at + 1])]
    for start, end in itertools.pairwise([*starts, len(tokens)]):
        own = tokens[start:end]
        top, bottom = first_line(own[0]), last_line(own[-1])
        text = "\n".join(lines[top - 2 : bottom - 1])
        is_head = not heads.isdisjoint(range(top, bottom + 1))
        yield _statement(tree.source, text, first + top - 2, own, is_head)


def _parsed(dialect: Dialect, text: str) -> Parsed:
    """In the first context where it makes sense. The text starts on the second line."""
    readings = []
    for before, after in (("", ""), *dialect.contexts):
        for suffix in dialect.suffixes:
            code = f"{before}\n{text}\n{after}".encode(errors="replace")
            readings.append(parse(f"fragment{suffix}", code))
            if not readings[-1].errors:
                return readings[-1]
    return readings[0]


def _is_a_break(token: Node, following: Node) -> bool:
    if last_line(token) == first_line(following):
        return False
    if token.type == ";" or following.type in (";", "else", "catch", "finally"):
        return True
    around = next(it for it in ancestors(following) if holds(it, token))
    return around.type in _LISTS or (token.type == "comment" and around.type.endswith("_statement"))


def _statement(
    source: bytes, text: str, first: int, tokens: Sequence[Node], is_head: bool
) -> LogicalLine:
    code = [it for it in tokens if it.type != "comment"]
    if not code:
        is_documentation = text.lstrip().startswith("/*")
        return LogicalLine("documentation" if is_documentation else "comment", first, text, (), ())
    kept = [
        it
        for it, following in itertools.zip_longest(code, code[1:])
        if not (it.type in (",", ";") and (following is None or following.type in (")", "]", "}")))
    ] or code
    start = tokens[0].start_byte - tokens[0].start_point[1]

    def offset(byte: int) -> int:
        return len(source[start:byte].decode(errors="replace"))

    words = tuple(map(_word, kept))
    places = tuple((offset(it.start_byte), offset(it.end_byte)) for it in kept)
    spaced = " ".join(words) + " "
    if _IMPORT.match(spaced):
        return LogicalLine("import", first, text, words, places)
    if is_head:
        return LogicalLine("signature", first, text, words, places)
    if _CHECK.match(spaced) and words[-1] != "{" and words.count("(") == words.count(")"):
        return LogicalLine("check", first, text, words, places)
    defined = _DEFINED.match(spaced)
    return LogicalLine("code", first, text, words, places, defined[1] if defined else "")


def _word(token: Node) -> str:
    text = text_of(token)
    return "'" + re.sub(r"\\?['\"]", "'", text[1:-1]) + "'" if token.type in STRINGS else text
