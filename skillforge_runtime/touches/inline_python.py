"""Python given on the command line, which agents use to read and to edit: parsed, never run."""

import ast
from collections.abc import Iterator

from skillforge_runtime.syntax.python.parsing import parse
from skillforge_runtime.touches.diffs import replacement_spans
from skillforge_runtime.touches.repo_files import RepoFiles
from skillforge_runtime.touches.touch import Touch

_MAX_REPLACEMENTS = 20


def touches_of_snippet(checkout: RepoFiles, cwd: str, code: str) -> Iterator[Touch]:
    tree = parse(code)
    if tree is None:
        return
    values: dict[str, str] = {}
    read: list[str] = []
    written: list[str] = []
    replacements: list[tuple[str, str]] = []
    nodes = [node for node in ast.walk(tree) if isinstance(node, ast.Assign | ast.Call)]
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
        if isinstance(node, ast.Assign):
            if isinstance(target := node.targets[0], ast.Name):
                values[target.id] = _text(node.value, values)
            continue
        name = _name(node)
        arguments = [_text(argument, values) for argument in node.args]
        if isinstance(node.func, ast.Attribute):
            arguments.insert(0, _text(node.func.value, values))
        if name == "replace" and len(arguments) > 2:
            replacements.append((arguments[1], arguments[2]))
        elif name in ("open", "read_text", "read_bytes", "write_text", "write_bytes") and arguments:
            modes = [_text(each.value, values) for each in node.keywords if each.arg == "mode"]
            mode = "".join(arguments[1:2] + modes) if name == "open" else name[0]
            if file := checkout.resolve(arguments[0], cwd):
                (read if set(mode).isdisjoint("wa+") else written).append(file)
    for file in dict.fromkeys(written):
        yield Touch(file, None, "edit")
        for old, new in replacements[:_MAX_REPLACEMENTS]:
            spans = replacement_spans(checkout.lines(file), old, new, everywhere=True)
            yield Touch(file, spans, "edit")
    yield from (Touch(file, None, "read") for file in read if file not in written)


def _name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _text(node: ast.expr, values: dict[str, str]) -> str:
    if isinstance(node, ast.Call) and _name(node) == "Path" and node.args:
        node = node.args[0]
    if isinstance(node, ast.Name):
        return values.get(node.id, "")
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
