"""The part of a failing test that a statement is written from."""

from collections.abc import Iterator

from pytest_skillforge.languages.registry import language_for, language_of
from pytest_skillforge.languages.units import Span
from pytest_skillforge.repo import source_in
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.stages.context import Context
from skillforge_runtime.syntax import SourceFile


def steps_to(context: Context, failure: Failure) -> str:
    """The test up to the statement that fails, without the checks that passed on the way.

    Comments and docstrings go too: a test that was written with a fix often explains it.
    """
    test = failure.test
    source, language = context.runner.source_of(test), language_of(test.path)
    if language is None or context.runner.is_inline(test):
        return source
    if place := next(_places(context, failure), None):
        file, (first, last), line = place
        statements = language.statements(file.between(first, last), first)
        *before, failing = (it for it in statements if it.first <= line)
        checks = [it for it in before if it.kind == "check" and it.indent <= failing.indent]
        steps = [*(it for it in before if it not in checks), failing]
    else:
        steps = list(language.statements(source.split("\n"), 1))
    return "\n".join(it.text[: it.places[-1][1]] for it in steps if not it.is_remark)


def _places(context: Context, failure: Failure) -> Iterator[tuple[SourceFile, Span, int]]:
    """The test's file and lines, and the line of it that failed."""
    test = failure.test
    for frame in failure.frames:
        if frame.function == test.short_name or frame.path == test.path:
            file = source_in(context.snapshot, frame.path)
            spans = [
                (it.first, it.last) for it in file.entities if it.id.short_name == test.short_name
            ]
            if frame.path == test.path:
                spans += (it.lines for it in language_for(test.path).titled_tests(file))
            yield from ((file, it, frame.line) for it in spans if it[0] <= frame.line <= it[1])
