"""Which of the statements that a reply has beside a function must move into it."""

import ast
from collections.abc import Collection, Iterable

import libcst as cst
from libcst import matchers

from pytest_skillforge.languages.python.nodes import own_nodes
from pytest_skillforge.languages.python.reply_parser import Statements
from pytest_skillforge.languages.units import Unit
from skillforge_runtime.syntax.python.parsing import Definition, parse


def needed_by(
    function: cst.FunctionDef, block: Statements, gap: Unit, gap_names: Collection[str]
) -> Statements:
    """Imports, helpers and constants that it uses; no example call, and no echo of the module.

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
        and names & used - taken - (set() if _is_import(statement) else in_module)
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


def _is_import(statement: cst.BaseStatement) -> bool:
    return bool(
        isinstance(statement, cst.SimpleStatementLine)
        and isinstance(statement.body[0], cst.Import | cst.ImportFrom)
    )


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
