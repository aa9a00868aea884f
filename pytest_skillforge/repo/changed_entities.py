"""Which entities a set of changes touches."""

import ast
from collections import defaultdict
from collections.abc import Callable

from pytest_skillforge.repo.patches import Changes
from skillforge_runtime.syntax.python.parsing import Definition, definitions, parse


def changed_entities(read_before: Callable[[str], bytes | None], changes: Changes) -> set[str]:
    """The innermost entities whose code differs. Comments and formatting are no change."""
    changed = set()
    for path, after in changes.items():
        before = read_before(path)
        if before == after:
            continue
        old, new = _own_code(path, before), _own_code(path, after)
        if old is None or new is None:
            changed.add(path)
        else:
            changed |= {name for name in old.keys() | new.keys() if old.get(name) != new.get(name)}
    return changed


def _own_code(path: str, source: bytes | None) -> dict[str, list[str]] | None:
    """Each entity's code without the definitions inside it. None for what is not Python."""
    tree = parse(source) if source is not None and path.endswith(".py") else None
    if tree is None:
        return None
    nodes: list[tuple[str, ast.AST]] = [(path, tree)]
    nodes += [(f"{path}::{dotted}", node) for dotted, node in definitions(tree)]
    code = defaultdict(list)
    for name, node in nodes:
        code[name].append(ast.dump(_DropDefinitions().generic_visit(node)))
    return code


class _DropDefinitions(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, Definition):
            return None
        return node if isinstance(node, ast.expr) else self.generic_visit(node)
