"""Where a model makes no mistake, a probe that broke tests serves as the issue."""

from collections.abc import Sequence

from pytest_skillforge.stages.context import Context
from pytest_skillforge.stages.issues.create import Bug
from pytest_skillforge.stages.measure.records import breaking_probes
from pytest_skillforge.stages.synth.agenda import Agenda
from pytest_skillforge.stages.synth.records import Practice

# Each issue costs a repair, so probes only top the issues up to this share of the features.
_FEATURES_FOR_ONE_ISSUE = 4
_PROBES_TRIED = 2


def probe_bugs(context: Context, practices: Sequence[Practice], agenda: Agenda) -> list[Bug]:
    if not context.settings.probe_issues:
        return []
    enough = -(-len(agenda.features) // _FEATURES_FOR_ONE_ISSUE)
    wanted = enough - sum(bool(it.issue) for it in practices)
    unbroken = [
        it
        for it in practices
        if not it.issue
        and it.result in ("passed", "recalled")
        and (agenda.grows or it.feature.id not in agenda.done)
    ]
    bugs: list[Bug] = []
    for practice in sorted(unbroken, key=lambda it: it.result == "recalled"):
        if len(bugs) >= wanted:
            break
        possible = [
            Bug(practice.feature.id, probe.changes(context.snapshot), [entity], None)
            for entity in practice.selection.entities
            for probe in breaking_probes(context.store, context.snapshot, entity)[:_PROBES_TRIED]
        ]
        bugs += sorted(possible, key=lambda bug: _leaves_a_pass(context, bug))[:1]
    return bugs


def _leaves_a_pass(context: Context, bug: Bug) -> bool:
    """An emptied block shows an agent where the bug is, and so teaches less."""
    return any(
        (content or b"").count(b"pass") > (context.snapshot.read(path) or b"").count(b"pass")
        for path, content in bug.changes.items()
    )
