"""From a model's reply to edits that fit the gaps."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from pytest_skillforge.base import fenced_blocks
from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.imports import splice
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.braces.nodes import (
    BLOCKS,
    ancestors,
    called_name,
    comments_above,
    functions_in,
    holds,
    parent_type,
    parsed,
)
from pytest_skillforge.languages.braces.text import indent_of, indented, lines_in_strings, step_of
from pytest_skillforge.languages.braces.units import lines_inside
from pytest_skillforge.languages.units import (
    GAP_MARK,
    HIDDEN_MARK,
    Edits,
    LineEdit,
    Support,
    Unit,
    UnusableRewrite,
    by_file,
)
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import (
    DefinitionNode,
    first_line,
    last_line,
    parts_of,
    statements_in,
    text_of,
)
from skillforge_runtime.syntax.trees.parsing import walk

_MARK_AS_COMMENT = re.compile(rf"(?m)^[ \t]*//[ \t]*{GAP_MARK}[ \t]*\n")
_UNCLOSED = re.compile(r"(?ms)^`{3,}\w*[ \t]*\n(.*?)`*\s*\Z")
_PLACEHOLDER = re.compile(r"(?is)(panic|throw)\b.*(implemented|todo)")
_HEADS = ("import_statement", "import_declaration", "package_clause")
_MEMBERS = ("class_body", "object")
_MOST_STATEMENTS_BEFORE_A_METHOD = 12


def edits_from(dialect: Dialect, reply: str, gaps: Sequence[Unit]) -> Edits:
    blocks = _blocks_in(dialect, reply, gaps)
    while len(blocks) > len(gaps) and _is_example(blocks[-1], gaps):
        blocks.pop()
    edits = {}
    for position, gap in enumerate(gaps):
        own = blocks[position] if len(blocks) == len(gaps) else None
        edits[gap] = _edits_for(dialect, gap, own, blocks, gaps)
    for file, its in by_file(edits).items():
        changed = SourceFile(file.path, splice(dialect, file, its))
        if not changed.parses:
            raise UnusableRewrite("syntax error", f"That does not fit in place: {_error(changed)}")
    return edits


def _blocks_in(dialect: Dialect, reply: str, gaps: Sequence[Unit]) -> list[SourceFile]:
    """Invalid ones are skipped, unless none is valid."""
    reply = re.sub(r"\r\n?", "\n", reply)
    fenced, unclosed = fenced_blocks(reply), _UNCLOSED.search(reply)
    texts = [it.code for it in fenced if it.language in dialect.fences or not it.language]
    texts = texts or [it.code for it in fenced] or [unclosed[1] if unclosed else reply]
    texts = [_MARK_AS_COMMENT.sub("", it).strip("\n") for it in texts]
    written = [it for it in texts if GAP_MARK not in it and HIDDEN_MARK not in it]
    if not written:
        advice = "You sent the gap back. Write the code that belongs in it."
        raise UnusableRewrite("placeholder", advice)
    blocks = [_as_a_file(dialect, text, gaps) for text in written]
    if valid := list(filter(_is_code, blocks)):
        return valid
    raise UnusableRewrite("syntax error", f"That is not valid code: {_error(blocks[-1])}")


def _as_a_file(dialect: Dialect, text: str, gaps: Sequence[Unit]) -> SourceFile:
    """The reading with the fewest errors, and of those one that defines a gap's function."""

    def faults(file: SourceFile) -> tuple[bool, int, bool]:
        is_named = any(_named(file, gap.name) for gap in gaps)
        return not file.parses, len(parsed(file).errors), not is_named

    readings = []
    for path in dict.fromkeys(gap.source.path for gap in gaps):
        for reading in _readings(dialect, path, text):
            if not any(faults(reading)):
                return reading
            readings.append(reading)
    return min(readings, key=faults)


def _readings(dialect: Dialect, path: str, text: str) -> Iterator[SourceFile]:
    """A method, which may follow imports and helpers, needs a class or an object around it."""
    yield (plain := SourceFile(path, text.encode(errors="replace")))
    lines = text.split("\n")
    starts = [0, *(last_line(it) for it in parsed(plain).root.children if not it.has_error)]
    for at in starts[:_MOST_STATEMENTS_BEFORE_A_METHOD]:
        for before, after in dialect.contexts:
            code = "\n".join([*lines[:at], before, *lines[at:], after])
            yield SourceFile(path, code.encode(errors="replace"))


def _is_code(block: SourceFile) -> bool:
    """What the grammar does not know may be newer syntax, but hardly outside a function."""
    bodies = [it.body for it in functions_in(block) if it.body]
    errors = parsed(block).errors
    return all(not it.is_missing and any(holds(body, it) for body in bodies) for it in errors)


def _error(file: SourceFile) -> str:
    errors = parsed(file).errors
    line = "".join(file.between(first_line(errors[0]), first_line(errors[0]))) if errors else ""
    return f"see `{line.strip()}`." if line.strip() else "check its brackets."


def _named(block: SourceFile, name: str) -> list[DefinitionNode]:
    return [it for it in functions_in(block) if it.name.rpartition(".")[2] == name]


