"""The names that a module binds: finding those it lacks, bringing one back, taking one out."""

import ast
import builtins
import copy
import symtable
import warnings
from collections.abc import Iterator

from pytest_skillforge.languages.python.nodes import statements_of_file
from pytest_skillforge.languages.units import LineEdit
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition

_Import = ast.Import | ast.ImportFrom


def undefined_names(file: SourceFile) -> set[str]:
    try:
        with warnings.catch_warnings(action="ignore"):
            module = symtable.symtable("\n".join(file.lines), file.path, "exec")
    except (SyntaxError, ValueError, RecursionError):
        return set()
    bound = {it.get_name() for it in module.get_symbols() if it.is_local()}
    used = {
        symbol.get_name()
        for table in _tables(module)
        for symbol in table.get_symbols()
        if symbol.is_global() and symbol.is_referenced()
    }
    return used - bound - set(dir(builtins))


def restoring(file: SourceFile, name: str, earlier: SourceFile) -> LineEdit | None:
    node = next((it for it in statements_of_file(earlier) if name in _bound_by(it)), None)
    body = statements_of_file(file)
    if node is None or not body:
        return None
    if isinstance(node, _Import):
        lines = [_import_of(node, [it for it in node.names if _name_of(it) == name])]
        ends = [it.end_lineno or 0 for it in body if isinstance(it, _Import)]
        at = ends[-1] + 1 if ends else _first_line(body[len(body) > 1 and _is_text(body[0])])
    else:
        lines = [*earlier.between(_first_line(node), node.end_lineno or 0), "", ""]
        users = (it for it in body if any(_is_name(part, name) for part in ast.walk(it)))
        at = _first_line(next(users, body[-1]))
    return LineEdit(at, at - 1, tuple(lines))


def removing(file: SourceFile, name: str) -> LineEdit | None:
    *classes, own = name.split(".")
    body = statements_of_file(file)
    for part in classes:
        found = [it for it in body if isinstance(it, ast.ClassDef) and it.name == part]
        body = found[0].body if found else []
    node = next((it for it in body if own in _bound_by(it)), None)
    if node is None or len(body) == 1:
        return None
    first, last = _first_line(node), node.end_lineno or 0
    if any(it is not node and it.lineno <= last and (it.end_lineno or 0) >= first for it in body):
        return None  # it shares a line
    if isinstance(node, _Import) and len(node.names) > 1:
        others = [it for it in node.names if _name_of(it) != own]
        return LineEdit(first, last, (" " * node.col_offset + _import_of(node, others),))
    while first > 1 and file.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    while isinstance(node, Definition) and first > 1 and not file.lines[first - 2].strip():
        first -= 1
    return LineEdit(first, last, ())


def _tables(table: symtable.SymbolTable) -> Iterator[symtable.SymbolTable]:
    yield table
    for child in table.get_children():
        yield from _tables(child)


def _bound_by(node: ast.stmt) -> list[str]:
    match node:
        case ast.Import(names) | ast.ImportFrom(names=names):
            return list(map(_name_of, names))
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
    return [node.name] if isinstance(node, Definition) else []


def _name_of(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _import_of(node: _Import, names: list[ast.alias]) -> str:
    fewer = copy.copy(node)
    fewer.names = names
    return ast.unparse(fewer)


def _first_line(node: ast.stmt) -> int:
    return min(it.lineno for it in (node, *getattr(node, "decorator_list", ())))


def _is_text(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name
