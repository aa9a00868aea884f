"""The Python in a reply, in the shapes that models really send."""

import re
from collections.abc import Iterator, Sequence

import libcst as cst

from pytest_skillforge.base.code_blocks import fenced_blocks
from pytest_skillforge.languages.python.nodes import is_code
from pytest_skillforge.languages.units import GAP_MARK, HIDDEN_MARK, UnusableRewrite

Statements = Sequence[cst.BaseStatement]

_PYTHON = re.compile(r"(py(thon)?3?)?")
_MARK_AS_COMMENT = re.compile(rf"^[ \t]*#[ \t]*{GAP_MARK}[ \t]*\n", re.MULTILINE)
_UNCLOSED = re.compile(r"^`{3,}\w*[ \t]*\n(.*?)`*\s*\Z", re.DOTALL | re.MULTILINE)
_FUNCTION_IN_PROSE = re.compile(
    r"^(?:(?:@|import |from \S+ import |(?:async )?def ).*\n(?:(?:[ \t)].*)?\n)*)+", re.MULTILINE
)


def blocks_in(reply: str) -> list[Statements]:
    """Blocks that are not Python, such as sample output, are passed over when others are."""
    blocks, problem = [], ""
    for readings in _texts_in(reply.replace("\r\n", "\n").replace("\r", "\n")):
        readings = [_MARK_AS_COMMENT.sub("", text) for text in readings]
        if GAP_MARK in readings[0] or HIDDEN_MARK in readings[0]:
            problem = problem or GAP_MARK
            continue
        try:
            blocks.append(_first_valid(readings))
        except SyntaxError as error:
            problem = str(error)
    if blocks:
        return blocks
    if problem == GAP_MARK:
        raise UnusableRewrite(
            "placeholder", "You sent the gap back. Write the code that belongs in it."
        )
    raise UnusableRewrite("syntax error", f"That is not valid Python: {problem}")


def _texts_in(reply: str) -> Iterator[list[str]]:
    """For each block, the ways to read it, the most literal first."""
    if fenced := fenced_blocks(reply):
        python = [block for block in fenced if _PYTHON.fullmatch(block.language)]
        yield from ([block.code] for block in python or fenced)
    elif unclosed := _UNCLOSED.search(reply):
        yield [unclosed[1]]
    else:
        yield [reply, *_FUNCTION_IN_PROSE.findall(f"{reply}\n")[-1:]]


def _first_valid(readings: Sequence[str]) -> Statements:
    errors = []
    for text in dict.fromkeys([*readings, _with_head_indented(readings[0])]):
        try:
            return _parse(text)
        except SyntaxError as error:
            errors.append(error)
    raise errors[0]


def _with_head_indented(text: str) -> str:
    """Servers strip a reply's first indent, and models put imports above an indented method."""
    lines = text.split("\n")
    margins = [line[: -len(line.lstrip())] for line in lines if is_code(line) and line[0].isspace()]
    for position, line in enumerate(lines):
        if is_code(line) and line[0].isspace():
            break
        lines[position] = min(margins, key=len, default="") + line
    return "\n".join(lines)


def _parse(text: str) -> Statements:
    text = text.strip("\n") + "\n"
    is_indented = next(filter(is_code, text.split("\n")), "")[:1].isspace()
    try:
        module = cst.parse_module(f"if 1:\n{text}" if is_indented else text)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # the native parser's panic is no Exception
        raise SyntaxError(getattr(error, "message", "it cannot be parsed")) from None
    if not is_indented:
        return module.body
    if len(module.body) > 1:
        raise SyntaxError("its indentation is uneven")
    return cst.ensure_type(cst.ensure_type(module.body[0], cst.If).body, cst.IndentedBlock).body