def _is_example(block: SourceFile, gaps: Sequence[Unit]) -> bool:
    called = set(map(called_name, walk(parsed(block).root)))
    return not any(_named(block, it.name) for it in gaps) and any(it.name in called for it in gaps)


def _edits_for(
    dialect: Dialect,
    gap: Unit,
    own: SourceFile | None,
    blocks: Sequence[SourceFile],
    gaps: Sequence[Unit],
) -> list[LineEdit]:
    # Of several versions of one function, the last is the model's final word.
    for block in [own] if own and _named(own, gap.name) else reversed(blocks):
        if function := _function_for(gap, block, gaps):
            if gap.is_block:
                advice = f"For {gap.name}, send only the missing lines."
                raise UnusableRewrite("incomplete reply", advice)
            support = [it for each in blocks for it in _imports(dialect, each)]
            support += _helpers(dialect, block, function, gap, gaps)
            return [LineEdit(*gap.hidden, _body_of(block, function, gap)), *support]
    code = [it for it in parts_of(parsed(own).root) if it.type not in _HEADS] if own else []
    defined = {it.outer for it in parsed(own).definitions} if own else set()
    if own is None or (code and not gap.is_block and defined.issuperset(code)):
        raise UnusableRewrite("incomplete reply", f"Your reply has no code for {gap.name}.")
    _check_is_written(code, gap)
    heads = [last_line(it) for it in parsed(own).root.children if it.type in _HEADS]
    first = next(at for at, it in enumerate(own.lines, 1) if at > max([0, *heads]) and it.strip())
    lines = _moved(own, first, len(own.lines), gap.indent, gap)
    imports = (it for it in _imports(dialect, own) if heads)
    return [LineEdit(*gap.hidden, lines), *imports]


def _function_for(gap: Unit, block: SourceFile, gaps: Sequence[Unit]) -> DefinitionNode | None:
    """The block's function for this gap. Namesakes are told apart by owner, else by order."""
    found = _named(block, gap.name)
    namesakes = [unit for unit in gaps if unit.name == gap.name]
    for function in found:
        if "." in function.name and f".{gap.entity.name}".endswith(f".{function.name}"):
            return function
    position = namesakes.index(gap) if len(found) == len(namesakes) else 0
    return found[position] if found else None


def _body_of(block: SourceFile, function: DefinitionNode, gap: Unit) -> tuple[str, ...]:
    body = function.body
    assert body
    if body.type not in BLOCKS:
        return tuple(f"{gap.indent}return {text_of(body)};".split("\n"))
    _check_is_written(statements_in(body), gap)
    if inside := lines_inside(block.content, body):
        return _moved(block, *inside, gap.indent, gap)
    return tuple((gap.indent + text_of(body)[1:-1].strip()).split("\n"))


def _check_is_written(statements: Sequence[Node], gap: Unit) -> None:
    if not statements or (len(statements) == 1 and _PLACEHOLDER.match(text_of(statements[0]))):
        advice = f"{gap.name} is only a placeholder. Write the real code."
        raise UnusableRewrite("placeholder", advice)


def _moved(block: SourceFile, first: int, last: int, indent: str, gap: Unit) -> tuple[str, ...]:
    fixed = {line - first for line in lines_in_strings(parsed(block).root)}
    step = step_of(gap.source.between(*gap.function))
    return tuple(indented(block.between(first, last), indent, step, fixed))


def _imports(dialect: Dialect, block: SourceFile) -> Iterator[Support]:
    for it in dialect.imports(block):
        yield Support(1, 0, tuple(it.text.split("\n")), it.bound, is_import=True)


def _helpers(
    dialect: Dialect, block: SourceFile, function: DefinitionNode, gap: Unit, gaps: Sequence[Unit]
) -> Iterator[Support]:
    """What the block declares beside the function, and the gap's file lacks."""
    [target] = (
        it for it in functions_in(gap.source, gap.entity) if it.first < gap.hidden[0] <= it.last
    )
    *_, statement, _ = target.node, *ancestors(target.node)
    top = first_line([*comments_above(gap.source.content, statement), statement][0])
    theirs, ours = names_in(dialect, block), names_in(dialect, gap.source)
    taken = {it.name for it in gaps} | ours.imports.keys() | ours.undefined
    taken |= {
        name for name, its in ours.variables.items() if any(it.scope == ours.root for it in its)
    }
    beside = {
        name: [it.node, *ancestors(it.node)][-2]
        for name, namesakes in theirs.variables.items()
        for it in namesakes
        if it.scope == theirs.root and name not in taken
    }
    for other in functions_in(block):  # methods
        name = other.name.rpartition(".")[2]
        is_new = not gap.source.has(f"{gap.entity.parent.name}.{name}") and name not in taken
        if "." in other.name and other.outer.parent == function.outer.parent and is_new:
            beside[name] = other.outer
    for name, node in beside.items():
        is_member = parent_type(node) in _MEMBERS
        if holds(node, function.node) or (is_member and parent_type(target.outer) != "class_body"):
            continue
        at = gap.function[0] if is_member else top
        indent = indent_of(gap.source.lines[at - 1])
        lines = _moved(block, first_line(node), last_line(node), indent, gap)
        yield Support(at, at - 1, (*lines, ""), name)
