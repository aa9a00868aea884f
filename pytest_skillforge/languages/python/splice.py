"""From a model's reply to edits that fit the gaps."""

from collections.abc import Iterator, Sequence

import libcst as cst
from libcst import matchers

from pytest_skillforge.languages.python.nodes import encoding_of
from pytest_skillforge.languages.python.reply_parser import Statements, blocks_in, needed_by
from pytest_skillforge.languages.python.units import indent_step, is_docstring, statements_in
from pytest_skillforge.languages.units import (
    Edits,
    LineEdit,
    Unit,
    UnusableRewrite,
    by_file,
    edited,
)
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.python.parsing import compiling_alone

_NOT_IMPLEMENTED = matchers.Name("NotImplementedError")
_EFFECT = matchers.Call() | matchers.Await() | matchers.Yield()
_ELLIPSIS = matchers.SimpleStatementLine([matchers.Expr(matchers.Ellipsis())])
_PLACEHOLDER = matchers.SimpleStatementLine(
    [
        matchers.Pass()
        | matchers.Expr(~_EFFECT)
        | matchers.Raise(_NOT_IMPLEMENTED | matchers.Call(_NOT_IMPLEMENTED))
    ]
)


def edits_from(reply: str, gaps: Sequence[Unit]) -> Edits:
    blocks = blocks_in(reply)
    while len(blocks) > len(gaps) and _is_example(blocks[-1], [gap.name for gap in gaps]):
        blocks.pop()
    edits = {}
    for position, gap in enumerate(gaps):
        own = blocks[position] if len(blocks) == len(gaps) else None
        statements = _statements_for(gap, own, blocks, gaps)
        edits[gap] = [LineEdit(*gap.hidden, _indented(statements, gap))]
    _check_compiles(edits)
    return edits


def splice(file: SourceFile, edits: Sequence[LineEdit]) -> bytes:
    return edited(file.content, edits, encoding_of(file.content).removesuffix("-sig"))


def _is_example(block: Statements, names: Sequence[str]) -> bool:
    name = matchers.OneOf(*map(matchers.Name, names))
    call = matchers.Call(name | matchers.Attribute(attr=name))
    return not any(_named(block, names)) and any(matchers.findall(it, call) for it in block)


def _statements_for(
    gap: Unit, own: Statements | None, blocks: Sequence[Statements], gaps: Sequence[Unit]
) -> Statements:
    # Of several versions of one function, the last is the model's final word.
    for block in [own] if own and any(_named(own, [gap.name])) else reversed(blocks):
        if function := _function_for(gap, block, gaps):
            if gap.is_block:
                advice = f"For {gap.name}, send only the missing lines."
                raise UnusableRewrite("incomplete reply", advice)
            beside = needed_by(function, block, gap, [unit.name for unit in gaps])
            return [*beside, *_checked(statements_in(function.body), gap)]
    if own is None or all(isinstance(s, cst.FunctionDef | cst.ClassDef) for s in own):
        raise UnusableRewrite("incomplete reply", f"Your reply has no code for {gap.name}.")
    return _checked(own, gap)


def _function_for(gap: Unit, block: Statements, gaps: Sequence[Unit]) -> cst.FunctionDef | None:
    """The block's function for this gap. Namesakes are told apart by class, else by order."""
    found = list(_named(block, [gap.name]))
    namesakes = [unit for unit in gaps if unit.name == gap.name]
    for dotted, function in found:
        if "." in dotted and gap.entity.endswith((f"::{dotted}", f".{dotted}")):
            return function
    position = namesakes.index(gap) if len(found) == len(namesakes) else 0
    return found[position][1] if found else None


def _named(
    block: Statements, names: Sequence[str], prefix: str = ""
) -> Iterator[tuple[str, cst.FunctionDef]]:
    for statement in block:
        if isinstance(statement, cst.FunctionDef | cst.ClassDef):
            name = statement.name.value
            if isinstance(statement, cst.FunctionDef) and name in names:
                yield prefix + name, statement
            else:
                yield from _named(statements_in(statement.body), names, f"{prefix}{name}.")


def _checked(body: Statements, gap: Unit) -> Statements:
    statements = [statement for statement in body if not is_docstring(statement)]
    has_ellipsis = any(matchers.matches(statement, _ELLIPSIS) for statement in statements)
    if has_ellipsis or all(matchers.matches(statement, _PLACEHOLDER) for statement in statements):
        advice = f"{gap.name} is only a placeholder. Write the real code."
        raise UnusableRewrite("placeholder", advice)
    return statements


def _indented(statements: Statements, gap: Unit) -> tuple[str, ...]:
    """The lines, indented for the gap by libcst, which leaves the insides of strings alone."""
    first = statements[0].with_changes(leading_lines=())
    block = cst.IndentedBlock([first, *statements[1:]], indent=gap.indent)
    module = cst.Module([cst.If(cst.Name("True"), block)], default_indent=indent_step(gap))
    code = module.visit(_BareBlankLines()).code
    return tuple(code.split("\n")[1:-1])


class _BareBlankLines(cst.CSTTransformer):
    def leave_EmptyLine(
        self, original_node: cst.EmptyLine, updated_node: cst.EmptyLine
    ) -> cst.EmptyLine:
        return updated_node if updated_node.comment else cst.EmptyLine(indent=False)


def _check_compiles(edits: Edits) -> None:
    try:
        for file, its_edits in by_file(edits).items():
            with compiling_alone():
                compile(splice(file, its_edits), file.path, "exec", dont_inherit=True)
    except UnicodeEncodeError as error:
        advice = f"The file is {error.encoding}: use escapes."
        raise UnusableRewrite("syntax error", advice) from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise UnusableRewrite("syntax error", f"That does not compile in place: {error}") from None
