"""Removing a probe's decision from the source, as if its author had forgotten it."""

import libcst as cst

from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.python.units import statements_in

_MARK = "SKILLFORGE_OMITTED"


def omit(probe: Probe, source: bytes) -> bytes:
    """The source without the decision. Lines move and side effects go, so run the tests again.

    A file that libcst cannot reproduce byte for byte gets the probe as it was run.
    """
    mark = f"{_MARK}={_MARK}" if probe.kind == "argument" else f"({_MARK})"
    marked = source[: probe.start] + mark.encode() + source[probe.end :]
    try:
        module = cst.parse_module(marked)
        return module.visit(_Omitter()).bytes if module.bytes == marked else probe.apply(source)
    except KeyboardInterrupt:
        raise
    except BaseException:  # a panic in libcst's parser is not an Exception
        return probe.apply(source)


def _is_marked(node: cst.CSTNode | None) -> bool:
    return isinstance(node, cst.Name) and node.value == _MARK


Statements = cst.BaseStatement | cst.FlattenSentinel[cst.BaseStatement] | cst.RemovalSentinel


class _Omitter(cst.CSTTransformer):
    def __init__(self) -> None:
        self._elifs: set[cst.CSTNode] = set()

    def visit_If(self, node: cst.If) -> None:
        if isinstance(node.orelse, cst.If):
            self._elifs.add(node.orelse)

    def leave_If(self, original_node: cst.If, updated_node: cst.If) -> Statements:
        rest = updated_node.orelse
        if isinstance(rest, cst.If) and _is_marked(rest.test):
            return updated_node.with_changes(orelse=rest.orelse)
        if not _is_marked(updated_node.test) or original_node in self._elifs:
            return updated_node
        if rest is None:
            return cst.RemoveFromParent()
        return rest if isinstance(rest, cst.If) else cst.FlattenSentinel(statements_in(rest.body))

    def leave_Try(self, original_node: cst.Try, updated_node: cst.Try) -> Statements:
        handlers = [it for it in updated_node.handlers if not _is_marked(it.type)]
        if handlers or not updated_node.handlers:
            return updated_node.with_changes(handlers=handlers)
        body = statements_in(updated_node.body)
        body += statements_in(updated_node.orelse.body) if updated_node.orelse else []
        if updated_node.finalbody:
            return updated_node.with_changes(handlers=[], orelse=None, body=cst.IndentedBlock(body))
        return cst.FlattenSentinel(body)

    def leave_TryStar(self, original_node: cst.TryStar, updated_node: cst.TryStar) -> cst.TryStar:
        handlers = [it for it in updated_node.handlers if not _is_marked(it.type)]
        return updated_node.with_changes(handlers=handlers)

    def leave_Match(self, original_node: cst.Match, updated_node: cst.Match) -> Statements:
        cases = [it for it in updated_node.cases if not _is_marked(it.guard)]
        return updated_node.with_changes(cases=cases) if cases else cst.RemoveFromParent()

    def leave_BooleanOperation(
        self, original_node: cst.BooleanOperation, updated_node: cst.BooleanOperation
    ) -> cst.BaseExpression:
        if not _is_marked(updated_node.right):
            return updated_node
        left = updated_node.left
        return left.with_changes(
            lpar=[*updated_node.lpar, *left.lpar], rpar=[*left.rpar, *updated_node.rpar]
        )

    def leave_Expr(
        self, original_node: cst.Expr, updated_node: cst.Expr
    ) -> cst.Expr | cst.RemovalSentinel:
        return cst.RemoveFromParent() if _is_marked(updated_node.value) else updated_node

    def leave_Call(self, original_node: cst.Call, updated_node: cst.Call) -> cst.Call:
        arguments = [it for it in updated_node.args if not _is_marked(it.value)]
        if arguments and _is_marked((last := updated_node.args[-1]).value):
            arguments[-1] = arguments[-1].with_changes(
                comma=last.comma, whitespace_after_arg=last.whitespace_after_arg
            )
        return updated_node.with_changes(args=arguments)
