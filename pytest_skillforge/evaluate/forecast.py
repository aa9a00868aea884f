"""What the attempts of an evaluation would cost, for `--dry-run`."""

from collections.abc import Mapping
from dataclasses import dataclass

from pytest_skillforge.evaluate.records import Cost
from pytest_skillforge.evaluate.stage import Setup, attempts_left
from pytest_skillforge.evaluate.summary import describe_cost
from pytest_skillforge.models.factory import describe_endpoint
from pytest_skillforge.models.prices import cost_of
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.settings import Settings
from pytest_skillforge.stages.repair.records import TRAJECTORIES
from skillforge_runtime.base import EntityId, printable

_ASSUMED_ATTEMPT = Usage(100_000, 4_000)


@dataclass(frozen=True)
class Candidate:
    id: str
    fail_to_pass: int
    pass_to_pass: int
    entities: tuple[EntityId, ...]  # those that the true fix changes


@dataclass(frozen=True)
class Forecast:
    split: str | None
    tasks: tuple[Candidate, ...]  # none for held-out issues, which practice has yet to make
    arms: tuple[str, ...]
    statements_to_write: int
    attempts: int
    attempts_left: int
    earlier_attempts: int  # that the estimate is the mean of; with none, it is assumed
    cost: Cost  # of the attempts that are left
    dropped: Mapping[str, str]  # task id -> why it is not usable


def forecast(setup: Setup) -> Forecast:
    plan, snapshot, settings = setup.plan, setup.context.snapshot, setup.context.settings
    most_held_out = min(-(-settings.tests // 2), plan.max_tasks or settings.tests)
    attempts = (len(setup.tasks) or most_held_out) * len(plan.arms) * plan.repeats
    left = attempts_left(setup) if setup.tasks else attempts
    trajectories = setup.store.records(TRAJECTORIES).all()
    alike = (settings.model, bool(settings.agent_command))
    usages = (it.usage for it in trajectories if (it.model, it.outside_agent) == alike)
    earlier = [usage for usage in usages if usage.tokens]  # an outside agent may report none
    usage = sum(earlier, Usage()) if earlier else _ASSUMED_ATTEMPT
    scale, usd = left / max(len(earlier), 1), cost_of(usage, settings)
    candidates = []
    for task in setup.tasks:
        fixed = tuple(sorted(task.fixed_entities(snapshot)))
        candidates.append(Candidate(task.id, len(task.fail_to_pass), len(task.pass_to_pass), fixed))
    return Forecast(
        split=snapshot.commit,
        tasks=tuple(candidates),
        arms=tuple(arm.name for arm in plan.arms),
        statements_to_write=sum(not task.statement for task in setup.tasks),
        attempts=attempts,
        attempts_left=left,
        earlier_attempts=len(earlier),
        cost=Cost(round(usage.tokens * scale), usd and usd * scale),
        dropped=setup.dropped,
    )


def describe_forecast(expected: Forecast, settings: Settings) -> str:
    lines = [f"Tasks: {len(expected.tasks) or 'every other issue that practice makes'}"]
    for task in expected.tasks:
        lines.append(f"  {task.id}  tests: {task.fail_to_pass} to fix, {task.pass_to_pass} to keep")
        lines += [f"      {entity}" for entity in task.entities if entity.name]
    lines += [f"Dropped: {len(expected.dropped)}"] * bool(expected.dropped)
    lines += [f"  {id}  {cause}" for id, cause in expected.dropped.items()]
    basis = f"assuming {_ASSUMED_ATTEMPT.tokens:,} tokens an attempt"
    if expected.earlier_attempts:
        basis = f"from the mean of {expected.earlier_attempts} earlier attempts"
    lines += [
        f"\nArms:       {', '.join(expected.arms)}",
        f"Statements: {expected.statements_to_write} to write from failing tests",
        f"Attempts:   {expected.attempts_left} to make, of {expected.attempts}",
        f"Estimate:   {describe_cost(expected.cost)} for them, {basis}",
    ]
    if settings.agent_command:
        lines.append("Any file that the agent reads would go wherever --agent-command sends it.")
    elif settings.model:
        lines.append(f"Any file that the agent reads would go to {describe_endpoint(settings)}.")
    else:
        lines.append("Add --model NAME to see what practice would send and cost.")
    return printable("\n".join(lines))
