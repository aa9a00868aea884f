"""Probing each function until it has a skill, or no probe is left that could give one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from pytest_skillforge.base import run_all
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.measure.claims import Claim, ClaimRules
from pytest_skillforge.stages.measure.plan import ProbeRun
from pytest_skillforge.stages.measure.prober import Prober
from pytest_skillforge.stages.measure.records import STAGE
from pytest_skillforge.stages.measure.work import Work
from skillforge_runtime.base import EntityId
from skillforge_runtime.skills import Skill


class Search:
    """`skills` are those that probes gave earlier: any probe may be the one that bears one out."""

    def __init__(
        self, context: Context, prober: Prober, rules: ClaimRules, skills: Mapping[EntityId, Skill]
    ) -> None:
        self._context, self._prober, self._rules, self._skills = context, prober, rules, skills
        self._untestable: set[ProbeRun] = set()

    def run(self, works: Sequence[Work], deadline: float) -> None:
        # A claim lapses when its site proves common, and the function is then probed further.
        while waiting := [it for it in works if not self.is_done(it)]:
            costs = [self.seconds_for(it) for it in waiting]
            self._run_all("Probing for skills", self._search, waiting, costs, deadline)

    def try_all(self, title: str, trials: Sequence[tuple[Work, ProbeRun]], deadline: float) -> None:
        """These probes, whatever may come of them."""
        by_entity: dict[EntityId, list[ProbeRun]] = {}
        for work, trial in trials:
            by_entity.setdefault(work.entity, []).append(trial)

        def try_each(work: Work) -> None:
            for trial in by_entity[work.entity]:
                self._try(work, trial)

        works = list({work.entity: work for work, _ in trials}.values())
        costs = [sum(it.cost for it in by_entity[work.entity]) for work in works]
        self._run_all(title, try_each, works, costs, deadline)

    def is_done(self, work: Work) -> bool:
        return self._has_enough(work) or not (self._wanted(work) or self._unconfirmed(work))

    def seconds_for(self, work: Work) -> float:
        """A guess at what is left, good only against other such guesses."""
        return sum(it.cost for it in (*self._wanted(work), *self._unconfirmed(work)))

    def claims(self, work: Work) -> list[Claim]:
        """Those that held up when their finding was tried again, the most valuable first."""
        confirmed = [
            (trial.probe, it)
            for trial in work.target.trials
            if (it := work.findings.get(trial.probe.key)) and it.effect == "broke" and it.confirmed
        ]
        found = (rule(*pair) for rule in self._rules.in_order for pair in confirmed)
        return list(filter(None, found))

    @property
    def untestable(self) -> Iterable[ProbeRun]:
        """The probes that no stable test reaches."""
        return self._untestable

    def _run_all(
        self,
        title: str,
        action: Callable[[Work], None],
        works: Sequence[Work],
        costs: Sequence[float],
        deadline: float,
    ) -> None:
        if works:
            self._context.prove_copy_is_tested()
            jobs = self._context.settings.jobs
            run_all(title, action, works, jobs, costs=costs, deadline=deadline)

    def _search(self, work: Work) -> None:
        while not self._has_enough(work):
            if unconfirmed := self._unconfirmed(work):
                self._confirm(work, unconfirmed[0])
            elif wanted := self._wanted(work):
                self._try(work, wanted[0])
            else:
                return

    def _has_enough(self, work: Work) -> bool:
        skill = self._skills.get(work.entity)
        return any(skill is None or it.repeats(skill) for it in self.claims(work))

    def _wanted(self, work: Work) -> list[ProbeRun]:
        left = (it for it in work.trials_left() if it not in self._untestable)
        wanted = (it for it in left if it.odds or work.entity in self._skills)
        return sorted(wanted, key=lambda it: -it.odds / it.cost)

    def _unconfirmed(self, work: Work) -> list[ProbeRun]:
        return [
            trial
            for trial in work.target.trials
            if (it := work.findings.get(trial.probe.key))
            and it.effect == "broke"
            and (
                self._rules.needs_callers(trial.probe, it)
                or (it.confirmed is None and self._rules.supports_a_claim(trial.probe, it))
            )
        ]

    def _try(self, work: Work, trial: ProbeRun) -> None:
        funnel, finding = self._context.funnel, self._prober.try_probe(trial)
        if finding is None:
            self._untestable.add(trial)
            funnel.drop(STAGE, "probes that no stable test reaches", work.entity)
            return
        work.add(self._context, finding)
        self._rules.note(work.entity, finding)
        funnel.count(STAGE, "probes run")
        if finding.effect == "inconclusive":
            funnel.drop(STAGE, f"inconclusive probes ({finding.reason})", work.entity)
        elif finding.effect == "broke":
            funnel.count(STAGE, "probes that broke tests")

    def _confirm(self, work: Work, trial: ProbeRun) -> None:
        finding = work.findings[trial.probe.key]
        if self._rules.needs_callers(trial.probe, finding):
            finding = replace(finding, callers=self._prober.callers(trial))
        else:
            finding = self._prober.confirm(trial.probe, finding)
            if not finding.confirmed:
                self._context.funnel.drop(STAGE, "failures that did not come again", work.entity)
        work.add(self._context, finding)
