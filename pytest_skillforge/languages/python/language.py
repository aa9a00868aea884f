"""The `Language` for Python. libcst is slow to import, so only the methods that need it do."""

import ast
import re
from collections.abc import Collection, Container, Sequence
from functools import lru_cache

from pytest_skillforge.languages.idioms import Idioms
from pytest_skillforge.languages.probes import Probe
from pytest_skillforge.languages.python.bindings import removing, restoring, undefined_names
from pytest_skillforge.languages.python.calls import aliases_in, calls_of
from pytest_skillforge.languages.python.comparison import compare
from pytest_skillforge.languages.python.families import families_of, vocabulary
from pytest_skillforge.languages.python.habits import habit_scores, is_listing
from pytest_skillforge.languages.python.impact import impact_of
from pytest_skillforge.languages.python.lookups import look_up
from pytest_skillforge.languages.python.nodes import (
    PLAIN_ATTRIBUTES,
    PLAIN_TYPES,
    definitions_in,
)
from pytest_skillforge.languages.python.probes import PythonProbes, with_error
from pytest_skillforge.languages.python.reuse import variables_set
from pytest_skillforge.languages.python.statements import statements_of
from pytest_skillforge.languages.python.uses import uses_in
from pytest_skillforge.languages.units import Edits, LineEdit, Span, Unit
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import SourceFile

# Errors that running the code once would show. They say that a name was guessed, not that a
# habit was missed.
_GUESSED_NAME = re.compile(
    r"(NameError|UnboundLocalError|ImportError|ModuleNotFoundError): "
    r"|AttributeError: (?!'NoneType')"
    r"|TypeError: .*(unexpected keyword|positional argument|required keyword)"
)
# A list taken for a dict, or bytes for text, is a wrong idea of the data and not of a name.
_WRONG_TYPE = re.compile(
    rf"AttributeError: '({'|'.join(it.__name__ for it in PLAIN_TYPES)})' object has no attribute "
    rf"'({'|'.join(PLAIN_ATTRIBUTES)})'"
)

_probes_of = lru_cache(maxsize=16)(PythonProbes)


class Python:
    name = "Python"
    comment = "#"
    idioms = Idioms(
        function_form="its `def` line and body, with no docstring and any new import inside",
        comment_line=re.compile(r"\s*#"),
        remark="  # ",
        quotes="\"'",
        assignment=re.compile(r"\s*(\w+(?:, \w+)*)(?:: [^=]+)? = "),
        assertion=re.compile(r"(?m)^\s*(?:assert |self\.assert[A-Z]|with pytest\.)"),
        failed_check=re.compile("AssertionError: "),
        stack_overflow=re.compile("RecursionError: "),
        has_outer_names=False,
    )

    compare = staticmethod(compare)
    impact = staticmethod(impact_of)
    variables_set = staticmethod(variables_set)
    uses = staticmethod(uses_in)
    aliases = staticmethod(aliases_in)
    calls_of = staticmethod(calls_of)
    habit_scores = staticmethod(habit_scores)
    with_error = staticmethod(with_error)
    statements = staticmethod(statements_of)
    undefined_names = staticmethod(undefined_names)
    restoring = staticmethod(restoring)
    removing = staticmethod(removing)
    is_listing = staticmethod(is_listing)
    look_up = staticmethod(look_up)
    families_of = staticmethod(families_of)
    vocabulary = staticmethod(vocabulary)

    def is_constructor(self, entity: EntityId) -> bool:
        return entity.name.endswith(".__init__")

    def probes(self, file: SourceFile, entity: EntityId, executed: Container[int]) -> list[Probe]:
        return _probes_of(file.path, file.content).probes(entity, executed)

    def switched(self, file: SourceFile, chosen: Sequence[Probe], first: int = 1) -> None:
        return None

    def titled_tests(self, file: SourceFile) -> tuple[()]:
        return ()

    def tripwire(
        self, file: SourceFile, entity: EntityId, executed: Container[int]
    ) -> Probe | None:
        return _probes_of(file.path, file.content).tripwire(entity, executed)

    def omit(self, file: SourceFile, probe: Probe) -> bytes:
        from pytest_skillforge.languages.python.omission import omit

        return omit(probe, file.content)

    def unit(self, file: SourceFile, entity: EntityId, executed: Collection[int]) -> Unit | None:
        from pytest_skillforge.languages.python.units import units_of

        return units_of(file).unit(entity, executed)

    def block(self, file: SourceFile, entity: EntityId, lines: Span) -> Unit | None:
        from pytest_skillforge.languages.python.units import units_of

        return units_of(file).block(entity, lines)

    def documentation(self, file: SourceFile) -> list[Span]:
        return [
            (node.body[0].lineno, node.body[0].end_lineno or 0)
            for _, node in definitions_in(file)
            if ast.get_docstring(node) is not None and node.body[0].lineno > node.lineno
        ]

    def calls_to(self, unit: Unit) -> list[int]:
        call = re.compile(rf"(?<!def )\b{re.escape(unit.name)}\(.*\)")
        namesakes = {it for it in unit.source.functions if it.short_name == unit.name}
        is_unclear = unit.name.startswith("__") or len(namesakes) > 1
        lines = () if is_unclear else enumerate(unit.source.lines, start=1)
        return [number for number, line in lines if call.search(line) and ">>>" not in line]

    def edits_from(self, reply: str, gaps: Sequence[Unit]) -> Edits:
        from pytest_skillforge.languages.python.splice import edits_from

        return edits_from(reply, gaps)

    def splice(self, file: SourceFile, edits: Sequence[LineEdit]) -> bytes:
        from pytest_skillforge.languages.python.splice import splice

        return splice(file, edits)

    def guessed_a_name(self, symptom: str) -> bool:
        return bool(_GUESSED_NAME.match(symptom)) and not _WRONG_TYPE.match(symptom)
