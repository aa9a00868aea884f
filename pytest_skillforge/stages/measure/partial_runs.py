"""Whether the tests behind a stored skill were only left out of this run, or are gone."""

from collections.abc import Sequence

from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.plan import ProbePlan
from pytest_skillforge.stages.measure.records import Measurement
from pytest_skillforge.stages.measure.skill_text import tests_named_in
from skillforge_runtime.base import TestId
from skillforge_runtime.skills import Skill


class StoredSkillCheck:
    """Each question takes the stored measured skills of one function."""

    def __init__(self, context: Context, plan: ProbePlan) -> None:
        self._context, self._plan = context, plan
        self._selected = {
            name
            for test in context.trace.tests
            for name in (test, test.without_parameters, test.path)
        }

    def knows_more(self, skills: Sequence[Skill], measurement: Measurement) -> bool:
        """Than a run on a part of the suite can, about code that has not changed."""
        if not (self._context.settings.pytest_args and skills) or self.has_lost_a_test(skills):
            return False
        if any(skill.fingerprint != measurement.fingerprint for skill in skills):
            return False
        witnesses = (test for finding in measurement.findings for test in finding.tests)
        related = self._plan.functions.intersection(it for each in skills for it in each.related)
        reached = self._context.trace.reach.keys()
        return not (self._selected.issuperset((*witnesses, *_named(skills))) and related <= reached)

    def has_lost_a_test(self, skills: Sequence[Skill]) -> bool:
        return any(map(self._is_gone, set(_named(skills)) - self._selected))

    def _is_gone(self, test: TestId) -> bool:
        """By the outermost name alone where a method may be inherited from another file."""
        path, name = test.path, test.name
        source = self._context.snapshot.read(path)
        names = name.replace("::", ".").split(".")
        wanted = names[0] if "::" in name and self._context.settings.pytest_args else names[-1]
        return source is None or wanted.encode() not in source


def _named(skills: Sequence[Skill]) -> list[TestId]:
    return [test for it in skills if it.kind == "global" for test in tests_named_in(it.text)]
