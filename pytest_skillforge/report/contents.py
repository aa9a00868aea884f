"""Gathering what the report shows. Nothing is run, and nothing in the store changes."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

from pytest_skillforge.base import FUNNELS, FunnelRecord, Store
from pytest_skillforge.evaluate.records import EVALUATIONS, Evaluation
from pytest_skillforge.library.freshness import with_freshness
from pytest_skillforge.library.library import SkillLibrary
from pytest_skillforge.models.spending import Spending, spending_in
from pytest_skillforge.repo import Checkout
from pytest_skillforge.report.action_items import Chore, chores_of
from pytest_skillforge.report.function_states import MappedFile, State, code_map
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.issues.records import ISSUES, PracticeIssue
from pytest_skillforge.stages.measure.unguarded import UnguardedLine, unguarded_lines
from pytest_skillforge.stages.repair.records import Trajectory
from pytest_skillforge.stages.repair.stage import trajectories_of
from pytest_skillforge.trace.map import TraceMap
from pytest_skillforge.trace.stage import stored_trace
from skillforge_runtime.search import Match


@dataclass(frozen=True)
class Practised:
    issue: PracticeIssue
    trajectory: Trajectory | None
    skills: list[Match]


@dataclass(frozen=True)
class Contents:
    project: str
    trace: TraceMap
    files: list[MappedFile]
    funnel: FunnelRecord
    spending: Spending
    practice: list[Practised]
    skills: list[Match]
    chores: list[Chore]
    unguarded: list[UnguardedLine]
    evaluations: list[Evaluation]  # the latest first

    @property
    def functions(self) -> Counter[State]:
        return Counter(function.state for file in self.files for function in file.functions)


def gather(root: Path, settings: Settings) -> Contents:
    store = Store.of(root)
    library = SkillLibrary(store, root)
    skills, trace = with_freshness(library.skills(), root), stored_trace(root, settings, store)
    from_issue: dict[str, list[Match]] = defaultdict(list)
    for match in skills:
        for issue_id in match.skill.issues:
            from_issue[issue_id].append(match)
    issues = sorted(store.records(ISSUES).all(), key=lambda it: (it.rejected, it.entities))
    files = code_map(root, trace, skills)
    problems = [
        problem._replace(path=Path(problem.path).relative_to(root).as_posix())
        for problem in library.problems()
    ]
    return Contents(
        project=root.name,
        trace=trace,
        files=files,
        funnel=store.records(FUNNELS).get("latest") or FunnelRecord(),
        spending=spending_in(store, settings),
        practice=[
            Practised(
                issue,
                next(iter(trajectories_of(store, issue)), None),
                from_issue[issue.instance_id],
            )
            for issue in issues
        ],
        skills=skills,
        chores=chores_of(store, trace, files, skills, problems),
        unguarded=unguarded_lines(store, Checkout(root)),
        evaluations=sorted(store.records(EVALUATIONS).all(), key=lambda it: it.finished)[::-1],
    )
