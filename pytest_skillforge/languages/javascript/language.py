"""The `Language` for JavaScript, and that for TypeScript."""

import re
from collections.abc import Iterator

from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.language import COMMENT_LINE, BraceLanguage
from pytest_skillforge.languages.braces.nodes import arguments_of, callee_of, parsed
from pytest_skillforge.languages.idioms import Idioms
from pytest_skillforge.languages.javascript.analysis import JavaScriptAnalysis
from pytest_skillforge.languages.javascript.dialect import JavaScriptDialect, TypeScriptDialect
from pytest_skillforge.languages.units import Span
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
    )

    def titled_tests(self, file: SourceFile) -> Iterator[tuple[str, Span]]:
        for call in walk(parsed(file).root):
            if _TEST.match(text_of(callee_of(call))):
                for title in arguments_of(call)[:1]:
                    if title.type in ("string", "template_string"):
                        text = re.sub(r"\\(['\"`\\])", r"\1", text_of(title)[1:-1])
                        yield text.translate(_AS_IN_AN_ID), (first_line(call), last_line(call))

    def guessed_a_name(self, symptom: str) -> bool:
        return bool(_GUESSED_NAME.match(symptom))


class TypeScript(JavaScript):
    name = "TypeScript"
    dialect = TypeScriptDialect()
