"""The methods of a `Language` for probes, replay, blind rewrites and lessons."""

import re
from collections.abc import Collection, Container, Iterable, Mapping, Sequence, Set

from pytest_skillforge.languages.braces import (
    families,
    habits,
    imports,
    lookups,
    omission,
    probes,
    replies,
    statements,
    units,
)
from pytest_skillforge.languages.braces.dialect import Dialect
from pytest_skillforge.languages.braces.names import names_in
from pytest_skillforge.languages.braces.nodes import called_name, parsed
from pytest_skillforge.languages.layouts import around, most_run
from pytest_skillforge.languages.probes import TRIPWIRE_MESSAGE, Probe
from pytest_skillforge.languages.protocol import Family, Lookup, Project
from pytest_skillforge.languages.statements import LogicalLine
from pytest_skillforge.languages.units import Edits, LineEdit, Span, Unit
from skillforge_runtime.base import EntityId
from skillforge_runtime.syntax import Entity, SourceFile
from skillforge_runtime.syntax.trees.grammar import first_line, last_line
from skillforge_runtime.syntax.trees.parsing import walk

COMMENT_LINE = re.compile(r"\s*(//|/\*(?!.*\*/\s*\S)|\*(/|\s|$))")


class BraceLanguage:
    comment = "//"
    dialect: Dialect

    is_listing = staticmethod(habits.is_listing)
    documentation = staticmethod(units.documentation)

    def is_constructor(self, entity: EntityId) -> bool:
        return bool(self.dialect.constructor.search(entity.name))

    def probes(self, file: SourceFile, entity: EntityId, executed: Container[int]) -> list[Probe]:
        return [it for it in probes.probes_of(self.dialect, file, entity) if it.line in executed]

    def switched(self, file: SourceFile, chosen: Sequence[Probe], first: int = 1) -> bytes:
        return probes.switched(self.dialect, file, chosen, first)

    def tripwire(
        self, file: SourceFile, entity: EntityId, executed: Container[int]
    ) -> Probe | None:
        return probes.failure(self.dialect, file, entity, executed, TRIPWIRE_MESSAGE)

    def omit(self, file: SourceFile, probe: Probe) -> bytes:
        return omission.omit(self.dialect, file, probe)

    def with_error(self, file: SourceFile, entity: Entity, message: str) -> bytes | None:
        lines = range(entity.first, entity.last + 1)
        failure = probes.failure(self.dialect, file, entity.id, lines, message)
        return failure.apply(file.content) if failure else None

    def statements(self, lines: Sequence[str], first: int) -> Iterable[LogicalLine]:
        return statements.statements_of(self.dialect, lines, first)

    def undefined_names(self, file: SourceFile) -> Set[str]:
        return names_in(self.dialect, file).undefined - self.dialect.everyday

    def restoring(self, file: SourceFile, name: str, earlier: SourceFile) -> LineEdit | None:
        return imports.restoring(self.dialect, file, name, earlier)

    def removing(self, file: SourceFile, name: str) -> LineEdit | None:
        return imports.removing(self.dialect, file, name)

    def habit_scores(self, file: SourceFile, project: Project) -> Mapping[EntityId, float]:
        return habits.habit_scores(self.dialect, file, project)

    def unit(self, file: SourceFile, entity: EntityId, executed: Collection[int]) -> Unit | None:
        found = most_run(units.layouts_of(file, entity), executed)
        return units.unit_of(file, entity, *found) if found else None

    def block(self, file: SourceFile, entity: EntityId, lines: Span) -> Unit | None:
        found = around(units.layouts_of(file, entity), lines)
        return units.unit_of(file, entity, *found) if found else None

    def look_up(self, gaps: Sequence[Unit], masked: Sequence[Unit], project: Project) -> Lookup:
        return lookups.look_up(self.dialect, gaps, masked, project)

    def calls_to(self, unit: Unit) -> list[int]:
        namesakes = {it for it in unit.source.functions if it.short_name == unit.name}
        if len(namesakes) > 1 or unit.name in self.dialect.everyday:
            return []
        calls = (it for it in walk(parsed(unit.source).root) if called_name(it) == unit.name)
        return [first_line(it) for it in calls if first_line(it) == last_line(it)]

    def edits_from(self, reply: str, gaps: Sequence[Unit]) -> Edits:
        return replies.edits_from(self.dialect, reply, gaps)

    def splice(self, file: SourceFile, edits: Sequence[LineEdit]) -> bytes:
        return imports.splice(self.dialect, file, edits)

    def families_of(self, entity: EntityId, project: Project) -> Iterable[Family]:
        return families.families_of(self.dialect, entity, project)

    def vocabulary(self, file: SourceFile, entity: EntityId) -> Set[str]:
        return families.vocabulary(self.dialect, file, entity)
