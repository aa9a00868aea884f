"""The part of a failing test that a statement is written from."""

from pytest_skillforge.languages.registry import language_of
from pytest_skillforge.repo import source_in
from pytest_skillforge.runners.verdict import Failure
from pytest_skillforge.stages.context import Context


def steps_to(context: Context, failure: Failure) -> str:
    """The test up to the statement that fails, without the checks that passed on the way.

    Comments and docstrings go too: a test that was written with a fix often explains it.
    """
    test = failure.test
    source, language = context.runner.source_of(test), language_of(test.path)
    if language is None or context.runner.is_inline(test):
        return source
    own = [it for it in failure.frames if it.function == test.short_name]
    file = source_in(context.snapshot, own[0].path) if own else None
    around = [it for it in file.entities if it.first <= own[0].line <= it.last] if file else []
    if file and (functions := [it for it in around if it.id.short_name == test.short_name]):
        first, last = functions[0].first, functions[0].last
        statements = language.statements(file.between(first, last), first)
        *before, failing = (it for it in statements if it.first <= own[0].line)
        checks = [it for it in before if it.kind == "check" and it.indent <= failing.indent]
        steps = [*(it for it in before if it not in checks), failing]
    else:
        steps = list(language.statements(source.split("\n"), 1))
    return "\n".join(it.text[: it.places[-1][1]] for it in steps if not it.is_remark)
