"""Where a model makes no mistake, a probe that broke tests serves as the issue."""

from collections.abc import Sequence

from pytest_skillforge.context import Context
from pytest_skillforge.measure.results import breaking_probes
from pytest_skillforge.synth.filing import Bug
from pytest_skillforge.synth.records import Practice

# Each issue costs a repair, so probes only top the issues up to this share of the features.
_FEATURES_FOR_ONE_ISSUE = 4


def probe_bugs(context: Context, practices: Sequence[Practice], features: int) -> list[Bug]:
    wanted = -(-features // _FEATURES_FOR_ONE_ISSUE) - sum(bool(it.issue) for it in practices)
    unbroken = [it for it in practices if not it.issue and it.result in ("passed", "recalled")]
    bugs: list[Bug] = []
    for practice in sorted(unbroken, key=lambda it: it.result == "recalled"):
        if len(bugs) >= wanted:
            break
        for entity in practice.selection.entities:
            if probes := breaking_probes(context.store, context.snapshot, entity):
                bugs.append(
                    Bug(practice.feature, probes[0].changes(context.snapshot), [entity], None)
                )
                break
    return bugs
