"""Python given on the command line, which agents use to read and to edit: parsed, never run."""

import ast
from collections.abc import Iterator

from skillforge_runtime.base.limits import CHARACTER_LIMIT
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
    passed: list[str] = []  # to the script's own functions
    writes_any = False  # a file whose name is not known where it is opened
    replacements: list[tuple[str, str]] = []
    helpers = {it.name for it in tree.body if isinstance(it, ast.FunctionDef)}
    nodes = [
        it for it in ast.walk(tree) if isinstance(it, ast.Assign | ast.Call | ast.BinOp | ast.Tuple)
    ]
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
        if isinstance(node, ast.Assign):
            if isinstance(target := node.targets[0], ast.Name):
                values[target.id] = _text(node.value, values)
            continue
        if not isinstance(node, ast.Call):
            replacements += _replacements_in(node, values)
            continue
        name = _name(node)
        arguments = [_text(argument, values) for argument in node.args]
        if isinstance(node.func, ast.Attribute):
            arguments.insert(0, _text(node.func.value, values))
        if name == "replace" and len(arguments) > 2:
            is_known = arguments[2] or all(isinstance(it, ast.Constant) for it in node.args[1:2])
            if is_known and not arguments[0]:  # a text that the script spells out is no file
                replacements.append((arguments[1], arguments[2]))
        elif name in helpers:  # such as `replace_once(path, old, new)`
            texts = [it for it in arguments if it]
            passed += filter(None, (checkout.resolve(it, cwd) for it in texts[:1]))
            replacements += [(texts[-2], texts[-1])] if len(texts) > 1 else []
        elif name in ("open", "read_text", "read_bytes", "write_text", "write_bytes") and arguments:
            modes = [_text(each.value, values) for each in node.keywords if each.arg == "mode"]
            mode = "".join(arguments[1:2] + modes) if name == "open" else name[0]
            writes = not set(mode).isdisjoint("wa+")
            writes_any |= writes and not arguments[0]
            if file := checkout.resolve(arguments[0], cwd):
                (written if writes else read).append(file)
    written += passed if writes_any else []
    for file in dict.fromkeys(written):
        yield Touch(file, None, "edit")
        for old, new in replacements[:_MAX_REPLACEMENTS]:
            spans = replacement_spans(checkout.lines(file), old, new, everywhere=True)
            yield Touch(file, spans, "edit")
    yield from (Touch(file, None, "read") for file in read if file not in written)


def _replacements_in(node: ast.BinOp | ast.Tuple, values: dict[str, str]) -> list[tuple[str, str]]:
    """A pair of old and new lines, or new text after a slice, as in `text[:start] + new`."""
    if isinstance(node, ast.Tuple):
        texts = [_text(it, values) for it in node.elts]
        is_pair = len(texts) == 2 and all(texts) and "\n" in texts[1]
        return [(texts[0], texts[1])] if is_pair else []
    is_spliced = isinstance(node.left, ast.Subscript) and isinstance(node.op, ast.Add)
    return [("", new)] if is_spliced and (new := _text(node.right, values)) else []


def _name(call: ast.Call) -> str:
    return str(getattr(call.func, "attr", None) or getattr(call.func, "id", ""))


def _text(node: ast.expr, values: dict[str, str]) -> str:
    if isinstance(node, ast.Call) and _name(node) == "Path" and node.args:
        node = node.args[0]
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        parts = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
            parts.append(_text(node.right, values))
            node = node.left
        parts.append(_text(node, values))
        is_known = all(parts) and sum(map(len, parts)) <= CHARACTER_LIMIT
        return "".join(reversed(parts)) if is_known else ""
    if isinstance(node, ast.Name):
        return values.get(node.id, "")
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
