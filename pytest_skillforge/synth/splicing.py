"""From a model's reply to edits that fit the gaps."""

from collections.abc import Iterator, Mapping, Sequence

import libcst as cst
from libcst import matchers

from pytest_skillforge.models.protocol import Reply
from pytest_skillforge.models.replies import code_blocks
from pytest_skillforge.synth.source import Edit
from pytest_skillforge.synth.units import Unit, is_code, is_docstring
from pytest_skillforge.synth.views import GAP_MARK, HIDDEN_MARK
from skillforge_runtime._entities import compiling_alone

Statements = Sequence[cst.BaseStatement]
Edits = Mapping[Unit, Sequence[Edit]]

_NOT_IMPLEMENTED = matchers.Name("NotImplementedError")
_EFFECT = matchers.Call() | matchers.Await() | matchers.Yield()
_HOLE = matchers.SimpleStatementLine([matchers.Expr(matchers.Ellipsis())])
_PLACEHOLDER = matchers.SimpleStatementLine(
    [
        matchers.Pass()
        | matchers.Expr(~_EFFECT)
        | matchers.Raise(_NOT_IMPLEMENTED | matchers.Call(_NOT_IMPLEMENTED))
    ]
)


class Unusable(Exception):
    """A reply that is no attempt at the code. `advice` is what the model is told."""

    def __init__(self, reason: str, advice: str) -> None:
        super().__init__(reason, advice)
        self.reason = reason
        self.advice = advice


def edits_from(reply: Reply, gaps: Sequence[Unit]) -> dict[Unit, list[Edit]]:
    if reply.cut_off:
        raise Unusable("cut-off reply", "Your reply was cut off. Send the code alone.")
    if not reply.text.strip():
        raise Unusable("empty reply", "Your reply was empty.")
    blocks = _parsed_blocks(code_blocks(reply.text) or [reply.text])
    edits = {}
    for position, gap in enumerate(gaps):
        own = blocks[position] if len(blocks) == len(gaps) else None
        statements = _statements_for(gap, own, blocks, {unit.name for unit in gaps})
        edits[gap] = [Edit(*gap.hidden, _indented(statements, gap))]
    _check_compiles(edits)
    return edits


def apply_edits(edits: Edits) -> dict[str, bytes]:
    sources = {unit.source.path: unit.source for unit in edits}
    return {
        path: source.edited(
            edit for unit in edits if unit.source.path == path for edit in edits[unit]
        )
        for path, source in sorted(sources.items())
    }


def _parsed_blocks(texts: Sequence[str]) -> list[Statements]:
    """Blocks that are not Python, such as sample output, are passed over when others are."""
    blocks, problem = [], ""
    for text in texts:
        if GAP_MARK in text or HIDDEN_MARK in text:
            problem = problem or GAP_MARK
            continue
        try:
            blocks.append(_parse(text))
        except SyntaxError as error:
            problem = str(error)
    if blocks:
        return blocks
    if problem == GAP_MARK:
        raise Unusable("placeholder", "You sent the gap back. Write the code that belongs in it.")
    raise Unusable("syntax error", f"That is not valid Python: {problem}")


def _parse(text: str) -> Statements:
    text = text.replace("\r\n", "\n").replace("\r", "\n").strip("\n") + "\n"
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


def _statements_for(
    gap: Unit, own: Statements | None, blocks: Sequence[Statements], names: set[str]
) -> Statements:
    # Of several versions of one function, the last is the model's final word.
    for block in [own] if own and any(_named(own, gap.name)) else reversed(blocks):
        if function := next(_named(block, gap.name), None):
            if gap.is_block:
                raise Unusable("incomplete reply", f"For {gap.name}, send only the missing lines.")
            # Imports and helpers that stand beside the function have to move into it.
            beside = [s for s in block if _is_support(s) and not any(_named([s], *names))]
            return [*beside, *_checked(_body_of(function), gap)]
    if own is None or all(isinstance(s, cst.FunctionDef | cst.ClassDef) for s in own):
        raise Unusable("incomplete reply", f"Your reply has no code for {gap.name}.")
    return _checked(own, gap)


def _named(block: Statements, *names: str) -> Iterator[cst.FunctionDef]:
    for statement in block:
        if isinstance(statement, cst.FunctionDef | cst.ClassDef):
            if isinstance(statement, cst.FunctionDef) and statement.name.value in names:
                yield statement
            else:
                yield from _named(_body_of(statement), *names)


def _is_support(statement: cst.BaseStatement) -> bool:
    if not isinstance(statement, cst.SimpleStatementLine):
        return isinstance(statement, cst.FunctionDef)
    first = statement.body[0]
    if isinstance(first, cst.ImportFrom):
        is_future = isinstance(first.module, cst.Name) and first.module.value == "__future__"
        return not is_future and not isinstance(first.names, cst.ImportStar)
    return isinstance(first, cst.Import | cst.Assign | cst.AnnAssign)


def _body_of(definition: cst.FunctionDef | cst.ClassDef) -> Statements:
    if isinstance(definition.body, cst.IndentedBlock):
        return definition.body.body
    return [
        cst.SimpleStatementLine(cst.ensure_type(definition.body, cst.SimpleStatementSuite).body)
    ]


def _checked(body: Statements, gap: Unit) -> Statements:
    statements = [statement for statement in body if not is_docstring(statement)]
    has_hole = any(matchers.matches(statement, _HOLE) for statement in statements)
    if has_hole or all(matchers.matches(statement, _PLACEHOLDER) for statement in statements):
        raise Unusable("placeholder", f"{gap.name} is only a placeholder. Write the real code.")
    return statements


def _indented(statements: Statements, gap: Unit) -> tuple[str, ...]:
    """libcst indents the statements and leaves the insides of strings alone."""
    first = statements[0].with_changes(leading_lines=())
    block = cst.IndentedBlock([first, *statements[1:]], indent=gap.indent)
    module = cst.Module([cst.If(cst.Name("True"), block)], default_indent=gap.indent_step)
    code = module.visit(_BareBlankLines()).code
    return tuple(code.split("\n")[1:-1])


class _BareBlankLines(cst.CSTTransformer):
    def leave_EmptyLine(
        self, original_node: cst.EmptyLine, updated_node: cst.EmptyLine
    ) -> cst.EmptyLine:
        return updated_node if updated_node.comment else cst.EmptyLine(indent=False)


def _check_compiles(edits: Edits) -> None:
    try:
        for path, content in apply_edits(edits).items():
            with compiling_alone():
                compile(content, path, "exec", dont_inherit=True)
    except UnicodeEncodeError as error:
        raise Unusable("syntax error", f"The file is {error.encoding}: use escapes.") from None
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        raise Unusable("syntax error", f"That does not compile in place: {error}") from None
