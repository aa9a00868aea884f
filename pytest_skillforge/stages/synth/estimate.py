"""What practising an agenda would send, and roughly what it would cost."""

from dataclasses import dataclass

from pytest_skillforge.models.prices import estimate_tokens
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.agenda import Agenda, probe_bugs
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.context_levels import ALL_UNITS, NEARBY_UNITS, exercise_on
from pytest_skillforge.stages.synth.features import assign_helpers
from pytest_skillforge.stages.synth.prompt import rewrite_messages
from pytest_skillforge.stages.synth.selection import MOST_UNITS, by_ranking, selection_request

# The prompts of these stages depend on replies that do not exist yet, so these are assumed:
# a little above the means of the run in docs/practice.md.
_SELECTION_REPLY = 200
_STATEMENT = Usage(500, 200)
_REPAIR = Usage(4_000, 500)
_DISTILLING = Usage(1_300, 200)
_VERIFYING = Usage(700, 150)


@dataclass(frozen=True)
class CostEstimate:
    files: tuple[str, ...]
    low: Usage  # every rewrite is right
    high: Usage  # every feature gives an issue on the last context level


def cost_of_new_issues(context: Context, count: int) -> Usage:
    """From the statement to the verified lesson, for issues that need no rewrite."""
    verifying = [_VERIFYING] * 2 * context.settings.verify_pairs
    return sum([_STATEMENT, _REPAIR, _DISTILLING, *verifying] * count, Usage())


def estimate(context: Context, codebase: Codebase, agenda: Agenda, unfinished: int) -> CostEstimate:
    """`unfinished` issues exist already, and are yet to be learned from."""
    files: set[str] = set()
    done = [agenda.done[it.id] for it in agenda.features if it.id in agenda.done]
    from_probes = len(probe_bugs(context, done, agenda))
    one_issue = sum([_VERIFYING] * 2 * context.settings.verify_pairs, _REPAIR + _DISTILLING)
    certain = sum([one_issue] * unfinished + [_STATEMENT + one_issue] * from_probes, Usage())
    learning = Usage()
    helpers = assign_helpers(context, codebase, agenda.features)
    for feature in agenda.waiting:
        units = codebase.units(feature.candidates, feature.test)
        selection = by_ranking(feature, units)
        files.add(feature.test.path)
        nearby = codebase.units(helpers[feature.id], feature.test)
        for unit in (*units, *nearby):
            alone = exercise_on(ALL_UNITS, [unit], selection)
            files |= {unit.source.path, *alone.look_up(codebase).outlines}
        asked = estimate_tokens(*selection_request(context, feature, units).messages)
        certain += Usage(asked, _SELECTION_REPLY)
        levels = []
        for level, gaps in ((ALL_UNITS, units[:MOST_UNITS]), (NEARBY_UNITS, nearby)):
            exercise = exercise_on(level, gaps, selection)
            written = estimate_tokens(*(line for gap in exercise.gaps for line in gap.lines))
            levels.append(Usage(estimate_tokens(*rewrite_messages(codebase, exercise)), written))
        certain = sum(levels, certain)
        learning += _STATEMENT + one_issue
    return CostEstimate(tuple(sorted(files)), certain, certain + learning)
