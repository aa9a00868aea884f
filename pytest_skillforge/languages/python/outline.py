"""What a developer sees without opening a function: imports, constants and signatures.

It keeps a rewrite from failing over a name that the model had no way to know.
"""

import ast
import copy
from collections.abc import Iterator, Sequence

from pytest_skillforge.languages.protocol import Project
from pytest_skillforge.languages.python.nodes import statements_of_file
from pytest_skillforge.languages.units import Unit
from pytest_skillforge.repo import source_in
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import Definition

_OUTLINE_CHARACTERS = 5000
_IMPORTED_CHARACTERS = 2500
_WIDEST_STATEMENT = 160
_MEMBERS_OF_AN_IMPORTED_CLASS = 12

# The line in the file, the text, and whether it stays however far it is from a gap.
_Item = tuple[int, str, bool]


def outline(file: SourceFile, gaps: Sequence[Unit], masked: Sequence[Unit]) -> str:
    """The file's outline. A long one is cut to the imports and what is nearest to the gaps."""
    items = list(_items(statements_of_file(file), "", masked))

    def distance(item: _Item) -> int:
        return 0 if item[2] else min(abs(item[0] - gap.function[0]) for gap in gaps)

    kept, room = set(), _OUTLINE_CHARACTERS
    for item in sorted(items, key=distance):
        room -= len(item[1])
        if room > 0 or item[2]:
            kept.add(item)
    cut = ["# (definitions further away are left out)"] if room <= 0 else []
    return "\n".join([*(item[1] for item in items if item in kept), *cut])


def local_imports(file: SourceFile, project: Project) -> Iterator[tuple[str, ast.ImportFrom]]:
    """The file's `from` imports of other source files, each with the file that it names."""
    for statement in statements_of_file(file):
        if isinstance(statement, ast.ImportFrom):
            parts = statement.module.split(".") if statement.module else []
            if statement.level:
                parts = file.path.split("/")[: -statement.level] + parts
            endings = tuple(f"/{'/'.join(parts)}{end}" for end in (".py", "/__init__.py"))
            if matches := [it for it in project.source_paths if f"/{it}".endswith(endings)]:
                yield min(matches, key=len), statement


def imported_signatures(file: SourceFile, project: Project, masked: Sequence[Unit]) -> str:
    lines: list[str] = []
    for origin, statement in local_imports(file, project):
        names = {alias.name for alias in statement.names}
        masked_there = [unit for unit in masked if unit.source.path == origin]
        for node in statements_of_file(source_in(project.tree, origin)):
            if isinstance(node, Definition) and node.name in names:
                texts = [text for _, text, _ in _items([node], "", masked_there)]
                if len(texts) > _MEMBERS_OF_AN_IMPORTED_CLASS:
                    texts[_MEMBERS_OF_AN_IMPORTED_CLASS:] = ["    # and more"]
                if sum(map(len, lines + texts)) <= _IMPORTED_CHARACTERS:
                    lines += texts
    return "\n".join(lines)


def _items(body: Sequence[ast.stmt], indent: str, masked: Sequence[Unit]) -> Iterator[_Item]:
    for node in body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield node.lineno, indent + ast.unparse(node), True
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            text = ast.unparse(node)
            if len(text) > _WIDEST_STATEMENT:
                text = text[:_WIDEST_STATEMENT] + " ..."
            yield node.lineno, indent + text, False
        elif isinstance(node, ast.ClassDef):
            yield node.lineno, _header(node, indent), True
            holds_gap = any(node.lineno <= u.function[0] <= (node.end_lineno or 0) for u in masked)
            if attributes := _attributes(node, masked):
                yield node.lineno, f"{indent}    # attributes: {', '.join(attributes)}", holds_gap
            yield from _items(node.body, indent + "    ", masked)
        elif isinstance(node, Definition):
            yield node.lineno, _header(node, indent) + " ...", False
        elif isinstance(node, ast.If | ast.Try):
            yield from _items(node.body, indent, masked)


def _header(node: Definition, indent: str) -> str:
    bare = copy.copy(node)
    bare.body = [ast.Pass()]
    return "\n".join(indent + line for line in ast.unparse(bare).strip().split("\n")[:-1])


def _attributes(node: ast.ClassDef, masked: Sequence[Unit]) -> list[str]:
    """The attributes that the class uses outside the masked lines and does not declare."""
    declared = {child.name for child in node.body if isinstance(child, Definition)} | {
        ast.unparse(child.target) for child in node.body if isinstance(child, ast.AnnAssign)
    }
    used = {
        child.attr
        for child in ast.walk(node)
        if isinstance(child, ast.Attribute)
        and isinstance(child.value, ast.Name)
        and child.value.id == "self"
        and not any(unit.hidden[0] <= child.lineno <= unit.hidden[1] for unit in masked)
    }
    return sorted(used - declared)
