"""Delta debugging: from whole rewrites to the hunks that cause the failures."""

import difflib
import re
from collections.abc import Callable, Sequence
from typing import TypeVar

from pytest_skillforge.context import Context
from pytest_skillforge.lab.protocol import Failure, Verdict
from pytest_skillforge.synth.source import Edit
from pytest_skillforge.synth.splicing import Edits, apply_edits
from pytest_skillforge.synth.units import Unit, is_code
from skillforge_runtime._entities import parse

T = TypeVar("T")
_Hunk = tuple[Unit, Edit]

_MOST_TRIALS = 60
_WITNESSES = 12
_SLOW_SECONDS = 0.5
# A mixture can loop for ever, and each one that does costs a whole time limit.
_MOST_TIMEOUTS = 2
# What differs between two runs of one failure: addresses and temporary folders.
_VOLATILE = re.compile(r"0x[0-9a-f]+|pytest-\d+|tmp\w+")


def shrink(context: Context, edits: Edits, failures: Sequence[Failure]) -> Edits:
    """Each unit that fails alone is a mistake of its own, and is shrunk by itself."""
    tests = [failure.test for failure in failures]
    alone = [
        ({unit: edits[unit]}, own)
        for unit in (edits if len(edits) > 1 else ())
        if (own := _verdict(context, {unit: edits[unit]}, tests).failures)
    ]
    shrunk: dict[Unit, Sequence[Edit]] = {}
    for mistake, its_failures in alone or [(dict(edits), tuple(failures))]:
        shrunk |= _shrink_hunks(context, mistake, its_failures)
    return shrunk


def minimise(items: Sequence[T], holds: Callable[[Sequence[T]], bool]) -> list[T]:
    """Zeller's ddmin, within a fixed number of trials. `holds` must be true of all the items."""
    kept, parts, trials = list(items), 2, 0
    while len(kept) > 1 and trials < _MOST_TRIALS:
        size = -(-len(kept) // parts)
        starts = range(0, len(kept), size)
        subsets = [kept[start : start + size] for start in starts]
        complements = [kept[:start] + kept[start + size :] for start in starts if len(starts) > 2]
        for candidate in (*subsets, *complements):
            trials += 1
            if holds(candidate):
                kept, parts = candidate, 2 if candidate in subsets else max(parts - 1, 2)
                break
        else:
            if size == 1:
                break
            parts = min(parts * 2, len(kept))
    return kept


def _shrink_hunks(context: Context, edits: Edits, failures: Sequence[Failure]) -> Edits:
    """A mixture of two versions can fail for a reason of its own, so the messages must match."""
    quickest = sorted(failures, key=lambda it: context.trace.passing[it.test] // _SLOW_SECONDS)
    witnesses = [it for it in failures if it in quickest[:_WITNESSES]]
    tests = [failure.test for failure in witnesses]
    hunks = [(unit, hunk) for unit in edits for hunk in _hunks(unit, edits[unit][0].lines)]
    # An original comment that explains the habit would hand a repairing agent the answer.
    comments = [(unit, hunk) for unit, hunk in hunks if _changes_no_code(unit, hunk)]

    def edits_of(chosen: Sequence[_Hunk]) -> Edits:
        units = dict.fromkeys(unit for unit, _ in chosen)
        return {unit: [hunk for its, hunk in (*chosen, *comments) if its == unit] for unit in units}

    reasons: list[str] = []

    def fails_alike(chosen: Sequence[_Hunk]) -> bool:
        trial = edits_of(chosen)
        parses = all(parse(content) for content in apply_edits(trial).values())
        if not parses or reasons.count("timeout") >= _MOST_TIMEOUTS:
            return False
        verdict = _verdict(context, trial, tests)
        reasons.append(verdict.reason)
        return _signature(verdict.failures) == _signature(witnesses)

    return edits_of(minimise([hunk for hunk in hunks if hunk not in comments], fails_alike))


def _hunks(unit: Unit, written: Sequence[str]) -> list[Edit]:
    """Runs of changed lines. Where both sides have as many lines, each line is a hunk."""
    hunks, offset = [], unit.hidden[0]
    matcher = difflib.SequenceMatcher(None, unit.lines, written, autojunk=False)
    for tag, start, end, new_start, new_end in matcher.get_opcodes():
        if tag == "equal":
            continue
        if end - start == new_end - new_start:
            for number, line in enumerate(written[new_start:new_end], start=offset + start):
                hunks.append(Edit(number, number, (line,)))
        else:
            hunks.append(Edit(offset + start, offset + end - 1, tuple(written[new_start:new_end])))
    return hunks


def _changes_no_code(unit: Unit, hunk: Edit) -> bool:
    return not any(map(is_code, (*unit.source.between(hunk.first, hunk.last), *hunk.lines)))


def _verdict(context: Context, edits: Edits, tests: Sequence[str]) -> Verdict:
    return context.lab.verdict(apply_edits(edits), tests, seconds=context.baseline.seconds(tests))


def _signature(failures: Sequence[Failure]) -> set[tuple[str, str, str]]:
    return {(it.test, it.exception, _VOLATILE.sub("", it.message)) for it in failures}
