"""The `Language` for Go."""

import re

from pytest_skillforge.languages.braces.language import COMMENT_LINE, BraceLanguage
from pytest_skillforge.languages.go.analysis import GoAnalysis
from pytest_skillforge.languages.go.dialect import GoDialect
from pytest_skillforge.languages.idioms import Idioms
from skillforge_runtime.syntax import SourceFile


class Go(GoAnalysis, BraceLanguage):
    name = "Go"
    dialect = GoDialect()
    idioms = Idioms(
        function_form="its `func` line and body, with any new import above",
        comment_line=COMMENT_LINE,
        remark=" // ",
        quotes='"`',
        assignment=re.compile(r"\s*(?:var |(?=[\w, ]+ :?= (?!range)))(\w+(?:, \w+)*) "),
        assertion=re.compile(r"\bt\.(?:Error|Fatal|Run)f?\(|\b(?:assert|require)\.[A-Z]"),
        failed_check=re.compile("FAIL: "),
        stack_overflow=re.compile("fatal error: .*stack overflow"),
        has_outer_names=True,
        row_name=re.compile(r"(?:\S+/)?([^\s/]+): "),
    )

    def titled_tests(self, file: SourceFile) -> tuple[()]:
        return ()

    def guessed_a_name(self, symptom: str) -> bool:
        """The compiler finds those."""
        return False
