"""What practising an agenda would send, and roughly what it would cost."""

from dataclasses import dataclass

from pytest_skillforge.languages.registry import language_for
from pytest_skillforge.models.prices import estimate_tokens
from pytest_skillforge.models.protocol import Usage
from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.synth.agenda import Agenda, probe_bugs
from pytest_skillforge.stages.synth.codebase import Codebase
from pytest_skillforge.stages.synth.context_levels import LEVELS, exercise_on
from pytest_skillforge.stages.synth.features import assign_helpers
from pytest_skillforge.stages.synth.prompt import rewrite_messages
from pytest_skillforge.stages.synth.selection import MOST_UNITS, by_ranking, selection_request

# The prompts of these stages depend on replies that do not exist yet, so these are assumed:
# a little above the means of the run in docs/practice.md.
_SELECTION_REPLY = 200
_STATEMENT = Usage(750, 250)
_REPAIR = Usage(20_000, 1_000)
_DISTILLING = Usage(3_000, 500)
_VERIFYING = Usage(1_500, 300)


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
    one_issue = _learning_from_an_issue(context, _VERIFYING)
    certain = sum([one_issue] * unfinished + [_STATEMENT + one_issue] * from_probes, Usage())
    learning = Usage()
    helpers = assign_helpers(context, codebase, agenda.features)
    for feature in agenda.waiting:
        units = codebase.units(feature.candidates, feature.test)
        files.add(feature.test.path)
        nearby = codebase.units(helpers[feature.id], feature.test)
        for unit in (*units, *nearby):
            path = unit.source.path
            files |= {path, *language_for(path).imported_paths(unit.source, codebase.project)}
        asked = estimate_tokens(*selection_request(context, feature, units).messages)
        certain += Usage(asked, _SELECTION_REPLY)
        selection = by_ranking(feature, units)
        levels = []
        for level in LEVELS:
            exercise = exercise_on(level, nearby if level == 3 else units[:MOST_UNITS], selection)
            written = estimate_tokens(*(line for gap in exercise.gaps for line in gap.lines))
            levels.append(Usage(estimate_tokens(*rewrite_messages(codebase, exercise)), written))
        certain = sum(levels, certain)
        learning += _STATEMENT + _learning_from_an_issue(context, levels[0])
    return CostEstimate(tuple(sorted(files)), certain, certain + learning)


def _learning_from_an_issue(context: Context, one_rewrite: Usage) -> Usage:
    verifying = [one_rewrite] * (2 * context.settings.verify_pairs)
    return sum(verifying, _REPAIR + _DISTILLING)
