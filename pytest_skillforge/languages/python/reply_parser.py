"""Parsing the Python in a model's reply, and finding the helpers that a function there needs."""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import libcst as cst
from libcst import matchers

from pytest_skillforge.base import fenced_blocks
from pytest_skillforge.languages.python.nodes import is_code, own_nodes
from pytest_skillforge.languages.units import GAP_MARK, HIDDEN_MARK, Unit, UnusableRewrite
from skillforge_runtime.syntax.python.parsing import Definition, parse

Statements = Sequence[cst.BaseStatement]

_IMPORT = matchers.SimpleStatementLine(
    [matchers.Import() | matchers.ImportFrom(), matchers.ZeroOrMore()]
)
_PYTHON = re.compile(r"(py(thon)?3?)?")
_MARK_AS_COMMENT = re.compile(rf"^[ \t]*#[ \t]*{GAP_MARK}[ \t]*\n", re.MULTILINE)
_UNCLOSED = re.compile(r"^`{3,}\w*[ \t]*\n(.*?)`*\s*\Z", re.DOTALL | re.MULTILINE)
_FUNCTION_IN_PROSE = re.compile(
    r"^(?:(?:@|import |from \S+ import |(?:async )?def ).*\n(?:(?:[ \t)].*)?\n)*)+", re.MULTILINE
)


def blocks_in(reply: str) -> list[Statements]:
    """The statements of each code block. Invalid ones are skipped, unless none is valid."""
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
    """Indent the first lines like the rest: servers strip indents, and models add imports."""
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


def needed_by(
    function: cst.FunctionDef, block: Statements, gap: Unit, gap_names: Collection[str]
) -> Statements:
    """The block's imports, helpers and constants that the function uses and its module lacks.

    A module's cache, moved inside, would be a bug that the model did not make.
    """
    beside = {statement: _bound_by(statement, gap_names) for statement in block}
    beside = {statement: names for statement, names in beside.items() if names}
    if not beside:
        return []
    parameters = matchers.findall(function.params, matchers.Param())
    taken = {cst.ensure_type(it, cst.Param).name.value for it in parameters}
    in_module = _module_names(gap)
    needed: set[cst.BaseStatement] = set()
    used = _names_in([function.body])
    while more := [
        statement
        for statement, names in beside.items()
        if statement not in needed
        and names & used - taken - (set() if matchers.matches(statement, _IMPORT) else in_module)
    ]:
        needed.update(more)
        used |= _names_in(more)
    return [statement for statement in beside if statement in needed]


def _bound_by(statement: cst.BaseStatement, gap_names: Collection[str]) -> set[str]:
    match statement:
        case cst.FunctionDef(name=cst.Name(value=name)) if name not in gap_names:
            return {name}
        case cst.SimpleStatementLine(body=[cst.Import() | cst.ImportFrom() as first, *_]):
            if isinstance(first.names, cst.ImportStar) or "__future__" in _names_in([first]):
                return set()
            return {(it.evaluated_alias or it.evaluated_name).split(".")[0] for it in first.names}
        case _ if not _names_in([statement]).isdisjoint(gap_names):
            return set()
        case cst.SimpleStatementLine(body=[cst.Assign(targets=targets), *_]):
            return _names_in(targets)
        case cst.SimpleStatementLine(body=[cst.AnnAssign(target=target), *_]):
            return _names_in([target])
    return set()


def _names_in(nodes: Iterable[cst.CSTNode]) -> set[str]:
    found = (name for node in nodes for name in matchers.findall(node, matchers.Name()))
    return {cst.ensure_type(name, cst.Name).value for name in found}


def _module_names(gap: Unit) -> set[str]:
    module, names = parse(gap.source.content), set()
    for node in own_nodes(module) if module else ():
        if isinstance(node, Definition):
            names.add(node.name)
        elif isinstance(node, ast.alias):
            names.add((node.asname or node.name).partition(".")[0])
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names
