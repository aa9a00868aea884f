"""The part of Go's `Language` that `check` and the search for callers need."""

import re
from collections.abc import Iterable, Sequence

from pytest_skillforge.languages.analysis.comparison import compare
from pytest_skillforge.languages.analysis.uses import uses_in
from pytest_skillforge.languages.go.calls import calls_of
from pytest_skillforge.languages.go.facts import GO_STATEMENTS
from pytest_skillforge.languages.go.impact import GoSpread
from pytest_skillforge.languages.impact import CodeDiff, Edit, Impact, Place, TracedCode
from skillforge_runtime.syntax import SourceFile


class GoAnalysis:
    uses = staticmethod(uses_in)
    calls_of = staticmethod(calls_of)

    def compare(self, old: bytes, new: bytes) -> CodeDiff | None:
        return compare(old, new, ["go"], GO_STATEMENTS)

    def impact(
        self,
        edits: Sequence[Edit],
        names: Iterable[str],
        readers: Iterable[Place],
        code: TracedCode,
    ) -> Impact:
        return GoSpread(code, edits).follow(names, readers)

    def variables_set(self, path: str, code: TracedCode) -> Iterable[tuple[Place, Place, Place]]:
        return ()  # each test was traced in a process of its own

    def aliases(self, file: SourceFile, name: str) -> set[str]:
        """A function that returns a type stands for it: its callers need not name the type."""
        text = file.syntax.decode(file.content)
        return set(re.findall(rf"(?m)^func (\w+)\b.*\) \(?\*?{re.escape(name)}\b", text))
