"""The `Language` for JavaScript, and that for TypeScript."""

import re
from collections.abc import Iterator

from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.language import COMMENT_LINE, BraceLanguage
from pytest_skillforge.languages.braces.nodes import (
    ancestors,
    arguments_of,
    callee_of,
    is_statement,
    parsed,
)
from pytest_skillforge.languages.idioms import Idioms
from pytest_skillforge.languages.javascript.analysis import JavaScriptAnalysis
from pytest_skillforge.languages.javascript.dialect import JavaScriptDialect, TypeScriptDialect
from pytest_skillforge.languages.protocol import TitledTest
from skillforge_runtime.syntax import SourceFile
from skillforge_runtime.syntax.trees.grammar import first_line, last_line, text_of
from skillforge_runtime.syntax.trees.parsing import walk

_TEST = re.compile(r"(it|test|specify|t\.test)(\.\w+)*($|[(`])")
_AS_IN_AN_ID = str.maketrans("[]", "()")
# Errors that running the code once would show.
_GUESSED_NAME = re.compile(
    r"ReferenceError: .* is not defined|TypeError: .* is not a (function|constructor)"
    r"|\w*Error: (Cannot find (module|package)|.* does not provide an export named)"
)


class JavaScript(JavaScriptAnalysis, BraceLanguage):
    name = "JavaScript"
    dialect: Dialect = JavaScriptDialect()
    idioms = Idioms(
        function_form="its signature and body, with any new import above",
        comment_line=COMMENT_LINE,
        remark=" // ",
        quotes="\"'`",
        assignment=re.compile(r"\s*(?:(?:const|let|var) (?:\{ |\[)?|(?=\w+ = ))(\w+(?:, \w+)*)"),
        assertion=re.compile(r"(?m)^\s*(?:await )?(?:expect\(|assert[.(]|(?:it|test)\(['\"`])"),
        failed_check=re.compile(r"\w*AssertionError\b|Error: (?:expect\(|Snapshot )"),
        stack_overflow=re.compile("RangeError: Maximum call stack"),
        has_outer_names=True,
        has_titles=True,
    )

    def titled_tests(self, file: SourceFile) -> Iterator[TitledTest]:
        for call in walk(parsed(file).root):
            if _TEST.match(text_of(callee_of(call))) and len(given := arguments_of(call)) > 1:
                is_plain = given[0].type.endswith("string") and "${" not in text_of(given[0])
                title = re.sub(r"\\(['\"`\\])", r"\1", text_of(given[0])[1:-1]) * is_plain
                holders = [call, *filter(is_statement, ancestors(call))]
                own, *around = ((first_line(it), last_line(it)) for it in holders)
                yield TitledTest(title.translate(_AS_IN_AN_ID), own, tuple(reversed(around)))

    def guessed_a_name(self, symptom: str) -> bool:
        return bool(_GUESSED_NAME.match(symptom))


class TypeScript(JavaScript):
    name = "TypeScript"
    dialect = TypeScriptDialect()
