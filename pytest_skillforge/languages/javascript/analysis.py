"""The part of the `Language` of JavaScript and TypeScript that `check` and callers need."""

from collections.abc import Iterable, Sequence

from pytest_skillforge.languages.analysis.comparison import compare
from pytest_skillforge.languages.analysis.facts import FileStatements
from pytest_skillforge.languages.analysis.spread import variables_set_in
from pytest_skillforge.languages.analysis.uses import uses_in
from pytest_skillforge.languages.impact import CodeDiff, Edit, Impact, Place, TracedCode
from pytest_skillforge.languages.javascript.calls import aliases_in, calls_of
from pytest_skillforge.languages.javascript.facts import JAVASCRIPT_STATEMENTS, javascript_facts
from pytest_skillforge.languages.javascript.impact import JavaScriptSpread
from pytest_skillforge.languages.javascript.kept_values import follow_kept_values


class JavaScriptAnalysis:
    uses = staticmethod(uses_in)
    aliases = staticmethod(aliases_in)
    calls_of = staticmethod(calls_of)

    def compare(self, old: bytes, new: bytes) -> CodeDiff | None:
        return compare(old, new, ["typescript", "tsx", "javascript"], JAVASCRIPT_STATEMENTS)

    def impact(
        self,
        edits: Sequence[Edit],
        names: Iterable[str],
        readers: Iterable[Place],
        code: TracedCode,
    ) -> Impact:
        spread = JavaScriptSpread(code, edits)
        impact = spread.follow(names, readers)
        if not impact.everything:
            follow_kept_values(spread)
        return impact

    def variables_set(self, path: str, code: TracedCode) -> Iterable[tuple[Place, Place, Place]]:
        return variables_set_in(path, FileStatements(code.derived(path, javascript_facts)))
